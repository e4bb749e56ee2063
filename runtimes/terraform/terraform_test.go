package terraform_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

func TestPrepareReportsEveryProblemAndConfiguresNothing(t *testing.T) {
	b := openToy(t)
	change := func(edit func(*runtimes.Instance)) runtimes.Instance {
		o := b.box(resource.Body{"name": "a"})
		edit(&o)
		return o
	}
	cases := []struct {
		o    runtimes.Instance
		want []string
	}{
		{b.box(resource.Body{"nmae": "a", "id": "x", "ports": []any{resource.Body{"number": "many"}}}), []string{
			"nmae: there is no such argument", "name: this argument is required", "id: the provider sets", "ports[0].number: a number is required",
		}},
		{b.box(resource.Body{"name": "a", "content": resource.NewSecret("a secret that is far too long")}), []string{"content: Too long: (secret) does not fit"}},
		{change(func(o *runtimes.Instance) { o.Type = "toy_bxo" }), []string{`no resource type "toy_bxo"`, "toy_box"}},
		{change(func(o *runtimes.Instance) { o.Rules.ReadOnly = true }), []string{"no data source", "it has a resource type of that name"}},
		{change(func(o *runtimes.Instance) { o.Rules.IgnoreFields = []string{"colour"} }), []string{"colour is not an attribute"}},
		{change(func(o *runtimes.Instance) { o.Rules = resource.Rules{DeclaredID: "a", CreateFirst: true} }), []string{"cannot be created first"}},
		{change(func(o *runtimes.Instance) { o.Config["settings"] = resource.Body{"dri": "x"} }), []string{"settings of the provider toy", "dri: there is no such"}},
		{change(func(o *runtimes.Instance) { o.Config["provider"] = "tests/toy/~> 1" }), []string{"exact version"}},
		{change(func(o *runtimes.Instance) { o.Config["provider"] = "example.test/tests/toy/2.0.0" }), []string{"the mirror has neither"}},
		{b.box(resource.Body{"name": "a", "content": "${reckon:some.other.resource}", "ports": "${reckon:a.b}"}), nil},
	}
	var instances []runtimes.Instance
	for _, c := range cases {
		instances = append(instances, c.o)
	}
	for i, d := range b.prepare(instances...) {
		if wantError(t, d.Problem, cases[i].want...); cases[i].want == nil && d.Problem != nil {
			t.Errorf("references were not taken as unknown: %v", d.Problem)
		}
	}
	if calls := b.calls(""); calls != nil {
		t.Errorf("Prepare reached the target: %q", calls)
	}
}

func TestAPlanShowsUnknownsAndWhatForcesAReplacement(t *testing.T) {
	b := openToy(t)
	o := b.create(b.box(resource.Body{"name": "a", "content": "one"}))
	v := b.plan(o, resource.Body{"name": "a", "content": resource.Unknown{}})
	if diff := resource.Diff(v.Before, v.After); v.Action != runtimes.Write || len(diff) != 1 || diff[0].Path != "content" || !diff[0].Unknown {
		t.Errorf("an unknown argument gives the action %d and the diff %+v", v.Action, diff)
	}
	if v.Outputs["id"] != "a" {
		t.Errorf("the id, which stays, is planned as %v", v.Outputs["id"])
	}
	for _, name := range []any{"b", resource.Unknown{}} {
		if v := b.plan(o, resource.Body{"name": name, "content": "two"}); v.Action != runtimes.Replace || !slices.Equal(v.Forces, []string{"name"}) {
			t.Errorf("the name %v gives the action %d, forced by %q", name, v.Action, v.Forces)
		}
	}
}

func TestAnIgnoredFieldIsLeftAsItIs(t *testing.T) {
	b := openToy(t)
	o := b.create(b.box(resource.Body{"name": "a", "content": "one", "extra": resource.Body{"x": "1", "y": "1"}}))
	o.Rules = resource.Rules{IgnoreFields: []string{"content"}, CreateOnlyFields: []string{"extra.x"}}
	v := b.plan(o, resource.Body{"name": "a", "content": "two", "extra": resource.Body{"x": "2", "y": "2"}})
	if diff := resource.Diff(v.Before, v.After); len(diff) != 1 || diff[0].Path != "extra.y" {
		t.Errorf("the diff is %+v, want only extra.y", diff)
	}
}

func TestApplyUsesThePlanOnlyForTheSameChange(t *testing.T) {
	b := openToy(t)
	for name, applied := range map[string]string{"same": "planned", "other": "later"} {
		_, err := b.Plan(t.Context(), runtimes.Change{New: b.box(resource.Body{"name": name, "content": "planned"})})
		must(t, err)
		if o := b.create(b.box(resource.Body{"name": name, "content": applied})); o.Outputs["content"] != applied {
			t.Errorf("%s was made with %v, want %s", name, o.Outputs["content"], applied)
		}
	}
	if n := len(b.calls("plan")); n != 3 {
		t.Errorf("the provider planned %d times, want 3", n)
	}
}

func TestOneProcessServesEachConfiguration(t *testing.T) {
	t.Setenv("RECKON_KEY", "the-stack-key")
	b := openToy(t)
	for name, color := range map[string]string{"a": "red", "b": "red", "c": "blue"} {
		o := b.box(resource.Body{"name": name})
		o.Config["env"] = resource.Body{"TOY_COLOR": resource.NewSecret(color)}
		b.create(o)
	}
	started := strings.Join(b.calls("configure"), "\n")
	if strings.Count(started, "key= color=red") != 1 || strings.Count(started, "key= color=blue") != 1 {
		t.Errorf("want one process for each color, and neither with reckon's key:\n%s", started)
	}
	if hash := b.Runtime.(runtimes.Describer).Describe(t.Context()).Versions[toyAddress]; !strings.HasPrefix(hash, "h1:") {
		t.Errorf("the provider is described as %q", hash)
	}
}

func TestRefusedSettingsAreTriedOnce(t *testing.T) {
	b := openToy(t)
	o := b.box(resource.Body{"name": "a"})
	o.Config["env"] = resource.Body{"TOY_COLOR": "none"}
	for range 2 {
		_, err := b.Apply(t.Context(), runtimes.Change{New: o})
		if wantError(t, err, "configure the provider toy: No color"); !runtimes.IsRefused(err) {
			t.Error("the failure is not marked as certain")
		}
	}
	if calls := b.calls(""); len(calls) != 1 {
		t.Errorf("the calls were %q", calls)
	}
}

func TestAWriteOnlyArgumentReachesTheProviderAndNotTheState(t *testing.T) {
	b := openToy(t)
	o := b.box(resource.Body{"name": "a", "password": "open-sesame"})
	if o.Inputs = b.prepare(o)[0].Inputs; !isSecret(o.Inputs["password"]) {
		t.Error("the argument is not secret")
	}
	o = b.create(o)
	kept, _ := json.Marshal(resource.Reveal([]any{o.Outputs, o.Private}))
	if b.calls("create password=open-sesame") == nil || bytes.Contains(kept, []byte("open-sesame")) {
		t.Errorf("the provider saw %q, and the state is %s", b.calls("create"), kept)
	}
	if v := b.plan(o, o.Inputs); v.Action != runtimes.None {
		t.Errorf("the next plan has the action %d", v.Action)
	}
}

func TestPrivateBytesAreSealedAndHandedBack(t *testing.T) {
	b := openToy(t)
	o := b.create(b.box(resource.Body{"name": "a"}))
	if !isSecret(o.Private["record"]) || len(o.Private) != 1 || !isSecret(o.Outputs["token"]) {
		t.Errorf("something is in clear: %v, %v", o.Private, o.Outputs)
	}
	b.look(o, runtimes.Recorded)
	must(t, b.Delete(t.Context(), o))
	if b.calls(`read "receipt-1"`) == nil || b.calls(`delete "receipt-1"`) == nil {
		t.Errorf("the calls were %q", b.calls(""))
	}
}

func TestAStoredStateOfAnOlderSchemaIsUpgraded(t *testing.T) {
	b := openToy(t)
	must(t, os.WriteFile(filepath.Join(b.dir, "a"), nil, 0o600))
	sample, err := os.ReadFile("testdata/record-v1.json")
	must(t, err)
	stored := func(old, text string) runtimes.Instance {
		o := b.box(resource.Body{"name": "a"})
		o.Outputs = resource.Body{"title": "a"}
		o.Private = resource.Body{"record": resource.NewSecret(strings.Replace(string(sample), old, text, 1))}
		return o
	}
	if live := b.look(stored("", ""), runtimes.Recorded); live.Outputs["name"] != "a" || b.calls(`read "receipt-0"`) == nil {
		t.Errorf("the outputs are %v after the calls %q", live.Outputs, b.calls(""))
	}
	wantError(t, b.Delete(t.Context(), stored(`"schemaVersion":0`, `"schemaVersion":7`)), "schema version 7", "newer version of the provider")
	wantError(t, b.Delete(t.Context(), stored(`"format":1`, `"format":2`)), "format 2", "upgrade reckon")
}

func TestAnIdentityIsHandedBackForAnUpdateAndUpgraded(t *testing.T) {
	b := openToy(t)
	made := b.create(b.box(resource.Body{"name": "a"}))
	sample, err := os.ReadFile("testdata/record-v1-identity.json")
	must(t, err)
	older := made
	older.Outputs, older.Private = resource.Body{"title": "a"}, resource.Body{"record": resource.NewSecret(string(sample))}
	for _, old := range []runtimes.Instance{made, older} {
		live, err := b.Apply(t.Context(), runtimes.Change{Old: &old, New: b.box(resource.Body{"name": "a", "content": "new"})})
		must(t, err)
		if record, _ := resource.Reveal(live.Private["record"]).(string); !strings.Contains(record, `"identityVersion":1,"identity":{"name":"a"}`) {
			t.Errorf("the record is %s", record)
		}
	}
}

func TestAWarningIsGivenOnceWithItsPath(t *testing.T) {
	env := runtimetest.Env(t)
	var warnings []string
	env.Warn = func(_ resource.Key, message string) { warnings = append(warnings, message) }
	b := open(t, toyMirror(t), env)
	b.create(b.box(resource.Body{"name": "a", "content": "stale"}))
	b.create(b.box(resource.Body{"name": "b", "content": "stale"}))
	if !slices.Equal(warnings, []string{"content: Stale content"}) {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestTheDebugLogMasksASecretThatTheProviderJustMade(t *testing.T) {
	var log bytes.Buffer
	env := runtimetest.Env(t)
	env.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	b := open(t, toyMirror(t), env)
	b.create(b.box(resource.Body{"name": "a"}))
	b.look(b.create(b.box(resource.Body{"name": "b"})), runtimes.Recorded)
	b.close()
	if text := log.String(); !strings.Contains(text, "made the token (secret)") || strings.Contains(text, toyToken) {
		t.Errorf("the log is:\n%s", text)
	}
}

func TestDigestsOfASecretAreSecret(t *testing.T) {
	b := open(t, testenv.Mirror(t), runtimetest.Env(t))
	file := func(name string, content any) runtimes.Instance {
		return runtimes.Instance{
			Key: resource.Key(name), Type: "local_file", Config: resource.Body{"provider": localProvider},
			Inputs: resource.Body{"filename": filepath.Join(b.dir, name), "content": content},
		}
	}
	secret, plain := b.create(file("secret", resource.NewSecret("pin"))), b.create(file("plain", "pin"))
	data := file("secret", nil)
	data.Type, data.Rules.ReadOnly = "local_sensitive_file", true
	read := b.look(data, runtimes.Wanted)
	if resource.Reveal(read.Outputs["content"]) != "pin" {
		t.Errorf("the data source read %v", resource.Reveal(read.Outputs))
	}
	shown, _ := json.Marshal([]any{secret.ID, secret.Outputs, b.look(secret, runtimes.Refreshed).Outputs, read.ID, read.Outputs})
	for _, name := range []string{"id", "content_md5", "content_sha1", "content_sha256", "content_sha512", "content_base64sha256", "content_base64sha512"} {
		if digest, ok := plain.Outputs[name].(string); !ok || bytes.Contains(shown, []byte(digest)) {
			t.Errorf("%s is %v for a plain file, and the secret one shows %s", name, plain.Outputs[name], shown)
		}
	}
	if isSecret(secret.Outputs["file_permission"]) || isSecret(secret.Outputs["filename"]) {
		t.Errorf("more than the digests is hidden: %v", secret.Outputs)
	}
}

func TestImportFindsArgumentsThatTheProviderAccepts(t *testing.T) {
	b := open(t, testenv.Mirror(t), runtimetest.Env(t))
	for kind, id := range map[string]string{"random_password": "correct-horse", "random_integer": "7,1,9", "random_id": "p-9hUg"} {
		o := runtimes.Instance{Key: "a", Type: kind, ID: id, Config: resource.Body{"provider": randomProvider}}
		found, err := b.Runtime.(runtimes.Importer).Import(t.Context(), o)
		must(t, err)
		o.Outputs, o.Private = found.Outputs, found.Private
		if v := b.plan(o, found.Inputs); v.Action != runtimes.None {
			t.Errorf("%s with %v plans %+v", kind, found.Inputs, resource.Diff(v.Before, v.After))
		}
	}
}
