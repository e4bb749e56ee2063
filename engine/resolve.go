package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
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

// Answer says what became of a step in doubt. Exactly one field is set.
type Answer struct {
	// Done says that it took effect, and Absent that it did not.
	Done, Absent bool
	// ID names the object that a create made.
	ID string
}

// Resolve answers for the step in doubt whose key matches pattern.
func (s *Stack) Resolve(ctx context.Context, pattern string, answer Answer, options Options) (Result, error) {
	if given := slices.DeleteFunc([]bool{answer.Done, answer.Absent, answer.ID != ""}, func(b bool) bool { return !b }); len(given) != 1 {
		return Result{}, errors.New("answer with exactly one of --done, --absent and --id")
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

func (s *session) answer(ctx context.Context, surveyor *survey.Surveyor, d Doubt, a Answer) (finding, error) {
	state := surveyor.State()
	op, pending := state.Op(d.op)
	switch {
	case a.ID != "" && (!pending || op.Step.Verb != journal.Create):
		return finding{}, fmt.Errorf("%s made no object to name; answer with --done or --absent", d.Key)
	case a.Done && d.NeedsID:
		return finding{}, fmt.Errorf("%s can only be managed with its id; answer with --id, or with --absent if it was not made", d.Key)
	case !pending:
		o, _ := state.Object(d.oid)
		entry := journal.Outputs{Step: d.Step, Message: "answered: it did not run", Effects: []journal.Effect{journal.Drop(o.OID)}}
		if a.Done {
			entry.Message, entry.Effects = "answered: it ran", append(entry.Effects, journal.Mark(planner.Done(o.Key, o.Trigger)))
		}
		return finding{payload: entry}, nil
	case a.Absent:
		return finding{payload: journal.Failure{Op: op.Seq, Step: op.Step, Error: "answered: it did not take effect", Recovered: true}}, nil
	case a.Done:
		effects := []journal.Effect{journal.Drop(op.Object.OID)}
		if op.Step.Verb != journal.Delete {
			effects = planner.Written(op, planner.Observation{})
		}
		return finding{payload: journal.Success{Op: op.Seq, Step: op.Step, Effects: effects, Recovered: true}}, nil
	}
	intended, err := surveyor.Recorded(ctx, op.Object)
	if err != nil {
		return finding{}, err
	}
	found, err := s.gateway.Import(ctx, op.Object.Runtime, runtimes.Instance{
		Key: d.Key, Type: d.Type, ID: a.ID, Inputs: intended.Inputs, Config: intended.Config, Rules: intended.Rules,
	})
	if err != nil {
		return finding{}, fmt.Errorf("%s: %w", d.Key, err)
	}
	seen, err := s.codec.Observation(found.Live, intended.Inputs)
	seen.Presence = runtimes.Present
	return finding{planner.Recover(state, op, seen, ""), bodies.Observed(seen)}, err
}
