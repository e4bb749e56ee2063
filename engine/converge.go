package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// converge plans the way to a goal: it takes turns between the planner's passes
// and the looks at the targets that they need.
func (s *session) converge(ctx context.Context, g goal) (*Plan, error) {
	selection, err := s.selection(g.command, g.resources)
	if err != nil {
		return nil, err
	}
	g.partial = selection.Partial()
	p := &Plan{goal: g}
	v, err := s.recover(ctx, p)
	if err != nil {
		return nil, err
	}

	if g.partial || s.options.NoRefresh {
		used := map[reach]bool{}
		for _, r := range g.resources {
			if selection.Covers(r.Key) {
				used[reach{r.Runtime, r.Config}] = true
			}
		}
		if err := v.checkTargets(ctx, used); err != nil {
			return nil, err
		}
	}

	var since uint64
	if g.rollout != nil {
		g.rollout.Force(s.options.Replace, s.stack.state.Position().Seq)
		since = g.rollout.ReplaceSince
	}
	occasion := g.occasion(s.stack.state.LastRun().Number + 1)
	items := make([]*planner.Item, len(g.resources))
	for i, r := range g.resources {
		it := planner.NewItem(r)
		current, _ := v.state.Current(r.Key)
		it.Excluded, it.Forced = !selection.Covers(r.Key), selection.Forces(r.Key) && uint64(current.OID) <= since
		it.Idle = it.IsHook() && len(occasion.Due(r.Rules)) == 0
		items[i] = it
	}
	if err := v.survey(ctx, items, occasion.Series); err != nil {
		return nil, err
	}
	items = planner.Hooks(v.state, items, occasion)
	if g.command != journal.TestRun {
		if items, err = planner.Prune(v.state, items, selection); err != nil {
			return nil, err
		}
		if err := v.surveyRemovals(ctx, items); err != nil {
			return nil, err
		}
	}
	ordering := planner.Ordering{NoWait: s.options.NoWait, Destroying: g.command == journal.DestroyRun}
	if p.schedule, err = planner.Order(v.state, items, ordering); err != nil {
		return nil, err
	}
	p.items, p.Steps = items, p.schedule.Steps()
	p.Violations, err = s.check(ctx, p.Steps, true)
	return p, err
}

// selection resolves the options' targets. If the same command was interrupted just
// before, it may have deleted one already, so a miss is then only a warning.
func (s *session) selection(command journal.RunKind, resources []*link.Resource) (planner.Selection, error) {
	o := s.options
	targets := planner.Targets{Include: o.Targets, Exclude: o.Exclude, Replace: o.Replace, Dependents: o.TargetDependents, Positional: command == journal.ForgetRun}
	if last := s.stack.state.LastRun(); last.Command == command && (last.Result == journal.Running || last.Result == journal.Cancelled) && command != journal.RefreshRun {
		targets.Missed = func(err error) { s.warn("", fmt.Sprintf("%v; run %d may have removed it", err, last.Number)) }
	}
	return planner.Select(targets, s.stack.state, resources)
}

// surveyRemovals opens each object that is to go, and sees whether it still can.
func (v *view) surveyRemovals(ctx context.Context, items []*planner.Item) error {
	var looks []*look
	var looked []*planner.Removal
	for _, it := range items {
		r := it.Removal
		if r == nil {
			continue
		}
		if it.Existing != nil {
			r.Instance = *it.Existing
			continue
		}
		calls := !planner.Keeps(r.Object) && !v.options.Offline
		var err error
		if r.Instance, err = v.recorded(ctx, r.Object, calls); err != nil {
			return err
		}
		if it.Old = r.Instance.Inputs; it.Want != nil {
			it.Diff = resource.Diff(resource.Conceal(it.Old, it.Inputs), resource.Conceal(it.Inputs, it.Old))
		}
		if calls && !v.options.NoRefresh {
			looks = append(looks, &look{runtime: r.Object.Runtime, probe: runtimes.Probe{Instance: r.Instance, Why: runtimes.Recorded}})
			looked = append(looked, r)
		}
	}
	if err := v.observe(ctx, looks...); err != nil {
		return err
	}
	for i, r := range looked {
		if seen := looks[i].seen; seen.Ours() {
			r.Instance = latest(r.Instance, seen)
		} else {
			r.Gone = seen.Presence != runtimes.CannotTell
		}
	}
	if v.options.Offline {
		return nil
	}
	return v.checkDeletes(ctx, items)
}

// checkDeletes asks each runtime whether its deletes would take anything else along.
func (v *view) checkDeletes(ctx context.Context, items []*planner.Item) error {
	if !slices.ContainsFunc(items, func(it *planner.Item) bool { return it.Removal != nil }) {
		return nil
	}
	doomed, kept := map[string][]runtimes.Instance{}, map[string][]runtimes.Instance{}
	covered := map[resource.OID]bool{}
	for _, it := range items {
		if r := it.Removal; r != nil && !planner.Keeps(r.Object) {
			if covered[r.Object.OID] = true; !r.Gone {
				doomed[r.Object.Runtime] = append(doomed[r.Object.Runtime], r.Instance)
			}
		}
		if it.Want != nil && !it.IsHook() && it.Action != plan.Replace {
			kept[it.Runtime] = append(kept[it.Runtime], it.New)
		}
		if it.Want != nil {
			covered[it.Object.OID] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doomed)) {
		checker, ok := offers[runtimes.DeleteChecker](v.session, name)
		if !ok {
			continue
		}
		for _, o := range v.state.Objects() {
			if o.Runtime == name && !covered[o.OID] {
				instance, err := v.recorded(ctx, o, true)
				if err != nil {
					return err
				}
				kept[name] = append(kept[name], instance)
			}
		}
		if err := checker.CheckDeletes(ctx, doomed[name], kept[name]); err != nil {
			return err
		}
	}
	return nil
}
