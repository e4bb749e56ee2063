// Package memlog is a journal that lives in memory, for tests and for programs
// that need no history. It passes the same conformance suite as the stored logs.
package memlog

import (
	"context"
	"iter"
	"sort"
	"sync"

	"github.com/reckon/reckon/journal"
)

// Log implements [journal.Log]. The zero Log is empty and ready for use.
type Log struct {
	mu     sync.Mutex
	frames []journal.Frame
}

// Append implements [journal.Log].
func (l *Log) Append(_ context.Context, frames []journal.Frame) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := len(l.frames)
	if n > 0 && len(frames) > 0 && frames[0].Seq != l.frames[n-1].Seq+1 {
		return journal.ErrFenced
	}
	l.frames = append(l.frames, frames...)
	return nil
}

// Read implements [journal.Log].
func (l *Log) Read(_ context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		l.mu.Lock()
		frames := l.after(after)
		l.mu.Unlock()
		for _, f := range frames {
			if !yield(f, nil) {
				return
			}
		}
	}
}

// Bounds implements [journal.Log].
func (l *Log) Bounds(context.Context) (first, last uint64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.frames) == 0 {
		return 0, 0, nil
	}
	return l.frames[0].Seq, l.frames[len(l.frames)-1].Seq, nil
}

// Trim implements [journal.Log].
func (l *Log) Trim(_ context.Context, through uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.frames = l.after(through)
	return nil
}

func (l *Log) after(seq uint64) []journal.Frame {
	return l.frames[sort.Search(len(l.frames), func(i int) bool { return l.frames[i].Seq > seq }):]
}
