package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

// This file is the conformance suite. Each test runs on every backend in sites.

func TestTheLogKeepsItsContract(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		s := place.machine(t)
		made := 0
		logtest.Run(t, func(t *testing.T) func() journal.Log {
			made++
			var stack *Stack
			return func() journal.Log {
				if stack != nil {
					must(t, stack.Close())
				}
				stack = write(t, s, fmt.Sprint("stack-", made))
				return stack.Log
			}
		})
	})
}

func TestAReaderMakesNoStackAndCannotWrite(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		s := place.machine(t)
		reader := read(t, s, "a")
		logtest.Expect(t, reader.Log, nil)
		if err := reader.Log.Append(t.Context(), logtest.Frames(1, 1, 10)); !errors.Is(err, journal.ErrReadOnly) {
			t.Errorf("Append = %v", err)
		}
		if err := reader.Log.Trim(t.Context(), 1); !errors.Is(err, journal.ErrReadOnly) {
			t.Errorf("Trim = %v", err)
		}
		if holder, err := s.Holder(t.Context(), "a"); holder != nil || err != nil {
			t.Errorf("Holder = %v, %v", holder, err)
		}
		if names, err := s.backend.names(t.Context()); len(names) > 0 || err != nil {
			t.Errorf("the stacks are %v, %v", names, err)
		}
	})
}

func TestAnOpenReaderSeesEachAppendAndTrim(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		all := logtest.Frames(1, 12, 100)
		reader := read(t, place.machine(t), "a")
		s := place.machine(t)
		for end := 4; end <= len(all); end += 4 {
			w := write(t, s, "a")
			for i := end - 4; i < end; i++ {
				must(t, w.Log.Append(t.Context(), all[i:i+1]))
				logtest.Expect(t, reader.Log, all[:i+1])
			}
			must(t, w.Close())
			logtest.Expect(t, reader.Log, all[:end])
		}
		w := write(t, s, "a")
		must(t, w.Log.Trim(t.Context(), 6))
		must(t, w.Close())
		logtest.Expect(t, reader.Log, all[6:])
	})
}

// takeOver opens a stack whose writer is still alive, as if that one had been
// paused for longer than its lease.
func takeOver(t *testing.T, place site, name string) *Stack {
	t.Helper()
	s := place.machine(t)
	for {
		place.expire(t, name)
		stack, err := s.Write(t.Context(), name, WriteOptions{Operator: "operator-b"})
		if _, renewed := errors.AsType[*LockedError](err); renewed {
			continue
		}
		must(t, err)
		t.Cleanup(func() { _ = stack.Close() })
		return stack
	}
}

func TestAWriterThatWasTakenOverAddsNothing(t *testing.T) {
	all := logtest.Frames(1, 40, 100)
	appendRest := func(t *testing.T, next *Stack) {
		for i := 2; i < len(all); i++ {
			must(t, next.Log.Append(t.Context(), all[i:i+1]))
		}
	}
	// Each case is what the next writer does before the old one wakes, and returns
	// what the journal then holds.
	cases := map[string]func(*testing.T, *Stack) []journal.Frame{
		"has written nothing": func(*testing.T, *Stack) []journal.Frame { return all[:2] },
		"has finished": func(t *testing.T, next *Stack) []journal.Frame {
			appendRest(t, next)
			must(t, next.Close())
			return all
		},
		"has trimmed": func(t *testing.T, next *Stack) []journal.Frame {
			appendRest(t, next)
			must(t, next.Log.Trim(t.Context(), 30))
			must(t, next.Close())
			return all[30:]
		},
	}
	everywhere(t, func(t *testing.T, place site) {
		if place.expire == nil {
			t.Skip("a live writer's lock cannot be taken from it")
		}
		for what, meanwhile := range cases {
			t.Run("when the next "+what, func(t *testing.T) {
				name := strings.ReplaceAll(what, " ", "-")
				old := write(t, place.machine(t), name)
				guarded, stop := old.Guard(t.Context())
				defer stop()
				must(t, old.Log.Append(t.Context(), all[:2]))
				want := meanwhile(t, takeOver(t, place, name))

				if err := old.Log.Append(t.Context(), logtest.Frames(3, 4, 7)); !errors.Is(err, journal.ErrFenced) {
					t.Fatalf("the old writer's append gave %v, want ErrFenced", err)
				}
				<-guarded.Done()
				refused(t, context.Cause(guarded), "lost its lease")
				if err := old.Log.Trim(t.Context(), 1); !errors.Is(err, journal.ErrFenced) {
					t.Errorf("the old writer's trim gave %v, want ErrFenced", err)
				}
				must(t, old.Close())
				logtest.Expect(t, read(t, place.machine(t), name).Log, want)
			})
		}
	})
}

func TestAnIdleWriterLearnsThatItWasTakenOverAndLeavesTheLeaseAlone(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		if place.expire == nil {
			t.Skip("a live writer's lock cannot be taken from it")
		}
		s := place.machine(t)
		old := write(t, s, "a")
		guarded, stop := old.Guard(t.Context())
		defer stop()
		takeOver(t, place, "a")
		<-guarded.Done()
		refused(t, context.Cause(guarded), "lost its lease")
		must(t, old.Close())
		if holder, err := s.Holder(t.Context(), "a"); holder == nil || holder.Operator != "operator-b" {
			t.Errorf("Holder = %v, %v", holder, err)
		}
	})
}

func TestRacingWritersTakeTurns(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		const writers = 6
		all := logtest.Frames(1, 2*writers, 100)
		var racing sync.WaitGroup
		for range writers {
			s := place.machine(t)
			racing.Go(func() {
				w, err := s.Write(t.Context(), "a", WriteOptions{Wait: time.Hour})
				if err != nil {
					t.Error(err)
					return
				}
				_, last, err := w.Log.Bounds(t.Context())
				err = errors.Join(err, w.Log.Append(t.Context(), all[last:last+1]), w.Log.Append(t.Context(), all[last+1:last+2]), w.Close())
				if err != nil {
					t.Error(err)
				}
			})
		}
		racing.Wait()
		logtest.Expect(t, read(t, place.machine(t), "a").Log, all)
	})
}

func TestOnlyStacksWithAHistoryAreListed(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		s, want := place.machine(t), []string{"a", "a/journal", "b/c/v1.2"}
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
	everywhere(t, func(t *testing.T, place site) {
		first, other := write(t, place.machine(t), "a"), place.machine(t)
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

func TestAReaderStalledInMidReadDelaysNoWriter(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		s := place.machine(t)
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
	everywhere(t, func(t *testing.T, place site) {
		s := place.machine(t)
		_, carriesPassing := s.backend.(listener)
		w := write(t, s, "a")
		run(t, w, 1, "")
		must(t, w.Close())

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		seen := make(chan events.Event)
		go func() {
			defer close(seen)
			for e, err := range place.machine(t).Follow(ctx, "a", 1) {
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
			for heard := false; !heard && (carriesPassing || at < head); {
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

func TestABlankMachineStartsFromAStoredCheckpoint(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		w := write(t, place.machine(t), "a")
		run(t, w, shortTail, "")
		stored := run(t, w, shortTail, "").Position()
		must(t, w.Close())
		state, err := read(t, place.machine(t), "a").Checkpoints.Latest(t.Context())
		if state == nil || state.Position() != stored {
			t.Errorf("Latest = %v, %v; want the state at entry %d", state, err, stored.Seq)
		}
	})
}

func TestAWriterWaitsForAHolderThatPromisedToBeBrief(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		brief, err := place.machine(t).Write(t.Context(), "a", WriteOptions{Brief: true})
		must(t, err)
		// That is long enough for a lease to be renewed, which refuses any other writer.
		time.AfterFunc(3*time.Second, func() { _ = brief.Close() })
		write(t, place.machine(t), "a")
	})
}
