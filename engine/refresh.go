package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// PlanRefresh compares every recorded object with its target. Applying the plan
// records what was seen, and changes no target.
func (s *Stack) PlanRefresh(ctx context.Context, options Options) (*Plan, error) {
	if options.Offline {
		return nil, errors.New("a refresh cannot be planned offline")
	}
	return s.plan(options, func(sess *session) (*Plan, error) {
		selection, err := sess.selection(journal.RefreshRun, nil)
		if err != nil {
			return nil, err
		}
		p := &Plan{goal: goal{command: journal.RefreshRun}, direct: func(*recorder) {}}
		v, err := sess.recover(ctx, p)
		if err != nil {
			return nil, err
		}
		busy := map[resource.OID]bool{}
		for _, op := range v.state.Pending() {
			busy[op.Object.OID] = true
		}
		objects := slices.DeleteFunc(v.state.Objects(), func(o resource.Object) bool {
			// A hook is an action, whose object may come and go.
			return busy[o.OID] || o.Rules.Hook != nil || !selection.Covers(o.Key)
		})
		looks := make([]*look, len(objects))
		for i, o := range objects {
			looks[i] = &look{runtime: o.Runtime, probe: runtimes.Probe{Why: runtimes.Refreshed}}
			if looks[i].probe.Instance, err = v.recorded(ctx, o, true); err != nil {
				return nil, err
			}
		}
		if err := sess.observe(ctx, looks...); err != nil {
			return nil, err
		}
		for i, o := range objects {
			step, entry := refreshed(o, looks[i].probe.Outputs, looks[i].seen)
			if p.Steps = append(p.Steps, step); entry != nil {
				p.findings = append(p.findings, finding{entry, bodies{}.withSeen(looks[i].seen)})
			}
		}
		return p, nil
	})
}

// refreshed returns what a look says of an object with the given outputs, and the
// entry that records it, if there is anything to record.
func refreshed(was resource.Object, outputs resource.Body, seen planner.Sighting) (plan.Step, journal.Payload) {
	step := planner.ItemOf(was, plan.Unchanged).Step
	entry := journal.Outputs{Step: planner.Label("", was)}
	switch {
	case seen.Presence == runtimes.CannotTell || was.Rules.ReadOnly && seen.Presence == runtimes.Absent:
		return step, nil
	case !seen.Ours() && !was.Rules.ReadOnly:
		step.Action, step.Note = plan.Drift, "it is gone"
		entry.Message, entry.Effects = step.Note, []journal.Effect{journal.Drop(was.OID)}
		return step, entry
	}
	o := seen.Onto(was)
	if seen.Outputs != nil && (was.Version == "" || seen.Version != was.Version) {
		step.Diff = drift(outputs, seen)
	}
	if seen.Presence == runtimes.Terminating {
		o.Status, step.Note = resource.Tainted, "it is being deleted"
	}
	if len(step.Diff) > 0 || o.Status != was.Status {
		step.Action, o.Version, o.Unverified = plan.Drift, "", true
		entry.Message = "it has drifted"
	}
	if o.Equal(was) {
		return step, nil
	}
	entry.Status, entry.Diff, entry.Effects = o.Status, shorten(step.Diff), []journal.Effect{journal.Put(o)}
	return step, entry
}

func drift(recorded resource.Body, seen planner.Sighting) []resource.FieldChange {
	diff := slices.DeleteFunc(resource.Diff(recorded, seen.Outputs), func(c resource.FieldChange) bool {
		return slices.ContainsFunc(seen.Volatile, func(volatile string) bool {
			rest, inside := strings.CutPrefix(c.Path, volatile)
			return inside && (rest == "" || rest[0] == '.' || rest[0] == '[')
		})
	})
	for i := range diff {
		diff[i].Manager = seen.Managers[diff[i].Path]
	}
	return diff
}
