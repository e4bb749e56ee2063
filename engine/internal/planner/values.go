package planner

import (
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// Planned returns the value that a path of the item will have after its step, and
// false if it will certainly have none. recorded holds the outputs and the inputs of
// its object.
func Planned(it *Item, path resource.Path, recorded []resource.Body) (any, bool) {
	readLater := it.Want.Rules.ReadOnly && it.Deferred && !it.Probed
	var bodies []resource.Body
	switch {
	case it.Action == plan.Doubt || readLater:
		return resource.Unknown{}, true
	case it.Action == plan.Create || it.Action == plan.Replace:
		bodies = []resource.Body{it.CreateVerdict.Outputs, it.New.Inputs}
	case it.Writes() && !it.RewritesUnchanged():
		bodies = []resource.Body{it.UpdateVerdict.Outputs, it.New.Inputs}
	case it.Observed.Outputs != nil:
		bodies = []resource.Body{it.Observed.Outputs, it.New.Inputs}
	default:
		bodies = recorded
	}
	if value, ok := First(bodies, path); ok {
		return value, true
	}
	notFoundYet := it.Action == plan.Read && !it.Exists()
	mayAppear := it.Action.Changes() || it.Action == plan.Wait || notFoundYet
	return resource.Unknown{}, mayAppear
}

// First returns the value at path in the first body that has one.
func First(bodies []resource.Body, path resource.Path) (any, bool) {
	for _, body := range bodies {
		if value, ok := resource.Lookup(body, path); ok {
			return value, true
		}
	}
	return nil, false
}
