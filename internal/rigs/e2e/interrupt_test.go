//go:build unix

package e2e

import (
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal"
)

// inFlight is how many calls an interrupted run has in flight.
const inFlight = 2

// interruptMidRun starts a run from one fleet towards another, holds its first
// writes in the proxy, and interrupts it once. It returns when the run has
// journaled that; release lets the writes go on.
func (u *user) interruptMidRun(from, to fleet, signal os.Signal) (p *process, release func()) {
	u.t.Helper()
	if from != nil {
		u.converge(from)
	}
	var writes atomic.Int64
	held, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	u.t.Cleanup(release)
	u.proxy.Reset()
	u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() {
			if writes.Add(1) == inFlight {
				close(held)
			}
			<-released
		}
		return testcluster.Fault{}
	})
	p = u.start(u.towards(to, "--parallel="+strconv.Itoa(inFlight))...)
	p.await(held)
	p.signal(signal)
	u.until("the interrupt is journaled", func() bool {
		return p.ended() || slices.ContainsFunc(u.journaled(), func(e journal.Entry) bool {
			note, ok := e.Payload.(journal.Note)
			return ok && note.Topic == journal.Cancellation
		})
	})
	return p, release
}

func forEachInterrupt(t *testing.T, test func(u *user, from, to fleet, signal os.Signal)) {
	t.Helper()
	objects := fleetOf("map", 0, 10, "a")
	for command, fleets := range map[string][2]fleet{"apply": {nil, objects}, "destroy": {objects, nil}} {
		for name, signal := range map[string]os.Signal{"SIGINT": os.Interrupt, "SIGTERM": syscall.SIGTERM} {
			t.Run(command+" "+name, func(t *testing.T) {
				t.Parallel()
				u := newFleetUser(t)
				test(u, fleets[0], fleets[1], signal)
				u.converge(fleets[1])
				u.settled(fleets[1])
			})
		}
	}
}

func TestFirstInterruptFinishesCallsInFlightAndStartsNoOthers(t *testing.T) {
	forEachInterrupt(t, func(u *user, from, to fleet, signal os.Signal) {
		p, release := u.interruptMidRun(from, to, signal)
		if p.ended() {
			u.t.Fatalf("the run did not wait for its calls: %s", p.sofar())
		}
		release()
		p.exits(130)
		if writes := u.proxy.Writes(); len(writes) != inFlight {
			u.t.Errorf("the run sent %v, want only the %d writes in flight", writes, inFlight)
		}
		if state := u.replayed(); state.LastRun().Result != journal.Cancelled || len(state.Pending()) > 0 {
			u.t.Errorf("the run is %s with %d steps pending, want cancelled with none", state.LastRun().Result, len(state.Pending()))
		}
	})
}

func TestSecondInterruptStopsWithoutWaiting(t *testing.T) {
	forEachInterrupt(t, func(u *user, from, to fleet, signal os.Signal) {
		p, release := u.interruptMidRun(from, to, signal)
		p.signal(signal)
		p.exits(130) // while its calls are still held
		if pending := u.replayed().Pending(); len(pending) != inFlight {
			u.t.Errorf("%d steps are pending, want the %d in flight", len(pending), inFlight)
		}
		release()
		u.proxy.Drain()
	})
}
