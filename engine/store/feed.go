package store

import (
	"sync"

	"github.com/reckon/reckon/events"
)

// feedBacklog is how many passing events may wait before more are dropped.
const feedBacklog = 4096

// Publish hands one of a run's events to whoever follows the stack. Give it every
// event, in order. It never waits: a passing event that finds no room is dropped.
func (s *Stack) Publish(e events.Event) { s.feed.add(e) }

// passing is an event that is not stored, such as progress or a line of output.
// Followers read stored events from the journal, so only these need carrying.
type passing struct {
	event events.Event
	// after is the number of the last stored event that came before it.
	after uint64
}

// publisher carries passing events to a stack's followers. It reports no failure,
// since followers can do with the stored events alone.
type publisher interface {
	publish(passing)
	close()
}

// feed queues a run's passing events for a publisher. A nil feed drops them.
type feed struct {
	connect func() (publisher, error)
	sender  sync.WaitGroup

	mu     sync.Mutex
	queue  chan passing // It is nil until there is a step to follow.
	after  uint64
	closed bool
}

func (f *feed) add(e events.Event) {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	// A run that only starts and finishes has nothing to show, and never connects.
	if f.queue == nil && !startsOrEndsRun(e) {
		f.queue = make(chan passing, feedBacklog)
		f.sender.Go(f.send)
	}
	if e.Seq != 0 {
		f.after = e.Seq
		return
	}
	select {
	case f.queue <- passing{event: e, after: f.after}:
	default:
	}
}

func startsOrEndsRun(e events.Event) bool {
	switch e.Data.(type) {
	case events.RunStarted, events.RunFinished:
		return true
	}
	return false
}

func (f *feed) send() {
	out, err := f.connect()
	if err != nil {
		return
	}
	defer out.close()
	for p := range f.queue {
		out.publish(p)
	}
}

func (f *feed) close() {
	if f == nil {
		return
	}
	f.mu.Lock()
	if !f.closed && f.queue != nil {
		close(f.queue)
	}
	f.closed = true
	f.mu.Unlock()
	f.sender.Wait()
}
