package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

const (
	// minSharing is how many resources must have a change for it to be shown only once.
	minSharing = 3
	// maxNamed is how many of them are named beside it.
	maxNamed = 5
)

// sharedChanges holds the changes that a plan makes alike to many resources, as a new
// version of a chart does to a label. The zero value holds none.
type sharedChanges struct {
	byID    map[changeID]*sharedChange
	inOrder []*sharedChange
}

type sharedChange struct {
	change resource.FieldChange
	drift  bool
	keys   []resource.Key
}

// changeID is equal for two changes that are shown alike.
type changeID struct {
	path, before, after, manager string
	drift                        bool
}

// idOf reports false for a change that has to stay with its step. What is shown of a
// secret or a shortened value does not tell whether two changes are the same.
func idOf(step plan.Step, c resource.FieldChange) (id changeID, mayShare bool) {
	if c.Secret || c.Shortened || forcesReplacement(step, c) {
		return changeID{}, false
	}
	return changeID{c.Path, string(c.Before), string(c.After), c.Manager, isDrift(step, c)}, true
}

func findShared(rows []Row) sharedChanges {
	shared := sharedChanges{byID: map[changeID]*sharedChange{}}
	// A hook has a step for each of its moments, and counts once.
	type use struct {
		id  changeID
		key resource.Key
	}
	counted := map[use]bool{}
	for _, r := range rows {
		for _, c := range changesOf(r.Step) {
			id, mayShare := idOf(r.Step, c)
			if !mayShare || counted[use{id, r.Key}] {
				continue
			}
			counted[use{id, r.Key}] = true
			if shared.byID[id] == nil {
				shared.byID[id] = &sharedChange{change: c, drift: id.drift}
				shared.inOrder = append(shared.inOrder, shared.byID[id])
			}
			shared.byID[id].keys = append(shared.byID[id].keys, r.Key)
		}
	}
	shared.inOrder = slices.DeleteFunc(shared.inOrder, func(c *sharedChange) bool { return len(c.keys) < minSharing })
	return shared
}

func (s sharedChanges) has(step plan.Step, c resource.FieldChange) bool {
	id, mayShare := idOf(step, c)
	return mayShare && s.byID[id] != nil && len(s.byID[id].keys) >= minSharing
}

// without returns a step with only the changes that are its own.
func (s sharedChanges) without(step plan.Step) plan.Step {
	isShared := func(c resource.FieldChange) bool { return s.has(step, c) }
	own := step
	own.Diff = slices.DeleteFunc(slices.Clone(step.Diff), isShared)
	own.SinceLastRun = slices.DeleteFunc(slices.Clone(step.SinceLastRun), isShared)
	return own
}

// coversAll reports whether a step has changes, and none of its own.
func (s sharedChanges) coversAll(step plan.Step) bool {
	return len(changesOf(step)) > 0 && len(changesOf(s.without(step))) == 0
}

// sections returns one section for each set of resources that share changes. The
// smallest set comes first, since a change to everything is the least likely to matter.
func (s sharedChanges) sections() []section {
	changes := slices.Clone(s.inOrder)
	slices.SortStableFunc(changes, func(a, b *sharedChange) int {
		return cmp.Or(cmp.Compare(len(a.keys), len(b.keys)), slices.Compare(a.keys, b.keys))
	})
	var sections []section
	for len(changes) > 0 {
		keys := changes[0].keys
		var together plan.Step
		for len(changes) > 0 && slices.Equal(changes[0].keys, keys) {
			together.Diff = append(together.Diff, changes[0].change)
			if changes[0].drift {
				together.Drifted = append(together.Drifted, changes[0].change.Path)
			}
			changes = changes[1:]
		}
		sections = append(sections, section{
			action: plan.Update,
			title:  plural(len(keys), "resource") + " alike",
			notes:  someNames(keys),
			lines:  detailLines(together, Changes),
		})
	}
	return sections
}

// someNames lists a few keys, or the first of many.
func someNames(keys []resource.Key) string {
	var names []string
	for _, key := range keys[:min(len(keys), maxNamed)] {
		names = append(names, string(key))
	}
	if len(keys) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more, which --details shows", names[0], len(keys)-1)
}
