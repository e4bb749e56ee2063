package snapshot

import (
	"context"
	"fmt"
	"math"

	"github.com/reckon/reckon/journal"
)

// reader seeks and replays in a log, within the bounds that it had at one moment.
type reader struct {
	log         journal.Log
	checkpoints Checkpoints
	index       *File
	first, last uint64
}

func newReader(ctx context.Context, log journal.Log, checkpoints Checkpoints) (*reader, error) {
	first, last, err := log.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	return &reader{log, checkpoints, indexOf(checkpoints), first, last}, nil
}

func missing(seq uint64) error { return &journal.DamageError{Seq: seq, Problem: "it is missing"} }

func (r *reader) frame(ctx context.Context, seq uint64) (journal.Frame, error) {
	for f, err := range r.log.Read(ctx, seq-1) {
		if err != nil || f.Seq == seq {
			return f, err
		}
		break
	}
	return journal.Frame{}, missing(seq)
}

func (r *reader) entry(ctx context.Context, seq uint64) (journal.Entry, error) {
	f, err := r.frame(ctx, seq)
	if err != nil {
		return journal.Entry{}, err
	}
	return journal.Decode(f)
}

// holds reports whether the journal has the entry at, or starts straight after it, so that
// a state at that entry can be replayed further.
func (r *reader) holds(ctx context.Context, at journal.Position) (bool, error) {
	if at.Seq > r.last || at.Seq+1 < r.first || at.Seq == 0 {
		return false, nil
	}
	e, err := r.entry(ctx, max(at.Seq, r.first))
	if at.Seq < r.first {
		return err == nil && e.Prev == at.Hash, err
	}
	return err == nil && e.Hash == at.Hash, err
}

// search returns the first entry that is past some point, or last+1.
func (r *reader) search(ctx context.Context, past func(journal.Entry) bool) (uint64, error) {
	low := max(r.first, 1)
	high := r.last + 1
	for low < high {
		e, err := r.entry(ctx, low+(high-low)/2)
		switch {
		case err != nil:
			return 0, err
		case past(e):
			high = e.Seq
		default:
			low = e.Seq + 1
		}
	}
	return low, nil
}

// base returns the earliest state that the log can give: the empty one, or what
// a compaction left.
func (r *reader) base(ctx context.Context) (*State, error) {
	if r.first <= 1 {
		return New(), nil
	}
	for e, err := range journal.Entries(ctx, r.log, journal.Position{Seq: r.first - 1}) {
		if err != nil {
			return nil, err
		}
		base, ok := e.Payload.(journal.Base)
		if ok && base.Through.Seq+1 >= r.first {
			s := New()
			if err := s.UnmarshalBinary(base.State); err != nil {
				return nil, fmt.Errorf("entry %d: %w", e.Seq, err)
			}
			if s.Position() != base.Through {
				return nil, &journal.DamageError{Seq: e.Seq, Problem: "its base is the state at another entry"}
			}
			r.index.remember(s.Journal(), nil, s)
			return s, nil
		}
	}
	return nil, &journal.DamageError{Seq: r.first - 1, Problem: "it is missing, and no compaction accounts for that"}
}

// replay folds entries into s up to seq or the log's end, calling visit, if it is
// not nil, after each. What it passes goes into the index.
func (r *reader) replay(ctx context.Context, s *State, seq uint64, visit func(journal.Entry) error) error {
	if s.Position().Seq >= seq {
		return nil
	}
	// runs have ended and are not indexed yet. due is the entry of the next milestone.
	var runs []Run
	indexing := r.index != nil && !r.index.readOnly
	due := uint64(math.MaxUint64)
	if indexing {
		due = s.Position().Seq + s.spacing()
	}
	for e, err := range journal.Entries(ctx, r.log, s.Position()) {
		if err == nil {
			err = s.Apply(e)
		}
		if err == nil && visit != nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
		if indexing && e.Seq == s.head.Run.First && e.Run > 1 {
			runs = append(runs, s.head.Previous)
		}
		if e.Seq >= due {
			r.index.remember(s.Journal(), runs, s)
			runs = nil
			due = e.Seq + s.spacing()
		}
		if e.Seq == seq {
			break
		}
	}
	if s.Position().Seq < min(seq, r.last) {
		return missing(s.Position().Seq + 1)
	}
	if len(runs) > 1 { // a single one is indexed by the next Save, or quick to find
		r.index.remember(s.Journal(), runs, nil)
	}
	return nil
}
