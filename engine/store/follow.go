package store

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
)

// followEvery is how often a follower looks for new entries.
const followEvery = 100 * time.Millisecond

// Follow yields a stack's stored events after the given number, and goes on with
// those of every later run, until ctx ends. The stack need not exist yet.
//
// Stored events come once each and in order; those dropped by a compaction are
// passed over. The passing events of a live run come among them, unless the
// caller is too slow or the state is in a cluster or in S3. An error is the last thing yielded, and the end of ctx is
// not one.
func (s *Store) Follow(ctx context.Context, name string, after uint64) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		stack, err := s.Read(ctx, name)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		defer stack.Close()

		var listening sync.WaitGroup
		defer listening.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		f := follower{stack: stack, at: journal.Position{Seq: after}, inbox: make(chan passing, feedBacklog)}
		f.yield = func(e events.Event) {
			if ctx.Err() == nil && !yield(e, nil) {
				stop()
			}
		}
		if source, ok := s.backend.(listener); ok {
			listening.Go(func() { source.listen(ctx, name, f.deliver) })
		}
		interval := followEvery
		if slow, ok := s.backend.(slowPoller); ok {
			interval = slow.pollEvery()
		}
		err = f.run(ctx, interval)
		if ctx.Err() == nil {
			yield(events.Event{}, err)
		}
	}
}

// follower merges the journal with the feed.
type follower struct {
	stack *Stack
	at    journal.Position
	inbox chan passing
	// next is a passing event that waits for the stored ones before it.
	next  *passing
	yield func(events.Event)
}

// deliver queues a passing event, or drops it if the follower is too far behind.
func (f *follower) deliver(p passing) {
	select {
	case f.inbox <- p:
	default:
	}
}

func (f *follower) run(ctx context.Context, interval time.Duration) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		if err := f.yieldStored(ctx); err != nil {
			return err
		}
		if err := f.yieldPassingUntil(ctx, ticker.C); err != nil {
			return err
		}
	}
}

// yieldStored yields the events of the entries that are new since the last call.
func (f *follower) yieldStored(ctx context.Context) error {
	first, last, err := f.stack.Log.Bounds(ctx)
	hasRead := f.at.Hash != journal.Hash{}
	switch {
	case err != nil:
		return err
	case last < f.at.Seq && hasRead:
		return fmt.Errorf("the journal of stack %s now ends at entry %d, before entry %d that was seen; it was removed or replaced", f.stack.Name, last, f.at.Seq)
	case last <= f.at.Seq:
		return nil
	case first > f.at.Seq+1:
		f.at = journal.Position{Seq: first - 1}
	}
	for e, err := range journal.Entries(ctx, f.stack.Log, f.at) {
		if err != nil {
			if f.overtakenByCompaction(ctx) {
				return nil
			}
			return err
		}
		f.yieldPassing()
		f.yield(events.FromEntry(f.stack.Name, e))
		f.at = e.Position()
	}
	return nil
}

func (f *follower) overtakenByCompaction(ctx context.Context) bool {
	first, _, _ := f.stack.Log.Bounds(ctx)
	return first > f.at.Seq+1
}

// yieldPassingUntil yields passing events as they arrive, until the next tick.
func (f *follower) yieldPassingUntil(ctx context.Context, tick <-chan time.Time) error {
	for {
		f.yieldPassing()
		inbox := f.inbox
		if f.next != nil {
			inbox = nil // The one that waits keeps its place in the order.
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case p := <-inbox:
			f.next = &p
		case <-tick:
			return nil
		}
	}
}

// yieldPassing yields the passing events whose turn has come.
func (f *follower) yieldPassing() {
	for range feedBacklog {
		if f.next != nil {
			if f.next.after > f.at.Seq {
				return
			}
			f.yield(f.next.event)
			f.next = nil
		}
		select {
		case p := <-f.inbox:
			f.next = &p
		default:
			return
		}
	}
}
