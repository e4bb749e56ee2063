package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
)

// Waves groups items so that each comes in a later wave than those whose plans it
// needs: what it refers to or is replaced with and, if it is only read, all that it
// depends on.
func Waves(items []*Item) [][]*Item {
	resources := make([]*link.Resource, len(items))
	for i, it := range items {
		resources[i] = it.Want
	}
	g, cycle := link.Graph(resources)
	if cycle != nil { // Order reports it.
		return [][]*Item{items}
	}
	depth := make([]int, len(items))
	for _, from := range g.Sorted {
		for _, edge := range g.Out[from] {
			dependent := resources[edge.To]
			key := resources[from].Key
			if dependent.Rules.ReadOnly || slices.Contains(dependent.Refers, key) || slices.Contains(dependent.Rules.ReplaceWith, key) {
				depth[edge.To] = max(depth[edge.To], depth[from]+1)
			}
		}
	}
	var waves [][]*Item
	for i, it := range items {
		for len(waves) <= depth[i] {
			waves = append(waves, nil)
		}
		waves[depth[i]] = append(waves[depth[i]], it)
	}
	return waves
}
