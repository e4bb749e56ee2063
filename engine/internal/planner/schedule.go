package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/engine/plan"
)

// Phase is the part of a step that a node stands for.
type Phase int

// The phases.
const (
	// Barrier does nothing. It joins many nodes to many others in few edges.
	Barrier Phase = iota
	// Apply makes, changes or records the resource, or runs a hook to its end.
	Apply
	// Await waits until it is ready.
	Await
	// Remove ends the item's Removal.
	Remove
	// Recheck makes sure that the deletes of other objects have not taken this one along.
	Recheck
	// CleanUp deletes a hook that has done its work.
	CleanUp
	// Blocked stands for a step in doubt, and holds back all that follows it.
	Blocked
)

// Node is one piece of work.
type Node struct {
	Phase Phase
	Item  *Item
	// Needed says that some change waits for this node.
	Needed bool
	label  string
}

func (n Node) String() string {
	switch n.Phase {
	case Barrier:
		return n.label
	case Remove:
		return "deleting " + string(n.Item.Key)
	default:
		return string(n.Item.Key)
	}
}

// leads reports whether the node is the one by which its step is listed.
func (n Node) leads() bool {
	onlyRemoves := n.Phase == Remove && n.Item.Want == nil
	return n.Phase == Apply || n.Phase == Blocked || onlyRemoves
}

// insists reports whether a node has to wait for what it depends on even in a run
// that waits for as little as it can: its step changes something, or lacks a value.
func (n Node) insists() bool {
	if n.Phase == Barrier || n.Phase == Await || n.Phase == Recheck {
		return false
	}
	it := n.Item
	if !it.Deferred {
		return it.Action.Changes()
	}
	onlyReadLater := it.Want.Rules.ReadOnly && len(it.Want.Refers) == 0
	return it.Action.Changes() || !onlyReadLater
}

// Schedule is the graph that a run walks.
type Schedule struct {
	Nodes []Node
	*graph.Graph
}

// Steps lists the steps that people are shown, in an order in which they could run.
func (s *Schedule) Steps() []plan.Step {
	var steps []plan.Step
	for _, index := range s.Sorted {
		node := s.Nodes[index]
		if node.leads() && node.Item.Shown() {
			steps = append(steps, node.Item.Step)
		}
	}
	return steps
}

// markNeeded marks each node that some change waits for, directly or not.
func (s *Schedule) markNeeded() {
	for _, index := range slices.Backward(s.Sorted) {
		s.Nodes[index].Needed = slices.ContainsFunc(s.Out[index], func(edge graph.Edge) bool {
			next := s.Nodes[edge.To]
			return !edge.OrderOnly && (next.Needed || next.insists())
		})
	}
}
