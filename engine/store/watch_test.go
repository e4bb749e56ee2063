package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/rigs/testnats"
)

// watcher is a watch that runs until it is stopped or its test ends.
type watcher struct {
	t *testing.T
	// visits has "STACK@ENTRY" for each visit that has returned nil.
	visits chan string
	stop   func()
}

// startWatch returns once the watch has reached the state. If during is not nil, it is
// the work of each visit.
func startWatch(t *testing.T, s *Store, o WatchOptions, during func(context.Context, string) error) *watcher {
	ctx, cancel := context.WithCancel(t.Context())
	w := &watcher{t: t, visits: make(chan string, 1000)}
	reached := make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	o.Contact = func(error) { reach() }
	o.PollEvery = 50 * time.Millisecond
	var running sync.WaitGroup
	running.Go(func() {
		err := s.Watch(ctx, o, func(ctx context.Context, name string) error {
			last, err := (&watch{backend: s.backend}).lastEntry(ctx, name)
			if err == nil && during != nil {
				err = during(ctx, name)
			}
			if err == nil {
				w.visits <- fmt.Sprintf("%s@%d", name, last)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	})
	w.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(w.stop)
	receive(t, reached)
	return w
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(90 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

// expect waits for a visit. It fails on any other but the repeats that are named.
func (w *watcher) expect(want string, repeats ...string) {
	w.t.Helper()
	for got := receive(w.t, w.visits); got != want; got = receive(w.t, w.visits) {
		if !strings.Contains(" "+strings.Join(repeats, " ")+" ", " "+got+" ") {
			w.t.Fatalf("got the visit %s, want %s", got, want)
		}
	}
}

// deploy adds a run of two entries to a stack.
func deploy(t *testing.T, s *Store, name string) {
	t.Helper()
	stack, err := s.Write(t.Context(), name, WriteOptions{Wait: time.Minute})
	must(t, err)
	run(t, stack, 0, "")
	must(t, stack.Close())
}

func TestAWatchVisitsEachStackAtFirstAndAfterEachRun(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		s := place.machine(t)
		deploy(t, s, "shop/v1.old")
		deploy(t, s, "other")
		w := startWatch(t, place.machine(t), WatchOptions{Stacks: []string{"shop/*"}}, nil)
		w.expect("shop/v1.old@2")

		// A stack that is held gets no visit, although another that changed later does.
		held := write(t, s, "shop/v1.old")
		run(t, held, 0, "")
		deploy(t, s, "other")
		deploy(t, s, "shop/new")
		w.expect("shop/new@2", "shop/new@0")
		run(t, held, 0, "")
		must(t, held.Close())
		w.expect("shop/v1.old@6", "shop/new@2")
	})
}

func TestAWatchMayBeginBeforeTheFirstRunAndOutlastsTheLossOfItsQueue(t *testing.T) {
	t.Parallel()
	server := testnats.Start(t)
	s := machine(t, server.URL)
	w := startWatch(t, machine(t, server.URL), WatchOptions{Group: "g"}, nil)
	deploy(t, s, "a")
	w.expect("a@2", "a@0")

	js, err := jetstream.New(testnats.Connect(t, server.URL))
	must(t, err)
	must(t, js.DeleteConsumer(t.Context(), "RECKON_JOURNAL", queueName(WatchOptions{Group: "g"})))
	deploy(t, s, "a")
	w.expect("a@4", "a@2")
	server.Restart()
	deploy(t, s, "a")
	w.expect("a@6", "a@4")
}

func TestAGroupSharesItsVisitsAndTakesOverFromOneThatDies(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t).URL
	s := machine(t, url)
	deploy(t, s, "unwatched")
	options := WatchOptions{Stacks: []string{"shop/*"}, Group: "g", Parallel: 1}
	started := make(chan string, 10)
	hang := func(ctx context.Context, name string) error {
		started <- name
		<-ctx.Done()
		return ctx.Err()
	}
	doomed := machine(t, url)
	startWatch(t, doomed, options, hang)
	deploy(t, s, "shop/a")
	receive(t, started)

	// The first watch is full, so the second gets all the new work.
	second := startWatch(t, machine(t, url), options, nil)
	second.expect("shop/a@2")
	deploy(t, s, "shop/b")
	second.expect("shop/b@2")
	// With its connection gone, the first can give nothing back.
	doomed.Close()
	second.expect("shop/a@2")
	if len(started) > 0 {
		t.Errorf("a watch with one slot began a second visit, of %s", <-started)
	}
}

func TestAVisitThatFailsIsWarnedOfAndMadeAgain(t *testing.T) {
	t.Parallel()
	s := natsSite(t).machine(t)
	deploy(t, s, "a")
	warnings := make(chan error, 10)
	var tries atomic.Int32
	w := startWatch(t, s, WatchOptions{Warn: func(err error) { warnings <- err }}, func(ctx context.Context, name string) error {
		// Taking the stack stores a message, which must not count as a change.
		stack, err := s.Write(ctx, name, WriteOptions{})
		if err == nil && tries.Add(1) == 1 {
			return errors.Join(errors.New("the target is down"), stack.Close())
		}
		if err != nil {
			return err
		}
		return stack.Close()
	})
	w.expect("a@2")
	refused(t, receive(t, warnings), "stack a: the target is down; trying again in 2s")
	deploy(t, s, "b")
	w.expect("b@2")
}

func TestAnIdleWatchOfNATSAsksAboutNoStack(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t).URL
	s := machine(t, url)
	const stacks = 20
	for i := range stacks {
		deploy(t, s, fmt.Sprint("s", i))
	}
	w := startWatch(t, machine(t, url), WatchOptions{Group: "g"}, nil)
	for range stacks {
		receive(t, w.visits)
	}
	conn := testnats.Connect(t, url)
	requests, err := conn.SubscribeSync("$JS.API.STREAM.>")
	must(t, err)
	must(t, conn.Flush())
	// A watch that polled would do so many times meanwhile.
	if msg, err := requests.NextMsg(500 * time.Millisecond); err == nil {
		t.Errorf("an idle watch asked %s for %s", msg.Subject, msg.Data)
	}
}

func TestAWatchWorksWithTheDocumentedPermissionsAndPollsWithoutThem(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/state.md")
	must(t, err)
	config := string(regexp.MustCompile("(?s)```conf\n(authorization.*?)```").FindSubmatch(page)[1])
	config = strings.NewReplacer("$DEPLOYER_PASSWORD", "d", "$READER_PASSWORD", "r").Replace(config)
	line := regexp.MustCompile("(?s)```conf\n(\"\\$JS.API.CONSUMER.*?)```").FindSubmatch(page)[1]
	// The deployer gets the further permissions, and the reader does not.
	server := testnats.StartProcess(t, strings.Replace(config, "publish: [\n", "publish: [\n"+string(line), 1))
	as := func(user string) *Store { return machine(t, strings.Replace(server.URL, "//", "//"+user+"@", 1)) }
	deploy(t, as("deployer:d"), "a")

	permitted := as("deployer:d")
	told := startWatch(t, permitted, WatchOptions{Group: "g", Warn: func(err error) { t.Error(err) }}, nil)
	warnings := make(chan error, 10)
	polling := startWatch(t, as("reader:r"), WatchOptions{Warn: func(err error) { warnings <- err }}, nil)
	refused(t, receive(t, warnings), "so each stack is polled instead")
	deploy(t, as("deployer:d"), "a")
	told.expect("a@4", "a@2")
	polling.expect("a@4", "a@2")
	told.stop()
	conn := permitted.backend.(*natsBackend).js.Conn()
	must(t, conn.Flush())
	must(t, conn.LastError())
}

func TestPatternsOfStacks(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"shop/*", "shop/prod", true},
		{"shop/*", "shop/eu/prod", true},
		{"shop/*", "shop", false},
		{"shop/*", "shopping/prod", false},
		{"*", "a/b/c", true},
		{"shop/pr-?", "shop/pr-12", false},
		{"a.b", "a.b", true},
		{"a.b", "axb", false},
	} {
		must(t, CheckPattern(c.pattern))
		if got := MatchName(c.pattern, c.name); got != c.want {
			t.Errorf("MatchName(%q, %q) = %t", c.pattern, c.name, got)
		}
	}
	for _, bad := range []string{"", "Shop/*", "shop/[ab]", "shop/", "a/b/c/*", "shop.>", "a+b"} {
		if CheckPattern(bad) == nil {
			t.Errorf("%q is taken for a pattern", bad)
		}
	}
}
