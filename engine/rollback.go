package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/undo"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// PlanRollback works out how to converge on the input that the stack had in an
// earlier state, without the files that it came from. What is protected or retained
// now stays so. The plan's warnings say what cannot be undone.
func (s *Stack) PlanRollback(ctx context.Context, past *snapshot.State, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) { return sess.planRollback(ctx, past) })
}

func (s *session) planRollback(ctx context.Context, past *snapshot.State) (*Plan, error) {
	run := past.LastRun().Number
	then, _ := past.Rollout()
	switch {
	case past.Journal() != s.stack.state.Journal():
		return nil, errors.New("that state is of another journal")
	case then.Number == 0 || then.Fingerprint == destroyed:
		return nil, refusal.New(ErrNoInput, "the stack had no input after run %d", run)
	}
	if err := s.checkSources(past, s.stack.state); err != nil {
		return nil, err
	}
	fingerprint := then.Fingerprint
	if len(s.options.Sources) > 0 {
		// No files give this input, so no apply may take the rollout for its own.
		fingerprint = narrowed("rollback", s.options.Sources)
	}
	latest, _ := s.stack.state.Rollout()
	resumed := latest.Restores == run && latest.Fingerprint == fingerprint
	rollout := planner.NextRollout(s.stack.state, fingerprint, resumed)
	rollout.Restores = run
	rollout.Undoes = ""
	g, err := s.restoring(past, &rollout)
	if err != nil {
		return nil, err
	}

	p := &Plan{Restores: run, goal: g}
	surveyor, err := s.recover(ctx, p)
	if err != nil {
		return nil, err
	}
	trace, err := s.trace(ctx, past, nil, p.findings)
	if err != nil {
		return nil, err
	}
	p.goal.pins = trace.Pins(surveyor.State())
	resources := slices.DeleteFunc(slices.Clone(g.resources), func(r *link.Resource) bool { return !rollout.Covers(r.Rules.Source) })
	maps.DeleteFunc(p.goal.pins, func(key resource.Key, _ resource.OID) bool {
		o, _ := past.Current(key)
		return !rollout.Covers(o.Rules.Source)
	})
	undo.KeepProtection(surveyor.State(), resources, p.goal.pins)
	if err := surveyor.RenewCredentials(ctx, resources, p.goal.pins); err != nil {
		return nil, err
	}
	if err := s.addSteps(ctx, p, surveyor); err != nil {
		return nil, err
	}
	p.goal.warnings = append(p.goal.warnings, undo.Irreversible(past, s.stack.state, p.Steps, rollout.Revises)...)
	return p, nil
}

// trace follows the objects of an earlier state through the journal, and then through
// what recovery has found. undone is as in [undo.NewTrace].
func (s *session) trace(ctx context.Context, past *snapshot.State, undone map[int]bool, findings []finding) (*undo.Trace, error) {
	trace := undo.NewTrace(past, undone)
	for entry, err := range journal.Entries(ctx, s.stack.config.Log, past.Position()) {
		if err != nil {
			return nil, err
		}
		if entry.Seq > s.stack.state.Position().Seq {
			break
		}
		trace.Add(entry)
	}
	for _, f := range findings {
		trace.Add(journal.Entry{Run: s.stack.state.LastRun().Number + 1, Payload: f.payload})
	}
	return trace, nil
}
