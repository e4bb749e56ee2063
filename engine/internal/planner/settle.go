package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// lateLimit is how long after its Begin a create is looked for. It is far beyond
// the time for which any server holds a request.
const lateLimit = time.Hour

// Calls reports whether an op with this verb can have touched a target.
func Calls(v journal.Verb) bool {
	return v == journal.Create || v == journal.Update || v == journal.Delete
}

// Settle is the recovery table: it returns the entry that ends op, or that puts it
// in doubt, given what the target shows. It never leads to a call. cause says why
// the outcome was not seen.
func Settle(state *snapshot.State, op snapshot.Op, seen Sighting, cause string) journal.Payload {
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
	case seen.Presence == runtimes.CannotTell:
		finding := cmp.Or(seen.Detail, "there is no telling whether it took effect")
		return journal.Failure{Op: op.Seq, Step: op.Step, Error: cause + "; " + finding, Uncertain: true, InDoubt: true, Recovered: true}

	case verb == journal.Create && seen.Ours():
		return success(append(Made(Found(op.Object, seen)), MayLand(op, seen)...)...)
	case verb == journal.Create && seen.Presence == runtimes.Foreign:
		return failure("someone else's object stands in its place", MayLand(op, seen)...)
	case verb == journal.Create:
		return failure("it was not made", MayLand(op, seen)...)

	case verb == journal.Delete && !seen.Ours():
		return success(journal.Drop(recorded.OID))
	case verb == journal.Delete && seen.Presence == runtimes.Terminating:
		return failure("it is still on its way out", journal.Put(Found(recorded, seen)))
	case verb == journal.Delete:
		recorded = seen.Onto(recorded)
		recorded.Version = ""
		return failure("it is still there", journal.Put(recorded))

	case !seen.Ours():
		return failure("it is gone", Lose(recorded)...)
	default: // The update may have landed: keep the old inputs, and both sets of edges.
		recorded.Edges = joinEdges(recorded.Edges, op.Object.Edges)
		return failure("it is compared with the input afresh", journal.Put(Found(recorded, seen)))
	}
}

// Found returns o as a look shows it, with nothing taken on trust.
func Found(o resource.Object, seen Sighting) resource.Object {
	o = seen.Onto(o)
	if o.Version, o.Unverified = "", true; o.Status != resource.Tainted {
		o.Status = resource.Unready
	}
	if seen.Presence == runtimes.Terminating {
		o.Status = resource.Tainted
	}
	return o
}

func joinEdges(a, b []resource.Edge) []resource.Edge {
	joined := slices.Clone(a)
	for _, e := range b {
		if !slices.Contains(a, e) {
			joined = append(joined, e)
		}
	}
	return joined
}

// Made returns the effects of a new object taking its key.
func Made(o resource.Object) []journal.Effect {
	return append(Updated(o), journal.Bind(o.Key, o.OID))
}

// Updated returns the effects of recording o. A hook that is ready is done.
func Updated(o resource.Object) []journal.Effect {
	if o.Trigger != "" && o.Status == resource.Ready {
		return []journal.Effect{journal.Put(o), journal.Mark(Done(o.Key, o.Trigger))}
	}
	return []journal.Effect{journal.Put(o)}
}

// Lose returns the effects of o having vanished from its target. A hook that was
// running may or may not have done its work.
func Lose(o resource.Object) []journal.Effect {
	if o.Trigger != "" && o.Status == resource.Unready {
		o.Status = resource.InDoubt
		return []journal.Effect{journal.Put(o)}
	}
	return []journal.Effect{journal.Drop(o.OID)}
}

// MayLand returns the effect that keeps runs looking for a create, one of whose
// requests may still be on its way.
func MayLand(op snapshot.Op, seen Sighting) []journal.Effect {
	if op.Step.Verb != journal.Create || !seen.Late || op.Object.Identity == "" {
		return nil
	}
	return []journal.Effect{journal.Watch(op.Object, op.Time.Add(lateLimit))}
}

// Watchable reports whether a watched create would be news if it had landed.
func Watchable(state *snapshot.State, w snapshot.Watched) bool {
	_, held := state.Holder(w.Object.Runtime, w.Object.Identity)
	return !held && !slices.ContainsFunc(state.Pending(), func(op snapshot.Op) bool {
		return op.Object.Runtime == w.Object.Runtime && op.Object.Identity == w.Object.Identity
	})
}

// SettleWatched returns the entry that a look for a late create calls for, or nil.
func SettleWatched(state *snapshot.State, w snapshot.Watched, seen Sighting, now time.Time) journal.Payload {
	out := journal.Outputs{Step: Label("", w.Object)}
	switch {
	case seen.Ours() && Watchable(state, w):
		o := Found(w.Object, seen)
		out.Status, out.Message, out.Effects = o.Status, "an earlier request to create it landed late", Updated(o)
		if current, _ := state.Current(o.Key); current.OID < o.OID {
			out.Effects = Made(o)
		}
	case now.After(w.Until):
		current, _ := state.Current(w.Object.Key)
		out.Status, out.Message = current.Status, "an earlier request to create it can no longer land"
		out.Effects = []journal.Effect{journal.Unwatch(w.Object.OID)}
	default:
		return nil
	}
	return out
}

// Written returns the effects of a create or update that the target accepted.
func Written(op snapshot.Op, seen Sighting) []journal.Effect {
	o := seen.Onto(op.Object)
	o.Version, o.Unverified, o.Status = seen.Version, false, cmp.Or(seen.Status, resource.Ready)
	if o.Status == resource.Unready && o.Rules.NoWait {
		o.Status = resource.Ready
	}
	if op.Step.Verb == journal.Create {
		return Made(o)
	}
	return Updated(o)
}

// HalfWritten returns the effects of a create or update that failed with a result.
func HalfWritten(op snapshot.Op, recorded resource.Object, seen Sighting) []journal.Effect {
	if op.Step.Verb == journal.Create {
		o := Found(op.Object, seen)
		o.Status = resource.Tainted
		return Made(o)
	}
	recorded.Edges = joinEdges(recorded.Edges, op.Object.Edges)
	return Updated(Found(recorded, seen))
}
