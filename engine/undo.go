package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/engine/internal/undo"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// This file holds the rollback that follows a failed apply. Nobody reviews it, so it
// does not converge on an older input as a rollback that is asked for does. It undoes
// what the failed rollout did to each object, and touches nothing else.

// partlyUndone is the fingerprint of an undo that leads back to an input which was only
// partly in place. No input has it, so the next apply starts a rollout of its own.
const partlyUndone = "undo"

// undoAfter follows an apply that failed with its undo. It also reports the end of the
// undo that an earlier try of the same command began.
func (s *Stack) undoAfter(ctx context.Context, p *Plan, result Result, failure error) (Result, error) {
	if p.goal.undo != nil && failure == nil {
		return result, p.withLeftovers(fmt.Errorf("an earlier apply of this input %w, and run %d has now finished rolling it back to run %d",
			ErrFailed, result.Run, p.Restores))
	}
	onlyLeftSteps := len(p.left) > 0 && result.Counts.Failed == 0
	if p.Command != journal.ApplyRun || result.Result != journal.Failed || p.Forbidden() || onlyLeftSteps {
		return result, failure
	}
	span, err := s.undoSpan(ctx)
	if err != nil {
		return result, fmt.Errorf("%w; nothing was rolled back: %w", failure, err)
	}
	if s.state.LastGoodRun() == 0 && !span.AfterSuccess {
		return result, fmt.Errorf("%w; no earlier run succeeded, so nothing was rolled back", failure)
	}
	back, err := s.plan(p.session.options, func(sess *session) (*Plan, error) {
		return sess.planUndo(ctx, span, p.goal.rollout.Fingerprint)
	})
	if err == nil {
		back.recordWarnings()
		result.Rollback = &Result{}
		*result.Rollback, err = back.run(ctx)
	}
	if err != nil {
		return result, fmt.Errorf("%w; the rollback to run %d did not succeed either: %w", failure, span.Before, err)
	}
	return result, back.withLeftovers(fmt.Errorf("%w; run %d rolled the stack back to run %d", failure, result.Rollback.Run, span.Before))
}

// withLeftovers adds to err what an undo has left as the failed apply made it, if anything.
func (p *Plan) withLeftovers(err error) error {
	var data, others []string
	for _, kept := range p.kept {
		step := fmt.Sprintf("%s %s", kept.Action, kept.Key)
		if kept.Ruling.Rule == planner.HoldsData {
			data = append(data, step)
		} else {
			others = append(others, step)
		}
	}
	var parts []string
	if len(others) > 0 {
		parts = append(parts, "is protected, needed or not the failed apply's own ("+strings.Join(others, ", ")+")")
	}
	if len(data) > 0 {
		parts = append(parts, "can lose data ("+strings.Join(data, ", ")+")")
	}
	if len(parts) == 0 {
		return err
	}
	return refusal.About(strconv.Itoa(p.Restores), ErrPartlyUndone, "%w, except for what %s", err, strings.Join(parts, ", and what "))
}

// undoSpan returns the runs that an undo would cover now.
func (s *Stack) undoSpan(ctx context.Context) (span undo.Span, err error) {
	history, err := snapshot.OpenHistory(ctx, s.config.Log, s.config.Checkpoints)
	if err != nil {
		return span, err
	}
	oldest, _ := history.Span()
	for number := s.state.LastRun().Number; number >= oldest; number-- {
		run, err := history.Run(ctx, number)
		if err != nil {
			return span, err
		}
		if !span.Extend(run) {
			break
		}
	}
	return span, nil
}

// resumeUndo plans what is left of the undo that a failed apply of this input set off.
// It returns nil if there is none, or if the options do not ask for one.
func (s *session) resumeUndo(ctx context.Context, fingerprint string) (*Plan, error) {
	rollout, converged := s.stack.state.Rollout()
	if !s.options.RollbackOnFailure || converged || rollout.Undoes != fingerprint {
		return nil, nil
	}
	span, err := s.stack.undoSpan(ctx)
	if err != nil || !span.Resumed {
		return nil, err
	}
	return s.planUndo(ctx, span, fingerprint)
}

// planUndo plans the undo of a span of runs, whose input had the given fingerprint.
func (s *session) planUndo(ctx context.Context, span undo.Span, failed string) (*Plan, error) {
	s.options = s.options.forUndo()
	before, err := s.stack.stateAfter(ctx, span.Before)
	if err != nil {
		return nil, err
	}
	input, err := s.codec.Resources(before, deployedInput(before))
	if err != nil {
		return nil, err
	}
	rollout, wasInPlace := s.undoRollout(before, span, input)
	rollout.Undoes = failed
	p := &Plan{Restores: span.Before, goal: goal{command: journal.RollbackRun, rollout: &rollout, partial: !wasInPlace}}

	surveyor, err := s.recover(ctx, p)
	if err != nil {
		return nil, err
	}
	span.Runs[s.stack.state.LastRun().Number+1] = true
	trace, err := s.trace(ctx, before, span.Runs, p.findings)
	if err != nil {
		return nil, err
	}
	surveyor, err = s.reinstate(p, surveyor, before, trace.Reinstated(surveyor.State()))
	if err != nil {
		return nil, err
	}
	now := surveyor.State()
	resources, err := s.undoResources(before, now, trace, input, wasInPlace)
	if err != nil {
		return nil, err
	}
	pins := trace.Pins(now)
	// The input is recorded in place of the failed one, so it must not lose what that
	// knew: an undo that is cut short finds its credentials there.
	isHook := func(r *link.Resource) bool { return r.Rules.Hook != nil }
	all := slices.Concat(slices.DeleteFunc(slices.Clone(resources), isHook), input)
	undo.KeepProtection(now, all, pins)
	if err := surveyor.RenewCredentials(ctx, all, pins); err != nil {
		return nil, err
	}
	p.goal.resources = resources
	p.goal.pins = pins
	p.goal.values, err = s.valuesIn(before)
	if err != nil {
		return nil, err
	}
	p.goal.undo = &undoGoal{trace: trace, input: input}
	if err := s.addSteps(ctx, p, surveyor); err != nil {
		return nil, err
	}
	p.goal.partial = p.goal.partial || len(p.kept) > 0
	p.goal.warnings = append(p.goal.warnings, undo.Irreversible(before, s.stack.state, p.Steps, rollout.Revises)...)
	return p, nil
}

// undoGoal is what sets the goal of an undo apart from any other.
type undoGoal struct {
	trace *undo.Trace
	// input is recorded as the stack's input. The goal's resources are only those
	// parts of it that the run works on.
	input []*link.Resource
}

// undoRollout returns the rollout of an undo, and whether the input that it goes back
// to had been in place as a whole.
func (s *session) undoRollout(before *snapshot.State, span undo.Span, input []*link.Resource) (planner.Rollout, bool) {
	then, wasInPlace := before.Rollout()
	fingerprint := then.Fingerprint
	if !wasInPlace {
		fingerprint = partlyUndone
	}
	rollout := planner.NextRollout(s.stack.state, fingerprint, span.Resumed)
	rollout.Restores = span.Before
	rollout.Bindings = then.Bindings
	rollout.Config = then.Config
	if wasInPlace && fingerprint != destroyed {
		rollout.Restore(before, s.stack.state)
		rollout.Enter(input, nil)
	} else {
		rollout.Releases = then.Releases
		rollout.Sources = planner.ProgressOf(before)
	}
	return rollout, wasInPlace
}

// reinstate records objects again that the failed rollout let go of. It returns a
// surveyor of the state that has them.
func (s *session) reinstate(p *Plan, surveyor *survey.Surveyor, before *snapshot.State, objects []resource.Object) (*survey.Surveyor, error) {
	if len(objects) == 0 {
		return surveyor, nil
	}
	state := surveyor.State().Clone()
	dryRun := s.dryRun(state)
	for _, o := range objects {
		decoded, err := s.codec.Decode(before, o.Bodies()...)
		if err != nil {
			return nil, err
		}
		f := finding{payload: planner.Reinstated(o), bodies: bodies.Set{}}
		for i, digest := range o.Bodies() {
			f.bodies[digest] = decoded[i]
		}
		dryRun.Add(f.payload, f.bodies)
		p.findings = append(p.findings, f)
	}
	return s.newSurveyor(state, nil), dryRun.Err()
}

// undoResources returns what an undo works on: the objects that have to go back, as they
// were, and the hooks of the sources in which anything has changed.
func (s *session) undoResources(before, now *snapshot.State, trace *undo.Trace, input []*link.Resource, withHooks bool) ([]*link.Resource, error) {
	declared := map[resource.Key]*link.Resource{}
	for _, r := range input {
		declared[r.Key] = r
	}
	restored := trace.Restored(now, func(o resource.Object, source resource.Key) bool {
		return declared[o.Key] != nil && slices.Contains(declared[o.Key].Refers, source)
	})
	var resources []*link.Resource
	values := s.codec.Values(before)
	for _, o := range restored {
		r, err := s.codec.ResourceOf(before, o)
		if err != nil {
			return nil, err
		}
		// If the object was as its declaration says, the declaration is used. Its references
		// then lead to whatever comes back in place of what they led to.
		d := declared[o.Key]
		if d != nil && s.describes(d, o, values) {
			r = &link.Resource{Declaration: d.Declaration, Body: d.Body, ConfigBody: d.ConfigBody, Refers: d.Refers}
			r.Rules = o.Rules
			r.Formerly = nil
		}
		resources = append(resources, r)
	}
	resources = append(resources, overwrittenByHooks(before, now, declared)...)
	sources := trace.Sources(now, restored)
	for _, r := range input {
		if withHooks && r.Rules.Hook != nil && sources[r.Rules.Source] {
			resources = append(resources, r)
		}
	}
	return resources, nil
}

// overwrittenByHooks returns the ordinary resources whose objects a hook of the same name
// had replaced, and which the failed rollout has changed since. No hook's object is ever
// restored, so they go back to their own declarations, as in a rollback that is asked for.
func overwrittenByHooks(before, now *snapshot.State, declared map[resource.Key]*link.Resource) (resources []*link.Resource) {
	for _, was := range before.Objects() {
		r := declared[was.Key]
		if was.Rules.Hook == nil || r == nil || r.Rules.Hook != nil {
			continue
		}
		is, _ := now.Current(was.Key)
		if is.OID != was.OID || is.Inputs != was.Inputs {
			resources = append(resources, r)
		}
	}
	return resources
}

// describes reports whether an object is what a resource asks for, given the values of
// the object's state.
func (s *session) describes(r *link.Resource, o resource.Object, values *bodies.Values) bool {
	sameKind := r.Runtime == o.Runtime && r.Type == o.Type && r.Rules.Hook == nil
	if !sameKind || r.Config != o.Config {
		return false
	}
	inputs, err := link.Resolve(r.Body, values.Current)
	if err != nil {
		return false
	}
	digest, err := s.codec.Digest(inputs)
	return err == nil && digest == o.Inputs
}

// forUndo leaves out the options that were meant for the apply that failed.
func (o Options) forUndo() Options {
	o.Targets = nil
	o.Exclude = nil
	o.Sources = nil
	o.Replace = nil
	o.Adopt = false
	o.RunHooks = false
	o.NoRefresh = false
	o.ApplyUnchanged = false
	return o
}

func (s *Stack) stateAfter(ctx context.Context, run int) (*snapshot.State, error) {
	checkpoints := s.config.Checkpoints
	if s.replaysPast {
		checkpoints = nil
	}
	history, err := snapshot.OpenHistory(ctx, s.config.Log, checkpoints)
	if err != nil {
		return nil, err
	}
	return history.StateAt(ctx, snapshot.Point{Run: run, Start: run == 0})
}
