package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// copyBytes is about how much is written at a time.
const copyBytes = 1 << 20

// Restore copies the stack from into the store, under the given name, and returns
// how many entries it added. The whole source is checked before anything is
// written.
//
// It only ever appends: the named stack must be new, or hold the start of the
// same history. So one that was interrupted is finished by doing it again, and
// until then the stack reports lost entries and cannot be deployed.
func (s *Store) Restore(ctx context.Context, name string, from *Stack, o WriteOptions) (sum Summary, added uint64, err error) {
	if err := CheckName(name); err != nil {
		return sum, 0, err
	}
	state, sum, err := check(ctx, from)
	if err != nil {
		return sum, 0, err
	}
	to, err := s.Write(ctx, name, o)
	if damage, ok := errors.AsType[*journal.DamageError](err); ok {
		return sum, 0, fmt.Errorf("stack %s in %s is damaged at entry %d, and is not overwritten; %s", name, s, damage.Seq, s.howToClear())
	}
	if err != nil {
		return sum, 0, err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	have, err := sharedStart(ctx, to.Log, from.Log, sum)
	if err != nil {
		return sum, 0, fmt.Errorf("stack %s in %s %w; nothing was changed, so use another name or state", name, s, err)
	}
	if have == sum.Head {
		return sum, 0, nil
	}
	// The checkpoint goes first. While it is ahead, nobody takes a part for the whole.
	save := to.Checkpoints.Save
	if shared, ok := to.Checkpoints.(*sharedCheckpoints); ok {
		save = shared.saveEverywhere
	}
	if err := save(ctx, state); err != nil {
		return sum, 0, err
	}
	err = copyFrames(ctx, from.Log, sum, have, func(frames []journal.Frame) error { return to.Log.Append(ctx, frames) })
	if err != nil {
		return sum, 0, fmt.Errorf("%w; run the same command again to finish the copy", err)
	}
	return sum, sum.Head.Seq - have.Seq, nil
}

// howToClear says how to make room for the copy of a damaged stack.
func (s *Store) howToClear() string {
	if s.Shared() {
		return "remove its objects and its lease first, or use another name or state"
	}
	return fmt.Sprintf("move its folder out of %s/stacks first", s)
}

// check replays a whole journal, which tests every hash and invariant.
func check(ctx context.Context, stack *Stack) (*snapshot.State, Summary, error) {
	if err := checkNothingLost(ctx, stack); err != nil {
		return nil, Summary{}, err
	}
	first, _, err := stack.Log.Bounds(ctx)
	if err != nil {
		return nil, Summary{}, err
	}
	if first == 0 {
		return nil, Summary{}, fmt.Errorf("stack %s has no history to copy", stack.Name)
	}
	state, err := snapshot.Load(ctx, stack.Log, nil)
	if err != nil {
		return nil, Summary{}, err
	}
	return state, Summary{Stack: stack.Name, Journal: state.Journal(), First: first, Head: state.Position(), Runs: state.LastRun().Number}, nil
}

// checkNothingLost returns a [snapshot.LostError] if a checkpoint is ahead of the
// journal. A copy leaves that checkpoint behind, and would pass for the whole history.
func checkNothingLost(ctx context.Context, stack *Stack) error {
	if stack.Checkpoints == nil {
		return nil
	}
	_, err := snapshot.Load(ctx, stack.Log, stack.Checkpoints)
	if _, lost := errors.AsType[*snapshot.LostError](err); lost {
		return err
	}
	return nil // A copy needs no checkpoint, and the full replay finds any fault of the journal's.
}

// sharedStart returns where the copy starts: after the last entry of to, if from
// continues it. Its errors complete a sentence about to.
func sharedStart(ctx context.Context, to, from journal.Log, sum Summary) (journal.Position, error) {
	first, last, err := to.Bounds(ctx)
	if err == nil && last == 0 {
		return journal.Position{Seq: sum.First - 1}, nil
	}
	var head journal.Entry
	var damage *journal.DamageError
	if err == nil {
		head, err = lastEntry(ctx, to, first)
	}
	switch {
	case errors.As(err, &damage):
		return journal.Position{}, fmt.Errorf("is damaged at entry %d, and is not overwritten", damage.Seq)
	case err != nil:
		return journal.Position{}, fmt.Errorf("cannot be read: %w", err)
	case head.Journal != sum.Journal:
		return journal.Position{}, errors.New("exists and has a history of its own")
	case last > sum.Head.Seq:
		return journal.Position{}, fmt.Errorf("is at entry %d, beyond the copy's %d", last, sum.Head.Seq)
	case head.Position() == sum.Head:
		return sum.Head, nil
	case last+1 < sum.First:
		return journal.Position{}, fmt.Errorf("ends at entry %d, and the copy was compacted up to entry %d", last, sum.First)
	}
	for _, err := range journal.Entries(ctx, from, head.Position()) {
		if err != nil {
			break
		}
		return head.Position(), nil
	}
	return journal.Position{}, errors.New("has had runs that the copy lacks")
}

// lastEntry returns a log's last entry, after checking each one from first on.
func lastEntry(ctx context.Context, log journal.Log, first uint64) (journal.Entry, error) {
	var last journal.Entry
	for e, err := range journal.Entries(ctx, log, journal.Position{Seq: first - 1}) {
		if err != nil {
			return journal.Entry{}, err
		}
		last = e
	}
	return last, nil
}

// follows reports whether e comes right after a position. A position with no hash
// is taken on trust.
func follows(e journal.Entry, after journal.Position) bool {
	chained := after.Hash == journal.Hash{} || e.Prev == after.Hash
	return e.Seq == after.Seq+1 && chained
}

// copyFrames hands write the frames from after up to the summary's head, in batches.
func copyFrames(ctx context.Context, log journal.Log, sum Summary, after journal.Position, write func([]journal.Frame) error) error {
	var batch []journal.Frame
	size := 0
	for f, err := range log.Read(ctx, after.Seq) {
		if err != nil {
			return err
		}
		e, err := journal.Decode(f)
		if err != nil {
			return err
		}
		otherHead := e.Seq == sum.Head.Seq && e.Hash != sum.Head.Hash
		if !follows(e, after) || otherHead {
			break
		}
		after = e.Position()
		batch = append(batch, f)
		size += len(f.Data)
		if after == sum.Head {
			return write(batch)
		}
		if size >= copyBytes {
			if err := write(batch); err != nil {
				return err
			}
			batch = nil
			size = 0
		}
	}
	return fmt.Errorf("the source changed after entry %d while it was being copied", after.Seq)
}
