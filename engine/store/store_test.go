package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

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

// machine opens a state with a cache of its own.
func machine(t testing.TB, state string) *Store {
	t.Helper()
	s, err := Open(Options{State: state, CacheDir: t.TempDir()})
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// everywhere runs a test on a folder and on NATS.
func everywhere(t *testing.T, test func(t *testing.T, state string)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "state")) })
	t.Run("nats", func(t *testing.T) { test(t, testnats.Start(t).URL) })
}

func write(t testing.TB, s *Store, name string) *Stack {
	t.Helper()
	stack, err := s.Write(t.Context(), name, WriteOptions{Operator: "operator-a"})
	must(t, err)
	t.Cleanup(func() { _ = stack.Close() })
	return stack
}

func read(t testing.TB, s *Store, name string) *Stack {
	t.Helper()
	stack, err := s.Read(t.Context(), name)
	must(t, err)
	t.Cleanup(func() { _ = stack.Close() })
	return stack
}

func load(t testing.TB, s *Stack) *snapshot.State {
	t.Helper()
	state, err := snapshot.Load(t.Context(), s.Log, s.Checkpoints)
	must(t, err)
	return state
}

// run adds a run of notes to a stack, as an engine would.
func run(t testing.TB, s *Stack, notes int, text string) *snapshot.State {
	t.Helper()
	state := load(t, s)
	w, number := journal.NewWriter(s.Log, state.Position()), state.LastRun().Number+1
	var last journal.Entry
	for _, p := range slices.Concat(
		[]journal.Payload{journal.RunStarted{Command: journal.ApplyRun}},
		slices.Repeat([]journal.Payload{journal.Note{Topic: journal.Warning, Message: text}}, notes),
		[]journal.Payload{journal.RunFinished{Command: journal.ApplyRun, Result: journal.Succeeded}},
	) {
		var err error
		last, err = w.Add(journal.Entry{Journal: "of " + s.Name, Run: number, Time: time.Unix(1e9, 0), Payload: p}, state.Apply)
		must(t, err)
	}
	must(t, w.Sync(t.Context(), last.Seq))
	s.Publish(events.FromEntry(s.Name, last))
	must(t, s.Checkpoints.Save(t.Context(), state))
	return state
}

func TestNamesThatCouldEscapeAPathOrSubjectAreRefused(t *testing.T) {
	for _, name := range []string{"a", "shop/pr-12", "acme/shop/v1.2_b", strings.Repeat("a", 63)} {
		must(t, CheckName(name))
	}
	s := machine(t, t.TempDir())
	for _, name := range []string{"", "..", "../a", "/a", "a/", "a//b", "a/b/c/d", "A", "a b", "a+b", "*", "a.>", `a\b`, "a\n", "-a", "a.", "é", strings.Repeat("a", 64)} {
		_, err := s.Write(t.Context(), name, WriteOptions{})
		refused(t, err, "is not a stack name")
		_, err = s.Read(t.Context(), name)
		refused(t, err, "is not a stack name")
	}
}

func TestReadingAMissingStackCreatesNothing(t *testing.T) {
	root := filepath.Join(t.TempDir(), "state")
	s := machine(t, root)
	if at := load(t, read(t, s, "a")).Position(); at.Seq != 0 {
		t.Errorf("the stack is at %v", at)
	}
	if holder, err := s.Holder(t.Context(), "a"); holder != nil || err != nil {
		t.Errorf("Holder = %v, %v", holder, err)
	}
	if _, err := os.Stat(root); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder was made: %v", err)
	}
}

func TestOnlyStacksWithAHistoryAreListed(t *testing.T) {
	everywhere(t, func(t *testing.T, state string) {
		s, want := machine(t, state), []string{"a", "a/journal", "b/c/v1.2"}
		for _, name := range want {
			run(t, write(t, s, name), 0, "")
		}
		write(t, s, "declined")
		if got, err := s.List(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Errorf("List = %v, %v", got, err)
		}
	})
}

func TestASecondWriterIsToldWhoHoldsTheStackOrWaits(t *testing.T) {
	everywhere(t, func(t *testing.T, state string) {
		first, other := write(t, machine(t, state), "a"), machine(t, state)
		_, err := other.Write(t.Context(), "a", WriteOptions{})
		if locked, ok := errors.AsType[*LockedError](err); !ok || locked.Holder.Operator != "operator-a" || locked.Holder.PID != os.Getpid() {
			t.Fatalf("Write = %v", err)
		}
		if holder, err := other.Holder(t.Context(), "a"); holder == nil || holder.Operator != "operator-a" {
			t.Errorf("Holder = %v, %v", holder, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		if _, err := other.Write(ctx, "a", WriteOptions{Wait: time.Hour, Waiting: func(Holder) { cancel() }}); !errors.Is(err, context.Canceled) {
			t.Errorf("an interrupted wait gave %v", err)
		}
		second, err := other.Write(t.Context(), "a", WriteOptions{Wait: time.Hour, Waiting: func(Holder) { must(t, first.Close()) }})
		must(t, err)
		must(t, second.Close())
		if holder, err := other.Holder(t.Context(), "a"); holder != nil || err != nil {
			t.Errorf("after both have closed, Holder = %v, %v", holder, err)
		}
	})
}

func TestAChildProcessIsNotGivenTheLock(t *testing.T) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("open files cannot be listed here")
	}
	root := t.TempDir()
	write(t, machine(t, root), "a")
	open, err := exec.Command("ls", "-l", "/proc/self/fd/").Output()
	if err != nil || strings.Contains(string(open), root) {
		t.Errorf("the child has open: %s%v", open, err)
	}
}

func TestAHoldersNameCannotMoveTheCursor(t *testing.T) {
	if text := (Holder{Operator: "a\x1b[2J\n", PID: 1}).String(); strings.ContainsAny(text, "\x1b\n") {
		t.Errorf("%q", text)
	}
}

func TestAReaderStalledInMidReadDelaysNoWriter(t *testing.T) {
	everywhere(t, func(t *testing.T, state string) {
		s := machine(t, state)
		w := write(t, s, "a")
		run(t, w, 100, strings.Repeat("x", 10000))
		must(t, w.Close())
		var last uint64
		for e, err := range journal.Entries(t.Context(), read(t, s, "a").Log, journal.Position{}) {
			must(t, err)
			if last = e.Seq; last != 1 {
				continue
			}
			for range 6 {
				w = write(t, s, "a")
				run(t, w, 1, "")
				must(t, w.Close())
			}
		}
		if last < 102 {
			t.Errorf("the read ended at entry %d", last)
		}
	})
}

func TestFollowingGivesHistoryThenEachRunInOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, state string) {
		s := machine(t, state)
		w := write(t, s, "a")
		run(t, w, 1, "")
		must(t, w.Close())

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		seen := make(chan events.Event)
		go func() {
			defer close(seen)
			for e, err := range machine(t, state).Follow(ctx, "a", 1) {
				if err != nil {
					t.Error(err)
				}
				seen <- e
			}
		}()
		at := uint64(1)
		for number := 2; number <= 3; number++ {
			w = write(t, s, "a")
			head, line := run(t, w, 2, "").Position().Seq, events.OutputLine{Key: "k", Line: fmt.Sprint("of run ", number)}
			for heard := false; !heard; {
				select {
				case <-time.After(20 * time.Millisecond): // a follower hears only what is said once it has joined
					w.Publish(events.Event{Stack: "a", Run: number, Time: time.Now(), Data: line})
				case e, ok := <-seen:
					if heard = e.Data == events.Data(line); !ok || heard && at != head || e.Seq != 0 && e.Seq != at+1 {
						t.Fatalf("after entry %d of %d came %+v", at, head, e)
					}
					at = max(at, e.Seq)
				}
			}
			must(t, w.Close())
		}
		cancel()
		for range seen {
			continue
		}
	})
}

func TestARunsOwnServerAdmitsOnlyItsUser(t *testing.T) {
	dir := t.TempDir()
	lock, err := takeLock(t.Context(), dir, "a", Holder{}, WriteOptions{})
	must(t, err)
	defer func() { must(t, lock.release()) }()
	_, stop, err := lock.serve()
	must(t, err)
	defer stop()
	if info, err := os.Stat(filepath.Join(dir, runFile)); err != nil || info.Mode().Perm() != 0o600 && os.PathSeparator == '/' {
		t.Errorf("the token's file: %v, %v", info, err)
	}
	if !strings.HasPrefix(lock.run.URL, "nats://127.0.0.1:") {
		t.Fatalf("the server is at %s", lock.run.URL)
	}
	_, err = Open(Options{State: lock.run.URL, CacheDir: dir})
	refused(t, err, "Authorization")
}

func TestABlankMachineStartsFromTheUploadedCheckpoint(t *testing.T) {
	url := testnats.Start(t).URL
	w := write(t, machine(t, url), "a/b.c")
	uploaded := run(t, w, shortTail, "").Position()
	head := run(t, w, 1, "").Position()

	blank := read(t, machine(t, url), "a/b.c")
	if s, err := blank.Checkpoints.Latest(t.Context()); s == nil || s.Position() != uploaded {
		t.Fatalf("Latest = %v, %v; want the state at entry %d", s, err, uploaded.Seq)
	}
	if at := load(t, blank).Position(); at != head {
		t.Errorf("the stack is at %v, want %v", at, head)
	}

	c := w.Checkpoints.(*sharedCheckpoints)
	bucket, err := c.js.ObjectStore(t.Context(), checkpointBucket)
	must(t, err)
	info, err := bucket.GetInfo(t.Context(), c.name)
	must(t, err)
	_, err = bucket.Put(t.Context(), info.ObjectMeta, strings.NewReader("damaged"))
	must(t, err)
	if at := load(t, read(t, machine(t, url), "a/b.c")).Position(); at != head {
		t.Errorf("with a damaged checkpoint the stack is at %v, want %v", at, head)
	}
}

func TestALostServerIsToldAtOnceAndGivenUpWithNoFurtherWait(t *testing.T) {
	if os.Getenv("RECKON_SOAK") == "" {
		t.Skip("it takes 45 s; set RECKON_SOAK=1")
	}
	t.Parallel()
	server, warned := testnats.Start(t), make(chan error, 1)
	s, err := Open(Options{State: server.URL, CacheDir: t.TempDir(), Warn: func(err error) { warned <- err }})
	must(t, err)
	defer s.Close()
	w := write(t, s, "a")
	state := run(t, w, shortTail, "")
	ctx, stop := w.Guard(t.Context())
	defer stop()
	server.Stop()
	refused(t, <-warned, "lost the connection")
	<-ctx.Done()
	refused(t, context.Cause(ctx), "has not answered")
	refused(t, w.Checkpoints.Save(t.Context(), state), "has not answered")
}
