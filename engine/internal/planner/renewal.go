package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// This file says what the replacement of one object means for those that depend on it.
//
// A resource that is replaced with another calls that one its leader. Its edge to the
// leader says which object it was made with, and nothing moves that edge before the
// resource has been made anew. So a run that is killed between the two replacements
// leaves the second one due.

// Leader is a resource that an item is replaced with, as the plan leaves it.
type Leader struct {
	Key      resource.Key
	Formerly []resource.Key
	// Object is the one that it continues, or zero. Remade says that the plan makes a new one.
	Object resource.OID
	Remade bool
}

// LeaderOf returns the leader with a key. it is its item, or nil if the plan has none.
func LeaderOf(state *snapshot.State, key resource.Key, it *Item) Leader {
	current, _ := state.Current(key)
	leader := Leader{Key: key, Object: current.OID}
	if it == nil {
		return leader
	}
	leader.Formerly = it.Want.Formerly
	leader.Remade = it.Action == plan.Create || it.Action == plan.Replace
	if it.Object.OID != 0 {
		leader.Object = it.Object.OID
	}
	return leader
}

// MadeWith returns the object of the leader that o was made with, or zero for none.
// Where no edge tells, as when the rule is new, it is the one that the leader has now.
func (l Leader) MadeWith(o resource.Object) resource.OID {
	madeWith := l.Object
	for _, edge := range o.Edges {
		switch {
		case edge.Former || edge.OID == 0:
		case edge.OID == l.Object:
			return l.Object
		case edge.Key == l.Key || slices.Contains(l.Formerly, edge.Key):
			madeWith = edge.OID
		}
	}
	return madeWith
}

// WithEdge returns o with the given edge in place of any other to that key or object, and
// whether that is a change.
func WithEdge(o resource.Object, edge resource.Edge) (resource.Object, bool) {
	isSame := func(e resource.Edge) bool { return e.OID == edge.OID && e.Key == edge.Key && !e.Former }
	if slices.ContainsFunc(o.Edges, isSame) {
		return o, false
	}
	superseded := func(e resource.Edge) bool { return e.OID == edge.OID || e.OID == 0 && e.Key == edge.Key }
	o.Edges = append(slices.DeleteFunc(slices.Clone(o.Edges), superseded), edge)
	return o, true
}

// keepsItsObject reports whether the item works on an object of the stack's own, which
// the plan means to stay.
func (it *Item) keepsItsObject() bool {
	if it.Want == nil || it.Excluded || it.IsHook() || it.Want.Rules.ReadOnly || it.Object.OID == 0 {
		return false
	}
	return it.Action != plan.Create && it.Action != plan.Replace && it.Action != plan.Doubt
}

// Shake tells an item that a resource which it needs has just been made anew. Its own
// object may have gone with the old one, so it is planned again.
func Shake(it *Item, renewed resource.Key) {
	if !it.keepsItsObject() {
		return
	}
	it.ShakenBy = renewed
	if slices.Contains(it.Want.Rules.ReplaceWith, renewed) {
		it.Follows = append(it.Follows, resource.Edge{Key: renewed})
	}
}

// BuiltUpon returns the items that the run has looked at or written, and on which one of its
// changes in the same runtime depends.
func BuiltUpon(items []*Item) (bases []*Item) {
	type base struct {
		runtime string
		key     resource.Key
	}
	needed := map[base]bool{}
	for _, it := range items {
		if !it.Action.Changes() {
			continue
		}
		for _, key := range it.Needs {
			needed[base{it.Runtime, key}] = true
		}
	}
	for _, it := range items {
		seen := it.Observed.Outputs != nil || it.Action.Changes()
		if it.Want != nil && it.Active() && !it.Deferred && seen && needed[base{it.Runtime, it.Key}] {
			bases = append(bases, it)
		}
	}
	return bases
}
