package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal/resource"
)

// mentions reports whether text holds value in clear, or inside base64 at any alignment.
func mentions(text, value string) bool {
	found := strings.Contains(text, value)
	for skip := range 3 {
		whole := value[skip:]
		whole = whole[:len(whole)/3*3]
		found = found || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(whole)))
	}
	return found
}

func TestSecretValueIsFoundNowhereThatAConfigMapValueIs(t *testing.T) {
	t.Parallel()
	const secret, planted = "hush-7f3a91c4e2b8d6", "plain-5d1e83a7c9f042"
	u, nats := newFleetUser(t), testnats.Start(t).URL
	u.setenv("RECKON_NATS", nats)
	places := map[string]string{}
	record := func(r result) { places["output"] += r.output() }
	input := func(revision, secretType string) {
		u.write("app.yaml", fmt.Sprintf(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: %q}}
---
{apiVersion: v1, kind: Secret, type: %s, metadata: {name: login}, stringData: {password: %q}, data: {.dockerconfigjson: %q}}
`[1:], planted+revision, secretType, secret+revision, base64.StdEncoding.EncodeToString([]byte(secret+revision))))
	}
	apply := []string{"apply", "-y", "-f", "app.yaml", "--debug"}

	input("-invalid", "kubernetes.io/dockerconfigjson") // the server refuses it
	record(u.exits(1, apply...))
	input("-first", "Opaque")
	record(u.ok("plan", "-f", "app.yaml"))
	u.killAt(killPoint{func(r testcluster.Request) bool { return r.IsWrite() && strings.Contains(r.Path, "/secrets") }, 1, true}, apply...)
	record(u.ok(apply...))
	input("-second", "Opaque")
	record(u.ok("plan", "-f", "app.yaml"))
	record(u.ok("plan", "-f", "app.yaml", "-o", "json"))
	record(u.ok(append(apply, "-o", "json")...))
	for _, command := range []string{"status", "history", "verify"} {
		record(u.ok(command))
		record(u.ok(command, "-o", "json"))
	}
	if live := u.tool("kubectl", "get", "secret", "login", "-o", "json"); !mentions(live, secret+"-second") {
		t.Fatalf("the search does not find the secret in the cluster: %s", live)
	}
	u.readStack(func(stack *store.Stack) {
		state, err := stack.Checkpoints.Latest(t.Context())
		if u.check(err); state == nil {
			t.Fatal("there is no checkpoint")
		}
		for _, object := range state.Objects() {
			for _, digest := range object.Bodies() {
				body, err := state.Body(digest, nil)
				u.check(err)
				places["checkpoint"] += fmt.Sprintf("%+v %s\n", object, body)
			}
		}
	})
	record(u.ok("destroy", "-y"))

	for _, entry := range u.journaled() {
		places["entries"] += fmt.Sprintf("%+v\n", entry.Payload)
		for _, blob := range entry.Bodies {
			body, err := resource.Decode(blob.Data, nil)
			u.check(err)
			places["entries"] += fmt.Sprintf("%s\n", body)
		}
	}
	for event, err := range events.Subscribe(t.Context(), testnats.Connect(t, nats), events.Subscription{StopAtEnd: true}) {
		u.check(err)
		text, err := event.MarshalJSON()
		u.check(err)
		places["events"] += string(text)
	}
	u.check(filepath.WalkDir(u.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		places["files"] += string(content)
		return err
	}))

	for _, place := range []string{"entries", "checkpoint", "events", "output", "files"} {
		if mentions(places[place], secret) {
			t.Errorf("the Secret's value is in the %s", place)
		}
		if !mentions(places[place], planted) {
			t.Errorf("the search does not find the ConfigMap's value in the %s", place)
		}
	}
}
