//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// tickingSpec is a command that ticks until the file "open" appears, and a file after it.
const tickingSpec = `resources:
  - id: gate
    type: Local
    attributes: {kind: Command, repeatable: true, run: [sh, -c, 'while [ -e gated.yaml ] && [ ! -e open ]; do echo tick; sleep 0.1; done']}
  - {id: after, type: Local, dependsOn: [gate], attributes: {kind: File, path: after.txt, content: done}}
`

// startTicking starts a run, and returns once it is waiting at the gate.
func (u *user) startTicking(flags ...string) *process {
	u.t.Helper()
	u.setenv("RECKON_STACK", "gated")
	u.write("gated.yaml", tickingSpec)
	p := u.start(append([]string{"apply", "-y", "-f", "gated.yaml"}, flags...)...)
	p.waitFor("tick")
	return p
}

func (r result) mustSay(tb testing.TB, texts ...string) {
	tb.Helper()
	for _, text := range texts {
		if !strings.Contains(r.output(), text) {
			tb.Errorf("%q was not printed by %s", text, r)
		}
	}
}

func TestASecondRunNamesTheHolderOrWaitsForIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	first := u.startTicking("--operator", "ci")
	holder := fmt.Sprintf("(pid %d, ", first.cmd.Process.Pid)
	u.exits(1, "destroy", "-y").mustSay(t, "held by ci on ", holder, "--lock-timeout")
	u.exits(1, "destroy", "-y", "--lock-timeout", "400ms").mustSay(t, holder)

	second := u.start("apply", "-y", "-f", "gated.yaml", "--lock-timeout", "5m")
	second.waitFor(holder)
	u.write("open", "")
	first.exits(0)
	second.exits(0)
	u.ok("verify")
}

func TestAKilledRunHoldsNothingThoughItsChildLives(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.setenv("RECKON_STACK", "orphan")
	u.write("slow.yaml", `resources: [{id: slow, type: Local, attributes: {kind: Command,
  run: [sh, -c, 'trap "" PIPE; echo tick; while [ -e slow.yaml ]; do sleep 0.1; done']}}]`)
	p := u.start("apply", "-y", "-f", "slow.yaml")
	p.waitFor("tick")
	p.kill()
	u.ok("stacks").mustSay(t, "interrupted")
	u.ok("export", "copy.reckon")
	u.ok("restore", "copy.reckon").mustSay(t, "already has all") // it takes the lock
}

func TestOtherTerminalsReadDuringARunAndNeitherStallsTheOther(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.startTicking()
	watch := u.start("watch", "-o", "json")
	watch.waitFor(`"tick"`)
	u.ok("status").mustSay(t, "running", "gate")
	u.ok("plan", "-f", "gated.yaml")

	run.signal(syscall.SIGSTOP)
	u.ok("history").mustSay(t, "running")
	u.ok("verify")
	run.signal(syscall.SIGCONT)

	watch.signal(syscall.SIGSTOP)
	u.write("open", "")
	run.exits(0)
	u.ok("destroy", "-y")
	watch.signal(syscall.SIGCONT)
	u.until("watch has shown both runs end", func() bool { return strings.Count(watch.sofar().stdout, `run-finished`) >= 2 })
	watch.kill()
}

// onSmallDisk runs a script whose state folder is a file system of its own, of 1 MiB.
func (u *user) onSmallDisk(script string) result {
	u.t.Helper()
	u.check(os.MkdirAll(filepath.Join(u.home, "state"), 0o700))
	const mount = `mount -t tmpfs -o size=1m none "$RECKON_STATE"`
	if output, err := u.command("unshare", "-Urm", "sh", "-c", mount).CombinedOutput(); err != nil {
		u.t.Skipf("a scratch file system needs unshare and user namespaces: %v %s", err, output)
	}
	return u.launch(u.command("unshare", "-Urm", "sh", "-ec", mount+"\n"+script)).exits(0)
}

func TestAFullDiskStopsTheRunAndTheNextOneResumes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.setenv("RECKON_STACK", "full")
	spec := "resources:\n"
	for i := range 200 {
		spec += fmt.Sprintf("- {id: f%d, type: Local, attributes: {kind: File, path: out/%[1]d, content: %s}}\n", i, strings.Repeat("x", 100))
	}
	u.write("files.yaml", spec)
	// Each attempt has a little more room, so the disk fills at another place.
	r := u.onSmallDisk(`
		for size in 8 16 32 48 64 96 128 160 192 224 256 320 384 512 8192; do
			mount -o remount,size=${size}k "$RECKON_STATE"
			code=0; reckon apply -y -f files.yaml >log 2>&1 || code=$?
			echo "exit $code with $(ls out 2>/dev/null | wc -l) files"
			[ $code = 0 ] && break
			[ $code = 1 ] && grep -q 'no space left on device' log || { cat log; exit 1; }
		done
		reckon verify && reckon plan -f files.yaml --exit-code
		mount -o remount,size=8m "$RECKON_STATE" && reckon destroy -y >log
		echo "$(ls out 2>/dev/null | wc -l) are left"`)
	r.mustSay(t, "exit 1 with 0 files", "exit 0 with 200 files", "\n0 are left")
	if strings.Count(r.stdout, "exit 1") == strings.Count(r.stdout, "exit 1 with 0 ") {
		t.Errorf("the disk never filled in the middle of a run: %s", r)
	}
}

func TestAReadOnlyStateIsReadAndStopsARunBeforeAnyChange(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.setenv("RECKON_STACK", "frozen")
	u.write("a.yaml", `resources: [{id: a, type: Local, attributes: {kind: File, path: a.txt, content: one}}]`)
	u.onSmallDisk(`
		reckon apply -y -f a.yaml
		mount -o remount,ro "$RECKON_STATE"
		reckon status; reckon history; reckon verify; reckon plan -f a.yaml --exit-code; reckon export copy.reckon
		reckon destroy -y || echo "exit $?"
		test -e a.txt`).mustSay(t, "exit 1", "cannot be written", "--state")
}

func TestALostOrDamagedCheckpointIsRebuilt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.setenv("RECKON_STACK", "a")
	u.write("a.yaml", `resources: [{id: a, type: Local, attributes: {kind: File, path: a.txt, content: one}}]`)
	u.ok("apply", "-y", "-f", "a.yaml")
	path := filepath.Join(u.home, "state", "stacks", "a", "checkpoints.db")
	for _, harm := range []func() error{
		func() error { return os.Remove(path) },
		func() error { return os.Truncate(path, 5000) },
		func() error { return os.WriteFile(path, []byte(strings.Repeat("noise", 9000)), 0o600) },
	} {
		u.check(harm())
		u.ok("plan", "-f", "a.yaml", "--exit-code")
		u.ok("apply", "-y", "-f", "a.yaml")
		u.ok("verify")
	}
}
