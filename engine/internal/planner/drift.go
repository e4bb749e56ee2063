package planner

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// Drifted returns the paths in an item's diff whose live values were set outside
// reckon. recorded holds the outputs that the journal has for the item's object.
func Drifted(it *Item, recorded resource.Body) (paths []string) {
	// A provider with other settings, such as default tags, may read the same object otherwise.
	if len(it.Settings) > 0 {
		return nil
	}
	live := it.Existing.Outputs
	shape := it.Object.Shape.Join(it.UpdateVerdict.Shape)
	moved := shape.Diff(recorded, live)
	// A refresh records what it finds, and then only the inputs show what was there before.
	if it.Object.Unverified {
		edits := shape.Diff(it.Existing.Inputs, it.New.Inputs)
		for _, c := range shape.Diff(it.Existing.Inputs, live) {
			wasStated := c.Before != nil
			edited := slices.ContainsFunc(edits, func(edit resource.FieldChange) bool { return edit.Within(c.Path) || c.Within(edit.Path) })
			if wasStated && !edited {
				moved = append(moved, c)
			}
		}
	}
	// With the same input, nothing else can be the cause of an update.
	sameInput := it.Object.Inputs == it.Digest && it.Object.Rules.Equal(it.Want.Rules)
	allDrift := sameInput && it.Object.Unverified && it.Action == plan.Update

	for _, c := range it.Diff {
		wasMoved := slices.ContainsFunc(moved, func(m resource.FieldChange) bool { return undoes(shape, c, m) })
		wasMoved = wasMoved || it.Object.Unverified && restoresSet(shape, c, it.Existing.Inputs)
		if !c.Unknown && (wasMoved || allDrift) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// undoes reports whether a planned change is to a field that has moved. The index of an
// element of a set says nothing, so there it must take back just what was done.
func undoes(shape resource.Shape, planned, moved resource.FieldChange) bool {
	set, inSet := shape.SetOf(planned)
	if !inSet || set.String() == moved.Path {
		return planned.Within(moved.Path)
	}
	return moved.Within(set.String()) && bytes.Equal(planned.Before, moved.After) && bytes.Equal(planned.After, moved.Before)
}

// restoresSet reports whether a change removes an element that the earlier inputs never
// had, or adds one that they did have.
func restoresSet(shape resource.Shape, c resource.FieldChange, earlier resource.Body) bool {
	set, inSet := shape.SetOf(c)
	written, _ := resource.Lookup(earlier, set)
	elements, isList := written.([]any)
	switch {
	case !inSet || !isList || c.Secret:
		return false
	case c.Before != nil:
		return shape.IndexOf(set, elements, c.Before) < 0
	}
	return shape.IndexOf(set, elements, c.After) >= 0
}
