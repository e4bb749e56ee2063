// Package undo works out how to go back: which of today's objects continue those of an
// earlier state, and what a failed rollout did to them. It reads entries and states,
// and does no I/O.
//
// Objects are followed by OID, and through the replacements of their keys, so a rename
// since then makes no difference.
package undo

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Trace follows the objects of an earlier state through the entries after it.
type Trace struct {
	before *snapshot.State
	// undone holds the runs whose work is to be undone.
	undone map[int]bool

	// ancestors gives, for each object, the object of the earlier state that it is or
	// that it took the place of.
	ancestors map[resource.OID]resource.OID
	// keys gives the key that each of those objects has now, and holders gives the
	// ancestor of whatever last stood for each key.
	keys    map[resource.OID]resource.Key
	holders map[resource.Key]resource.OID

	// begun gives the last step that an undone run began on each object, and firstBegun
	// the first, which tells how the stack came by a new one.
	begun, firstBegun map[resource.OID]journal.Verb
	// adoptedNames holds the unique names of the objects that an undone run took over.
	adoptedNames map[planner.Name]bool
	// touched holds the objects whose records an undone run changed.
	touched map[resource.OID]bool
	// disowned holds the objects that some other command removed from the stack.
	disowned map[resource.OID]bool
	// letGo holds the objects that an undone run stopped recording, and did not delete.
	letGo map[resource.OID]bool
	// letGoAgain holds those that an undo has recorded anew, and has had to let go of too.
	letGoAgain map[resource.OID]bool
}

// NewTrace starts a trace after a state. undone may be nil if only Pins is wanted.
func NewTrace(before *snapshot.State, undone map[int]bool) *Trace {
	t := &Trace{
		before:       before,
		undone:       undone,
		ancestors:    map[resource.OID]resource.OID{},
		keys:         map[resource.OID]resource.Key{},
		holders:      map[resource.Key]resource.OID{},
		begun:        map[resource.OID]journal.Verb{},
		firstBegun:   map[resource.OID]journal.Verb{},
		letGoAgain:   map[resource.OID]bool{},
		adoptedNames: map[planner.Name]bool{},
		touched:      map[resource.OID]bool{},
		disowned:     map[resource.OID]bool{},
		letGo:        map[resource.OID]bool{},
	}
	for _, o := range t.originals() {
		t.ancestors[o.OID] = o.OID
		t.keys[o.OID] = o.Key
		t.holders[o.Key] = o.OID
	}
	return t
}

// originals lists the objects that keys stood for in the earlier state. Hooks are left
// out, since they are actions and not things to bring back.
func (t *Trace) originals() []resource.Object {
	return slices.DeleteFunc(t.before.Objects(), func(o resource.Object) bool {
		return t.before.Deposed(o) || o.Rules.Hook != nil
	})
}

// Add takes in the next entry.
func (t *Trace) Add(entry journal.Entry) {
	undone := t.undone[entry.Run]
	begin, isBegin := entry.Payload.(journal.Begin)
	if isBegin && undone {
		oid := cmp.Or(begin.Object.OID, resource.OID(entry.Seq))
		t.touched[oid] = true
		t.begun[oid] = begin.Step.Verb
		t.firstBegun[oid] = cmp.Or(t.firstBegun[oid], begin.Step.Verb)
		if begin.Step.Verb == journal.Adopt && begin.Object.Identity != "" {
			t.adoptedNames[planner.NameOf(begin.Object)] = true
		}
	}
	success, _ := entry.Payload.(journal.Success)
	for _, effect := range journal.Effects(entry.Payload) {
		switch {
		case effect.Kind == journal.BindEffect:
			t.bind(effect.Key, effect.OID, undone)
		case effect.Kind == journal.PutEffect && undone:
			t.touched[effect.Object.OID] = true
		case effect.Kind == journal.DropEffect:
			t.drop(effect.OID, success.Step.Verb == journal.Forget, undone)
		}
	}
}

func (t *Trace) bind(key resource.Key, oid resource.OID, undone bool) {
	displaced := t.holders[key]
	if undone {
		t.touched[displaced] = true
	}
	if _, known := t.ancestors[oid]; !known {
		t.ancestors[oid] = displaced
	}
	previous := t.keys[oid]
	if t.holders[previous] == t.ancestors[oid] {
		delete(t.holders, previous)
	}
	t.keys[oid] = key
	t.holders[key] = t.ancestors[oid]
}

func (t *Trace) drop(oid resource.OID, forgotten, undone bool) {
	// Any run may be the one that finds out how an undone run's delete ended.
	deletedByUndone := t.begun[oid] == journal.Delete && !forgotten
	if undone || deletedByUndone {
		t.touched[oid] = true
		t.letGoAgain[oid] = forgotten && t.letGo[oid]
		t.letGo[oid] = forgotten
	} else {
		t.disowned[oid] = true
	}
}

// Pins returns, for each key of the earlier state, the object of now that continues it:
// the same object if that still exists, and otherwise the one that took its place.
func (t *Trace) Pins(now *snapshot.State) map[resource.Key]resource.OID {
	successors := map[resource.OID]resource.OID{}
	for _, o := range now.Objects() {
		if !now.Deposed(o) {
			successors[t.ancestors[o.OID]] = o.OID
		}
	}
	pins := map[resource.Key]resource.OID{}
	for _, o := range t.originals() {
		is, exists := now.Object(o.OID)
		successor := successors[o.OID]
		// The old record of an action, such as a command, brings nothing back. Going back
		// to it means running it again, in place of its successor. Nor does an object that
		// has failed for good, which would only be replaced once more.
		spent := o.Rules.Irreversible || is.Status == resource.Tainted
		// Only an undo brings back a deposed object. A rollback that is asked for may be
		// what deposed it, in a run that was cut short.
		superseded := exists && now.Deposed(is) && t.undone == nil
		givesWay := successor != 0 && (spent || superseded)
		switch {
		case exists && !givesWay:
			pins[o.Key] = o.OID
		case successor != 0:
			pins[o.Key] = successor
		}
	}
	return pins
}

// Made reports whether an undone run made the object, or first looked it up.
func (t *Trace) Made(oid resource.OID) bool {
	_, existed := t.before.Object(oid)
	verb := t.firstBegun[oid]
	return !existed && (verb == journal.Create || verb == journal.Read)
}

// Superseded reports whether the object is the old record of an action that an undone
// run has replaced. That run was approved to remove it, and the undo runs it again.
func (t *Trace) Superseded(now *snapshot.State, o resource.Object) bool {
	was, existed := t.before.Object(o.OID)
	return existed && !t.before.Deposed(was) && t.touched[o.OID] && !survives(now, was)
}

// Adopted reports whether an undone run took the object over.
func (t *Trace) Adopted(oid resource.OID) bool { return t.firstBegun[oid] == journal.Adopt }

// AdoptedName reports whether an undone run took over the object with a unique name, even if
// the undo has since let go of it.
func (t *Trace) AdoptedName(name planner.Name) bool { return t.adoptedNames[name] }
