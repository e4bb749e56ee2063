package planner

import (
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/snapshot"
)

// smallStack is the size below which deleting most of a stack is an ordinary edit.
const smallStack = 10

// MassDelete reports whether the items delete more than half of a stack that is not
// small, which is more often a wrong path than a wish. It returns both counts.
func MassDelete(state *snapshot.State, items []*Item) (deleted, total int, mass bool) {
	for _, o := range state.Objects() {
		if !state.Deposed(o) && !o.Rules.ReadOnly {
			total++
		}
	}
	for _, it := range items {
		if it.Action == plan.Delete && !state.Deposed(it.Removal.Object) {
			deleted++
		}
	}
	return deleted, total, total >= smallStack && 2*deleted > total
}
