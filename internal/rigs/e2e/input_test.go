package e2e

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/spec/transform"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
)

func TestManifestsReadAsKubectlReadsThem(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	head := func(name string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: " + u.namespace + "}\n"
	}
	var utf16 strings.Builder
	for _, r := range "\uFEFF" + head("utf16") + "data: {a: é}\r\n" {
		utf16.Write([]byte{byte(r), byte(r >> 8)})
	}
	for name, text := range map[string]string{
		"scalars.yaml": head("scalars") + "x: [yes, No, on, y, 'yes', 0644, 0o17, 0x1F, 1_000, 1e3, 1.0, 1.10, 12:30, 9007199254740993, 2001-01-01, ~, =, !!str 1, !!binary aGk=]\n",
		"keys.yaml":    head("keys") + "x: {1: a, 1.5: b, on: c, twice: 1, twice: 2}\n",
		"merge.yaml":   head("merge") + "x: {base: &b {a: 1, b: 1}, after: {<<: *b, a: 2}, before: {a: 2, <<: *b}}\n",
		"block.yaml":   head("block") + "data:\n  folded: >\n    a\n    b\n  last: |\n    no line end",
		"windows.yaml": "\uFEFF" + strings.ReplaceAll("# note\n---\n"+head("crlf")+"data:\n  a: |\n    x\n    y\n--- # next\n\n---\n", "\n", "\r\n"),
		"utf16.yaml":   utf16.String(),
		"latin1.yaml":  head("latin1") + "data: {a: caf\xe9}\n",
		"stream.json": fmt.Sprintf("{\"apiVersion\": \"v1\",\n\t\"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"json\", \"namespace\": %q}, \"x\": [2.0, \"a\\/b\\ud83d\\ude00\"]}"+
			`{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "item", "namespace": %[1]q}}]}`, u.namespace),
	} {
		u.write(name, text)
	}
	decoder := func(text string) *json.Decoder {
		dec := json.NewDecoder(strings.NewReader(text))
		dec.UseNumber()
		return dec
	}
	var want []any
	for dec := decoder(u.tool("kubectl", "create", "--dry-run=client", "--validate=false", "-o", "json", "-f", ".")); dec.More(); {
		want = append(want, nil)
		if err := dec.Decode(&want[len(want)-1]); err != nil {
			t.Fatal(err)
		}
	}
	var got struct{ Resources []struct{ Inputs any } }
	if err := decoder(u.ok("render", "-f", ".", "-o", "json").stdout).Decode(&got); err != nil || len(got.Resources) != 9 || len(want) != 9 {
		t.Fatalf("got %d objects, and kubectl %d: %v", len(got.Resources), len(want), err)
	}
	for i, r := range got.Resources {
		if !reflect.DeepEqual(r.Inputs, want[i]) {
			t.Errorf("got  %v\nwant %v", r.Inputs, want[i])
		}
	}
}

func TestAPatcherOnSendCausesNoWriteOfItsOwn(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := age.GenerateX25519Identity()
	must(err)
	log := &memlog.Log{}
	for _, step := range []struct{ value, build, want string }{{"a", "1", "1"}, {"a", "2", "1"}, {"b", "3", "3"}} {
		cluster := kubernetes.New(kubernetes.Options{Kubeconfig: u.proxy.Kubeconfig, Namespace: u.namespace})
		stack, err := engine.Open(t.Context(), engine.Config{Name: "app", Log: log, Exclusive: true, Identity: key, Runtimes: map[string]runtimes.Factory{
			spec.Kubernetes: transform.OnSend(cluster, transform.Annotations(map[string]string{"build": step.build})),
		}})
		must(err)
		file := u.write("app.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {v: "+step.value+"}}")
		p, err := stack.Plan(t.Context(), load.New(load.Options{Paths: []string{file}, Namespace: u.namespace}), engine.Options{})
		must(err)
		_, err = stack.Apply(t.Context(), p)
		must(err)
		must(stack.Close())
		if got := u.tool("kubectl", "get", "configmap/c", "-o", "jsonpath={.metadata.annotations.build}"); got != step.want {
			t.Errorf("after build %s the object is of build %q, want %s", step.build, got, step.want)
		}
	}
}
