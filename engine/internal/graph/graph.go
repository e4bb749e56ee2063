// Package graph orders work. Nodes are numbers from 0. Edges have strengths: in a
// cycle the weaker ones give way, and a cycle of hard edges is an error. Nothing
// here recurses, and a graph with no cycle costs linear time.
package graph

import (
	"cmp"
	"slices"
)

// Strength says how readily an edge gives way.
type Strength uint8

// The strengths, strongest first.
const (
	// Hard never gives way.
	Hard Strength = iota
	// Recorded comes from the state, where a half-done run can leave a cycle.
	Recorded
	// Inferred was not asked for by anyone.
	Inferred
	// Preferred edges give way all together in any cycle that they touch.
	Preferred
)

// Edge puts From before To.
type Edge struct {
	From, To int
	Strength Strength
	// Age breaks ties between edges of one strength: the greater is kept.
	Age uint64
	// OrderOnly lets To go on even if From fails.
	OrderOnly bool
}

// Graph is a set of nodes with no cycle among its edges.
type Graph struct {
	// Out lists the edges that leave each node.
	Out [][]Edge
	// Sorted lists the nodes so that each comes after all that lead to it.
	Sorted []int
}

// New builds a graph of n nodes. If hard edges form a cycle, it returns the nodes
// of one instead, with the first repeated at the end.
func New(n int, edges []Edge) (g *Graph, cycle []int) {
	out := adjacency(n, edges)
	sorted := sortNodes(out)
	if len(sorted) == n {
		return &Graph{out, sorted}, nil
	}
	part := components(out)
	edges = slices.DeleteFunc(slices.Clone(edges), func(e Edge) bool {
		return e.Strength == Preferred && part[e.From] == part[e.To]
	})
	part = components(adjacency(n, edges))
	var kept, contested []Edge
	for _, e := range edges {
		if e.Strength == Hard || part[e.From] != part[e.To] {
			kept = append(kept, e)
		} else {
			contested = append(contested, e)
		}
	}
	out = adjacency(n, kept)
	hard := components(out)
	for _, e := range kept {
		if hard[e.From] == hard[e.To] {
			return nil, append([]int{e.From}, path(out, hard, e.To, e.From)...)
		}
	}
	slices.SortStableFunc(contested, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(a.Strength, b.Strength), cmp.Compare(b.Age, a.Age))
	})
	for _, e := range contested {
		if path(out, part, e.To, e.From) == nil {
			out[e.From] = append(out[e.From], e)
		}
	}
	return &Graph{out, sortNodes(out)}, nil
}

// Waiting counts the edges that enter each node.
func (g *Graph) Waiting() []int { return degrees(g.Out) }

func adjacency(n int, edges []Edge) [][]Edge {
	out := make([][]Edge, n)
	for _, e := range edges {
		out[e.From] = append(out[e.From], e)
	}
	return out
}

func degrees(out [][]Edge) []int {
	in := make([]int, len(out))
	for _, edges := range out {
		for _, e := range edges {
			in[e.To]++
		}
	}
	return in
}

// sortNodes leaves out the nodes that are in or after a cycle.
func sortNodes(out [][]Edge) []int {
	in := degrees(out)
	sorted := make([]int, 0, len(out))
	for n, waiting := range in {
		if waiting == 0 {
			sorted = append(sorted, n)
		}
	}
	for i := 0; i < len(sorted); i++ {
		for _, e := range out[sorted[i]] {
			in[e.To]--
			if in[e.To] == 0 {
				sorted = append(sorted, e.To)
			}
		}
	}
	return sorted
}

// components numbers the nodes so that two share a number exactly when each can
// reach the other. It is Kosaraju's algorithm.
func components(out [][]Edge) []int {
	var finished []int
	next := make([]int, len(out))
	seen := make([]bool, len(out))
	into := make([][]int, len(out))
	for root := range out {
		if seen[root] {
			continue
		}
		seen[root] = true
		for stack := []int{root}; len(stack) > 0; {
			n := stack[len(stack)-1]
			if next[n] == len(out[n]) {
				finished = append(finished, n)
				stack = stack[:len(stack)-1]
				continue
			}
			to := out[n][next[n]].To
			next[n]++
			into[to] = append(into[to], n)
			if !seen[to] {
				seen[to] = true
				stack = append(stack, to)
			}
		}
	}
	part := make([]int, len(out))
	for _, root := range slices.Backward(finished) {
		for stack := []int{root}; len(stack) > 0; {
			n := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if part[n] == 0 {
				part[n] = root + 1
				stack = append(stack, into[n]...)
			}
		}
	}
	return part
}

// path returns a shortest way from one node to another within their component.
func path(out [][]Edge, part []int, from, to int) []int {
	came := map[int]int{from: from}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if n == to {
			way := []int{n}
			for ; n != from; n = came[n] {
				way = append(way, came[n])
			}
			slices.Reverse(way)
			return way
		}
		for _, e := range out[n] {
			if _, seen := came[e.To]; !seen && part[e.To] == part[from] {
				came[e.To] = n
				queue = append(queue, e.To)
			}
		}
	}
	return nil
}
