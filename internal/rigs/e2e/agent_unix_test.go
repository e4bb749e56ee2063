//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// crew is a user who signs their runs, and who starts agents on the same machine.
type crew struct {
	*user
	keys keyring
}

func newCrew(t *testing.T) *crew {
	c := &crew{user: newUser(t)}
	c.keys = newKeyring(c.user)
	c.setenv("RECKON_SIGN_KEY", c.keys.runner)
	c.setenv("RECKON_STACK", "shop")
	key, err := age.GenerateX25519Identity()
	c.check(err)
	c.setenv("RECKON_KEY", key.String())
	return c
}

// withState moves the crew to another state than its folder.
func (c *crew) withState(url string) *crew {
	c.setenv("RECKON_STATE", url)
	return c
}

// startAgent returns an agent that has a home folder of its own.
func (c *crew) startAgent(more ...string) *process {
	args := []string{"agent", "--stacks", "shop*", "--signers", c.keys.signers, "--sign-key", c.keys.agent, "--listen", "127.0.0.1:0"}
	cmd := c.command(reckonBinary(c.t), append(args, more...)...)
	cmd.Dir = c.t.TempDir()
	cmd.Env = append(slices.Clone(cmd.Env), "HOME="+cmd.Dir)
	agent := c.launch(cmd)
	agent.waitFor("watching")
	return agent
}

// fetch returns what an agent serves at a path.
func (c *crew) fetch(agent *process, path string) string {
	response, err := http.Get(regexp.MustCompile(`http://[\d.:]+`).FindString(agent.sofar().output()) + path)
	c.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	c.check(err)
	return string(body)
}

// runs returns the stack's runs, the newest first.
func (c *crew) runs() (runs []snapshot.Run) {
	for line := range strings.Lines(c.ok("history", "-o", "jsonl").stdout) {
		var run snapshot.Run
		c.check(json.Unmarshal([]byte(line), &run))
		runs = append(runs, run)
	}
	return runs
}

func (c *crew) untilRun(number int, result journal.Result) {
	c.t.Helper()
	c.until(fmt.Sprintf("run %d is %s", number, result), func() bool {
		return slices.ContainsFunc(c.runs(), func(run snapshot.Run) bool { return run.Number == number && run.Result == result })
	})
}

// times returns how many lines a file of the working folder has.
func (c *crew) times(name string) int {
	text, _ := os.ReadFile(filepath.Join(c.dir, name)) // A missing file has none.
	return strings.Count(string(text), "\n")
}

func (c *crew) ran(name string, want int) {
	c.t.Helper()
	if got := c.times(name); got != want {
		c.t.Fatalf("%s ran %d times, want %d", name, got, want)
	}
}

// logged is a command that adds a line to the file of its name, and then runs a script.
func logged(name, then, attributes string, needs ...string) string {
	return fmt.Sprintf(`id: %[1]s, dependsOn: [%[4]s], attributes: {kind: Command, run: [sh, -c, "echo ran >> %[1]s; %[2]s"], %[3]s}`,
		name, then, attributes, strings.Join(needs, ", "))
}

const (
	killsItsRun = "kill -9 $PPID"
	awaitsGate  = "until [ -e gate ]; do sleep 0.05; done"
)

func TestAgents(t *testing.T) {
	t.Parallel()
	allAtOnce(t, map[string]func(*testing.T, *crew){
		"finish a killed run":                           finishAKilledRun,
		"carry out a run that is followed":              carryOutAFollowedRun,
		"hand a run over on SIGTERM":                    handARunOver,
		"stop after three attempts":                     stopAfterThreeAttempts,
		"answer no doubt":                               answerNoDoubt,
		"leave what is cancelled, failed or too old":    leaveWhatNeedsAPerson,
		"record drift once":                             recordDriftOnce,
		"refuse an unlisted key":                        refuseAnUnlistedKey,
		"refuse an altered checkpoint":                  refuseAnAlteredCheckpoint,
		"refuse a command that an unsigned entry names": refuseAnUnsignedCommand,
	}, func(t *testing.T, test func(*testing.T, *crew)) { test(t, newCrew(t)) })
}

func finishAKilledRun(t *testing.T, c *crew) {
	c.withState(testnats.Start(t).URL)
	c.exits(1, "agent", "--stacks", "shop").mustSay(t, "--allow-unsigned")
	agent := c.startAgent()
	c.write("spec.yaml", localSpec(logged("migrate", killsItsRun, "check: [test, -e, migrate]"), logged("serve", "", "", "migrate")))
	c.exits(-1, applySpec...)
	c.check(os.Remove(filepath.Join(c.dir, "spec.yaml")))
	c.untilRun(2, journal.Succeeded)
	c.ran("migrate", 1)
	c.ran("serve", 1)
	c.ok("verify", "--signers", c.keys.signers).mustSay(t, "runner@example.com, agent@example.com")
	if run := c.runs()[0]; run.Resumes != 1 || !run.Actor.Agent {
		t.Errorf("the agent's run is %+v", run)
	}
	c.until("the run is counted", func() bool {
		return strings.Contains(c.fetch(agent, "/metrics"), `reckon_agent_runs_total{result="succeeded"} 1`)
	})
	if health := c.fetch(agent, "/healthz") + c.fetch(agent, "/readyz"); health != "ok\nok\n" {
		t.Errorf("its health is %q", health)
	}
}

func carryOutAFollowedRun(t *testing.T, c *crew) {
	c.withState(testnats.Start(t).URL)
	c.startAgent()
	follow := append(slices.Clone(applySpec), "--detach", "--follow")
	c.write("spec.yaml", localSpec(logged("broken", "echo no such table >&2; exit 1", "")))
	c.exits(1, follow...).mustSay(t, "no such table")
	c.write("spec.yaml", localSpec(logged("fine", "", "")))
	c.ok(follow...).mustSay(t, "resuming run 3")

	c.write("spec.yaml", localSpec(logged("slow", awaitsGate, ""), logged("last", "", "", "slow")))
	client := c.start(follow...)
	c.until("the command runs", func() bool { return c.times("slow") == 1 })
	client.kill()
	c.write("gate", "")
	c.untilRun(6, journal.Succeeded)
	for _, name := range []string{"broken", "fine", "slow", "last"} {
		c.ran(name, 1)
	}
}

func handARunOver(t *testing.T, c *crew) {
	c.withState(testnats.Start(t).URL)
	first := c.startAgent()
	c.write("spec.yaml", localSpec(logged("slow", awaitsGate, ""), logged("last", "", "", "slow")))
	c.ok(append(slices.Clone(applySpec), "--detach")...)
	c.until("the command runs", func() bool { return c.times("slow") == 1 })
	c.startAgent()
	first.signal(syscall.SIGTERM)
	first.waitFor("calls in flight")
	c.write("gate", "")
	first.exits(0)
	c.untilRun(3, journal.Succeeded)
	c.ran("slow", 1)
	c.ran("last", 1)
}

func stopAfterThreeAttempts(t *testing.T, c *crew) {
	c.write("spec.yaml", localSpec(logged("fatal", killsItsRun, "repeatable: true")))
	c.exits(-1, applySpec...)
	for range 3 {
		c.start("agent", "--stacks", "shop", "--signers", c.keys.signers, "--sign-key", c.keys.agent).exits(-1)
	}
	c.startAgent().waitFor("is given up")
	c.untilRun(5, journal.Failed)
	c.ran("fatal", 4)
	c.ok("status").mustSay(t, "3 times")
}

func answerNoDoubt(_ *testing.T, c *crew) {
	c.write("spec.yaml", localSpec(logged("migrate", killsItsRun, ""), logged("serve", "", "", "migrate")))
	c.exits(-1, applySpec...)
	c.startAgent()
	c.untilRun(2, journal.InDoubt)
	c.ran("serve", 0)
	c.ok("resolve", "migrate", "--done", "--lock-timeout", "1m")
	c.untilRun(4, journal.Succeeded)
	c.ran("migrate", 1)
	c.ran("serve", 1)
}

func leaveWhatNeedsAPerson(_ *testing.T, c *crew) {
	c.write("failing.yaml", localSpec(logged("broken", "exit 1", "")))
	c.exits(1, "apply", "-s", "shop-failed", "-f", "failing.yaml", "-y")
	c.write("cancelling.yaml", localSpec(logged("slow", awaitsGate, ""), logged("last", "", "", "slow")))
	cancelled := c.start("apply", "-s", "shop-cancelled", "-f", "cancelling.yaml", "-y")
	c.until("the command runs", func() bool { return c.times("slow") == 1 })
	cancelled.signal(os.Interrupt)
	cancelled.waitFor("calls in flight are finishing")
	c.write("gate", "")
	cancelled.exits(130)

	c.write("spec.yaml", localSpec(logged("old", "", "")))
	c.ok(append(slices.Clone(applySpec), "--detach")...)
	strict := c.startAgent("--max-age", "1ms")
	strict.waitFor("was approved more than 1ms ago")
	strict.kill()
	c.ran("old", 0)

	// The run that is superseded stays undone. The agent has been through the other stacks
	// once it has finished two runs in turn.
	c.write("spec.yaml", localSpec(logged("new", "", "")))
	c.ok(append(slices.Clone(applySpec), "--detach")...)
	c.startAgent()
	c.untilRun(3, journal.Succeeded)
	c.ok("destroy", "-y", "--detach", "--follow", "--lock-timeout", "1m")
	for name, times := range map[string]int{"broken": 1, "last": 0, "old": 0, "new": 1} {
		c.ran(name, times)
	}
}

func recordDriftOnce(t *testing.T, c *crew) {
	c.write("spec.yaml", localSpec(`id: settings, attributes: {kind: File, path: settings, content: "live\n"}`))
	c.ok(applySpec...)
	c.write("settings", "edited\nby hand\n")
	agent := c.startAgent("--drift-every", "50ms")
	checked := regexp.MustCompile(`(?s)outcome="done"\} ([4-9]|\d\d).*drifted_resources\{stack="shop"\} 1`)
	c.until("the stack has been checked four times", func() bool { return checked.MatchString(c.fetch(agent, "/metrics")) })
	if runs := c.runs(); len(runs) != 2 || runs[0].Command != journal.RefreshRun {
		t.Errorf("the runs are %+v", runs)
	}
	c.ran("settings", 2)
	c.ok(applySpec...)
	c.until("the drift is over", func() bool { return strings.Contains(c.fetch(agent, "/metrics"), `drifted_resources{stack="shop"} 0`) })
	c.ok("verify", "--signers", c.keys.signers)
}
