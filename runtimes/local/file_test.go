package local

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func instance(dir, kind string, inputs resource.Body) runtimes.Instance {
	return runtimes.Instance{Key: "it", Type: kind, Config: resource.Body{"dir": dir}, Inputs: with("kind", kind)(inputs)}
}

func named(name string, o runtimes.Instance) runtimes.Instance {
	o.Key = resource.Key(name)
	return o
}

func with(name string, v any) func(resource.Body) resource.Body {
	return func(b resource.Body) resource.Body {
		b = maps.Clone(b)
		b[name] = v
		return b
	}
}

func observe(t *testing.T, r runtimes.Runtime, o runtimes.Instance, why runtimes.Why) runtimes.Live {
	return must(r.Observe(t.Context(), []runtimes.Probe{{Instance: o, Why: why}}))[0]
}

func open(t *testing.T) runtimes.Runtime { return must(New()(runtimetest.Env(t))) }

func TestFilesConform(t *testing.T) {
	for name, change := range map[string]func(resource.Body) resource.Body{
		"content": with("content", "b\n"), "path": with("path", "elsewhere"),
	} {
		t.Run(name, func(t *testing.T) {
			runtimetest.Run(t, runtimetest.Subject{
				Factory: New(), Change: change,
				Resource: func(t *testing.T, name string) runtimes.Instance {
					return named(name, instance(t.TempDir(), "File", resource.Body{"path": "new/folder/" + name, "content": "a\n"}))
				},
				Tamper:   func(_ *testing.T, o runtimes.Instance) { check(os.WriteFile(o.ID, []byte("edited"), 0o644)) },
				ImportID: func(o runtimes.Instance) string { return o.Inputs["path"].(string) },
			})
		})
	}
}

func TestValuesConform(t *testing.T) {
	runtimetest.Run(t, runtimetest.Subject{
		Factory: New(), Change: with("value", "b"), Traceless: true,
		Resource: func(_ *testing.T, name string) runtimes.Instance {
			return named(name, instance("", "Value", resource.Body{"value": "a"}))
		},
	})
}

func TestFaultyAttributesAreNamed(t *testing.T) {
	for _, c := range []struct {
		kind   string
		inputs resource.Body
		want   string
	}{
		{"file", resource.Body{}, `did you mean "File"?`},
		{"", resource.Body{}, "one of Command, File, Group, Value"},
		{"File", resource.Body{"path": "a", "contents": "x"}, `no attribute "contents"; did you mean "content"?`},
		{"File", resource.Body{"content": "x"}, "path is missing"},
		{"File", resource.Body{"path": "a", "content": 1.1}, "put the number in quotes"},
		{"File", resource.Body{"path": "a", "mode": int64(644)}, `like "0644"`},
		{"File", resource.Body{"path": "a", "mode": int64(400)}, `like "0644"`},
		{"File", resource.Body{"path": "a", "mode": "0200"}, "let the owner read"},
		{"File", resource.Body{"path": resource.NewSecret("a")}, "recorded in clear"},
		{"Command", resource.Body{"run": "make all"}, "[sh, -c,"},
		{"Command", resource.Body{"run": []any{"echo", true}}, "run[1] was read as true"},
		{"Command", resource.Body{"command": []any{"ls"}}, "choose from check, dir, env, kind, repeatable, run, triggers"},
		{"Command", resource.Body{"run": []any{"ls"}, "env": resource.Body{"A=B": "c"}}, "cannot name an environment variable"},
		{"Group", resource.Body{"name": "x"}, `no attribute "name"`},
		{"File", resource.Body{"path": "a", "mode": int64(0o644)}, ""},
		{"Command", resource.Body{"run": "${reckon:other.value}", "env": resource.Body{"PORT": int64(80)}}, ""},
	} {
		d := &runtimes.Draft{Type: c.kind, Inputs: c.inputs}
		check(open(t).(runtimes.Preparer).Prepare(t.Context(), []*runtimes.Draft{d}))
		if (d.Problem == nil) != (c.want == "") || d.Problem != nil && !strings.Contains(d.Problem.Error(), c.want) {
			t.Errorf("%s %v: got %v, want %q", c.kind, c.inputs, d.Problem, c.want)
		}
	}
}

func TestAnotherFileInThePlaceOfACreateIsKept(t *testing.T) {
	dir, r := t.TempDir(), open(t)
	o, path := instance(dir, "File", resource.Body{"path": "a", "content": "ours"}), filepath.Join(dir, "a")
	check(os.WriteFile(path, []byte("theirs"), 0o644))
	if live := observe(t, r, o, runtimes.Begun); live.Presence != runtimes.Foreign {
		t.Errorf("presence %d, want Foreign", live.Presence)
	}
	if _, err := r.Apply(t.Context(), runtimes.Change{New: o}); !runtimes.IsRefused(err) || string(must(os.ReadFile(path))) != "theirs" {
		t.Errorf("Apply gave %v and left %q", err, must(os.ReadFile(path)))
	}
}

func TestAFolderIsNeverReplacedOrDeleted(t *testing.T) {
	dir, r := t.TempDir(), open(t)
	o := instance(dir, "File", resource.Body{"path": "a"})
	check(os.Mkdir(filepath.Join(dir, "a"), 0o755))
	if _, err := r.Apply(t.Context(), runtimes.Change{Old: &o, New: o}); !runtimes.IsRefused(err) {
		t.Errorf("Apply gave %v", err)
	}
	check(r.Delete(t.Context(), o))
	must(os.ReadDir(filepath.Join(dir, "a")))
}

func TestRecoveryRemovesAHalfWrittenFile(t *testing.T) {
	dir := t.TempDir()
	check(os.WriteFile(scratchPath(filepath.Join(dir, "a")), []byte("ha"), 0o600))
	live := observe(t, open(t), instance(dir, "File", resource.Body{"path": "a", "content": "half"}), runtimes.Begun)
	if left := must(os.ReadDir(dir)); live.Presence != runtimes.Absent || len(left) > 0 {
		t.Errorf("presence %d, with %v left", live.Presence, left)
	}
}

func TestSecretContentStaysSecretAndPrivate(t *testing.T) {
	r := open(t)
	o := instance(t.TempDir(), "File", resource.Body{"path": "a", "content": resource.NewSecret("hunter2")})
	live := must(r.Apply(t.Context(), runtimes.Change{New: o}))
	if mode := must(os.Stat(live.ID)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("mode %v, want 0600", mode)
	}
	check(os.WriteFile(live.ID, []byte("hunter3"), 0o600))
	for _, outputs := range []resource.Body{live.Outputs, observe(t, r, o, runtimes.Refreshed).Outputs} {
		if _, ok := outputs["content"].(resource.Secret); !ok {
			t.Errorf("content is in clear in %v", outputs)
		}
	}
}
