package store

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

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
// caller is too slow. An error is the last thing yielded, and the end of ctx is
// not one.
func (s *Store) Follow(ctx context.Context, name string, after uint64) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		stack, err := s.Read(ctx, name)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		defer stack.Close()

		var listener sync.WaitGroup
		defer listener.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		f := follower{stack: stack, at: journal.Position{Seq: after}, inbox: make(chan *nats.Msg, feedBacklog)}
		f.yield = func(e events.Event) {
			if ctx.Err() == nil && !yield(e, nil) {
				stop()
			}
		}
		listener.Go(func() { s.backend.listen(ctx, name, f.inbox) })
		if err := f.run(ctx); ctx.Err() == nil {
			yield(events.Event{}, err)
		}
	}
}

// follower merges the journal with the feed.
type follower struct {
	stack *Stack
	at    journal.Position
	inbox chan *nats.Msg
	// next is a passing event that waits for the stored ones before it.
	next  *passing
	yield func(events.Event)
}

func (f *follower) run(ctx context.Context) error {
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	for {
		if err := f.catchUp(ctx); err != nil {
			return err
		}
		for due := false; !due; {
			f.pass()
			inbox := f.inbox
			if f.next != nil {
				inbox = nil
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case msg := <-inbox:
				f.take(msg)
			case <-tick.C:
				due = true
			}
		}
	}
}

func (f *follower) catchUp(ctx context.Context) error {
	first, last, err := f.stack.Log.Bounds(ctx)
	switch {
	case err != nil:
		return err
	case last < f.at.Seq && f.at.Hash != journal.Hash{}:
		return fmt.Errorf("the journal of stack %s now ends at entry %d, before entry %d that was seen; it was removed or replaced", f.stack.Name, last, f.at.Seq)
	case last <= f.at.Seq:
		return nil
	case first > f.at.Seq+1:
		f.at = journal.Position{Seq: first - 1}
	}
	for e, err := range journal.Entries(ctx, f.stack.Log, f.at) {
		if err != nil {
			if now, _, _ := f.stack.Log.Bounds(ctx); now > f.at.Seq+1 {
				return nil // a compaction overtook the read
			}
			return err
		}
		f.pass()
		f.yield(events.FromEntry(f.stack.Name, e))
		f.at = e.Position()
	}
	return nil
}

// pass yields the passing events whose turn has come.
func (f *follower) pass() {
	for range feedBacklog {
		if f.next != nil {
			if f.next.after > f.at.Seq {
				return
			}
			f.yield(f.next.Event)
			f.next = nil
		}
		select {
		case msg := <-f.inbox:
			f.take(msg)
		default:
			return
		}
	}
}

func (f *follower) take(msg *nats.Msg) {
	var p passing
	p.after, _ = strconv.ParseUint(msg.Header.Get(afterHeader), 10, 64)
	if p.UnmarshalJSON(msg.Data) == nil && p.Seq == 0 {
		f.next = &p
	}
}
