package workspace_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/workspace"
)

func TestAStackReadsAnothersOutputsButNotItsSecretsWithoutItsKey(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.useProject(`outputs: {host: db.internal, password: "${reckon:login.value}"}`)
	r.deploy("db", `
resources: [{id: login, type: Local, attributes: {kind: Value, value: "ref://db"}}]
secretStore: {provider: {fake: {data: [{key: db, value: first-password}]}}}`)
	r.options.Project = nil

	r.deploy("app", release("${reckon:stack:db.host} ${reckon:stack:db.password}"))
	r.expectFile("release.txt", "db.internal first-password")
	for _, reveal := range []bool{false, true} {
		outputs, err := r.open("db", reading).Outputs(reveal)
		if shown := outputs["password"] == "first-password"; err != nil || shown != reveal {
			t.Errorf("with reveal %t the outputs are %v (%v)", reveal, outputs, err)
		}
	}

	r.dir = t.TempDir()
	r.options.Key = newKey(t)
	r.deploy("other", release("${reckon:stack:db.host}"))
	if err := r.apply(r.open("other", writing), release("${reckon:stack:db.password}")); err == nil {
		t.Error("a secret output was read with another key")
	}
	r.expectFile("release.txt", "db.internal")
}

func TestAProjectsPolicyHoldsAndItsForbiddenPlanIsNotSaved(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.write("frozen/pack.yaml", `
name: frozen
version: 1.0.0
rules: [{name: nothing, description: Nothing may change., require: "false"}]`)
	r.useProject("policyPacks: [frozen]")
	stack := r.open("shop", creating)
	p, err := stack.PlanFiles(t.Context(), r.files(release("one")), engine.Options{})
	must(t, err)
	_, err = stack.SavePlan(p)
	expectError(t, err, workspace.ErrForbidden)
	_, err = stack.Apply(t.Context(), p)
	expectError(t, err, engine.ErrFailed)
	_, err = os.Stat(filepath.Join(r.dir, "release.txt"))
	expectError(t, err, fs.ErrNotExist)
}

// The test of examples/embed shows a stack keeping its namespace in a real cluster.
func TestTheOptionsAndThenTheProjectGiveTheNamespace(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	r.write("chart/templates/a.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: 'in-{{ .Release.Namespace }}'}\nstringData: {token: hunter2-hunter2}")
	chart := load.Options{Paths: []string{filepath.Join(r.dir, "chart")}}
	expect := func(stack, namespace string) {
		t.Helper()
		input, err := r.open(stack, workspace.Access{Create: true}).Render(t.Context(), chart)
		must(t, err)
		text, err := json.Marshal(input.Resources[0].Inputs)
		must(t, err)
		if !strings.Contains(string(text), "in-"+namespace) || strings.Contains(string(text), "hunter2") {
			t.Errorf("stack %s renders %s, want the namespace %s and no secret", stack, text, namespace)
		}
	}
	r.useProject("stacks: {prod: {namespace: live}, dev: {namespace: sandbox}}")
	expect("prod", "live")
	expect("dev", "sandbox")
	r.options.Kubernetes.Namespace = "chosen"
	expect("prod", "chosen")

	// A namespace that the runtime would not hear of is refused, and not passed over.
	chart.Namespace = "unheard"
	if _, err := r.open("prod", creating).PlanFiles(t.Context(), chart, engine.Options{Offline: true}); err == nil {
		t.Error("a namespace among the files' options was accepted")
	}
}
