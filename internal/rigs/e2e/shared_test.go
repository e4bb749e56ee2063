//go:build unix

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"filippo.io/age"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

// runnerPair returns two runners that share a namespace, a state and a key, and no disk.
func runnerPair(t *testing.T, url, stack string) (a, b *user) {
	a, b = newUser(t).withCluster(), newUser(t)
	b.cluster, b.proxy, b.namespace = a.cluster, a.cluster.Proxy(t), a.namespace
	b.check(testcluster.WriteKubeconfig(filepath.Join(b.home, "kubeconfig"), b.proxy.Config, b.namespace))
	key, err := age.GenerateX25519Identity()
	a.check(err)
	for name, u := range map[string]*user{"runner-a": a, "runner-b": b} {
		u.env = append(u.env, "RECKON_STATE="+url, "RECKON_STACK="+stack, "RECKON_KEY="+key.String(), "RECKON_OPERATOR="+name)
	}
	return a, b
}

// startStruck starts an apply, and calls strike once the cluster has acted on its
// 40th write. It returns after that.
func (u *user) startStruck(want fleet, strike func(*process)) *process {
	started := make(chan *process, 1)
	var struck atomic.Bool
	u.proxy.Intercept(testcluster.AtWrite(40, testcluster.Fault{After: func() {
		strike(<-started)
		struck.Store(true)
	}}))
	p := u.start(u.towards(want, "--state-replicas", "3", "--parallel", "8")...)
	started <- p
	u.until("the 40th write is made", func() bool { return struck.Load() || p.ended() })
	return p
}

// ownsExactly checks that the fleet exists, and that destroying the stack leaves none of it.
func (u *user) ownsExactly(want fleet) {
	u.t.Helper()
	if live, _ := u.liveFleet(); !maps.Equal(live, want) {
		u.t.Fatalf("%d objects exist, want %d: %v", len(live), len(want), live)
	}
	u.settled(want)
	u.ok("destroy", "-y")
	if live, _ := u.liveFleet(); len(live) > 0 {
		u.t.Errorf("these were leaked: %v", live)
	}
}

func TestAnotherRunnerFinishesASharedStack(t *testing.T) {
	t.Parallel()
	servers, want := testnats.StartCluster(t), fleetOf("map", 0, 120, "1")
	// Each waits out a lease, so they run together whatever -parallel allows.
	var all sync.WaitGroup
	defer all.Wait()
	together := func(name string, test func(*testing.T)) { all.Go(func() { t.Run(name, test) }) }

	together("after a kill and the loss of the disk", func(t *testing.T) {
		a, b := runnerPair(t, servers.URL, "killed")
		a.startStruck(want, (*process).kill).exits(-1)
		a.proxy.Drain()
		a.check(os.RemoveAll(a.home))
		b.ok(b.towards(want)...).mustSay(t, "held by runner-a")
		b.ok("history").mustSay(t, "interrupted")
		b.ownsExactly(want)
	})

	together("while the first is paused", func(t *testing.T) {
		a, b := runnerPair(t, servers.URL, "paused")
		paused := a.startStruck(want, func(p *process) { p.signal(syscall.SIGSTOP) })
		b.ok(b.towards(want)...)
		before, sent := b.ok("export", "-").stdout, len(a.proxy.Writes())
		paused.signal(syscall.SIGCONT)
		paused.exits(1).mustSay(t, "this run lost its lease")
		if b.ok("export", "-").stdout != before {
			t.Error("the paused run added to the journal")
		}
		if late := len(a.proxy.Writes()) - sent; late > 8 {
			t.Errorf("the paused run made %d more calls, and can have journaled only 8", late)
		}
		a.ok("verify")
		b.ownsExactly(want)
	})

	together("and the first, which was only waiting, is cancelled", func(t *testing.T) {
		a, b := runnerPair(t, servers.URL, "gated")
		paused := a.startTicking("--state-replicas", "3")
		b.exits(1, "keys", "rotate").mustSay(t, "held by runner-a")
		paused.signal(syscall.SIGSTOP)
		b.ok("keys", "rotate")
		paused.signal(syscall.SIGCONT)
		paused.exits(1).mustSay(t, "this run lost its lease")
	})
}

func TestKillingTheStreamsLeaderLosesAndRepeatsNoEntry(t *testing.T) {
	t.Parallel()
	servers, want := testnats.StartCluster(t), fleetOf("map", 0, 120, "1")
	a, b := runnerPair(t, servers.URL, "elected")
	run := a.startStruck(want, func(*process) { servers.Leader("RECKON_JOURNAL").Kill() })
	run.exits(0)

	js, err := jetstream.New(testnats.Connect(t, servers.URL))
	a.check(err)
	stream, err := js.Stream(t.Context(), "RECKON_JOURNAL")
	a.check(err)
	if replicas := stream.CachedInfo().Config.Replicas; replicas != 3 {
		t.Errorf("the journal has %d replicas", replicas)
	}
	// The messages themselves hold each entry once, not only what a reader makes of them.
	var stored, last int
	for seq := uint64(1); seq <= stream.CachedInfo().State.LastSeq; seq++ {
		msg, err := stream.GetMsg(t.Context(), seq)
		a.check(err)
		count, _ := strconv.Atoi(msg.Header.Get("Reckon-Count"))
		last, _ = strconv.Atoi(msg.Header.Get("Reckon-Last"))
		stored += count
	}
	calls := slices.DeleteFunc(a.proxy.Writes(), func(r testcluster.Request) bool { return !strings.Contains(r.Path, "/configmaps/") })
	if stored != last || last < 2*len(want) || len(calls) != len(want) {
		t.Errorf("%d entries are stored for a journal of %d, after %d calls", stored, last, len(calls))
	}
	b.write("fleet.yaml", want.manifests())
	b.ownsExactly(want)
}
