package engine

import (
	"context"
	"errors"
	"fmt"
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
		return planForget(s.state, func(o resource.Object) bool { return selection.Covers(o.Key) }, nil), nil
	})
}

// PlanForgetAll is like [Stack.PlanForget] for the whole stack. Its history stays.
// If the options name sources, it forgets only those.
func (s *Stack) PlanForgetAll(_ context.Context, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) {
		if len(options.Sources) > 0 {
			return sess.planForgetSources()
		}
		rollout := planner.NextRollout(s.state, destroyed, false)
		rollout.Bindings = nil
		return planForget(s.state, func(resource.Object) bool { return true }, &rollout), nil
	})
}

// planForgetSources lets go of the sources that the options name, and takes them out of
// the stack's input.
func (s *session) planForgetSources() (*Plan, error) {
	state := s.stack.state
	if err := s.checkSources(state); err != nil {
		return nil, err
	}
	rollout, resources, err := s.withoutSources()
	if err != nil {
		return nil, err
	}
	covered := func(o resource.Object) bool { return rollout.Covers(o.Rules.Source) }
	for _, r := range resources {
		for _, key := range r.Refers {
			if o, exists := state.Current(key); exists && covered(o) {
				return nil, fmt.Errorf("%s takes a value from %s; forget its source %q too, or remove that reference first", r.Key, key, r.Rules.Source)
			}
		}
	}
	p := planForget(state, covered, &rollout)
	p.goal.resources = resources
	return p, nil
}

func planForget(state *snapshot.State, covered func(resource.Object) bool, rollout *planner.Rollout) *Plan {
	p := &Plan{goal: goal{command: journal.ForgetRun, rollout: rollout}}
	objects := slices.DeleteFunc(state.Objects(), func(o resource.Object) bool { return !covered(o) })
	for _, o := range objects {
		p.Steps = append(p.Steps, planner.ItemOf(o, plan.Forget).Step)
	}
	for _, op := range state.Pending() {
		recorded, exists := state.Object(op.Object.OID)
		objectSelected := exists && covered(recorded)
		if !covered(op.Object) && !objectSelected {
			continue
		}
		p.findings = append(p.findings, finding{payload: journal.Failure{Op: op.Seq, Step: op.Step, Error: "it was forgotten", Recovered: true}})
		if !exists {
			step := planner.ItemOf(op.Object, plan.Forget).Step
			step.Note = "it may or may not have been made"
			p.Steps = append(p.Steps, step)
		}
	}
	for _, w := range state.Watched() {
		listed := slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return step.Key == w.Object.Key })
		if covered(w.Object) && !listed {
			step := planner.ItemOf(w.Object, plan.Forget).Step
			step.Note = "an earlier request to create it may have landed late"
			p.Steps = append(p.Steps, step)
		}
	}
	p.record = func(r *recorder.Recorder) {
		for _, o := range objects {
			r.Forget(o)
		}
		for _, w := range state.Watched() {
			if covered(w.Object) {
				unwatch := []journal.Effect{journal.Unwatch(w.Object.OID)}
				r.Add(journal.Outputs{Step: planner.Label("", w.Object), Message: "it was forgotten", Effects: unwatch}, nil)
			}
		}
	}
	return p
}
