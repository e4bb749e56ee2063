//go:build unix

package terraform_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

func TestAKilledRunLeavesNoProviderAndNoSocket(t *testing.T) {
	env := runtimetest.Env(t)
	if dir := os.Getenv("DOOMED_RUN"); dir != "" {
		env.Dir = dir
		b := open(t, os.Getenv("DOOMED_MIRROR"), env)
		t.Setenv("TMPDIR", os.Getenv("DOOMED_SOCKETS"))
		b.create(toyBox(dir, resource.Body{"name": "a", "fault": "wait"}))
		return
	}
	mirror := toyMirror(t)
	b := open(t, mirror, env)
	b.dir = env.Dir
	sockets, err := os.MkdirTemp("", "") // short, as a socket's path must be
	must(t, err)
	defer os.RemoveAll(sockets)
	run := exec.Command(os.Args[0], "-test.run", t.Name())
	run.Env = append(os.Environ(), "DOOMED_RUN="+env.Dir, "DOOMED_MIRROR="+mirror, "DOOMED_SOCKETS="+sockets, "TMPDIR="+t.TempDir())
	must(t, run.Start())
	defer func() { _ = run.Process.Kill(); _ = run.Wait() }()
	eventually(t, "the create starts", func() bool { return b.calls("create") != nil })

	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	leases := filepath.Join(env.Dir, "providers")
	wantError(t, plugin.AwaitLeftovers(impatient, leases), "still running")

	must(t, run.Process.Kill())
	if live := b.look(b.box(resource.Body{"name": "a"}), runtimes.Begun); live.Presence != runtimes.CannotTell {
		t.Errorf("the presence is %d", live.Presence)
	}
	b.close() // The look has started a provider of its own.
	for _, dir := range []string{sockets, leases} {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("%s holds %v (%v)", dir, left, err)
		}
	}
}

func TestAProgramThatIsNoProviderIsNamed(t *testing.T) {
	mirror := toyMirror(t)
	script, _ := filepath.Glob(filepath.Join(mirror, toyAddress, "*", "*"))
	must(t, os.WriteFile(script[0], []byte("#!/bin/sh\necho libtoy.so is missing >&2\n"), 0o700))
	b := open(t, mirror, runtimetest.Env(t))
	wantError(t, b.prepare(b.box(resource.Body{"name": "a"}))[0].Problem, "start the provider "+toyAddress, "libtoy.so is missing")
}
