package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/internal/jsontext"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Refreshable lists the objects that a refresh looks at. It leaves out those with a
// call in doubt, and hooks, which are actions whose objects may come and go.
func Refreshable(state *snapshot.State, selection Selection) []resource.Object {
	inDoubt := map[resource.OID]bool{}
	for _, op := range state.Pending() {
		inDoubt[op.Object.OID] = true
	}
	return slices.DeleteFunc(state.Objects(), func(o resource.Object) bool {
		return inDoubt[o.OID] || o.Rules.Hook != nil || !selection.Covers(o.Key)
	})
}

// Refresh returns what an observation says of an object with the given outputs, and
// the entry that records it. The entry is nil if there is nothing to record.
func Refresh(was resource.Object, outputs resource.Body, observed Observation) (plan.Step, journal.Payload) {
	step := ItemOf(was, plan.Unchanged).Step
	lookupMissing := was.Rules.ReadOnly && observed.Presence == runtimes.Absent
	switch {
	case observed.Presence == runtimes.CannotTell || lookupMissing:
		return step, nil
	case !observed.Ours() && !was.Rules.ReadOnly:
		entry := Gone(was)
		step.Action = plan.Drift
		step.Note = entry.Message
		return step, entry
	}

	o := observed.Onto(was)
	sameVersion := was.Version != "" && observed.Version == was.Version
	if observed.Outputs != nil && !sameVersion {
		step.Diff = drift(was.Shape.Join(observed.Shape), outputs, observed)
	}
	if observed.Presence == runtimes.Terminating {
		o.Status = resource.Tainted
		step.Note = "it is being deleted"
	}
	entry := journal.Outputs{Step: Label("", was), Status: o.Status, Diff: Shorten(step.Diff)}
	if len(step.Diff) > 0 || o.Status != was.Status {
		step.Action = plan.Drift
		o.Version = ""
		o.Unverified = true
		entry.Message = "it has drifted"
	}
	if o.Equal(was) {
		return step, nil
	}
	entry.Effects = []journal.Effect{journal.Put(o)}
	return step, entry
}

// drift lists the outputs that have changed, other than those that do so by themselves.
func drift(shape resource.Shape, recorded resource.Body, observed Observation) []resource.FieldChange {
	diff := slices.DeleteFunc(shape.Diff(recorded, observed.Outputs), func(change resource.FieldChange) bool {
		return slices.ContainsFunc(observed.Volatile, change.Within) || shape.Loose && onlyRespelt(change)
	})
	for i := range diff {
		diff[i].Manager = observed.Managers[diff[i].Path]
	}
	return diff
}

// onlyRespelt reports whether a change is one that a provider makes in reading a value
// back: a null becomes false or 0, or JSON text is laid out anew.
func onlyRespelt(change resource.FieldChange) bool {
	unset := []string{"", "null", "false", "0"}
	if slices.Contains(unset, string(change.Before)) && slices.Contains(unset, string(change.After)) {
		return true
	}
	before, after, areDocuments := jsontext.Documents(change)
	return areDocuments && resource.Equal(before, after)
}
