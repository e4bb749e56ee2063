package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// PlanRollback works out how to converge on the input that the stack had in an
// earlier state, without the files that it came from. The plan's warnings and
// notes say what cannot be undone.
func (s *Stack) PlanRollback(ctx context.Context, past *snapshot.State, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) {
		return sess.planRollback(ctx, past, past.LastRun().Number, "")
	})
}

// planRollback converges on the input of past, which is that of the given run.
// undoes is set for a rollback that a failure set off.
func (s *session) planRollback(ctx context.Context, past *snapshot.State, run int, undoes string) (*Plan, error) {
	state := s.stack.state
	then, _ := past.Rollout()
	switch {
	case past.Journal() != state.Journal():
		return nil, errors.New("that state is of another journal")
	case then.Number == 0 || then.Fingerprint == destroyed:
		return nil, fmt.Errorf("the stack had no input after run %d; choose another from 'reckon history', or use 'reckon destroy'", run)
	}
	resources, err := s.codec.Resources(past, past.Input())
	if err != nil {
		return nil, err
	}
	now, _ := state.Rollout()
	rollout := planner.NextRollout(state, then.Fingerprint, now.Restores == run && now.Fingerprint == then.Fingerprint)
	rollout.Restores, rollout.Undoes, rollout.Bindings = run, undoes, then.Bindings
	rollout.Enter(resources, nil)
	p, err := s.converge(ctx, goal{command: journal.RollbackRun, resources: resources, rollout: &rollout})
	if err != nil {
		return nil, err
	}
	p.Restores = run
	p.goal.warnings = irreversible(past, state, p.Steps)
	return p, nil
}

// irreversible lists what going back to past leaves as it is, or cannot bring back.
func irreversible(past, now *snapshot.State, steps []plan.Step) (warnings spec.Problems) {
	run := past.LastRun().Number
	for _, o := range now.Objects() {
		if _, had := past.Object(o.OID); !had && o.Rules.Irreversible {
			warnings.Addf(spec.Pos{}, string(o.Key), "ran after run %d, and what it did is not undone", run)
		}
	}
	if then, _ := past.Rollout(); past != now {
		for _, d := range now.Input() {
			if r, _ := now.Rollout(); d.Rules.Hook != nil && r.Number != then.Number && r.Restores == 0 {
				warnings.Addf(spec.Pos{}, string(d.Key), "is a hook, and whatever it did after run %d is not undone", run)
			}
		}
	}
	for _, step := range steps {
		o, had := past.Current(step.Key)
		switch {
		case step.Action != plan.Create && step.Action != plan.Replace || !had:
		case o.Rules.Irreversible:
			warnings.Addf(spec.Pos{}, string(step.Key), "runs again, as it was declared in run %d", run)
		case o.Rules.Precious || o.Identity == "":
			warnings.Addf(spec.Pos{}, string(step.Key), "is made anew: the data and generated values that it had in run %d do not come back", run)
		}
	}
	return warnings
}

// rollBackAfter follows an apply that failed with a rollback to the last good run.
// It also ends the rollback that an earlier try of the same command began.
func (s *Stack) rollBackAfter(ctx context.Context, p *Plan, result Result, failure error) (Result, error) {
	if p.Command == journal.RollbackRun && p.goal.rollout.Undoes != "" && failure == nil {
		return result, fmt.Errorf("an earlier apply of this input %w, and run %d has now finished rolling it back to run %d", ErrFailed, result.Run, p.Restores)
	}
	if p.Command != journal.ApplyRun || result.Result != journal.Failed || p.Forbidden() {
		return result, failure
	}
	good := s.state.LastGoodRun()
	if good == 0 {
		return result, fmt.Errorf("%w; no earlier run succeeded, so nothing was rolled back", failure)
	}
	back, err := s.plan(p.session.options.forRollback(), func(sess *session) (*Plan, error) {
		past, err := s.stateAfter(ctx, good)
		if err != nil {
			return nil, err
		}
		return sess.planRollback(ctx, past, good, p.goal.rollout.Fingerprint)
	})
	if err == nil {
		if losses := lossesOf(back.Steps, p.Steps); len(losses) > 0 && !p.session.options.AllowDelete {
			return result, fmt.Errorf("%w; nothing was rolled back, since that can lose data (%s); review it with 'reckon rollback %d'", failure, strings.Join(losses, ", "), good)
		}
		// Nobody is shown this plan, so the run records its warnings.
		for _, warning := range back.Warnings {
			back.session.reporter.Warn(resource.Key(warning.Resource), warning.Message)
		}
		var undone Result
		undone, err = back.run(ctx)
		result.Rollback = &undone
	}
	if err != nil {
		return result, fmt.Errorf("%w; the rollback to run %d did not succeed either: %w", failure, good, err)
	}
	return result, fmt.Errorf("%w; run %d rolled the stack back to run %d", failure, result.Rollback.Run, good)
}

// lossesOf names the steps of a rollback that would end something precious, or
// something that was there before the failed apply took it over.
func lossesOf(rollback, failed []plan.Step) (losses []string) {
	adopted := map[resource.Key]bool{}
	for _, step := range failed {
		if step.Action == plan.Adopt {
			adopted[step.Key] = true
		}
	}
	for _, step := range rollback {
		if step.Precious || step.Action == plan.Delete && adopted[step.Key] {
			losses = append(losses, fmt.Sprintf("%s %s", step.Action, step.Key))
		}
	}
	return losses
}

// undoing reports whether the stack is part of the way through the rollback that a
// failed apply of this input set off, and the options ask for that to be finished.
func (s *Stack) undoing(fingerprint string, options Options) bool {
	rollout, converged := s.state.Rollout()
	return options.RollbackOnFailure && !converged && rollout.Undoes == fingerprint
}

// resumeRollback plans what is left of that rollback.
func (s *session) resumeRollback(ctx context.Context) (*Plan, error) {
	rollout, _ := s.stack.state.Rollout()
	s.options = s.options.forRollback()
	return s.planRollback(ctx, s.stack.state, rollout.Restores, rollout.Undoes)
}

// forRollback leaves out the options that were meant for the apply that failed.
func (o Options) forRollback() Options {
	o.Targets, o.Exclude, o.Replace = nil, nil, nil
	o.RunHooks, o.NoRefresh, o.ApplyUnchanged = false, false, false
	return o
}

func (s *Stack) stateAfter(ctx context.Context, run int) (*snapshot.State, error) {
	history, err := snapshot.OpenHistory(ctx, s.config.Log, s.config.Checkpoints)
	if err != nil {
		return nil, err
	}
	return history.StateAt(ctx, snapshot.Point{Run: run})
}
