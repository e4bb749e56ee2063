package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/rigs/testcluster"
)

// oncePerWrite gives a fault to the first try of each write.
func oncePerWrite(fault testcluster.Fault) func(testcluster.Request) testcluster.Fault {
	var struck sync.Map
	return func(r testcluster.Request) testcluster.Fault {
		if !r.IsWrite() {
			return testcluster.Fault{}
		}
		if _, again := struck.LoadOrStore(r.Method+r.Path, true); again {
			return testcluster.Fault{}
		}
		return fault
	}
}

func TestOneRunOutlastsTransientErrorsAndLostReplies(t *testing.T) {
	for name, fault := range map[string]testcluster.Fault{
		"too many requests":       {Status: http.StatusTooManyRequests},
		"server error":            {Status: http.StatusInternalServerError},
		"timeout after it acted":  {Status: http.StatusGatewayTimeout, Acted: true},
		"reply dropped":           {DropReply: true},
		"connection cut mid-call": {Disconnect: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newFleetUser(t)
			for _, input := range []fleet{
				fleetOf("map", 0, 3, "a").and(fleet{"fixed-0": "a"}),
				fleetOf("map", 1, 4, "b").and(fleet{"fixed-0": "b"}), // create, update, replace and prune
				nil,
			} {
				u.proxy.Intercept(oncePerWrite(fault))
				u.converge(input)
			}
			u.settled(nil)
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	var mu sync.Mutex
	var tries []time.Time
	throttle := oncePerWrite(testcluster.Fault{Status: http.StatusTooManyRequests, RetryAfter: 1})
	u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		mu.Lock()
		defer mu.Unlock()
		if r.IsWrite() {
			tries = append(tries, time.Now())
		}
		return throttle(r)
	})
	u.converge(fleet{"map-0": "a"})
	mu.Lock()
	defer mu.Unlock()
	if len(tries) != 2 || tries[1].Sub(tries[0]) < time.Second { // a busy machine only makes the gap longer
		t.Errorf("the writes came at %v, want two with a second between them", tries)
	}
}

func TestRetriesEndAtTheirDeadlineAndTheNextRunFinishes(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	input := fleetOf("map", 0, 3, "a")
	u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() {
			return refusal
		}
		return testcluster.Fault{}
	})
	if r := u.exits(1, u.towards(input, "--retry-for=500ms")...); !strings.Contains(r.output(), "map-0") {
		t.Errorf("the failure does not name its object: %s", r)
	}
	u.proxy.Intercept(nil)
	u.converge(input)
	u.settled(input)
}

func TestDenialIsNotRetried(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	u.proxy.Intercept(testcluster.AtWrite(1, testcluster.Fault{Status: http.StatusForbidden}))
	u.exits(1, u.towards(fleet{"map-0": "a"})...)
	if writes, pending := u.proxy.Writes(), u.replayed().Pending(); len(writes) != 1 || len(pending) != 0 {
		t.Errorf("the run sent %v and left %d steps pending, want one write and none", writes, len(pending))
	}
}
