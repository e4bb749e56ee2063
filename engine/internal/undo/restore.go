package undo

import (
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Reinstated lists the objects that the undone runs let go of and that can be recorded
// again as they were. One with a unique name that was not retained was let go of
// because it is someone else's now, or in another cluster.
func (t *Trace) Reinstated(now *snapshot.State) []resource.Object {
	var objects []resource.Object
	for _, o := range t.originals() {
		_, recorded := now.Object(o.OID)
		_, nameTaken := now.Holder(o.Runtime, o.Identity)
		mayComeBack := t.letGo[o.OID] && !t.letGoAgain[o.OID] && !t.givenAway(o)
		if mayComeBack && !recorded && !nameTaken && !t.keyTaken(now, o) {
			objects = append(objects, o)
		}
	}
	return objects
}

func (t *Trace) givenAway(o resource.Object) bool {
	return t.letGo[o.OID] && o.Identity != "" && !o.Rules.Retain
}

// keyTaken reports whether another command has since put an object under o's key.
func (t *Trace) keyTaken(now *snapshot.State, o resource.Object) bool {
	current, exists := now.Current(o.Key)
	_, existedBefore := t.before.Object(current.OID)
	return exists && !existedBefore && !t.Made(current.OID) && !t.Adopted(current.OID)
}

// Restored lists, as they were, the objects that have to go back: those that the undone
// runs changed, and those that hang on one which comes back as another object. refers
// reports whether an object takes a value from the resource with the given key.
func (t *Trace) Restored(now *snapshot.State, refers func(resource.Object, resource.Key) bool) []resource.Object {
	originals := slices.DeleteFunc(t.originals(), func(o resource.Object) bool { return !t.restorable(now, o) })
	dependents := map[resource.OID][]resource.Object{}
	restored := map[resource.OID]bool{}
	// renewed holds the objects whose values may be new afterwards.
	var renewed []resource.Object
	for _, o := range originals {
		for _, edge := range o.Edges {
			needed, _ := t.before.Follow(edge)
			dependents[needed.OID] = append(dependents[needed.OID], o)
		}
		restored[o.OID] = t.changed(now, o)
		if restored[o.OID] && !survives(now, o) {
			renewed = append(renewed, o)
		}
	}
	visited := map[resource.OID]bool{}
	for ; len(renewed) > 0; renewed = renewed[1:] {
		source := renewed[0]
		for _, dependent := range dependents[source.OID] {
			takesValue := refers(dependent, source.Key)
			if takesValue || !survives(now, source) {
				restored[dependent.OID] = true
			}
			if takesValue && !visited[dependent.OID] {
				visited[dependent.OID] = true
				renewed = append(renewed, dependent)
			}
		}
	}
	return slices.DeleteFunc(originals, func(o resource.Object) bool { return !restored[o.OID] })
}

// survives reports whether an object of the earlier state can come back as itself.
func survives(now *snapshot.State, o resource.Object) bool {
	is, exists := now.Object(o.OID)
	supersededAction := o.Rules.Irreversible && now.Deposed(is)
	return exists && !supersededAction
}

// restorable reports whether it is known what o was, and it is still the stack's to restore.
func (t *Trace) restorable(now *snapshot.State, o resource.Object) bool {
	neverWritten := o.Inputs.IsZero()
	return !neverWritten && !t.disowned[o.OID] && !t.givenAway(o) && !t.keyTaken(now, o)
}

// changed reports whether an undone run has, or may have, changed an object.
func (t *Trace) changed(now *snapshot.State, was resource.Object) bool {
	if !t.touched[was.OID] {
		return false
	}
	is, exists := now.Object(was.OID)
	if !exists || now.Deposed(is) || t.begun[was.OID] != "" {
		return true
	}
	sameEdges := slices.EqualFunc(is.Edges, was.Edges, func(a, b resource.Edge) bool { return a.OID == b.OID && a.Key == b.Key })
	return is.Inputs != was.Inputs || is.Config != was.Config || !is.Rules.Equal(was.Rules) || !sameEdges
}

// Sources returns the sources of the input in which the undone runs did anything.
func (t *Trace) Sources(now *snapshot.State, restored []resource.Object) map[string]bool {
	sources := map[string]bool{}
	for _, o := range slices.Concat(restored, now.Objects()) {
		if t.touched[o.OID] {
			sources[o.Rules.Source] = true
		}
	}
	return sources
}
