package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Guard says which losses of an unattended run need consent of their own.
type Guard string

// The guards. The zero Guard is [StandardGuard].
const (
	// StandardGuard asks for consent to lose a claim, a Namespace or a CRD, or whatever
	// takes a claim with it.
	StandardGuard Guard = "standard"
	// StrictGuard also asks for consent to lose anything else that holds data, and to
	// delete most of a stack in an apply.
	StrictGuard Guard = "strict"
)

func (g Guard) check() error {
	if g != "" && g != StandardGuard && g != StrictGuard {
		return fmt.Errorf("there is no guard %q; choose %s or %s", g, StandardGuard, StrictGuard)
	}
	return nil
}

// addRemovals adds the deletes of a plan to its items, and takes each delete and each
// replacement through the gate. It also returns the survivors that the run rechecks.
func (s *session) addRemovals(ctx context.Context, p *Plan, surveyor *survey.Surveyor, selection planner.Selection) (rechecks []*planner.Item, err error) {
	state := surveyor.State()
	p.items = planner.Prune(state, p.items, p.goal.scope(state, selection))
	if p.goal.undo != nil {
		planner.UseOwnProtection(p.items)
	}
	if err := surveyor.CheckSuccessors(ctx, p.items); err != nil {
		return nil, err
	}
	if err := surveyor.Removals(ctx, p.items); err != nil {
		return nil, err
	}
	rechecks, err = surveyor.Survivors(ctx, p.items)
	if err != nil {
		return nil, err
	}
	if p.goal.undo != nil {
		p.goal.undo.noteOwnership(state, p.items)
	}

	limits := s.limits()
	if limits != nil {
		limits.NoteRemovals(p.items)
	}

	guard := planner.NewGuard(state, planner.Consent{
		Rollback:    p.goal.command == journal.RollbackRun,
		Unreviewed:  p.goal.undo != nil || limits != nil,
		Resumed:     limits != nil,
		Strict:      s.options.Guard == StrictGuard,
		AllowDelete: s.options.AllowDelete || p.goal.command == journal.DestroyRun,
	})
	var problems spec.Problems
	p.items, problems = guard.Rule(p.items)
	problems = slices.Concat(problems, planner.CheckExcluded(state, p.items), planner.CheckAdoptions(p.items))
	if len(problems) > 0 {
		return nil, problems
	}
	// While a runtime checks its deletes, it may find more data that they take along.
	if err := surveyor.CheckDeletes(ctx, p.items); err != nil {
		return nil, err
	}
	if err := surveyor.Data(p.items); err != nil {
		return nil, err
	}
	p.items, problems = guard.Rule(p.items)
	guard.Mark(p.items)
	planner.SuggestRenames(p.items)

	p.kept = guard.Kept
	for _, kept := range p.kept {
		s.reporter.Warn(kept.Key, fmt.Sprintf("the step to %s it is left out, since %s", kept.Action, kept.Ruling.Reason))
	}
	deleted, total, mass := planner.MassDelete(state, p.items)
	if mass && p.goal.command == journal.ApplyRun {
		p.MassDelete = true
		s.reporter.Warn("", fmt.Sprintf("this deletes %d of the stack's %d resources; check that the input is the right one", deleted, total))
	}
	return rechecks, problems.Err()
}

// scope returns whether the run may remove an object that its resources have no use for.
func (g goal) scope(state *snapshot.State, selection planner.Selection) func(resource.Object) bool {
	if g.undo != nil {
		return func(o resource.Object) bool { return g.undo.owns(state, o) || g.undo.trace.Adopted(o.OID) }
	}
	return func(o resource.Object) bool { return selection.Covers(o.Key) }
}

// owns reports whether an object is the failed rollout's to take back.
func (u *undoGoal) owns(state *snapshot.State, o resource.Object) bool {
	return u.trace.Made(o.OID) || u.trace.Superseded(state, o)
}

// noteOwnership tells the removals of an undo how the failed rollout came by their objects.
func (u *undoGoal) noteOwnership(state *snapshot.State, items []*planner.Item) {
	for _, it := range items {
		if it.Removal != nil {
			it.Removal.Facts.Made = u.owns(state, it.Removal.Object)
			it.Removal.Facts.Adopted = it.Want == nil && u.trace.Adopted(it.Removal.Object.OID)
		}
	}
}
