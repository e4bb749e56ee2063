package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
)

// killPoint is the request at which a run is killed: the nth, from 1, of those that match.
type killPoint struct {
	match func(testcluster.Request) bool
	n     int
	// landed lets the server act on that request first.
	landed bool
}

var (
	anyWrite = testcluster.Request.IsWrite
	refusal  = testcluster.Fault{Status: http.StatusServiceUnavailable}
)

func anyDelete(r testcluster.Request) bool { return r.IsWrite() && r.Method == http.MethodDelete }
func anyApply(r testcluster.Request) bool  { return r.IsWrite() && r.Method != http.MethodDelete }

func readOfConfigMaps(r testcluster.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Path, "/configmaps")
}

// startDoomed starts reckon, and has the proxy send it SIGKILL at the point.
func (u *user) startDoomed(at killPoint, args ...string) *process {
	u.t.Helper()
	var p *process
	var seen atomic.Int64
	started := make(chan struct{})
	defer close(started)
	u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if !at.match(r) || seen.Add(1) != int64(at.n) {
			return testcluster.Fault{}
		}
		if <-started; at.landed {
			return testcluster.Fault{After: p.kill}
		}
		p.kill()
		return refusal
	})
	p = u.start(args...)
	return p
}

// killAt runs reckon, which must reach the point and die there.
func (u *user) killAt(at killPoint, args ...string) {
	u.t.Helper()
	u.startDoomed(at, args...).exits(-1)
	u.reconnect()
}

// reconnect lets a dead run's requests land or be lost, and gives the user a
// new proxy, so that none of them can land during the next run.
func (u *user) reconnect() {
	u.t.Helper()
	old := u.proxy
	old.Intercept(func(testcluster.Request) testcluster.Fault { return refusal })
	old.Drain()
	u.proxy = u.cluster.Proxy(u.t)
	old.Close()
	u.check(testcluster.WriteKubeconfig(filepath.Join(u.home, "kubeconfig"), u.proxy.Config, u.namespace))
}

// Each kill strikes a new stack. One process follows them all over NATS.
func TestApplyOf300ObjectsSurvivesAKillAtEachOf20Points(t *testing.T) {
	const objects, points = 300, 20
	nats := testnats.Start(t).URL
	watcher := newUser(t).start("watch", "--nats", nats, "--from", "start", "-o", "json")
	journals, leftPending := map[string][]journal.Entry{}, 0
	for i := range points {
		u, stack := newFleetUser(t), fmt.Sprintf("point-%d", i)
		u.setenv("RECKON_STACK", stack)
		u.setenv("RECKON_NATS", nats)
		input := fleetOf("map", 0, objects, "a")
		u.killAt(killPoint{anyWrite, 1 + i*(objects-1)/(points-1), i%4 < 2}, u.towards(input)...)
		if len(u.replayed().Pending()) > 0 {
			leftPending++
		}
		if i%2 == 1 { // another input, which drops every fifth object, changes some and adds some
			for n := 0; n < objects; n += 5 {
				delete(input, fmt.Sprintf("map-%d", n))
			}
			input = input.and(fleetOf("map", objects-10, objects+10, "b"))
		}
		u.converge(input)
		u.ok("verify")
		journals[stack] = u.journaled()
	}
	if t.Logf("%d of %d kills left a step pending", leftPending, points); leftPending < points/2 {
		t.Error("too few of the kills tested recovery")
	}

	for _, entries := range journals {
		watcher.waitFor(`"hash":"` + entries[len(entries)-1].Hash.String())
	}
	watcher.kill()
	received := map[string]int{}
	for line := range strings.Lines(watcher.sofar().stdout) {
		var event events.Event
		if err := event.UnmarshalJSON([]byte(line)); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		if event.Seq == 0 {
			continue
		}
		entries, next := journals[event.Stack], received[event.Stack]
		if next == len(entries) || event.Hash != entries[next].Hash {
			t.Fatalf("%s: event %d came after %d others, and is not the journal's next entry", event.Stack, event.Seq, next)
		}
		received[event.Stack]++
	}
	for stack, entries := range journals {
		if received[stack] != len(entries) {
			t.Errorf("%s: %d events for %d entries", stack, received[stack], len(entries))
		}
	}
}

func TestKillInEachPhaseIsFinishedOrUndone(t *testing.T) {
	first := fleetOf("map", 0, 6, "a").and(fleetOf("fixed", 0, 3, "a"))
	phases := []struct {
		name     string
		from, to fleet
		match    func(testcluster.Request) bool
	}{
		{"create", nil, first, anyApply},
		{"update", first, first.and(fleetOf("map", 0, 6, "b")), anyApply},
		{"replace-delete", first, first.and(fleetOf("fixed", 0, 3, "b")), anyDelete},
		{"replace-create", first, first.and(fleetOf("fixed", 0, 3, "b")), anyApply},
		{"prune", first, fleetOf("map", 0, 2, "a"), anyDelete},
		{"destroy", first, nil, anyDelete},
	}
	for _, phase := range phases {
		t.Run(phase.name, func(t *testing.T) {
			t.Parallel()
			u := newFleetUser(t)
			if phase.from != nil {
				u.converge(phase.from)
			}
			// Going back to the old input is what a recovery that trusts the journal gets wrong.
			for _, next := range []struct {
				landed bool
				input  fleet
			}{{false, phase.from}, {true, phase.from}, {true, phase.to}} {
				u.killAt(killPoint{phase.match, 2, next.landed}, u.towards(phase.to)...)
				if len(u.replayed().Pending()) == 0 {
					t.Fatal("a call was in flight, but no step is pending")
				}
				u.converge(next.input)
			}
			u.settled(phase.to)
		})
	}
}

func TestKillDuringRecoveryIsRecoveredToo(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	input := fleetOf("map", 0, 40, "a")
	u.killAt(killPoint{anyWrite, 10, true}, u.towards(input, "--parallel=8")...)
	u.killAt(killPoint{readOfConfigMaps, 1, true}, u.towards(input)...) // while it looks at what was pending
	if len(u.replayed().Pending()) == 0 {
		t.Fatal("the second kill came after recovery")
	}
	u.killAt(killPoint{anyWrite, 1, false}, u.towards(input)...) // as soon as it has journaled the answers
	other := fleetOf("map", 20, 50, "b")
	u.converge(other)
	u.settled(other)
}

func TestKillDuringAWaitResumesTheWaitWithoutWriting(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	input := fleet{"web-0": "unready"}
	p := u.start(u.towards(input)...)
	u.until("the Deployment is journaled as made", func() bool { return p.ended() || len(u.replayed().Objects()) == 1 })
	p.kill()
	p.exits(-1)
	u.reconnect()

	p = u.start(u.towards(input)...)
	u.until("the second run has begun", func() bool { return p.ended() || u.replayed().LastRun().Number == 2 })
	pods := u.cluster.Client.CoreV1().Pods(u.namespace)
	u.until("there is a Pod", func() bool {
		list, err := pods.List(t.Context(), metav1.ListOptions{})
		return err == nil && len(list.Items) == 1
	})
	if p.ended() {
		t.Fatalf("the run did not wait: %s", p.sofar())
	}
	u.tool("kubectl", "annotate", "pods", "--all", testcluster.BehaviorAnnotation+"=ready", "--kubeconfig", u.cluster.Kubeconfig, "-n", u.namespace)
	p.exits(0)
	if writes := u.proxy.Writes(); len(writes) > 0 {
		t.Errorf("the second run wrote %v", writes)
	}
	u.settled(input)
}

func TestCreateThatLandsAfterRecoveryIsNotLeaked(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	kept, arrived, release := fleet{"map-0": "a"}, make(chan struct{}), make(chan struct{})
	u.converge(kept)
	letLand := sync.OnceFunc(func() { close(release) })
	defer letLand()
	u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() {
			close(arrived)
			<-release
		}
		return testcluster.Fault{}
	})
	p := u.start(u.towards(kept.and(fleet{"map-late": "a"}))...)
	p.await(arrived)
	p.kill()
	u.proxy.Intercept(nil)

	u.converge(kept)
	letLand()
	u.proxy.Drain()
	if live, _ := u.liveFleet(); live["map-late"] == "" {
		t.Fatal("the late create did not land")
	}
	u.converge(kept)
	u.settled(kept)
}

// await returns when the signal comes, which must be before the process ends.
func (p *process) await(signal <-chan struct{}) {
	p.u.t.Helper()
	select {
	case <-signal:
	case <-p.done:
		p.u.t.Fatalf("ended too soon: %s", p.sofar())
	case <-time.After(patience):
		p.u.t.Fatalf("stuck: %s", p.sofar())
	}
}

func TestKilledCreateOfAGeneratedNameMakesOneObject(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	u.write("map.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {generateName: map-, labels: {fleet: x}}, data: {revision: a}}`)
	apply := []string{"apply", "-y", "-f", "map.yaml"}
	u.killAt(killPoint{anyWrite, 1, true}, apply...)
	u.ok(apply...)
	if live, _ := u.liveFleet(); len(live) != 1 {
		t.Errorf("want one object, have %v", live)
	}
	u.converge(nil)
}
