package engine

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// claimAll brings the state in line with what planning saw, before any call: each
// key then stands for the object that its step works on.
func (x *executor) claimAll() {
	var last resource.Key
	for _, it := range x.plan.items {
		if it.Want != nil && it.Key != last { // a hook's moments follow one another
			x.claim(it)
			last = it.Key
		}
	}
	for _, it := range x.plan.items {
		if it.Removal == nil {
			continue
		}
		rules := it.Removal.Object.Rules
		o, ok := x.state.Object(it.Removal.Object.OID)
		if x.doomed[o.OID] = true; ok && (o.Rules.Protect != rules.Protect || o.Rules.Retain != rules.Retain) {
			o.Rules.Protect, o.Rules.Retain = rules.Protect, rules.Retain
			x.put(o, "its protection changed", nil)
		}
	}
}

// claim journals that an item's object is gone, taken over or renamed.
func (x *executor) claim(it *planner.Item) {
	if it.Excluded || len(it.Doubts) > 0 {
		return
	}
	adopting := it.Adopting()
	if o := it.Object; it.Lost() {
		gone := journal.Outputs{Step: planner.Label("", o), Message: "it is gone", Effects: []journal.Effect{journal.Drop(o.OID)}}
		if x.vanishedHook(it) {
			if o.Status != resource.InDoubt {
				gone.Status, gone.Message, gone.Effects = resource.InDoubt, planner.HookVanished, planner.Lose(o)
				x.add(gone, nil)
			}
			return
		}
		x.add(gone, nil)
		it.Object = resource.Object{}
	}
	if o := it.Object; o.OID != 0 && it.Seen.Ours() && it.Seen.ID != "" && it.Seen.ID != o.ID && o.Identity != "" {
		it.Object = planner.Found(o, it.Seen)
		x.put(it.Object, "another object of this stack stands in its place", bodiesOf(it))
	}
	switch o := it.Object; {
	case adopting:
		o = x.intended(it, resource.Object{Status: resource.Unready, Unverified: true})
		o.Inputs, o.Trigger = resource.Digest{}, ""
		it.Object = x.change(journal.Adopt, it.Seen.Onto(o), bodiesOf(it), planner.Made)
		it.New.Stamp = x.stamp(it.Object.OID)
		it.Existing.Stamp = it.New.Stamp
		if r := it.Removal; r != nil && it.Action == plan.Replace && x.gone(r.Object) {
			r.Object.OID, r.Instance = it.Object.OID, *it.Existing
		}
	case o.OID != 0 && (o.Key != it.Key || x.state.Deposed(o)):
		o.Key = it.Key
		it.Object = x.change(journal.Record, o, nil, planner.Made)
	}
}

func (x *executor) gone(o resource.Object) bool {
	_, ok := x.state.Object(o.OID)
	return !ok
}

// vanishedHook reports whether any moment of the item's hook is in doubt.
func (x *executor) vanishedHook(it *planner.Item) bool {
	return it.IsHook() && slices.ContainsFunc(x.plan.items, func(other *planner.Item) bool {
		return other.Key == it.Key && other.Action == plan.Doubt
	})
}

// intended returns o as the item wants it.
func (x *executor) intended(it *planner.Item, o resource.Object) resource.Object {
	w := it.Want
	o.Key, o.Runtime, o.Type, o.Rules, o.Trigger = w.Key, w.Runtime, w.Type, w.Rules, it.Trigger
	o.Config, o.Inputs, o.Edges = w.Config, it.Digest, x.edges(it, o.Edges)
	switch {
	case w.Rules.ReadOnly:
		o.Identity = ""
	case o.OID == 0:
		o.Identity, o.Location = it.New.Identity, it.Seen.Location
	}
	return o
}

// edges returns the edges of an item's object. Hooks come and go, so none lead
// to or from one.
func (x *executor) edges(it *planner.Item, before []resource.Edge) (edges []resource.Edge) {
	if it.IsHook() {
		return nil
	}
	since := make(map[resource.Edge]uint64, len(before))
	for _, e := range before {
		since[resource.Edge{OID: e.OID, Key: e.Key}] = e.Since
	}
	for _, need := range it.Want.Needs {
		if d, _ := x.state.Declared(need.Key); d.Rules.Hook != nil {
			continue
		}
		e := resource.Edge{Key: need.Key}
		if o, ok := x.state.Current(need.Key); ok && (!need.Inferred || !x.doomed[o.OID]) {
			e.OID = o.OID
		}
		if e.Since = since[e]; e.Since == 0 {
			e.Since = x.state.Position().Seq
		}
		edges = append(edges, e)
	}
	return edges
}

// put journals what was learnt of an object outside any call.
func (x *executor) put(o resource.Object, message string, b bodies) {
	x.add(journal.Outputs{Step: planner.Label("", o), Status: o.Status, Message: message, Effects: planner.Updated(o)}, b)
}

// keep journals what has changed about an object that needs no call, if anything has.
func (x *executor) keep(it *planner.Item) {
	was, ok := x.state.Current(it.Key)
	if !ok || was.OID != it.Object.OID {
		return
	}
	o := it.Seen.Onto(x.intended(it, was))
	if o.Version, o.Unverified = it.Seen.Version, false; it.Held {
		o.Inputs, o.Version, o.Unverified = was.Inputs, "", was.Unverified
	}
	switch {
	case o.Equal(was):
	case it.Action == plan.Record:
		x.change(journal.Record, o, bodiesOf(it), planner.Updated)
	default:
		x.put(o, "", bodiesOf(it))
	}
}
