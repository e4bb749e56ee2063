//go:build unix

package local

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

func shell(script string) []any { return []any{"sh", "-c", script} }

func script(t *testing.T, text string) runtimes.Instance {
	return instance(t.TempDir(), "Command", resource.Body{"run": shell(text)})
}

func TestCommandsConform(t *testing.T) {
	runtimetest.Run(t, runtimetest.Subject{
		Factory: New(), Change: with("run", shell("echo b")), Traceless: true,
		Resource: func(t *testing.T, name string) runtimes.Instance { return named(name, script(t, "echo a")) },
	})
}

func TestACommandGetsItsArgumentsAsTheyAre(t *testing.T) {
	var lines []string
	env, dir := runtimetest.Env(t), t.TempDir()
	env.Output = func(_ resource.Key, line string) { lines = append(lines, line) }
	check(os.Mkdir(filepath.Join(dir, "sub"), 0o755))
	check(os.WriteFile(filepath.Join(dir, "sub", "say"), []byte("#!/bin/sh\necho \"$1\"; echo \"$WORD $(ls)\"\n"), 0o755))
	o := instance(dir, "Command", resource.Body{"run": []any{"./say", "$HOME; *"}, "dir": "sub", "env": resource.Body{"WORD": resource.NewSecret("in")}})
	live := must(must(New()(env)).Apply(t.Context(), runtimes.Change{New: o}))
	if want := []string{"$HOME; *", "in say"}; !slices.Equal(lines, want) || live.Outputs["stdout"] != strings.Join(want, "\n") {
		t.Errorf("lines %q and outputs %v, want %q", lines, live.Outputs, want)
	}
}

func TestOnlyAFailureThatTheCommandChoseIsCertain(t *testing.T) {
	for _, c := range []struct {
		run     []any
		refused bool
		want    string
	}{
		{shell("echo no such table >&2; exit 4"), true, "exit status 4: no such table"},
		{shell("seq 100 >&2; exit 4"), true, "exit status 4: 100\nits standard error ended with:\n  61\n  62\n"},
		{[]any{"./missing"}, true, "cannot start ./missing"},
		{shell("kill -9 $$"), false, "signal: killed"},
	} {
		_, err := open(t).Apply(t.Context(), runtimes.Change{New: instance(t.TempDir(), "Command", resource.Body{"run": c.run})})
		if err == nil || runtimes.IsRefused(err) != c.refused || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, refused %t", c.run, err, runtimes.IsRefused(err))
		}
	}
}

func TestACancelledCommandIsEndedAndUncertain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	env := runtimetest.Env(t)
	env.Output = func(resource.Key, string) { cancel() }
	if _, err := must(New()(env)).Apply(ctx, runtimes.Change{New: script(t, "echo started; sleep 600")}); err == nil || runtimes.IsRefused(err) {
		t.Errorf("got %v", err)
	}
}

func TestLongOutputIsCutWithAWarning(t *testing.T) {
	var warning string
	env := runtimetest.Env(t)
	env.Warn = func(_ resource.Key, message string) { warning = message }
	live := must(must(New()(env)).Apply(t.Context(), runtimes.Change{New: script(t, "head -c 3000000 /dev/zero")}))
	if n := len(live.Outputs["stdout"].(string)); n != maxStdout || warning == "" {
		t.Errorf("kept %d bytes, with warning %q", n, warning)
	}
}

func TestABegunCommandIsSettledByItsCheck(t *testing.T) {
	for _, c := range []struct {
		check      string
		repeatable bool
		want       runtimes.Presence
	}{
		{"", false, runtimes.CannotTell}, {"", true, runtimes.Absent},
		{"exit 0", false, runtimes.Present}, {"exit 1", false, runtimes.Absent},
		{"exit 2", false, runtimes.CannotTell}, {"exit 2", true, runtimes.Absent},
	} {
		o := script(t, "exit 9")
		if o.Inputs["repeatable"] = c.repeatable; c.check != "" {
			o.Inputs["check"] = shell(c.check)
		}
		if got := observe(t, open(t), o, runtimes.Begun).Presence; got != c.want {
			t.Errorf("%+v: presence %d", c, got)
		}
	}
}

func TestChangingOnlyTheCheckDoesNotRunTheCommand(t *testing.T) {
	r, old := open(t), script(t, "exit 9")
	c := runtimes.Change{Old: &old, New: old}
	c.New.Inputs = with("check", shell("exit 0"))(old.Inputs)
	if v := must(r.Plan(t.Context(), c)); v.Action != runtimes.Write {
		t.Errorf("a new check has action %d", v.Action)
	}
	must(r.Apply(t.Context(), c))
	c.New.Inputs = with("triggers", resource.Unknown{})(old.Inputs)
	if v := must(r.Plan(t.Context(), c)); v.Action != runtimes.Replace || !v.CreateFirst {
		t.Errorf("an unknown trigger gives %+v", v)
	}
}

// leaveBehind starts a script as a run would, and walks away from it.
func leaveBehind(t *testing.T, env runtimes.Env, o runtimes.Instance, text string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", text)
	cmd.Dir = o.Config["dir"].(string)
	check(pidFileOf(env, o.Key).start(cmd))
	t.Cleanup(func() { _, _ = endGroup(cmd.Process.Pid, true), cmd.Wait() })
	return cmd
}

func TestACommandThatOutlivedItsRunIsAwaitedBeforeItsCheck(t *testing.T) {
	env, o := runtimetest.Env(t), script(t, "exit 9")
	o.Inputs["check"] = shell("test -f done")
	leaveBehind(t, env, o, "until test -f go; do sleep 0.05; done; touch done")

	preview := env
	preview.Exclusive = false
	if live := observe(t, must(New()(preview)), o, runtimes.Begun); live.Presence != runtimes.CannotTell {
		t.Errorf("a preview found presence %d while the command ran", live.Presence)
	}
	env.Waiting = func(resource.Key, string) { check(os.WriteFile(absolute(o.Config, "go"), nil, 0o644)) }
	if live := observe(t, must(New()(env)), o, runtimes.Begun); live.Presence != runtimes.Present {
		t.Errorf("a run found presence %d", live.Presence)
	}
}

func TestACommandThatOutlivesItsTimeoutIsEnded(t *testing.T) {
	env, o := runtimetest.Env(t), script(t, "exit 9")
	o.Rules = resource.Rules{Timeout: time.Millisecond, Repeatable: true}
	cmd := leaveBehind(t, env, o, "sleep 600")
	if live := observe(t, must(New()(env)), o, runtimes.Begun); live.Presence != runtimes.Absent || birth(cmd.Process.Pid) != "" {
		t.Errorf("presence %d, and the process has birth %q", live.Presence, birth(cmd.Process.Pid))
	}
}

func TestACommandIsFoundBeforeItsIDIsWritten(t *testing.T) {
	env, o := runtimetest.Env(t), script(t, "exit 9")
	leaveBehind(t, env, o, "sleep 600")
	check(os.Truncate(pidFileOf(env, o.Key).path, 0))
	if _, alive, err := pidFileOf(env, o.Key).process(); !alive || err != nil {
		t.Errorf("alive %t, error %v", alive, err)
	}
}
