package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/runtimes/kubernetes"
)

func TestAStackIsNotOpenedInAnotherStateThanItsProjectNames(t *testing.T) {
	dir := t.TempDir()
	save := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	// Neither cluster is contacted.
	kubeconfig := save("kubeconfig", `
current-context: a
contexts: [{name: a, context: {cluster: a}}, {name: b, context: {cluster: b}}]
clusters: [{name: a, cluster: {server: "http://127.0.0.1:1/a"}}, {name: b, cluster: {server: "http://127.0.0.1:1/b"}}]`)
	for text, want := range map[string][2]string{
		`{state: kept, stacks: {prod: {state: elsewhere}}}`:  {filepath.Join(dir, "kept"), "a state of its own"},
		`{state: "kube://ci", stacks: {prod: {context: b}}}`: {"kube://ci", "in the context b"},
	} {
		file, err := project.Open(save("reckon.yaml", text))
		if err != nil {
			t.Fatal(err)
		}
		options := workspace.Options{Project: file, Kubernetes: kubernetes.Options{Kubeconfig: kubeconfig}}
		options.Store.CacheDir = t.TempDir()
		ws, err := workspace.Open(options)
		if err != nil {
			t.Fatal(err)
		}
		_, err = ws.Stack(t.Context(), "prod", workspace.Access{Write: true, Create: true})
		if ws.String() != want[0] || err == nil || !strings.Contains(err.Error(), want[1]) {
			t.Errorf("with %s the state is %s, and opening prod gave %v", text, ws, err)
		}
		ws.Close()
	}
}
