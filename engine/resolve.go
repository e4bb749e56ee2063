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

// Resolve answers for the step in doubt whose key matches pattern.
func (s *Stack) Resolve(ctx context.Context, pattern string, answer Answer, options Options) (Result, error) {
	if err := answer.check(); err != nil {
		return Result{}, err
	}
	p, err := s.plan(options, func(sess *session) (*Plan, error) {
		p := &Plan{goal: goal{command: journal.ResolveRun}}
		surveyor, err := sess.recover(ctx, p)
		if err != nil {
			return nil, err
		}
		doubt, err := choose(Doubts(surveyor.State()), pattern)
		if err != nil {
			return nil, err
		}
		f, err := sess.answer(ctx, surveyor, doubt, answer)
		p.findings = append(p.findings, f)
		return p, err
	})
	if err != nil {
		return Result{}, err
	}
	p.recordWarnings()
	return p.run(ctx)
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
