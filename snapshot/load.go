package snapshot

import (
	"context"

	"github.com/reckon/reckon/journal"
)

// Checkpoints keeps states, so that opening a stack reads only the journal's tail.
type Checkpoints interface {
	// Latest returns the newest state saved, or nil if none can be read.
	Latest(ctx context.Context) (*State, error)
	// Save stores s, all of whose entries are durable.
	Save(ctx context.Context, s *State) error
}

// Load returns the state after the log's last entry. checkpoints may be nil.
func Load(ctx context.Context, log journal.Log, checkpoints Checkpoints) (*State, error) {
	s := New()
	if checkpoints != nil {
		saved, err := checkpoints.Latest(ctx)
		if err != nil {
			return nil, err
		}
		if saved != nil {
			s = saved
		}
	}
	for e, err := range journal.Entries(ctx, log, s.Position()) {
		if err == nil {
			err = s.Apply(e)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}
