package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/recorder"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// PlanForget works out how to let go of what the options target, without deleting
// it. It contacts no target, so it works when the target has vanished.
func (s *Stack) PlanForget(_ context.Context, options Options) (*Plan, error) {
	if len(options.Targets) == 0 {
		return nil, errors.New("nothing is named to forget; give targets, or plan to forget everything")
	}
	return s.plan(options, func(sess *session) (*Plan, error) {
		selection, err := sess.selection(journal.ForgetRun, nil)
		if err != nil {
			return nil, err
		}
		return planForget(s.state, selection, nil), nil
	})
}

// PlanForgetAll is like [Stack.PlanForget] for the whole stack. Its history stays.
func (s *Stack) PlanForgetAll(_ context.Context, options Options) (*Plan, error) {
	return s.plan(options, func(*session) (*Plan, error) {
		rollout := planner.NextRollout(s.state, destroyed, false)
		rollout.Bindings = nil
		return planForget(s.state, planner.Selection{}, &rollout), nil
	})
}

func planForget(state *snapshot.State, selection planner.Selection, rollout *planner.Rollout) *Plan {
	p := &Plan{goal: goal{command: journal.ForgetRun, rollout: rollout}}
	objects := slices.DeleteFunc(state.Objects(), func(o resource.Object) bool { return !selection.Covers(o.Key) })
	for _, o := range objects {
		p.Steps = append(p.Steps, planner.ItemOf(o, plan.Forget).Step)
	}
	for _, op := range state.Pending() {
		recorded, exists := state.Object(op.Object.OID)
		objectSelected := exists && selection.Covers(recorded.Key)
		if !selection.Covers(op.Object.Key) && !objectSelected {
			continue
		}
		p.findings = append(p.findings, finding{payload: journal.Failure{Op: op.Seq, Step: op.Step, Error: "it was forgotten", Recovered: true}})
		if !exists {
			step := planner.ItemOf(op.Object, plan.Forget).Step
			step.Note = "it may or may not have been made"
			p.Steps = append(p.Steps, step)
		}
	}
	p.record = func(r *recorder.Recorder) {
		for _, o := range objects {
			r.Forget(o)
		}
		for _, w := range state.Watched() {
			if selection.Covers(w.Object.Key) {
				unwatch := []journal.Effect{journal.Unwatch(w.Object.OID)}
				r.Add(journal.Outputs{Step: planner.Label("", w.Object), Message: "it was forgotten", Effects: unwatch}, nil)
			}
		}
	}
	return p
}
