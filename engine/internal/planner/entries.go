package planner

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/jsontext"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// This file works out what entries say, and the effects that they have on the state.

// lateLimit is how long after its Begin a create is looked for. It is far beyond
// the time for which any server holds a request.
const lateLimit = time.Hour

// maxShownValue bounds each value in a journaled diff. The whole is in the bodies.
const maxShownValue = 2048

// maxOpenedChanges bounds the changes that stand for one long JSON text.
const maxOpenedChanges = 50

// Label returns what entries say of a step on o.
func Label(verb journal.Verb, o resource.Object) journal.Step {
	return journal.Step{Verb: verb, Key: o.Key, Type: o.Type, Parent: o.Rules.Parent, Hook: momentOf(o.Trigger)}
}

// Begin returns the entry that announces a step on o.
func Begin(verb journal.Verb, o resource.Object) journal.Begin {
	return journal.Begin{Step: Label(verb, o), Object: o}
}

// Gone returns the entry which says that o has vanished from its target.
func Gone(o resource.Object) journal.Outputs {
	return journal.Outputs{Step: Label("", o), Message: "it is gone", Effects: []journal.Effect{journal.Drop(o.OID)}}
}

// NotDeleted returns the end of a delete whose object turned out not to be the stack's.
// It says that the object was forgotten, since that is all that happened.
func NotDeleted(op snapshot.Op) journal.Success {
	step := op.Step
	step.Verb = journal.Forget
	return journal.Success{Op: op.Seq, Step: step, Effects: []journal.Effect{journal.Drop(op.Object.OID)}}
}

// Reinstated returns the entry that records an object again which was let go of.
func Reinstated(o resource.Object) journal.Outputs {
	o.Version = ""
	o.Unverified = true
	return journal.Outputs{Step: Label("", o), Status: o.Status, Message: "it is recorded again", Effects: Made(o)}
}

// Answered returns the end of an op in doubt, given a person's word on whether it took effect.
func Answered(op snapshot.Op, done bool) journal.Payload {
	switch {
	case !done:
		return journal.Failure{Op: op.Seq, Step: op.Step, Error: "answered: it did not take effect", Recovered: true}
	case op.Step.Verb == journal.Delete:
		return journal.Success{Op: op.Seq, Step: op.Step, Effects: []journal.Effect{journal.Drop(op.Object.OID)}, Recovered: true}
	}
	return journal.Success{Op: op.Seq, Step: op.Step, Effects: Written(op, Observation{}), Recovered: true}
}

// HookAnswered is like [Answered] for a hook that vanished before its result was seen.
func HookAnswered(o resource.Object, step journal.Step, ran bool) journal.Outputs {
	entry := journal.Outputs{Step: step, Message: "answered: it did not run", Effects: []journal.Effect{journal.Drop(o.OID)}}
	if ran {
		entry.Message = "answered: it ran"
		entry.Effects = append(entry.Effects, journal.Mark(Done(o.Key, o.Trigger)))
	}
	return entry
}

// Made returns the effects of a new object taking its key.
func Made(o resource.Object) []journal.Effect {
	return append(Updated(o), journal.Bind(o.Key, o.OID))
}

// Updated returns the effects of recording o. A hook that is ready is done.
func Updated(o resource.Object) []journal.Effect {
	// Once an object is ready, nothing of it uses what its earlier inputs needed.
	if o.Status == resource.Ready && slices.ContainsFunc(o.Edges, isFormer) {
		o.Edges = slices.DeleteFunc(slices.Clone(o.Edges), isFormer)
	}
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

// Forgotten returns the effects of letting go of o, and of any late create that
// could bring it back.
func Forgotten(state *snapshot.State, o resource.Object) []journal.Effect {
	effects := []journal.Effect{journal.Drop(o.OID)}
	for _, watched := range state.Watched() {
		sameResource := o.Identity != "" || watched.Object.Key == o.Key
		if NameOf(watched.Object) == NameOf(o) && sameResource {
			effects = append(effects, journal.Unwatch(watched.Object.OID))
		}
	}
	return effects
}

// MayLand returns the effect that keeps runs looking for a create, one of whose
// requests may still be on its way.
func MayLand(op snapshot.Op, observed Observation) []journal.Effect {
	findable := op.Object.Identity != "" || !op.Object.Private.IsZero()
	if op.Step.Verb != journal.Create || !observed.Late || !findable {
		return nil
	}
	return []journal.Effect{journal.Watch(op.Object, op.Time.Add(lateLimit))}
}

// Written returns the effects of a create or update that the target accepted.
func Written(op snapshot.Op, observed Observation) []journal.Effect {
	o := observed.Onto(op.Object)
	o.Version = observed.Version
	o.Unverified = false
	o.Status = cmp.Or(observed.Status, resource.Ready)
	if o.Status == resource.Unready && o.Rules.NoWait {
		o.Status = resource.Ready
	}
	if op.Step.Verb == journal.Create {
		return Made(o)
	}
	return Updated(o)
}

// HalfWritten returns the effects of a create or update that failed with a result.
func HalfWritten(op snapshot.Op, recorded resource.Object, observed Observation) []journal.Effect {
	if op.Step.Verb == journal.Create {
		o := Found(op.Object, observed)
		o.Status = resource.Tainted
		return Made(o)
	}
	recorded.Edges = joinEdges(recorded.Edges, op.Object.Edges)
	return Updated(Found(recorded, observed))
}

// Found returns o as it was observed, with nothing taken on trust.
func Found(o resource.Object, observed Observation) resource.Object {
	o = observed.Onto(o)
	o.Version = ""
	o.Unverified = true
	tainted := o.Status == resource.Tainted || observed.Status == resource.Tainted
	if tainted || observed.Presence == runtimes.Terminating {
		o.Status = resource.Tainted
	} else {
		o.Status = resource.Unready
	}
	return o
}

// JournaledDiff returns an item's diff as entries hold it. Settings are named, and
// their values stay sealed.
func JournaledDiff(it *Item) []resource.FieldChange {
	diff := Shorten(it.Diff)
	for _, setting := range it.Settings {
		i := slices.IndexFunc(diff, func(change resource.FieldChange) bool { return change.Path == setting.Shown.Path })
		if i >= 0 {
			diff[i] = setting.Masked
		}
	}
	return diff
}

// openLongDocuments returns a copy of a diff in which a change to a long JSON text is given
// as the changes inside it. The start of the text might hold none of them.
func openLongDocuments(diff []resource.FieldChange) (opened []resource.FieldChange) {
	const root = "document"
	for _, change := range diff {
		var inside []resource.FieldChange
		if max(len(change.Before), len(change.After)) > maxShownValue {
			if before, after, ok := jsontext.Documents(change); ok {
				inside = resource.Diff(resource.Body{root: before}, resource.Body{root: after})
			}
		}
		if len(inside) == 0 || len(inside) > maxOpenedChanges {
			opened = append(opened, change)
			continue
		}
		for _, part := range inside {
			part.Path = change.Path + strings.TrimPrefix(part.Path, root)
			part.Manager = change.Manager
			opened = append(opened, part)
		}
	}
	return opened
}

// Shorten returns a diff whose long values are cut down for the journal.
func Shorten(diff []resource.FieldChange) []resource.FieldChange {
	diff = openLongDocuments(diff)
	for i := range diff {
		for _, value := range []*json.RawMessage{&diff[i].Before, &diff[i].After} {
			if len(*value) <= maxShownValue {
				continue
			}
			// A string is cut as its text, and anything else as its JSON.
			text := string(*value)
			_ = json.Unmarshal(*value, &text)
			start := strings.ToValidUTF8(text[:min(len(text), maxShownValue)], "")
			*value, _ = json.Marshal(start)
			diff[i].Shortened = true
		}
	}
	return diff
}
