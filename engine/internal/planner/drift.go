package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// Drifted returns the paths in an item's diff whose live values were set outside
// reckon. recorded holds the outputs that the journal has for the item's object.
func Drifted(it *Item, recorded resource.Body) (paths []string) {
	live := it.Existing.Outputs
	moved := resource.Diff(recorded, live)
	// A refresh records what it finds, and then only the inputs show what was there before.
	if it.Object.Unverified {
		edits := resource.Diff(it.Existing.Inputs, it.New.Inputs)
		for _, c := range resource.Diff(it.Existing.Inputs, live) {
			wasStated := c.Before != nil
			edited := slices.ContainsFunc(edits, func(edit resource.FieldChange) bool { return edit.Within(c.Path) || c.Within(edit.Path) })
			if wasStated && !edited {
				moved = append(moved, c)
			}
		}
	}
	// With the same input, nothing else can be the cause of an update.
	sameInput := it.Object.Inputs == it.Digest && it.Object.Rules.Equal(it.Want.Rules) && len(it.Settings) == 0
	allDrift := sameInput && it.Object.Unverified && it.Action == plan.Update

	for _, c := range it.Diff {
		wasMoved := slices.ContainsFunc(moved, func(m resource.FieldChange) bool { return c.Within(m.Path) })
		if !c.Unknown && (wasMoved || allDrift) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}
