package executor

import (
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
)

// This file looks after the dependents of an object that the run makes anew.

// dependentsOfRecorded lists the items that need each resource which has an object.
func dependentsOfRecorded(items []*planner.Item) map[resource.Key][]*planner.Item {
	recorded := make(map[resource.Key]bool, len(items))
	for _, it := range items {
		hasObject := it.Object.OID != 0 || it.Removal != nil
		if it.Want != nil && !it.IsHook() && hasObject {
			recorded[it.Key] = true
		}
	}
	dependents := map[resource.Key][]*planner.Item{}
	for _, it := range items {
		if it.Want == nil {
			continue
		}
		for _, need := range it.Want.Needs {
			if recorded[need.Key] {
				dependents[need.Key] = append(dependents[need.Key], it)
			}
		}
	}
	return dependents
}

// shakeDependents has what needs a key planned again, if the object that has just been
// made for it is not its first.
func (b *bookkeeper) shakeDependents(key resource.Key) {
	for _, it := range b.dependents[key] {
		planner.Shake(it, key)
	}
}

// claimLeaders journals which objects an item's own was made with, before they are
// replaced. Its record may not say so yet, as when its rule is new.
func (b *bookkeeper) claimLeaders(it *planner.Item) {
	if it.Excluded || len(it.Doubts) > 0 || it.Held != "" {
		return
	}
	for _, edge := range it.Follows {
		edge.Since = b.state.Position().Seq
		o, changed := planner.WithEdge(it.Object, edge)
		if changed {
			it.Object = o
			b.recorder.Put(o, "", nil)
		}
	}
}
