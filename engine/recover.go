package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Recovery says what had become of a call that an earlier run left open.
type Recovery struct {
	Key     resource.Key `json:"key"`
	Verb    journal.Verb `json:"verb"`
	Finding string       `json:"finding"`
}

// finding is an entry that a plan has already decided on.
type finding struct {
	payload journal.Payload
	bodies  bodies
}

// recover settles what earlier runs left open, in a copy of the state, and notes
// in p the entries that will say so.
func (s *session) recover(ctx context.Context, p *Plan) (*view, error) {
	v := s.view(p.goal.resources)
	pending := v.state.Pending()
	var watched []snapshot.Watched
	if !s.options.Offline {
		watched = v.state.Watched()
	}
	if len(pending)+len(watched) == 0 {
		return v, nil
	}
	opLooks, watchLooks, err := v.lookBack(ctx, pending, watched)
	if err != nil {
		return nil, fmt.Errorf("find out what an earlier run left undone: %w", err)
	}

	v.state = v.state.Clone()
	rehearsal := s.rehearse(v.state)
	note := func(payload journal.Payload, verb journal.Verb, key resource.Key, seen planner.Sighting) {
		f := finding{payload, bodies{}.withSeen(seen)}
		rehearsal.add(f.payload, f.bodies)
		p.findings, p.Recovered = append(p.findings, f), append(p.Recovered, Recovery{key, verb, findingOf(payload)})
	}
	for i, op := range pending {
		seen := opLooks[i].seen
		if op.InDoubt && seen.Presence == runtimes.CannotTell {
			continue
		}
		cause := cmp.Or(op.Error, fmt.Sprintf("run %d ended during its %s", op.Run, op.Step.Verb))
		note(planner.Settle(v.state, op, seen, cause), op.Step.Verb, op.Step.Key, seen)
	}
	now := time.Now()
	for i, w := range watched {
		if payload := planner.SettleWatched(v.state, w, watchLooks[i].seen, now); payload != nil {
			note(payload, journal.Create, w.Object.Key, watchLooks[i].seen)
		}
	}
	return v, rehearsal.err
}

// lookBack asks the targets about pending ops and watched creates. What it need
// not or may not ask about is left unanswered.
func (v *view) lookBack(ctx context.Context, pending []snapshot.Op, watched []snapshot.Watched) (opLooks, watchLooks []*look, err error) {
	var asked []*look
	for _, op := range pending {
		l := &look{}
		switch {
		case !planner.Calls(op.Step.Verb):
		case v.options.Offline:
			l.seen.Presence, l.seen.Detail = runtimes.CannotTell, "an offline plan cannot look"
		default:
			if l, err = v.lookAtOp(ctx, op); err != nil {
				return nil, nil, err
			}
			asked = append(asked, l)
		}
		opLooks = append(opLooks, l)
	}
	for _, w := range watched {
		l := &look{runtime: w.Object.Runtime, probe: runtimes.Probe{Why: runtimes.Begun}}
		if planner.Watchable(v.state, w) {
			if l.probe.Instance, err = v.recorded(ctx, w.Object, true); err != nil {
				return nil, nil, err
			}
			asked = append(asked, l)
		}
		watchLooks = append(watchLooks, l)
	}
	return opLooks, watchLooks, v.observe(ctx, asked...)
}

func (v *view) lookAtOp(ctx context.Context, op snapshot.Op) (*look, error) {
	intended, err := v.recorded(ctx, op.Object, true)
	if err != nil {
		return nil, err
	}
	return v.lookAfter(v.state, op, intended)
}

// lookAfter returns the question that settles op, which intended the given instance.
func (s *session) lookAfter(state *snapshot.State, op snapshot.Op, intended runtimes.Instance) (*look, error) {
	l := &look{runtime: op.Object.Runtime, probe: runtimes.Probe{Instance: intended, Why: runtimes.Begun}}
	recorded, ok := state.Object(op.Object.OID)
	if !ok {
		return l, nil
	}
	old, err := s.instance(state, recorded, intended.Config, nil)
	l.probe, l.also = runtimes.Probe{Instance: old, Why: runtimes.Touched}, []resource.Body{intended.Inputs}
	return l, err
}

func findingOf(payload journal.Payload) string {
	switch p := payload.(type) {
	case journal.Failure:
		return p.Error
	case journal.Outputs:
		return p.Message
	}
	return "it had taken effect"
}
