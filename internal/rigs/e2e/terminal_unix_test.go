//go:build unix

package e2e

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// slowCommandSpec has a command that runs until the file "gate" exists, and a file after it.
const slowCommandSpec = `resources:
  - id: slow
    type: Local
    attributes: {kind: Command, run: [sh, -c, "echo at the gate; until test -f gate -o ! -f gated.yaml; do sleep 0.05; done; echo ran >> slow.log"]}
  - {id: after, type: Local, dependsOn: [slow], attributes: {kind: File, path: after.txt, content: the-content}}
`

var applyGated = []string{"apply", "-s", "gated", "-f", "gated.yaml"}

func gatedUser(t *testing.T) *user {
	t.Parallel()
	u := newUser(t)
	u.write("gated.yaml", slowCommandSpec)
	return u
}

func (u *user) readOrEmpty(name string) string {
	content, _ := os.ReadFile(filepath.Join(u.dir, name))
	return string(content)
}

// terminal is reckon on a pseudo-terminal. The screen's bytes are its stdout.
type terminal struct {
	*process
	keyboard io.Writer
}

func (u *user) startOnTerminal(width uint16, args ...string) terminal {
	u.setenv("TERM", "xterm")
	p := &process{u: u, cmd: u.command(reckonBinary(u.t), args...), done: make(chan struct{})}
	screen, err := pty.StartWithSize(p.cmd, &pty.Winsize{Cols: width, Rows: 24})
	if err != nil {
		u.t.Fatal(err)
	}
	go func() {
		defer close(p.done)
		defer screen.Close()
		_, _ = io.Copy(&p.stdout, screen) // ends with an error once the program has
		_ = p.cmd.Wait()
	}()
	u.t.Cleanup(func() { <-p.done })
	return terminal{p, screen}
}

func (t terminal) press(keys string) { _, _ = io.WriteString(t.keyboard, keys) }

var colourCode = regexp.MustCompile(`\x1b\[\d+m`)

func TestThePromptShowsDetailsAndTheRunIsLive(t *testing.T) {
	u := gatedUser(t)
	term := u.startOnTerminal(100, applyGated...)
	term.waitFor("Go ahead?")
	term.press("1\n")
	term.waitFor("kind: Command")
	if strings.Contains(term.sofar().stdout, "the-content") {
		t.Errorf("the details of one step showed another's:\n%s", term.sofar())
	}
	term.press("maybe\n")
	term.waitFor("a number from 1 to 2")
	term.press("details\n")
	term.waitFor("the-content")
	term.press("yes\n")
	term.waitFor("0 of 2 done, 1 in progress")
	u.write("gate", "")
	screen := term.exits(0).stdout
	afterLastErase := screen[strings.LastIndex(screen, "\x1b[J"):]
	if !colourCode.MatchString(screen) || !strings.Contains(afterLastErase, "2 created") || strings.Contains(afterLastErase, "in progress") {
		t.Errorf("want colour, and the summary in place of the moving block:\n%q", screen)
	}
}

func TestAnyAnswerButYesChangesNothing(t *testing.T) {
	u := gatedUser(t)
	u.setenv("NO_COLOR", "1")
	for keys, code := range map[string]int{"no\n": 1, "\n": 1, "\x04": 1, "\x03": 130} {
		term := u.startOnTerminal(30, applyGated...)
		term.waitFor("Go ahead?")
		term.press(keys)
		if r := term.exits(code); colourCode.MatchString(r.stdout) {
			t.Errorf("NO_COLOR is ignored:\n%q", r.stdout)
		}
		u.exits(1, "status", "-s", "gated")
	}
}

func TestAFirstCtrlCLetsACommandFinishAndStartsNothingNew(t *testing.T) {
	u := gatedUser(t)
	term := u.startOnTerminal(100, append(applyGated, "-y")...)
	term.waitFor("0 of 2 done, 1 in progress")
	u.until("the command runs", func() bool { return strings.Count(term.sofar().stdout, "at the gate") > 0 })
	term.press("\x03")
	term.waitFor("calls in flight are finishing")
	u.write("gate", "")
	if r := term.exits(130); !strings.Contains(r.stdout, "1 created, 1 skipped") || u.readOrEmpty("after.txt") != "" {
		t.Errorf("want only the command done: %s", r)
	}
	u.ok(append(applyGated, "-y")...)
	if log := u.readOrEmpty("slow.log"); log != "ran\n" || u.readOrEmpty("after.txt") == "" {
		t.Errorf("the next run did not just finish the job; the log has %q", log)
	}
}

func TestASecondSIGTERMEndsTheCommandAndLeavesItInDoubt(t *testing.T) {
	u := gatedUser(t)
	p := u.start(append(applyGated, "-y")...)
	p.waitFor("at the gate")
	p.signal(syscall.SIGTERM)
	p.waitFor("calls in flight are finishing")
	p.signal(syscall.SIGTERM)
	p.exits(130)
	u.write("gate", "")
	u.exits(3, append(applyGated, "-y")...)
	if log := u.readOrEmpty("slow.log"); log != "" {
		t.Errorf("the command went on, and logged %q", log)
	}
}

func TestASecondRunIsToldWhoHoldsTheStackAndCanWait(t *testing.T) {
	u := gatedUser(t)
	first := u.start(append(applyGated, "-y", "--operator", "operator-a")...)
	first.waitFor("at the gate")
	if r := u.exits(1, append(applyGated, "-y")...); !strings.Contains(r.stderr, "operator-a") {
		t.Errorf("the holder is not named: %s", r)
	}
	if r := u.ok("status", "-s", "gated"); !strings.Contains(r.stdout, "1, apply, running") {
		t.Errorf("status does not show the run: %s", r)
	}
	second := u.start(append(applyGated, "-y", "--lock-timeout", "3m")...)
	second.waitFor("is held by")
	u.write("gate", "")
	first.exits(0)
	if r := second.exits(0); !strings.Contains(r.stdout, "2 unchanged") {
		t.Errorf("the second run did not see the first's work: %s", r)
	}
}

func TestACommandThatOutlivesAKilledRunIsAwaited(t *testing.T) {
	u := gatedUser(t)
	u.write("gated.yaml", strings.NewReplacer("run: [", "check: [test, -f, slow.log], run: [", "done; ", "done; echo still here; ").Replace(slowCommandSpec))
	killed := u.start(append(applyGated, "-y")...)
	killed.waitFor("at the gate")
	killed.kill()
	next := u.start(append(applyGated, "-y")...)
	next.waitFor("an interrupted run left running")
	u.write("gate", "")
	if r := next.exits(0); u.readOrEmpty("slow.log") != "ran\n" || !strings.Contains(r.stdout, "had taken effect") {
		t.Errorf("the log has %q after %s", u.readOrEmpty("slow.log"), r)
	}
}

func TestAnInterruptedDestroyIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	u.write("held.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: held, finalizers: [example.com/hold]}\n")
	u.ok("apply", "-s", "held", "-f", "held.yaml", "-y")
	p := u.start("destroy", "-s", "held", "-y")
	p.waitFor("example.com/hold")
	p.signal(os.Interrupt)
	if r := p.exits(130); !strings.Contains(r.stdout, "Run 2 was cancelled") {
		t.Errorf("no cancelled run was recorded: %s", r)
	}
	u.tool("kubectl", "patch", "configmap", "held", "-p", `{"metadata":{"finalizers":null}}`)
	if r := u.ok("destroy", "-s", "held", "-y"); !strings.Contains(r.stdout, "its delete had taken effect") {
		t.Errorf("the delete was not recovered: %s", r)
	}
}

func TestAdoptingOffersToRetireHelmsRecord(t *testing.T) {
	t.Parallel()
	for answer, stays := range map[string]bool{"y": false, "": true} {
		u := newUser(t).withCluster()
		u.tool("helm", "install", "shop", shopChart(t), "--no-hooks")
		term := u.startOnTerminal(100, "apply", "-s", "shop", "-f", shopChart(t), "--adopt")
		term.waitFor("Go ahead?")
		term.press("y\n")
		term.waitFor("Retire Helm's record of the release shop")
		term.press(answer + "\n")
		term.exits(0)
		if listed := u.tool("helm", "list", "--short"); strings.Contains(listed, "shop") != stays {
			t.Errorf("after the answer %q, Helm lists %q", answer, listed)
		}
	}
}
