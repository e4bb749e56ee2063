package graph

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestACycleOfHardEdgesIsReportedWithItsPath(t *testing.T) {
	_, cycle := New(5, []Edge{{From: 0, To: 1}, {From: 1, To: 2}, {From: 2, To: 3}, {From: 3, To: 1}, {From: 3, To: 4}})
	if !slices.Equal(cycle, []int{1, 2, 3, 1}) {
		t.Errorf("got %v", cycle)
	}
}

func TestInACycleTheNewestEdgeWins(t *testing.T) {
	g, _ := New(2, []Edge{{From: 0, To: 1, Strength: Recorded, Age: 1}, {From: 1, To: 0, Strength: Recorded, Age: 2}})
	if !slices.Equal(g.Sorted, []int{1, 0}) {
		t.Errorf("got %v", g.Sorted)
	}
}

func TestAnEdgeGivesWayOnlyToACycle(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for round := range 2000 {
		const n = 7
		var edges []Edge
		for range rng.IntN(14) {
			e := Edge{From: rng.IntN(n), To: rng.IntN(n), Strength: Strength(rng.IntN(3))}
			if e.Strength != Hard || e.From < e.To {
				edges = append(edges, e)
			}
		}
		g, cycle := New(n, edges)
		if cycle != nil || len(g.Sorted) != n {
			t.Fatalf("round %d: %v is not sorted", round, edges)
		}
		for _, e := range edges {
			kept := slices.Contains(g.Out[e.From], e)
			inOrder := slices.Index(g.Sorted, e.From) < slices.Index(g.Sorted, e.To)
			if kept && !inOrder || !kept && (e.Strength == Hard || path(g.Out, make([]int, n), e.To, e.From) == nil) {
				t.Fatalf("round %d: %v of %v: kept %v, in order %v", round, e, edges, kept, inOrder)
			}
		}
	}
}
