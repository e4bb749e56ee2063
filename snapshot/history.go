package snapshot

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/journal"
)

// ErrNotInHistory is wrapped by the error for a run, entry or resource that the
// journal does not reach.
var ErrNotInHistory = errors.New("not in the history")

// History reads a stack's past as it stood when it was opened. Checkpoints make
// it quicker, and never change an answer. It is not safe for concurrent use.
type History struct {
	// Live says that a run holds the stack, so that a last run which has not
	// finished is running and not interrupted.
	Live bool

	*reader
	head     journal.Entry
	firstRun int
	// known holds the runs that have been looked up so far.
	known map[int]Run
}

// OpenHistory returns the history in log. checkpoints may be nil.
func OpenHistory(ctx context.Context, log journal.Log, checkpoints Checkpoints) (*History, error) {
	r, err := newReader(ctx, log, checkpoints)
	if err != nil {
		return nil, err
	}
	h := &History{reader: r, firstRun: 1, known: map[int]Run{}}
	if r.last > 0 {
		h.head, err = r.entry(ctx, r.last)
		if err != nil {
			return nil, err
		}
	}
	if r.first > 1 {
		oldest, err := r.entry(ctx, r.first)
		if err != nil {
			return nil, err
		}
		h.firstRun = oldest.Run
		// A run whose start was compacted away is not held.
		if _, whole := oldest.Payload.(journal.RunStarted); !whole {
			h.firstRun++
		}
	}
	return h, nil
}

// Head returns the last entry.
func (h *History) Head() journal.Position { return h.head.Position() }

// Span returns the numbers of the first and last run held. With none, last is
// below first.
func (h *History) Span() (first, last int) { return h.firstRun, h.head.Run }

// Seq returns the last entry that p covers, or zero for the start.
func (h *History) Seq(ctx context.Context, p Point) (seq uint64, err error) {
	switch {
	case p.Start:
		return 0, nil
	case p.Run > h.head.Run:
		return 0, fmt.Errorf("%s is %w, which ends with run %d", p, ErrNotInHistory, h.head.Run)
	case p.Seq > h.last:
		return 0, fmt.Errorf("%s is %w, which ends with entry %d", p, ErrNotInHistory, h.last)
	case p.Run > 0 && p.Run < h.firstRun-1, p.Seq > 0 && p.Seq+1 < h.first:
		return 0, h.compacted(p)
	case p.Run > 0:
		return h.endOf(ctx, p.Run)
	case p.Seq > 0:
		return p.Seq, nil
	case p.Time.IsZero():
		return h.last, nil
	}
	seq, err = h.search(ctx, func(e journal.Entry) bool { return e.Time.After(p.Time) })
	if err != nil {
		return 0, err
	}
	if seq == h.first && seq > 1 {
		return 0, h.compacted(p)
	}
	return seq - 1, nil
}

func (h *History) compacted(p Point) error {
	return fmt.Errorf("%s is %w, which was compacted and starts with run %d, at entry %d", p, ErrNotInHistory, h.firstRun, h.first)
}

// endOf returns the last entry of a run.
func (h *History) endOf(ctx context.Context, number int) (uint64, error) {
	if number == 0 {
		return 0, nil
	}
	if err := h.loadIndexed(ctx, number, number); err != nil {
		return 0, err
	}
	if run, ok := h.known[number]; ok {
		return run.Last.Seq, nil
	}
	next, err := h.search(ctx, func(e journal.Entry) bool { return e.Run > number })
	return next - 1, err
}

// StateAt returns the state at p.
func (h *History) StateAt(ctx context.Context, p Point) (*State, error) {
	seq, err := h.Seq(ctx, p)
	if err != nil {
		return nil, err
	}
	s, err := h.before(ctx, seq)
	if err != nil {
		return nil, err
	}
	if err := h.replay(ctx, s, seq, nil); err != nil {
		return nil, err
	}
	return s, nil
}

// before returns the stored state from which seq is quickest to reach.
func (h *History) before(ctx context.Context, seq uint64) (*State, error) {
	if seq == 0 {
		return New(), nil
	}
	s := h.index.nearest(h.head.Journal, seq)
	_, onlyFile := h.checkpoints.(*File)
	if s == nil && !onlyFile {
		var err error
		s, err = latest(ctx, h.checkpoints)
		if err != nil {
			return nil, err
		}
	}
	if s != nil && s.Position().Seq <= seq {
		held, err := h.holds(ctx, s.Position())
		if err != nil || held {
			return s, err
		}
	}
	s, err := h.base(ctx)
	if err == nil && s.Position().Seq > seq {
		return nil, h.compacted(Point{Seq: seq})
	}
	return s, err
}
