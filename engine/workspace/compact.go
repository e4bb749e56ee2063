package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/events/relay"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// CompactOptions say which history to drop, and what to do with it first.
type CompactOptions struct {
	// Before is the first run to keep, or another point in the history.
	Before snapshot.Point
	// Archive, if set, is a new file that the whole journal is copied to first.
	Archive string
	// NoRelay confirms that the stack's events go to no NATS server. Without it,
	// [Options.Events] must name the one that they go to.
	NoRelay bool
}

// Compaction says which runs would be dropped. None would if ThroughRun is zero.
type Compaction struct {
	Stack      string           `json:"stack"`
	FromRun    int              `json:"fromRun"`
	ThroughRun int              `json:"throughRun"`
	Through    journal.Position `json:"through,omitzero"`

	options CompactOptions
	// base is the state after the last run that is dropped.
	base *snapshot.State
}

// PlanCompaction works out which runs come before a point. It returns a
// [LastGoodRunError] if a rollback would need one of them. On a stack that is open
// for writing, it also returns [ErrEventsAtRisk] where [Stack.Compact] would.
func (s *Stack) PlanCompaction(ctx context.Context, options CompactOptions) (*Compaction, error) {
	eventsAtRisk := s.workspace.options.Events.URL == "" && !options.NoRelay
	if eventsAtRisk && s.stored.Exclusive {
		return nil, ErrEventsAtRisk
	}
	history, err := s.workspace.historyOf(ctx, s.stored)
	if err != nil {
		return nil, err
	}
	last, err := lastRunBefore(ctx, history, options.Before)
	if err != nil {
		return nil, err
	}
	if last.Number == 0 {
		return &Compaction{Stack: s.Name()}, nil
	}

	// The state before the first run that is left can still be read, as the base.
	first, _ := history.Span()
	good := s.State().LastGoodRun()
	canRollBack := good != 0 && good >= first-1
	if canRollBack && good < last.Number {
		return nil, &LastGoodRunError{Run: good}
	}
	if s.stored.Exclusive {
		// Nobody should be asked to confirm a run that their key cannot make.
		if _, err := s.engine.Keyring(); err != nil {
			return nil, err
		}
	}
	base, err := history.StateAt(ctx, snapshot.Point{Run: last.Number})
	if err != nil {
		return nil, err
	}
	return &Compaction{Stack: s.Name(), FromRun: first, ThroughRun: last.Number, Through: last.Last, options: options, base: base}, nil
}

// lastRunBefore returns the last run that had ended before a point, or the zero Run.
func lastRunBefore(ctx context.Context, history *snapshot.History, point snapshot.Point) (snapshot.Run, error) {
	seq, err := history.Seq(ctx, point)
	first, _ := history.Span()
	isInThePast := point.Run < first && point.Seq <= history.Head().Seq
	if errors.Is(err, snapshot.ErrNotInHistory) && isInThePast {
		return snapshot.Run{}, nil // An earlier compaction has dropped it.
	}
	if err != nil {
		return snapshot.Run{}, err
	}
	for run, err := range history.Runs(ctx, point.Run) {
		if err != nil {
			return snapshot.Run{}, err
		}
		endedBefore := run.Result != journal.Running && run.Last.Seq <= seq
		if endedBefore && run.Number != point.Run {
			return run, nil
		}
	}
	return snapshot.Run{}, nil
}

// Compact drops the runs of a compaction for good, and keeps a snapshot in their
// place. First it verifies the journal, has NATS store their events, and writes the
// archive. If any of that fails, nothing is dropped.
func (s *Stack) Compact(ctx context.Context, c *Compaction) (engine.Result, error) {
	if c.base == nil {
		return engine.Result{Command: journal.CompactRun, Result: journal.Succeeded}, nil
	}
	if err := s.preserve(ctx, c); err != nil {
		return engine.Result{}, fmt.Errorf("nothing was dropped: %w", err)
	}
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.Compact(ctx, c.base, s.actor(journal.Actor{}))
	})
}

// preserve does all that needs the entries which are about to be dropped.
func (s *Stack) preserve(ctx context.Context, c *Compaction) error {
	if _, err := snapshot.Verify(ctx, s.stored.Log, s.stored.Checkpoints, journal.Hash{}); err != nil {
		return err
	}
	if err := s.storeEvents(ctx, c); err != nil {
		return err
	}
	if c.options.Archive == "" {
		return nil
	}
	if _, err := s.stored.ExportFile(ctx, c.options.Archive); err != nil {
		return err
	}
	s.workspace.options.Notify(Archived{Path: c.options.Archive})
	return nil
}

// storeEvents returns nil once NATS has the event of each entry that is to be dropped.
func (s *Stack) storeEvents(ctx context.Context, c *Compaction) error {
	options := s.workspace.options
	if options.Events.URL == "" {
		if c.options.NoRelay {
			return nil
		}
		return ErrEventsAtRisk
	}
	_, stored, err := relay.Send(ctx, options.relayConfig(s.stored))
	if err != nil {
		return fmt.Errorf("its events may not all be stored: %w", err)
	}
	if stored < c.base.Position().Seq {
		return fmt.Errorf("its events are stored only through entry %d", stored)
	}
	return nil
}
