package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Doubt is a step whose outcome nobody can look up.
type Doubt struct {
	journal.Step
	// Run and Time say when it was begun. They are zero for a hook that vanished.
	Run   int       `json:"run,omitempty"`
	Time  time.Time `json:"time,omitzero"`
	Cause string    `json:"cause"`
	// NeedsID says that a step which did take effect is answered with the id of
	// what it made, and not with Done.
	NeedsID bool `json:"needsID,omitempty"`

	op  uint64
	oid resource.OID
}

// Doubts lists the steps that a run has found to be in doubt.
func Doubts(state *snapshot.State) []Doubt {
	var doubts []Doubt
	for _, op := range state.Pending() {
		if op.InDoubt {
			needsID := op.Step.Verb == journal.Create && !op.Object.Rules.Irreversible && op.Object.Trigger == ""
			doubts = append(doubts, Doubt{Step: op.Step, Run: op.Run, Time: op.Time, Cause: op.Error, NeedsID: needsID, op: op.Seq})
		}
	}
	for _, o := range state.Objects() {
		if o.Status == resource.InDoubt {
			doubts = append(doubts, Doubt{Step: planner.Label(journal.Create, o), Cause: planner.HookVanished, oid: o.OID})
		}
	}
	return doubts
}

// Resolution is the answer for the step in doubt whose key matches Pattern.
type Resolution struct {
	Pattern string
	Answer
}

// Resolve answers for the step in doubt whose key matches pattern.
func (s *Stack) Resolve(ctx context.Context, pattern string, answer Answer, options Options) (Result, error) {
	return s.ResolveAll(ctx, []Resolution{{pattern, answer}}, options)
}

// ResolveAll records several answers in one run. If one is refused, none is recorded.
func (s *Stack) ResolveAll(ctx context.Context, resolutions []Resolution, options Options) (Result, error) {
	if len(resolutions) == 0 {
		return Result{}, errors.New("no answer is given")
	}
	for _, resolution := range resolutions {
		if err := resolution.check(); err != nil {
			return Result{}, err
		}
	}
	p, err := s.plan(options, func(sess *session) (*Plan, error) { return sess.planResolve(ctx, resolutions) })
	if err != nil {
		return Result{}, err
	}
	p.recordWarnings()
	return p.run(ctx)
}

func (s *session) planResolve(ctx context.Context, resolutions []Resolution) (*Plan, error) {
	p := &Plan{goal: goal{command: journal.ResolveRun}}
	surveyor, err := s.recover(ctx, p)
	if err != nil {
		return nil, err
	}
	doubts := Doubts(surveyor.State())
	type object struct{ resourceType, id string }
	answered := map[resource.Key]bool{}
	taken := map[object]resource.Key{}
	for _, resolution := range resolutions {
		doubt, err := choose(doubts, resolution.Pattern)
		if err != nil {
			return nil, err
		}
		named := object{doubt.Type, resolution.ID}
		switch {
		case answered[doubt.Key]:
			return nil, fmt.Errorf("%s is answered twice; give it one answer", doubt.Key)
		case resolution.ID != "" && taken[named] != "":
			return nil, fmt.Errorf("%s and %s cannot both have made the object %q; check the ids", taken[named], doubt.Key, resolution.ID)
		}
		answered[doubt.Key] = true
		taken[named] = doubt.Key
		f, err := s.answer(ctx, surveyor, doubt, resolution.Answer)
		if err != nil {
			return nil, err
		}
		p.findings = append(p.findings, f)
	}
	return p, nil
}

func choose(doubts []Doubt, pattern string) (Doubt, error) {
	if len(doubts) == 0 {
		return Doubt{}, errors.New("no step is in doubt; apply again to go on")
	}
	among := make([]resource.Key, len(doubts))
	for i, d := range doubts {
		among[i] = d.Key
	}
	key, err := keys.One(pattern, among)
	if err != nil {
		return Doubt{}, fmt.Errorf("among the steps in doubt, %w", err)
	}
	return doubts[slices.Index(among, key)], nil
}
