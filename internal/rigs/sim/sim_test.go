package sim

import (
	"errors"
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
	seedFlag     = flag.Uint64("seed", 0, "the seed that TestSeed traces")
	scenarioFlag = flag.String("scenario", "", "the file that TestSeed traces, in place of a seed")
	shrinkFlag   = flag.Bool("shrink", false, "cut a failing scenario down, and print it")
	firstFlag    = flag.Uint64("first", 1, "the first seed of a sample")
	crashesFlag  = flag.Int("crashes", 0, "how many crash points a sample covers")
	failuresFlag = flag.Int("failures", 20, "how many failing seeds end a sample")
)

var identity = sync.OnceValue(func() *age.X25519Identity {
	id, err := age.GenerateX25519Identity()
	if err != nil {
		panic(err)
	}
	return id
})

// play plays a scenario in virtual time, by default on a journal in memory.
func play(t *testing.T, s Scenario, setup Setup) (r Report) {
	t.Helper()
	setup.Identity = identity()
	if setup.Disk == nil {
		setup.Disk = &Memory{}
	}
	synctest.Test(t, func(t *testing.T) { r = Play(t.Context(), s, setup) })
	return r
}

func checkOf(r Report) Check {
	if fault, ok := errors.AsType[*Fault](r.Err); ok {
		return fault.Check
	}
	return ""
}

// shrunk cuts a scenario down for as long as it fails the same check.
func shrunk(t *testing.T, s Scenario, setup Setup) Scenario {
	t.Helper()
	check := checkOf(play(t, s, setup))
	if check == "" {
		return s
	}
	return Shrink(s, func(smaller Scenario) bool { return checkOf(play(t, smaller, setup)) == check })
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
	var played atomic.Uint64
	failures := 0
	// tally adds a report, and says whether to go on.
	tally := func(t *testing.T, seed uint64, r Report) bool {
		mu.Lock()
		defer mu.Unlock()
		total.Runs += r.Runs
		total.Crashes += r.Crashes
		total.Stalls += r.Stalls
		total.Doubts += r.Doubts
		total.Entries += r.Entries
		if r.Err != nil {
			failures++
			t.Errorf("seed %d: %.300v", seed, r.Err)
		}
		if r.Err != nil && *shrinkFlag {
			small := shrunk(t, Generate(seed), Setup{})
			t.Logf("seed %d, shrunk: %.300v\n%v", seed, play(t, small, Setup{}).Err, small)
		}
		return total.Crashes < crashes && failures < *failuresFlag
	}
	t.Run("seeds", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for more := true; more; {
					seed := *firstFlag + played.Add(1) - 1
					more = tally(t, seed, playSeed(t, seed))
				}
			})
		}
	})
	t.Logf("%d scenarios, %d runs, %d crash points, %d lost leases, %d doubts answered, %d entries",
		played.Load(), total.Runs, total.Crashes, total.Stalls, total.Doubts, total.Entries)
}

func TestEveryPromiseHoldsAcrossCrashes(t *testing.T) {
	sample(t, 5_000, 200_000, func(t *testing.T, seed uint64) Report { return play(t, Generate(seed), Setup{}) })
}

func TestASeedReplaysItsScenario(t *testing.T) {
	traced := func(s Scenario) string {
		var b strings.Builder
		var mu sync.Mutex
		r := play(t, s, Setup{Trace: func(format string, args ...any) {
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintf(&b, format+"\n", args...)
		}})
		return fmt.Sprint(b.String(), r)
	}
	for seed := range uint64(max(30, *crashesFlag)) {
		read, err := Parse([]byte(Generate(seed).String()))
		if err != nil {
			t.Fatal(err)
		}
		drawn, written := traced(Generate(seed)), traced(read)
		if drawn != written {
			t.Fatalf("seed %d played differently:\n%s", seed, udiff.Unified("drawn", "written", drawn, written))
		}
	}
}

func TestSeed(t *testing.T) {
	s := Generate(*seedFlag)
	switch {
	case *scenarioFlag != "":
		s = readScenario(t, *scenarioFlag)
	case *seedFlag == 0:
		t.Skip("give -seed or -scenario to trace one scenario")
	}
	if *shrinkFlag {
		s = shrunk(t, s, Setup{})
		defer fmt.Print(s)
	}
	r := play(t, s, Setup{Trace: func(format string, args ...any) { fmt.Printf(format+"\n", args...) }})
	if r.Err != nil {
		t.Error(r.Err)
	}
}

func readScenario(t *testing.T, path string) Scenario {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return s
}
