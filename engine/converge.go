package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	// values are those of the charts that the rollout covers.
	values chartValues
	// partial says that some of the input is left out, so the rollout stays open.
	partial bool
	// pins holds the object that each key of a rollback is to stand for again.
	pins map[resource.Key]resource.OID
	// undo is set for the rollback that follows a failed apply.
	undo *undoGoal

	warnings []spec.Problem
	notes    string
}

// hookEvents says which hooks are due in the run with the given number.
func (g goal) hookEvents(run int) planner.HookEvents {
	if g.rollout == nil {
		return planner.HookEvents{Series: run}.Always(resource.Test)
	}
	events := planner.HookEventsOf(g.rollout.Rollout)
	switch {
	case g.rollout.Converged:
		return events.Always("")
	case g.command == journal.DestroyRun:
		return events.Always(resource.Delete)
	}
	return events
}

// input returns what the run records as the stack's input.
func (g goal) input() []*link.Resource {
	if g.undo != nil {
		return g.undo.input
	}
	return g.resources
}

// converge plans the way to a goal.
func (s *session) converge(ctx context.Context, g goal) (*Plan, error) {
	p := &Plan{goal: g}
	surveyor, err := s.recover(ctx, p)
	if err != nil {
		return nil, err
	}
	return p, s.addSteps(ctx, p, surveyor)
}

// addSteps works out the steps towards a plan's goal. It takes turns between the
// planner's passes and the surveys of the targets that they need.
func (s *session) addSteps(ctx context.Context, p *Plan, surveyor *survey.Surveyor) error {
	g := &p.goal
	state := surveyor.State()
	selection, err := s.selection(g.command, g.resources)
	if err != nil {
		return err
	}
	s.warnOfDetached(g.command)
	g.partial = g.partial || selection.Partial()
	selection = selection.Within(s.options.Sources, state, g.resources)
	if g.rollout != nil {
		g.partial = g.partial || g.rollout.LeavesUnfinished()
		if s.options.StampTags != nil {
			g.rollout.StampTags = *s.options.StampTags
		}
		g.rollout.Force(s.options.Replace, s.stack.state.Position().Seq)
	}
	if selection.Partial() || s.options.NoRefresh {
		if err := surveyor.CheckLocations(ctx, connections(g.resources, selection)); err != nil {
			return err
		}
	}

	hookEvents := g.hookEvents(s.stack.state.LastRun().Number + 1)
	p.seeds = planner.NewSeeds(state, s.stack.id, hookEvents.Series)
	resources, variants := planner.SplitVariants(state, g.resources, hookEvents)
	p.items = g.items(resources, state, selection, hookEvents)
	s.holdUnreachable(state, p.items, hookEvents)
	matcher := planner.NewMatcher(state, p.items, s.matching(g, surveyor))
	if err := surveyor.Wanted(ctx, p.items, matcher, p.seeds); err != nil {
		return withOtherFaults(ctx, surveyor, p.items, err)
	}
	for _, it := range p.items {
		s.reporter.WarnOf(planner.JSONWarnings(it)...)
	}
	planner.NoteStandIns(p.items)
	if g.undo != nil {
		for _, hook := range planner.SpareAdopted(p.items, g.undo.trace.AdoptedName) {
			s.reporter.Warn(hook.Key, "the hook is not run, since an object that the failed apply adopted has its name")
		}
	}
	p.items = variants.Join(state, p.items, hookEvents)
	p.items = planner.Hooks(state, p.items, hookEvents)
	left, err := s.confine(p, state)
	if err != nil {
		return err
	}

	ordering := planner.Ordering{NoWait: s.options.NoWait, Destroying: g.command == journal.DestroyRun}
	if g.command != journal.TestRun {
		ordering.Rechecks, err = s.addRemovals(ctx, p, surveyor, selection)
		if err != nil {
			return err
		}
	}
	// An undo goes as far as it can, since nobody is there to mend its input.
	if g.undo == nil {
		if err := surveyor.CheckCreates(ctx, p.items); err != nil {
			return err
		}
	}
	if g.command == journal.ApplyRun {
		planner.HideBorrowed(p.items)
	}
	p.schedule, err = planner.Order(state, p.items, ordering)
	if err != nil {
		return err
	}
	if err := s.explain(state, p.items); err != nil {
		return err
	}
	p.Steps = p.schedule.Steps()
	s.noteLeftSteps(p, left)
	conflicts := planner.Conflicts(p.items)
	if len(conflicts) > 0 {
		return &ConflictError{Problems: s.reporter.RedactProblems(conflicts), Command: g.command, Steps: p.Steps}
	}
	return p.checkPolicy(ctx, s)
}

// withOtherFaults adds to the problems of a survey that was cut short those that are
// otherwise found after it, so that one run reports them all.
func withOtherFaults(ctx context.Context, surveyor *survey.Surveyor, items []*planner.Item, err error) error {
	problems, ok := errors.AsType[spec.Problems](err)
	if !ok {
		return err
	}
	inCreates, _ := errors.AsType[spec.Problems](surveyor.CheckCreates(ctx, items))
	return slices.Concat(problems, planner.Conflicts(items), inCreates)
}

// items returns an item for each wanted resource, marked as the run's options say.
func (g goal) items(resources []*link.Resource, state *snapshot.State, selection planner.Selection, hookEvents planner.HookEvents) []*planner.Item {
	items := make([]*planner.Item, len(resources))
	for i, r := range resources {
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
	if interrupted && last.Command == command && command != journal.RefreshRun || s.resuming != nil {
		targets.Missed = func(err error) {
			s.reporter.Warn("", fmt.Sprintf("%v; run %d may have removed it", err, last.Number))
		}
	}
	return planner.Select(targets, s.stack.state, resources)
}

// matching returns what the matcher needs to know of the goal.
func (s *session) matching(g *goal, surveyor *survey.Surveyor) planner.Matching {
	matching := planner.Matching{Pins: g.pins, SameAddress: surveyor.SameAddress}
	if g.undo != nil && s.options.Move {
		matching.Stranded = func(o resource.Object) bool { return g.undo.trace.Made(o.OID) }
	}
	return matching
}
