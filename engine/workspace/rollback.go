package workspace

import (
	"context"
	"slices"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// PlanRollback works out how to converge on the input that the stack had after the
// given run. Run zero means the input before this one: the latest other input that
// was ever wholly in place. If there is none, the error is [ErrNoEarlierInput].
func (s *Stack) PlanRollback(ctx context.Context, run int, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.RollbackRun, options, func(ctx context.Context, options engine.Options) (*engine.Plan, error) {
		past, err := s.stateToRestore(ctx, run, options.Sources)
		if err != nil {
			return nil, err
		}
		return s.engine.PlanRollback(ctx, past, options)
	})
}

func (s *Stack) stateToRestore(ctx context.Context, run int, sources []string) (*snapshot.State, error) {
	history, err := snapshot.OpenHistory(ctx, s.stored.Log, s.stored.Checkpoints)
	if err != nil {
		return nil, err
	}
	if run != 0 {
		return history.StateAt(ctx, snapshot.Point{Run: run})
	}
	return stateWithPreviousInput(ctx, history, s.State(), sources)
}

// stateWithPreviousInput returns the latest state in which another input than the
// present one was in place, in the given sources if there are any. A rollback that has not finished keeps its aim, so that
// asking again finishes it and does not turn it round.
func stateWithPreviousInput(ctx context.Context, history *snapshot.History, now *snapshot.State, sources []string) (*snapshot.State, error) {
	present, converged := now.Rollout()
	covers := func(source string) bool { return len(sources) == 0 || spec.Within(source, sources) }
	succeeded := now.LastRun().Rollout == present.Number && now.LastRun().Result == journal.Succeeded
	chosenSourcesDone := len(present.Only) > 0 && succeeded
	finished := converged || chosenSourcesDone
	if present.Restores != 0 && !finished && slices.Equal(present.Only, sources) {
		return history.StateAt(ctx, snapshot.Point{Run: present.Restores})
	}
	run := now.LastGoodRun()
	for run != 0 {
		past, err := history.StateAt(ctx, snapshot.Point{Run: run})
		if err != nil {
			return nil, err
		}
		rollout, _ := past.Rollout()
		command := past.LastRun().Command
		hadInput := command == journal.ApplyRun || command == journal.RollbackRun
		// Two fingerprints may differ only in the sources that their runs chose.
		differs := rollout.Fingerprint != present.Fingerprint && !past.SameInput(now, covers)
		// Going back to before a source's install would delete it, which nobody means by this.
		hadSources := !slices.ContainsFunc(sources, func(name string) bool { return !past.HasSource(name) })
		if hadInput && differs && hadSources {
			return past, nil
		}
		if rollout.Number <= 1 {
			break
		}
		// A rollout has the number of its first run.
		beforeRollout, err := history.StateAt(ctx, snapshot.Point{Run: rollout.Number - 1})
		if err != nil {
			return nil, err
		}
		run = beforeRollout.LastGoodRun()
	}
	return nil, ErrNoEarlierInput
}
