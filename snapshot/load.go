package snapshot

import (
	"context"
	"fmt"
	"math"

	"github.com/reckon/reckon/journal"
)

// Checkpoints keeps states, so that opening a stack reads only the journal's tail.
type Checkpoints interface {
	// Latest returns the newest state saved, or nil if none can be read.
	Latest(ctx context.Context) (*State, error)
	// Save stores s, all of whose entries are durable.
	Save(ctx context.Context, s *State) error
}

// LostError reports a checkpoint of entries that the journal no longer holds.
type LostError struct {
	// Checkpoint is the last entry that the checkpoint reflects; Last, the
	// journal's last.
	Checkpoint journal.Position
	Last       uint64
	// Where names the checkpoint.
	Where string
}

func (e *LostError) Error() string {
	problem := fmt.Sprintf("the journal ends at entry %d, but a checkpoint reflects entry %d, so entries were lost", e.Last, e.Checkpoint.Seq)
	if e.Checkpoint.Seq <= e.Last {
		problem = fmt.Sprintf("entry %d is not the one that a checkpoint reflects, so the journal was rewritten", e.Checkpoint.Seq)
	}
	return fmt.Sprintf("%s; restore the stack from an export or a backup, or remove %s to accept the journal as it is", problem, e.Where)
}

// Load returns the state after the log's last entry. checkpoints may be nil. A
// checkpoint that the journal does not bear out gives a [LostError].
func Load(ctx context.Context, log journal.Log, checkpoints Checkpoints) (*State, error) {
	// The checkpoint comes first: a run may be appending, and one read after the
	// bounds could be ahead of them.
	s, err := latest(ctx, checkpoints)
	if err != nil {
		return nil, err
	}
	r, err := newReader(ctx, log, checkpoints)
	if err != nil {
		return nil, err
	}
	s, err = r.confirm(ctx, s)
	if err != nil {
		return nil, err
	}
	if s == nil {
		s, err = r.base(ctx)
		if err != nil {
			return nil, err
		}
	}
	if err := r.replay(ctx, s, math.MaxUint64, nil); err != nil {
		return nil, err
	}
	return s, nil
}

func latest(ctx context.Context, checkpoints Checkpoints) (*State, error) {
	if checkpoints == nil {
		return nil, nil
	}
	return checkpoints.Latest(ctx)
}

// confirm returns saved if the replay can start from it, and nil if it is of no
// use: missing, of another journal, or from before a compaction.
func (r *reader) confirm(ctx context.Context, saved *State) (*State, error) {
	if saved == nil || saved.Position().Seq == 0 || saved.Position().Seq+1 < r.first {
		return nil, nil
	}
	held, err := r.holds(ctx, saved.Position())
	if err != nil || held {
		return saved, err
	}
	if r.last > 0 {
		last, err := r.entry(ctx, r.last)
		if err != nil || last.Journal != saved.Journal() {
			return nil, err
		}
	}
	return nil, &LostError{Checkpoint: saved.Position(), Last: r.last, Where: r.where()}
}

// where names the checkpoints in a message.
func (r *reader) where() string {
	if name, ok := r.checkpoints.(fmt.Stringer); ok {
		return name.String()
	}
	return "the checkpoint"
}
