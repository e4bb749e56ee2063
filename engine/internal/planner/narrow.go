package planner

import (
	"maps"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Within narrows a selection to some sources, and to what serves them: the lookups and
// namespaces that they need, and the outputs that are made from them. With no sources
// it changes nothing.
func (s Selection) Within(sources []string, state *snapshot.State, resources []*link.Resource) Selection {
	if len(sources) == 0 {
		return s
	}
	within := map[resource.Key]bool{}
	objects := state.Objects()
	for _, op := range state.Pending() {
		objects = append(objects, op.Object)
	}
	for _, o := range objects {
		within[o.Key] = spec.Within(o.Rules.Source, sources)
	}
	// Where an object has moved to another source, the input has the last word.
	for _, r := range resources {
		within[r.Key] = spec.Within(r.Rules.Source, sources)
	}

	wanted := byKey(resources)
	for _, r := range resources {
		if !spec.Within(r.Rules.Source, sources) {
			continue
		}
		for _, need := range r.Needs {
			if needed, ok := wanted[need.Key]; ok && spec.Serves(string(needed.Key), needed.Rules) {
				within[need.Key] = true
			}
		}
	}
	for _, o := range objects {
		madeFromThem := slices.ContainsFunc(o.Edges, func(e resource.Edge) bool { return within[e.Key] })
		if madeFromThem && spec.Serves(string(o.Key), o.Rules) {
			within[o.Key] = true
		}
	}

	maps.DeleteFunc(within, func(key resource.Key, in bool) bool { return !in || s.include != nil && !s.include[key] })
	s.include = within
	return s
}
