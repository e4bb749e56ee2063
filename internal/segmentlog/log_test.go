package segmentlog_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/internal/rigs/testbucket"
	"github.com/reckon/reckon/internal/segmentlog"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

const roomy = 1 << 20

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

func tryOpen(t testing.TB, store *testbucket.Store, network testbucket.Network) (*segmentlog.Log, error) {
	return segmentlog.Open(t.Context(), store.Bucket(network), &segmentlog.Retrier{}, segmentlog.Options{Holder: "a writer", ProveFence: true})
}

func open(t testing.TB, store *testbucket.Store, network testbucket.Network) *segmentlog.Log {
	t.Helper()
	log, err := tryOpen(t, store, network)
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func reader(store *testbucket.Store, network testbucket.Network) *segmentlog.Reader {
	return segmentlog.NewReader(store.Bucket(network), &segmentlog.Retrier{})
}

// appendEach makes a segment of each frame.
func appendEach(t testing.TB, log journal.Log, frames []journal.Frame) {
	t.Helper()
	for i := range frames {
		must(t, log.Append(t.Context(), frames[i:i+1]))
	}
}

// run appends frames as one run does.
func run(t testing.TB, store *testbucket.Store, frames []journal.Frame) {
	t.Helper()
	log := open(t, store, nil)
	appendEach(t, log, frames)
	must(t, log.Close())
}

func names(store *testbucket.Store) []string { return slices.Sorted(maps.Keys(store.Objects())) }

// plug is a network that can be cut. Requests then get no answer.
type plug struct{ pulled atomic.Bool }

func (p *plug) carry(_ context.Context, _ testbucket.Request, deliver func()) error {
	if p.pulled.Load() {
		return testbucket.ErrLost
	}
	deliver()
	return nil
}

// noRenewals is the network of a writer whose lease is never heard of again once it
// has opened its log. So it does not learn from the lease that it was taken over.
func noRenewals(opened *atomic.Bool, rest testbucket.Network) testbucket.Network {
	return func(ctx context.Context, r testbucket.Request, deliver func()) error {
		if r.Name == segmentlog.LeaseName && opened.Load() {
			<-ctx.Done()
			return testbucket.ErrLost
		}
		if rest != nil {
			return rest(ctx, r, deliver)
		}
		deliver()
		return nil
	}
}

func TestLogConforms(t *testing.T) {
	for name, maxSize := range map[string]int{"with room": roomy, "in parts": 100 << 10} {
		t.Run(name, func(t *testing.T) {
			logtest.Run(t, func(t *testing.T) func() journal.Log {
				store := testbucket.New(maxSize)
				var log *segmentlog.Log
				return func() journal.Log {
					if log != nil {
						must(t, log.Close())
					}
					log = open(t, store, nil)
					return log
				}
			})
		})
	}
}

func TestStoredObjectsGrowWithBytesAndNotWithSteps(t *testing.T) {
	store := testbucket.New(roomy)
	all := logtest.Frames(1, 1000, 500)
	log := open(t, store, nil)
	for i := range 700 {
		must(t, log.Append(t.Context(), all[i:i+1]))
		if n := len(store.Objects()); n > 36 {
			t.Fatalf("after %d appends of one run there are %d objects", i+1, n)
		}
	}
	must(t, log.Close())
	for frames := range slices.Chunk(all[700:], 3) {
		run(t, store, frames)
	}
	if got := names(store); len(got) != 3 {
		t.Errorf("some 600 KB in 101 runs are stored as %v", got)
	}
	logtest.Expect(t, reader(store, nil), all)
}

func TestASmallRunCostsTheSameHoweverLongTheHistory(t *testing.T) {
	store := testbucket.New(roomy)
	all := logtest.Frames(1, 402, 4000)
	run(t, store, all[:400])
	var mu sync.Mutex
	counts := map[string]int{}
	log := open(t, store, func(_ context.Context, r testbucket.Request, deliver func()) error {
		mu.Lock()
		defer mu.Unlock()
		isLaterPage := r.Verb == "list" && r.Name != ""
		if !isLaterPage && r.Name != segmentlog.LeaseName {
			counts[r.Verb]++
		}
		deliver()
		return nil
	})
	appendEach(t, log, all[400:])
	must(t, log.Close())
	// It creates a claim, a probe, two segments and a pack. It gets the newest pack and
	// the claim twice, and deletes the claim, the segments and the old pack.
	if want := map[string]int{"list": 1, "create": 5, "get": 3, "delete": 4}; !maps.Equal(counts, want) {
		t.Errorf("the requests were %v, want %v", counts, want)
	}
}

func TestTrimmingRemovesTheBytes(t *testing.T) {
	store := testbucket.New(roomy)
	all := logtest.Frames(1, 100, 10<<10)
	run(t, store, all[:99])
	log := open(t, store, nil)
	appendEach(t, log, all[99:])
	for _, through := range []int{10, 40, 99} {
		must(t, log.Trim(t.Context(), uint64(through)))
		logtest.Expect(t, reader(store, nil), all[through:])
	}
	// What was trimmed from the only pack goes when that is next written.
	last := logtest.Frames(101, 101, 10)
	appendEach(t, log, last)
	must(t, log.Close())
	if got := names(store); !slices.Equal(got, []string{"pack-000000000101-000000000002"}) {
		t.Errorf("the objects are %v", got)
	}
}

func TestAWriterThatWakesAfterItsNamesWereFreedIsNotAcknowledged(t *testing.T) {
	for _, trim := range []uint64{0, 8} {
		synctest.Test(t, func(t *testing.T) {
			store := testbucket.New(roomy)
			all := logtest.Frames(1, 12, 10)
			var opened atomic.Bool
			sleeper := open(t, store, noRenewals(&opened, nil))
			opened.Store(true)
			appendEach(t, sleeper, all[:2])

			next := open(t, store, nil)
			appendEach(t, next, all[2:10])
			must(t, next.Trim(t.Context(), trim))
			must(t, next.Close())

			const freed = "log-000000000002-0"
			if store.Objects()[freed] != nil {
				t.Fatalf("%s was not freed", freed)
			}
			if err := sleeper.Append(t.Context(), logtest.Frames(3, 30, 99)); !errors.Is(err, journal.ErrFenced) {
				t.Errorf("the sleeper's append gave %v, want ErrFenced", err)
			}
			if store.Objects()[freed] == nil {
				t.Fatalf("the sleeper did not take %s, so this test shows nothing", freed)
			}
			logtest.Expect(t, reader(store, nil), all[trim:10])
			run(t, store, all[10:])
			logtest.Expect(t, reader(store, nil), all[trim:])
			if store.Objects()[freed] != nil {
				t.Errorf("%s was not cleared away", freed)
			}
		})
	}
}

// The first writer appends, merges and leaves between any two requests of the second's Open.
func TestAWriterThatLeavesDuringAnothersListingIsNotOverlooked(t *testing.T) {
	large := logtest.Frames(1, 3, 300<<10)
	for at := int32(1); at < 12; at++ {
		store := testbucket.New(roomy)
		run(t, store, large)
		first := open(t, store, nil)
		must(t, first.SaveCheckpoint(t.Context(), 3, []byte("this fills the listing's first page")))
		store.ExpireLease()
		var requests atomic.Int32
		var acknowledged bool
		second, err := segmentlog.Open(t.Context(), store.Bucket(func(ctx context.Context, _ testbucket.Request, deliver func()) error {
			if requests.Add(1) == at {
				acknowledged = first.Append(ctx, logtest.Frames(4, 4, 10)) == nil
				_ = first.Close()
			}
			deliver()
			return nil
		}), &segmentlog.Retrier{}, segmentlog.Options{Wait: time.Hour})
		must(t, err)
		err = second.Append(t.Context(), logtest.Frames(4, 5, 99))
		if acknowledged && err == nil {
			t.Errorf("at request %d, both writers were told that entry 4 is theirs", at)
		}
		must(t, second.Close())
	}
}

func TestAReaderIsNotMisledByASegmentUnderANameThatItListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := testbucket.New(roomy)
		all := logtest.Frames(1, 3, 10)
		const name = "log-000000000002-0"
		elsewhere := testbucket.New(roomy)
		appendEach(t, open(t, elsewhere, nil), append(all[:2:2], logtest.Frames(3, 3, 99)...))

		log := open(t, store, nil)
		appendEach(t, log, all)
		var swap sync.Once
		logtest.Expect(t, reader(store, func(_ context.Context, r testbucket.Request, deliver func()) error {
			if r == (testbucket.Request{Verb: "get", Name: name}) {
				swap.Do(func() {
					_ = log.Close()
					store.Set(name, elsewhere.Objects()[name])
				})
			}
			deliver()
			return nil
		}), all)
	})
}

// The writer merges and trims between any two requests of the reader.
func TestAReaderSeesTheWholeJournalWhereverAMergeFalls(t *testing.T) {
	all := logtest.Frames(1, 40, 20<<10)
	for at := int32(1); ; at++ {
		store := testbucket.New(roomy)
		run(t, store, all[:30])
		log := open(t, store, nil)
		appendEach(t, log, all[30:])
		var requests atomic.Int32
		interrupted := reader(store, func(_ context.Context, _ testbucket.Request, deliver func()) error {
			if requests.Add(1) == at {
				_ = log.Close()
			}
			deliver()
			return nil
		})
		logtest.Expect(t, interrupted, all)
		if requests.Load() < at {
			return
		}
	}
}

func TestAnAppendOutlastsALostReplyAndThrottling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := testbucket.New(1000)
		var mu sync.Mutex
		tries := map[testbucket.Request]int{}
		log := open(t, store, func(_ context.Context, r testbucket.Request, deliver func()) error {
			mu.Lock()
			defer mu.Unlock()
			tries[r]++
			switch {
			case strings.HasPrefix(r.Name, "claim-"):
			case tries[r] == 1:
				return testbucket.ErrThrottled
			case tries[r] == 2:
				deliver()
				return testbucket.ErrLost
			}
			deliver()
			return nil
		})
		all := logtest.Frames(1, 4, 1500)
		appendEach(t, log, all)
		must(t, log.Close())
		logtest.Expect(t, reader(store, nil), all)
	})
}

func TestALateAppendOfAFailedRunCannotGetInFrontOfTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := testbucket.New(roomy)
		all := logtest.Frames(1, 3, 10)
		var late func()
		ctx, interrupt := context.WithCancel(t.Context())
		failed := open(t, store, func(_ context.Context, r testbucket.Request, deliver func()) error {
			if r == (testbucket.Request{Verb: "create", Name: "log-000000000001-0"}) {
				late = deliver
				interrupt()
				return testbucket.ErrLost
			}
			deliver()
			return nil
		})
		appendEach(t, failed, all[:1])
		if failed.Append(ctx, logtest.Frames(2, 2, 99)) == nil {
			t.Fatal("the append was acknowledged")
		}
		must(t, failed.Close())

		next := open(t, store, nil)
		late()
		appendEach(t, next, all[1:])
		logtest.Expect(t, reader(store, nil), all)
	})
}

func TestADeadWritersLeaseIsWaitedOutAndALiveOnesIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := testbucket.New(roomy)
		// takeOver kills a writer, lets time pass, and returns how long the next one waits.
		takeOver := func(later time.Duration) time.Duration {
			var network plug
			open(t, store, network.carry)
			time.Sleep(time.Minute)
			_, err := tryOpen(t, store, nil)
			if held, ok := errors.AsType[*segmentlog.HeldError](err); !ok || held.Holder != "a writer" {
				t.Fatalf("with a live writer, Open = %v", err)
			}
			network.pulled.Store(true)
			time.Sleep(later)
			_, held, err := reader(store, nil).Holder(t.Context())
			if err != nil || held != (later == 0) {
				t.Errorf("%s after the writer died, Holder = %v, %v", later, held, err)
			}
			start := time.Now()
			must(t, open(t, store, nil).Close())
			return time.Since(start)
		}
		if waited := takeOver(0); waited < 10*time.Second || waited > 13*time.Second {
			t.Errorf("right after the kill, the wait was %s", waited)
		}
		if waited := takeOver(time.Hour); waited < 3*time.Second || waited > 5*time.Second {
			t.Errorf("an hour after the kill, the wait was %s", waited)
		}
	})
}

func TestAWriterCarriesOnAfterAnOutageUnlessItIsLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := testbucket.New(roomy)
		all := logtest.Frames(1, 2, 10)
		var network plug
		var warnings atomic.Int32
		retry := &segmentlog.Retrier{Warn: func(error) { warnings.Add(1) }}
		log, err := segmentlog.Open(t.Context(), store.Bucket(network.carry), retry, segmentlog.Options{})
		must(t, err)
		defer log.Close()

		network.pulled.Store(true)
		time.AfterFunc(30*time.Second, func() { network.pulled.Store(false) })
		appendEach(t, log, all[:1])
		if warnings.Load() != 1 {
			t.Errorf("there were %d warnings", warnings.Load())
		}
		network.pulled.Store(true)
		<-log.Held().Done()
		refused(t, log.Append(t.Context(), all[1:]), "run the command again")

		start := time.Now()
		_, _, err = reader(store, network.carry).Bounds(t.Context())
		if !errors.Is(err, segmentlog.ErrUnavailable) || time.Since(start) > time.Second {
			t.Errorf("a store that never answered gave %v after %s", err, time.Since(start))
		}
	})
}
