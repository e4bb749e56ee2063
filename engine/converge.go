package engine

import (
	"context"
	"fmt"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// goal is what a run converges on.
type goal struct {
	command   journal.RunKind
	resources []*link.Resource
	// rollout is nil for a run that leaves the stack's input as it is.
	rollout *planner.Rollout
	// partial says that some of the input is left out, so the rollout stays open.
	partial  bool
	warnings []spec.Problem
	notes    string
}

// hookEvents says which hooks are due in the run with the given number.
func (g goal) hookEvents(run int) planner.HookEvents {
	if g.rollout == nil {
		return planner.HookEvents{Series: run, Of: func(string) resource.Occasion { return resource.Test }}
	}
	return planner.HookEvents{Series: g.rollout.Number, Of: func(source string) resource.Occasion {
		switch {
		case g.rollout.Converged:
			return ""
		case g.command == journal.DestroyRun:
			return resource.Delete
		}
		return g.rollout.Releases[source].Occasion
	}}
}

// converge plans the way to a goal. It takes turns between the planner's passes and
// the surveys of the targets that they need.
func (s *session) converge(ctx context.Context, g goal) (*Plan, error) {
	selection, err := s.selection(g.command, g.resources)
	if err != nil {
		return nil, err
	}
	g.partial = selection.Partial()
	if g.rollout != nil {
		g.rollout.Force(s.options.Replace, s.stack.state.Position().Seq)
	}
	p := &Plan{goal: g}
	surveyor, err := s.recover(ctx, p)
	if err != nil {
		return nil, err
	}
	state := surveyor.State()
	if g.partial || s.options.NoRefresh {
		if err := surveyor.CheckLocations(ctx, connections(g.resources, selection)); err != nil {
			return nil, err
		}
	}

	hookEvents := g.hookEvents(s.stack.state.LastRun().Number + 1)
	p.seeds = planner.NewSeeds(state, s.stack.id, hookEvents.Series)
	items := g.items(state, selection, hookEvents)
	if err := surveyor.Wanted(ctx, items, planner.NewMatcher(state, items), p.seeds); err != nil {
		return nil, err
	}
	items = planner.Hooks(state, items, hookEvents)
	if g.command != journal.TestRun {
		items, err = planner.Prune(state, items, selection)
		if err != nil {
			return nil, err
		}
		if err := surveyor.Removals(ctx, items); err != nil {
			return nil, err
		}
	}
	ordering := planner.Ordering{NoWait: s.options.NoWait, Destroying: g.command == journal.DestroyRun}
	p.schedule, err = planner.Order(state, items, ordering)
	if err != nil {
		return nil, err
	}
	p.items = items
	p.Steps = p.schedule.Steps()
	return p, p.checkPolicy(ctx, s)
}

// items returns an item for each wanted resource, marked as the run's options say.
func (g goal) items(state *snapshot.State, selection planner.Selection, hookEvents planner.HookEvents) []*planner.Item {
	items := make([]*planner.Item, len(g.resources))
	for i, r := range g.resources {
		it := planner.NewItem(r)
		it.Excluded = !selection.Covers(r.Key)
		it.NotDue = it.IsHook() && len(hookEvents.Due(r.Rules)) == 0
		it.Forced = selection.Forces(r.Key) && !g.rollout.HasReplaced(state, r.Key)
		items[i] = it
	}
	return items
}

// connections returns the ways to a target that the selected resources use.
func connections(resources []*link.Resource, selection planner.Selection) map[survey.Connection]bool {
	inUse := map[survey.Connection]bool{}
	for _, r := range resources {
		if selection.Covers(r.Key) {
			inUse[survey.Connection{Runtime: r.Runtime, Config: r.Config}] = true
		}
	}
	return inUse
}

// selection resolves the options' targets. If the same command was interrupted just
// before, it may have deleted one already, so a miss is then only a warning.
func (s *session) selection(command journal.RunKind, resources []*link.Resource) (planner.Selection, error) {
	targets := planner.Targets{
		Include:    s.options.Targets,
		Exclude:    s.options.Exclude,
		Replace:    s.options.Replace,
		Dependents: s.options.TargetDependents,
		Positional: command == journal.ForgetRun,
	}
	last := s.stack.state.LastRun()
	interrupted := last.Result == journal.Running || last.Result == journal.Cancelled
	if interrupted && last.Command == command && command != journal.RefreshRun {
		targets.Missed = func(err error) {
			s.reporter.Warn("", fmt.Sprintf("%v; run %d may have removed it", err, last.Number))
		}
	}
	return planner.Select(targets, s.stack.state, resources)
}
