package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Calls reports whether an op with this verb can have touched a target.
func Calls(v journal.Verb) bool {
	return v == journal.Create || v == journal.Update || v == journal.Delete
}

// Recover is the recovery table: it returns the entry that ends op, or that puts it
// in doubt, given what the target shows. It never leads to a call. cause says why
// the outcome was not seen.
func Recover(state *snapshot.State, op snapshot.Op, observed Observation, cause string) journal.Payload {
	success := func(effects ...journal.Effect) journal.Payload {
		return journal.Success{Op: op.Seq, Step: op.Step, Effects: effects, Recovered: true}
	}
	failure := func(finding string, effects ...journal.Effect) journal.Payload {
		return journal.Failure{Op: op.Seq, Step: op.Step, Error: cause + "; " + finding, Effects: effects, Recovered: true}
	}
	verb := op.Step.Verb
	recorded, _ := state.Object(op.Object.OID)
	switch {
	case !Calls(verb):
		return failure("nothing was changed")
	case observed.Presence == runtimes.CannotTell:
		finding := cmp.Or(observed.Detail, "there is no telling whether it took effect")
		return journal.Failure{Op: op.Seq, Step: op.Step, Error: cause + "; " + finding, Uncertain: true, InDoubt: true, Recovered: true}

	case verb == journal.Create && observed.Ours():
		return success(append(Made(Found(op.Object, observed)), MayLand(op, observed)...)...)
	case verb == journal.Create && observed.Presence == runtimes.Foreign:
		return failure("someone else's object stands in its place", MayLand(op, observed)...)
	case verb == journal.Create:
		return failure("it was not made", MayLand(op, observed)...)

	case verb == journal.Delete && (observed.Presence == runtimes.Foreign || observed.Elsewhere):
		entry := NotDeleted(op)
		entry.Recovered = true
		return entry
	case verb == journal.Delete && !observed.Ours():
		return success(journal.Drop(recorded.OID))
	case verb == journal.Delete && observed.Presence == runtimes.Terminating:
		return failure("it is still on its way out", journal.Put(Found(recorded, observed)))
	case verb == journal.Delete:
		recorded = observed.Onto(recorded)
		recorded.Version = ""
		return failure("it is still there", journal.Put(recorded))

	case !observed.Ours():
		return failure("it is gone", Lose(recorded)...)
	default: // The update may have landed: keep the old inputs, and both sets of edges.
		recorded.Edges = joinEdges(recorded.Edges, op.Object.Edges)
		return failure("it is compared with the input afresh", journal.Put(Found(recorded, observed)))
	}
}

// Watchable reports whether a watched create would be news if it had landed.
func Watchable(state *snapshot.State, w snapshot.Watched) bool {
	if w.Object.Identity == "" {
		_, recorded := state.Object(w.Object.OID)
		return !recorded
	}
	_, held := state.Holder(w.Object.Runtime, w.Object.Identity)
	return !held && !slices.ContainsFunc(state.Pending(), func(op snapshot.Op) bool {
		return NameOf(op.Object) == NameOf(w.Object)
	})
}

// RecoverWatched returns the entry that an observation of a late create calls for, or nil.
func RecoverWatched(state *snapshot.State, w snapshot.Watched, observed Observation, now time.Time) journal.Payload {
	out := journal.Outputs{Step: Label("", w.Object)}
	current, _ := state.Current(w.Object.Key)
	// Only a name tells the engine that a create can no longer land. Without one, its runtime does.
	ruledOut := w.Object.Identity == "" && observed.Presence == runtimes.Absent && !observed.Late
	switch {
	case observed.Ours() && Watchable(state, w):
		o := Found(w.Object, observed)
		out.Status = o.Status
		out.Message = "an earlier request to create it landed late"
		out.Effects = Updated(o)
		// It takes its key only from an object that was begun before it.
		if current.OID < o.OID {
			out.Effects = Made(o)
		}
	case now.After(w.Until) || ruledOut:
		out.Status = current.Status
		out.Message = "an earlier request to create it can no longer land"
		out.Effects = []journal.Effect{journal.Unwatch(w.Object.OID)}
	default:
		return nil
	}
	return out
}
