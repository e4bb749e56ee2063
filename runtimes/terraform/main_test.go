package terraform_test

import (
	"context"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
	"github.com/reckon/reckon/runtimes/terraform"
)

func TestMain(m *testing.M) {
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
		os.Exit(m.Run())
	}
	if dir := os.Getenv("TOY_WATCH"); dir != "" {
		if err := serveWatchedToy(dir); err != nil {
			log.Fatal(err)
		}
		return
	}
	opts := providerserver.ServeOpts{Address: "example.test/tests/toy", ProtocolVersion: 6}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return &toy{} }, opts); err != nil {
		log.Fatal(err)
	}
}

const toyAddress = "example.test/tests/toy/1.0.0"

// toyMirror returns a mirror whose one provider is a script that runs this binary.
func toyMirror(t *testing.T) string {
	if runtime.GOOS == "windows" {
		t.Skip("the toy provider is started by a shell script")
	}
	self, err := os.Executable()
	must(t, err)
	mirror := t.TempDir()
	dir := filepath.Join(mirror, toyAddress, runtime.GOOS+"_"+runtime.GOARCH)
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "terraform-provider-toy"), []byte("#!/bin/sh\nexec '"+self+"'\n"), 0o700))
	return mirror
}

func factory(t *testing.T, mirror string) runtimes.Factory {
	// The toy's script stays the same when its schema changes, so it shares no cache.
	cache := t.TempDir()
	if pinned, _ := testenv.FindMirror(); mirror == pinned {
		cache = testenv.ProviderCache()
	}
	return terraform.New(terraform.Options{Mirror: mirror, CacheDir: cache})
}

// bench is a runtime under test, and the folder that its toy boxes are in.
type bench struct {
	*testing.T
	runtimes.Runtime
	dir string
}

func open(t *testing.T, mirror string, env runtimes.Env) bench {
	r, err := factory(t, mirror)(env)
	must(t, err)
	b := bench{T: t, Runtime: r, dir: t.TempDir()}
	t.Cleanup(b.close)
	return b
}

func openToy(t *testing.T) bench { return open(t, toyMirror(t), runtimetest.Env(t)) }

func (b bench) close() { must(b.T, b.Runtime.(io.Closer).Close()) }

func toyBox(dir string, inputs resource.Body) runtimes.Instance {
	name, _ := inputs["name"].(string)
	return runtimes.Instance{
		Key: resource.Key(name), Type: "toy_box", Inputs: inputs,
		Config: resource.Body{"provider": toyAddress, "settings": resource.Body{"dir": dir}},
	}
}

func (b bench) box(inputs resource.Body) runtimes.Instance { return toyBox(b.dir, inputs) }

func (b bench) create(o runtimes.Instance) runtimes.Instance {
	b.Helper()
	live, err := b.Apply(b.Context(), runtimes.Change{New: o})
	must(b.T, err)
	o.ID, o.Outputs, o.Private = live.ID, live.Outputs, live.Private
	return o
}

func (b bench) look(o runtimes.Instance, why runtimes.Why) runtimes.Live {
	b.Helper()
	seen, err := b.Observe(b.Context(), []runtimes.Probe{{Instance: o, Why: why}})
	must(b.T, err)
	return seen[0]
}

func (b bench) plan(old runtimes.Instance, inputs resource.Body) runtimes.Verdict {
	b.Helper()
	wanted := old
	wanted.Inputs = inputs
	v, err := b.Plan(b.Context(), runtimes.Change{Old: &old, New: wanted})
	must(b.T, err)
	return v
}

func (b bench) prepare(instances ...runtimes.Instance) (drafts []*runtimes.Draft) {
	for _, o := range instances {
		drafts = append(drafts, &runtimes.Draft{Key: o.Key, Type: o.Type, Inputs: o.Inputs, Config: o.Config, Rules: o.Rules})
	}
	must(b.T, b.Runtime.(runtimes.Preparer).Prepare(b.Context(), drafts))
	return drafts
}

// calls returns what the toy has noted that starts with prefix.
func (b bench) calls(prefix string) (lines []string) {
	data, _ := os.ReadFile(filepath.Join(b.dir, "calls"))
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, prefix) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func isSecret(v any) bool { _, ok := v.(resource.Secret); return ok }
