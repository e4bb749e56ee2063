package sim

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"filippo.io/age"
	"github.com/aymanbagabas/go-udiff"
)

var (
	seedFlag    = flag.Uint64("seed", 0, "the scenario that TestSeed traces")
	firstFlag   = flag.Uint64("first", 1, "the first seed of a sample")
	crashesFlag = flag.Int("crashes", 0, "how many crash points a sample covers")
)

var identity = sync.OnceValue(func() *age.X25519Identity {
	id, err := age.GenerateX25519Identity()
	if err != nil {
		panic(err)
	}
	return id
})

// play runs one scenario in virtual time.
func play(t *testing.T, seed uint64, disk Disk, trace func(string, ...any)) (r Report) {
	t.Helper()
	id := identity()
	synctest.Test(t, func(t *testing.T) { r = Run(t.Context(), seed, disk, id, trace) })
	return r
}

// sample plays seeds until they have covered the given number of crash points.
func sample(t *testing.T, crashes, soak int, playSeed func(t *testing.T, seed uint64) Report) {
	t.Helper()
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	switch {
	case *crashesFlag > 0:
		crashes = *crashesFlag
	case os.Getenv("RECKON_SOAK") == "1":
		crashes = soak
	}
	var mu sync.Mutex
	var total Report
	var next atomic.Uint64
	failures := 0
	t.Run("seeds", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for more := true; more; {
					seed := *firstFlag + next.Add(1) - 1
					r := playSeed(t, seed)
					mu.Lock()
					total.Runs, total.Crashes, total.Doubts, total.Entries = total.Runs+r.Runs, total.Crashes+r.Crashes, total.Doubts+r.Doubts, total.Entries+r.Entries
					if r.Err != nil {
						failures++
						t.Errorf("seed %d: %.300v", seed, r.Err)
					}
					more = total.Crashes < crashes && failures < 20
					mu.Unlock()
				}
			})
		}
	})
	t.Logf("%d scenarios, %d runs, %d crash points, %d doubts answered, %d entries", next.Load(), total.Runs, total.Crashes, total.Doubts, total.Entries)
}

func TestEveryPromiseHoldsAcrossCrashes(t *testing.T) {
	sample(t, 10_000, 1_000_000, func(t *testing.T, seed uint64) Report { return play(t, seed, &Memory{}, nil) })
}

func TestASeedReplaysItsScenario(t *testing.T) {
	traced := func(seed uint64) string {
		var b strings.Builder
		r := play(t, seed, &Memory{}, func(format string, args ...any) {
			if !strings.HasPrefix(format, "==") { // it shows addresses
				fmt.Fprintf(&b, format+"\n", args...)
			}
		})
		return fmt.Sprint(b.String(), r)
	}
	for seed := range uint64(max(50, *crashesFlag)) {
		if first, second := traced(seed), traced(seed); first != second {
			t.Fatalf("seed %d played differently:\n%s", seed, udiff.Unified("first", "second", first, second))
		}
	}
}

func TestSeed(t *testing.T) {
	if *seedFlag == 0 {
		t.Skip("give a seed with -seed to trace its scenario")
	}
	if r := play(t, *seedFlag, &Memory{}, func(format string, args ...any) { fmt.Printf(format+"\n", args...) }); r.Err != nil {
		t.Fatal(r.Err)
	}
}

// TestScenariosThatOnceFailed holds seeds that are too rare for the sample to meet.
func TestScenariosThatOnceFailed(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a hook takes a name that someone else has":        105536,
		"a hook that is not due takes an ordinary name":    117589,
		"a hook that is not due is named after a lost one": 123237,
		"a made-up name is still held by a deposed object": 43058,
		"a needless write defers a read":                   24687,
	} {
		if r := play(t, seed, &Memory{}, nil); r.Err != nil {
			t.Errorf("%s (seed %d): %v", name, seed, r.Err)
		}
	}
}
