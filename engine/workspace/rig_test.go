package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
)

// TestMain keeps every test away from the key, the kubeconfig and the cache of
// whoever runs it.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "workspace")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	_ = os.Unsetenv("RECKON_KEY")
	_ = os.Setenv("RECKON_KEY_FILE", filepath.Join(home, "no-key"))
	_ = os.Setenv("KUBECONFIG", filepath.Join(home, "no-kubeconfig"))
	m.Run()
}

var (
	reading  = workspace.Access{}
	writing  = workspace.Access{Write: true}
	creating = workspace.Access{Write: true, Create: true}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refusal returns the error of type E in err, and ends the test if there is none.
// It also holds the error to naming no flag and no command.
func refusal[E error](t *testing.T, err error) E {
	t.Helper()
	typed, found := errors.AsType[E](err)
	if !found {
		t.Fatalf("got the error %v, want a %T", err, typed)
	}
	if text := err.Error(); strings.Contains(text, " --") || strings.Contains(text, "'reckon ") {
		t.Errorf("the error speaks of the command line: %s", text)
	}
	return typed
}

func expectError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func newKey(t *testing.T) *age.X25519Identity {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	must(t, err)
	return key
}

// rig is a state, a key, and a folder for inputs and for the files that they make.
// A test may change the options between one opening of the workspace and the next.
type rig struct {
	t       *testing.T
	dir     string
	options workspace.Options
}

func newRig(t *testing.T) *rig {
	options := workspace.Options{Store: store.Options{State: t.TempDir(), CacheDir: t.TempDir()}, Key: newKey(t)}
	return &rig{t: t, dir: t.TempDir(), options: options}
}

func (r *rig) workspace() *workspace.Workspace {
	r.t.Helper()
	ws, err := workspace.Open(r.options)
	must(r.t, err)
	r.t.Cleanup(ws.Close)
	return ws
}

func (r *rig) open(name string, access workspace.Access) *workspace.Stack {
	r.t.Helper()
	stack, err := r.workspace().Stack(r.t.Context(), name, access)
	must(r.t, err)
	r.t.Cleanup(func() { _ = stack.Close() })
	return stack
}

// write puts a file in the rig's folder, and returns its path.
func (r *rig) write(name, text string) string {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(r.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (r *rig) expectFile(name, want string) {
	r.t.Helper()
	got, err := os.ReadFile(filepath.Join(r.dir, name))
	if err != nil || string(got) != want {
		r.t.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (r *rig) useProject(text string) {
	r.t.Helper()
	file, err := project.Open(r.write("reckon.yaml", text))
	must(r.t, err)
	r.options.Project = file
}

func (r *rig) files(text string) load.Options {
	return load.Options{Paths: []string{r.write("input.yaml", text)}}
}

// apply plans and applies an input, which is given as text.
func (r *rig) apply(stack *workspace.Stack, text string) error {
	p, err := stack.PlanFiles(r.t.Context(), r.files(text), engine.Options{})
	if err != nil {
		return err
	}
	_, err = stack.Apply(r.t.Context(), p)
	return err
}

// deploy makes a run for each input, and lets the stack go.
func (r *rig) deploy(name string, inputs ...string) {
	r.t.Helper()
	stack := r.open(name, creating)
	for _, text := range inputs {
		must(r.t, r.apply(stack, text))
	}
	must(r.t, stack.Close())
}

// release returns a Spec that writes text to the file release.txt.
func release(text string) string {
	return fmt.Sprintf("resources: [{id: release, type: Local, attributes: {kind: File, path: release.txt, content: %q}}]", text)
}

// failing is a Spec whose run fails.
const failing = `resources: [{id: smoke, type: Local, attributes: {kind: Command, run: ["false"]}}]`
