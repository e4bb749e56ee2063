package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Ordering holds what bears on order, beside the items themselves.
type Ordering struct {
	// NoWait waits for readiness only where a dependent asks for it.
	NoWait bool
	// Destroying puts deletes between the hooks of the two outer stages.
	Destroying bool
	// Rechecks are the objects that stay and could be the same thing as one that goes.
	Rechecks []*Item
}

// none stands for a node that an item does not have.
const none = -1

// itemNodes holds the nodes of one item, by their indexes.
type itemNodes struct {
	item *Item
	// done is the last of the nodes that make the resource.
	apply, done, remove, cleanUp int
}

// pruned reports whether the item removes an object once nothing needs it.
func (n *itemNodes) pruned() bool { return n.remove != none && !n.item.DeletesFirst() }

// removes reports whether the item removes the given object.
func (n *itemNodes) removes(oid resource.OID) bool {
	return n.item.Removal != nil && n.item.Removal.Object.OID == oid
}

// first is the node with which the making of the resource starts.
func (n *itemNodes) first() int {
	if n.item.DeletesFirst() {
		return n.remove
	}
	return n.apply
}

// orderer gathers the nodes and edges of a schedule. Each of its "by" methods adds
// the edges of one rule.
type orderer struct {
	options Ordering
	state   *snapshot.State
	nodes   []Node
	edges   []graph.Edge
	all     []*itemNodes
	// byKey has the first item that wants each key, and byOID the item that changes or
	// removes each object.
	byKey map[resource.Key]*itemNodes
	byOID map[resource.OID]*itemNodes
	// rechecks holds the Recheck node of each item that has one.
	rechecks map[*Item]int
}

// Order builds the schedule of items, or reports a cycle with its path.
func Order(state *snapshot.State, items []*Item, options Ordering) (*Schedule, error) {
	o := &orderer{
		options:  options,
		state:    state,
		byKey:    make(map[resource.Key]*itemNodes, len(items)),
		byOID:    make(map[resource.OID]*itemNodes, len(items)),
		rechecks: map[*Item]int{},
	}
	for _, it := range items {
		o.addItem(it)
	}
	o.byNeeds()
	o.byRecordedEdges()
	o.byDoubtsAndSuccessors()
	o.byStages()
	o.byGroups()
	o.pruneAfterHooks()
	o.spareDoubtedCreates()
	o.keepWhileInDoubt()
	o.pruneLast()
	o.pruneAfterCreates()
	o.removeTwinsFirst()
	o.recheckAfterDeletes()
	o.recheckAfterReplacements()
	o.byRanks() // Of the edges that give way in a cycle, the last to be added go first.

	g, cycle := graph.New(len(o.nodes), o.edges)
	if cycle != nil {
		return nil, o.cycleError(cycle)
	}
	schedule := &Schedule{Nodes: o.nodes, Graph: g}
	schedule.markNeeded()
	return schedule, nil
}

func (o *orderer) cycleError(cycle []int) error {
	names := make([]string, len(cycle))
	for i, index := range cycle {
		names[i] = o.nodes[index].String()
	}
	return fmt.Errorf("no order satisfies every rule, since each of these must come before the next: %s; change one of their dependencies, weights or ordering rules",
		strings.Join(slices.Compact(names), " -> "))
}

func (o *orderer) node(phase Phase, it *Item) int {
	o.nodes = append(o.nodes, Node{Phase: phase, Item: it})
	return len(o.nodes) - 1
}

func (o *orderer) barrier(format string, args ...any) int {
	o.nodes = append(o.nodes, Node{label: fmt.Sprintf(format, args...)})
	return len(o.nodes) - 1
}

// edge orders two nodes, if both exist. Nothing is put before a step in doubt, since
// no run settles it.
func (o *orderer) edge(e graph.Edge) {
	if e.From != none && e.To != none && o.nodes[e.To].Phase != Blocked {
		o.edges = append(o.edges, e)
	}
}

// before puts one node before another, which is skipped if the first does not succeed.
func (o *orderer) before(from, to int, strength graph.Strength) {
	o.edge(graph.Edge{From: from, To: to, Strength: strength})
}

// earlier puts one node before another, which runs however the first ends.
func (o *orderer) earlier(from, to int, strength graph.Strength) {
	o.edge(graph.Edge{From: from, To: to, Strength: strength, OrderOnly: true})
}

func (o *orderer) addItem(it *Item) {
	n := &itemNodes{item: it, apply: none, done: none, remove: none, cleanUp: none}
	switch {
	case it.Action == plan.Doubt:
		n.apply = o.node(Blocked, it)
		n.done = n.apply
	case it.NotDue:
		if !it.Excluded {
			n.cleanUp = o.node(CleanUp, it)
		}
	case it.IsHook():
		n.apply = o.node(Apply, it)
		n.done = n.apply
		n.cleanUp = o.node(CleanUp, it)
	case it.Want != nil:
		n.apply = o.node(Apply, it)
		n.done = o.node(Await, it)
		o.before(n.apply, n.done, graph.Hard)
	}
	if it.Removal != nil {
		n.remove = o.node(Remove, it)
		o.byOID[it.Removal.Object.OID] = n
		if it.DeletesFirst() {
			o.before(n.remove, n.apply, graph.Hard)
		}
	}
	if o.byOID[it.Object.OID] == nil {
		o.byOID[it.Object.OID] = n
	}
	if o.byKey[it.Key] == nil && n.apply != none {
		o.byKey[it.Key] = n
	}
	o.all = append(o.all, n)
}

// byNeeds applies each resource after those that it needs.
func (o *orderer) byNeeds() {
	for _, n := range o.all {
		if n.item.Want == nil || n.apply == none {
			continue
		}
		for _, need := range n.item.Want.Needs {
			dependency := o.byKey[need.Key]
			if dependency == nil {
				continue
			}
			from := dependency.done
			if need.Present {
				from = dependency.apply
			}
			o.before(from, n.apply, link.Strength(need))
			// This keeps the time without an object short, where the order of deletes allows.
			if n.item.DeletesFirst() {
				o.before(from, n.remove, graph.Preferred)
			}
		}
	}
}
