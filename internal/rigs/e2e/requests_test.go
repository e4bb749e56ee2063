package e2e

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal"
)

func TestRequestsFor1000ObjectsCostWhatChanged(t *testing.T) {
	const n = 1000
	u := newFleetUser(t)
	first := fleetOf("map", 0, n, "a")
	for _, tc := range []struct {
		name           string
		input          fleet
		writes, atMost int
	}{
		{"create", first, n, n + 20},
		{"no change", first, 0, 10},
		{"change one", first.and(fleet{"map-7": "b"}), 1, 15},
		{"change all", fleetOf("map", 0, n, "c"), n, 2*n + 20}, // a dry run and a write for each
		{"delete", nil, n, n + 20},
	} {
		u.proxy.Reset()
		u.converge(tc.input)
		requests, writes := u.proxy.Requests(), u.proxy.Writes()
		t.Logf("%s: %d requests, %d of them writes", tc.name, len(requests), len(writes))
		if len(writes) != tc.writes || len(requests) > tc.atMost {
			others := slices.DeleteFunc(requests, testcluster.Request.IsWrite)
			t.Errorf("%s: want %d writes and at most %d requests; the other requests begin %v",
				tc.name, tc.writes, tc.atMost, others[:min(len(others), 30)])
		}
	}
}

func TestRunWithNoChangeAddsUnder4KBToTheJournal(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	input := fleetOf("map", 0, 200, "a")
	u.converge(input)
	before := len(u.journaled())
	u.converge(input)
	added := 0
	for _, entry := range u.journaled()[before:] {
		frame, err := journal.Encode(entry)
		u.check(err)
		added += len(frame.Data)
	}
	if t.Logf("%d bytes", added); added >= 4000 {
		t.Error("the run journaled too much")
	}
}

func TestCallsInFlightAreBounded(t *testing.T) {
	t.Parallel()
	u := newFleetUser(t)
	var mu sync.Mutex
	var now, most int
	count := func(delta int) {
		mu.Lock()
		defer mu.Unlock()
		now += delta
		most = max(most, now)
	}
	u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if !r.IsWrite() {
			return testcluster.Fault{}
		}
		count(1)
		time.Sleep(20 * time.Millisecond) // so that calls which may overlap do
		return testcluster.Fault{After: func() { count(-1) }}
	})
	u.converge(fleetOf("map", 0, 40, "a"), "--parallel=4")
	mu.Lock()
	defer mu.Unlock()
	if most > 4 {
		t.Errorf("%d writes were in flight at once, want at most 4", most)
	}
}
