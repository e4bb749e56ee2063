package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

const providerKillPoints = 50

// atProviderKillPoints runs test at each point in a soak, and otherwise at a sample.
func atProviderKillPoints(t *testing.T, sample []int, test func(t *testing.T, point int)) {
	for point := range providerKillPoints {
		if testenv.Soak() || slices.Contains(sample, point) {
			t.Run(fmt.Sprint(point), func(t *testing.T) { t.Parallel(); test(t, point) })
		}
	}
}

// killAfterEvent applies spec.yaml, and sends SIGKILL a moment after its nth event
// of a step's start or end. It returns the keys of the creates that were left in flight.
func (u *user) killAfterEvent(n int, moment time.Duration) (inFlight []resource.Key) {
	u.t.Helper()
	cmd := u.command(reckonBinary(u.t), append(applySpec, "-o", "json")...)
	events, err := cmd.StdoutPipe()
	u.check(err)
	u.check(cmd.Start())
	for lines := bufio.NewScanner(events); n > 0 && lines.Scan(); {
		if strings.Contains(lines.Text(), `"reckon.step-`) {
			n--
		}
	}
	time.Sleep(moment)
	_ = cmd.Process.Kill() // the last points may find it finished
	if _ = cmd.Wait(); n > 0 {
		u.t.Fatalf("the run ended %d events before the kill", n)
	}
	for _, op := range u.replayed().Pending() {
		if op.Step.Verb == journal.Create {
			inFlight = append(inFlight, op.Step.Key)
		}
	}
	slices.Sort(inFlight)
	u.t.Logf("killed: %t, creates in flight: %d", !cmd.ProcessState.Exited(), len(inFlight))
	return inFlight
}

// resumeSpec applies spec.yaml again, and returns the steps in doubt. The exit code
// must agree with them, and the output must name them.
func (u *user) resumeSpec() (doubts []resource.Key) {
	u.t.Helper()
	r := u.run(applySpec...)
	for _, d := range engine.Doubts(u.replayed()) {
		if doubts = append(doubts, d.Key); !strings.Contains(r.output(), string(d.Key)) {
			u.t.Errorf("%s is in doubt, and not named by %s", d.Key, r)
		}
	}
	if want := 3 * min(len(doubts), 1); r.code != want {
		u.t.Fatalf("with %d steps in doubt, want exit code %d from %s", len(doubts), want, r)
	}
	slices.Sort(doubts)
	u.t.Logf("exit code %d", r.code)
	return doubts
}

func TestTheCredentialsExampleSurvivesAKillAnywhere(t *testing.T) {
	const steps = 6
	atProviderKillPoints(t, []int{0, 6, 10}, func(t *testing.T, point int) {
		u := newProviderUser(t).withCredentialsExample()
		u.write("check.sh", `echo "$PASSWORD" >> runs; sleep 0.02`)
		const moments = 2*steps - 1
		inFlight := u.killAfterEvent(1+point%moments, time.Duration(point/moments)*2*time.Millisecond)
		u.proxy.Drain()
		runs := func() []string {
			data, _ := os.ReadFile(filepath.Join(u.dir, "runs"))
			return strings.Fields(string(data))
		}
		if doubts := u.resumeSpec(); doubts != nil {
			if !slices.Equal(doubts, []resource.Key{"check"}) || !slices.Equal(doubts, inFlight) {
				t.Fatalf("%q are in doubt, and %q were in flight; only the command may ever be", doubts, inFlight)
			}
			u.ok("resolve", "check", map[bool]string{true: "--done", false: "--absent"}[len(runs()) > 0])
			u.ok(applySpec...)
		}
		if password, _ := u.exampleSecret(); !slices.Equal(runs(), []string{password}) {
			t.Errorf("the command ran with %q, and the Secret has %q", runs(), password)
		}
		if calls := u.succeededCalls(0); len(calls) != steps {
			t.Errorf("want one create for each resource, have %q", calls)
		}
		u.ok("plan", "-f", "spec.yaml", "--exit-code")
		u.destroyExample()
	})
}

// The files' folder has a generated name, so one that reckon lost track of would stay behind.
func TestTwoHundredLocalFilesSurviveAKillAnywhere(t *testing.T) {
	const files = 200
	specWith := func(rule string) string {
		spec := "resources:\n- {id: folder, type: Terraform, attributes: {byte_length: 8}, extensions: {provider: hashicorp/random/3.9.0, resourceType: random_id}}\n"
		for i := range files {
			spec += fmt.Sprintf("- {id: file-%03d, type: Terraform, attributes: {filename: 'out/${reckon:folder.hex}/file-%03[1]d', content: x},\n"+
				"   extensions: {provider: hashicorp/local/2.9.0, resourceType: local_file%s}}\n", i, rule)
		}
		return spec
	}
	atProviderKillPoints(t, []int{12, 24}, func(t *testing.T, point int) {
		u, repeatable := newProviderUser(t), point%5 == 4
		u.write("spec.yaml", specWith(map[bool]string{true: ", reckon/repeatable: true"}[repeatable]))
		onDisk := func() map[resource.Key]time.Time {
			written := map[resource.Key]time.Time{}
			paths, _ := filepath.Glob(filepath.Join(u.dir, "out", "*", "*"))
			for _, path := range paths {
				info, err := os.Stat(path)
				u.check(err)
				written[resource.Key(info.Name())] = info.ModTime()
			}
			if len(paths) != len(written) {
				t.Fatalf("there are %d files for %d resources", len(paths), len(written))
			}
			return written
		}
		inFlight := u.killAfterEvent(1+point*(2*files-40)/providerKillPoints, 0)
		inFlight = slices.DeleteFunc(inFlight, func(key resource.Key) bool { return key == "folder" })
		before := onDisk()

		doubts := u.resumeSpec()
		if repeatable && doubts != nil || !repeatable && !slices.Equal(doubts, inFlight) {
			t.Fatalf("%q are in doubt, and %q were in flight", doubts, inFlight)
		}
		after, state := onDisk(), u.replayed()
		for i := range files {
			key := resource.Key(fmt.Sprintf("file-%03d", i))
			_, recorded := state.Current(key)
			if recorded == slices.Contains(doubts, key) || recorded && after[key].IsZero() {
				t.Errorf("%s: recorded is %t, and on disk is %t", key, recorded, !after[key].IsZero())
			}
			if was, existed := before[key]; existed && !was.Equal(after[key]) && !slices.Contains(inFlight, key) {
				t.Errorf("%s was made twice", key)
			}
		}

		for _, key := range doubts { // this provider cannot import, so its user deletes the file
			paths, _ := filepath.Glob(filepath.Join(u.dir, "out", "*", string(key)))
			for _, path := range paths {
				u.check(os.Remove(path))
			}
			u.ok("resolve", string(key), "--absent")
		}
		if u.ok(applySpec...); len(onDisk()) != files {
			t.Errorf("there are %d files", len(onDisk()))
		}
		if u.ok("destroy", "-y"); len(onDisk()) != 0 {
			t.Errorf("destroy left %v", onDisk())
		}
	})
}
