package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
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

// Schedule is the graph that a run walks.
type Schedule struct {
	Nodes []Node
	*graph.Graph
}

// Steps lists the steps that people are shown, in an order in which they could run.
func (s *Schedule) Steps() []plan.Step {
	var steps []plan.Step
	for _, n := range s.Sorted {
		node := s.Nodes[n]
		leads := node.Phase == Apply || node.Phase == Blocked || node.Phase == Remove && node.Item.Want == nil
		if leads && node.Item.Shown() {
			steps = append(steps, node.Item.Step)
		}
	}
	return steps
}

// Ordering holds the options of a run that bear on order.
type Ordering struct {
	// NoWait waits for readiness only where a dependent asks for it.
	NoWait bool
	// Destroying puts deletes between the hooks of the two outer stages.
	Destroying bool
}

const none = -1

// places holds the nodes of one item. done is the last of those that make it.
type places struct {
	*Item
	apply, done, remove, cleanUp int
}

type orderer struct {
	Ordering
	state *snapshot.State
	nodes []Node
	edges []graph.Edge
	all   []*places
	// byKey has the first item that wants each key; byOID, the owner of each object.
	byKey map[resource.Key]*places
	byOID map[resource.OID]*places
}

// Order builds the schedule of items, or reports a cycle with its path.
func Order(state *snapshot.State, items []*Item, options Ordering) (*Schedule, error) {
	o := &orderer{Ordering: options, state: state, byKey: make(map[resource.Key]*places, len(items)), byOID: make(map[resource.OID]*places, len(items))}
	for _, it := range items {
		o.place(it)
	}
	o.byNeeds()
	o.byRecordedEdges()
	o.byStages()
	o.byGroups()
	o.pruneLast()

	g, cycle := graph.New(len(o.nodes), o.edges)
	if cycle != nil {
		names := make([]string, len(cycle))
		for i, n := range cycle {
			names[i] = o.nodes[n].String()
		}
		return nil, fmt.Errorf("no order satisfies every rule, since each of these must come before the next: %s; change one of their dependencies, weights or ordering rules",
			strings.Join(slices.Compact(names), " -> "))
	}
	for _, n := range slices.Backward(g.Sorted) {
		o.nodes[n].Needed = slices.ContainsFunc(g.Out[n], func(e graph.Edge) bool {
			to := o.nodes[e.To]
			return !e.OrderOnly && (to.Needed || to.Phase != Barrier && to.Phase != Await && to.Item.insists())
		})
	}
	return &Schedule{o.nodes, g}, nil
}

// insists reports whether a step has to wait for what it depends on even in a run
// that waits for as little as it can: it changes something, or lacks a value.
func (it *Item) insists() bool {
	return it.Action.Changes() || it.Deferred && (!it.Want.Rules.ReadOnly || len(it.Want.Refers) > 0)
}

func (o *orderer) node(phase Phase, it *Item) int {
	o.nodes = append(o.nodes, Node{Phase: phase, Item: it})
	return len(o.nodes) - 1
}

func (o *orderer) barrier(format string, args ...any) int {
	o.nodes = append(o.nodes, Node{label: fmt.Sprintf(format, args...)})
	return len(o.nodes) - 1
}

// edge orders two nodes, if both exist. Nothing is put before a step in doubt,
// which is settled by no run.
func (o *orderer) edge(e graph.Edge) {
	if e.From != none && e.To != none && o.nodes[e.To].Phase != Blocked {
		o.edges = append(o.edges, e)
	}
}

func (o *orderer) before(from, to int, strength graph.Strength) {
	o.edge(graph.Edge{From: from, To: to, Strength: strength})
}

func (o *orderer) place(it *Item) {
	p := &places{Item: it, apply: none, done: none, remove: none, cleanUp: none}
	switch {
	case it.Action == plan.Doubt:
		p.apply = o.node(Blocked, it)
		p.done = p.apply
	case it.NotDue:
		if !it.Excluded {
			p.cleanUp = o.node(CleanUp, it)
		}
	case it.IsHook():
		p.apply, p.cleanUp = o.node(Apply, it), o.node(CleanUp, it)
		p.done = p.apply
	case it.Want != nil:
		p.apply, p.done = o.node(Apply, it), o.node(Await, it)
		o.before(p.apply, p.done, graph.Hard)
	}
	if it.Removal != nil {
		p.remove = o.node(Remove, it)
		o.byOID[it.Removal.Object.OID] = p
		if p.DeletesFirst() {
			o.before(p.remove, p.apply, graph.Hard)
		}
	}
	if o.byOID[it.Object.OID] == nil {
		o.byOID[it.Object.OID] = p
	}
	if o.byKey[it.Key] == nil && p.apply != none {
		o.byKey[it.Key] = p
	}
	o.all = append(o.all, p)
}

// pruned reports whether the item removes an object once nothing needs it.
func (p *places) pruned() bool { return p.remove != none && !p.DeletesFirst() }

// first is the node with which the making of the resource starts.
func (p *places) first() int {
	if p.DeletesFirst() {
		return p.remove
	}
	return p.apply
}

// moved is the node after which a resource no longer leans on old objects.
func (o *orderer) moved(p *places) int {
	if o.NoWait {
		return p.apply
	}
	return p.done
}

func (o *orderer) byNeeds() {
	for _, p := range o.all {
		if p.Want == nil || p.apply == none {
			continue
		}
		for _, need := range p.Want.Needs {
			dep := o.byKey[need.Key]
			if dep == nil {
				continue
			}
			from := dep.done
			if need.Present {
				from = dep.apply
			}
			o.before(from, p.apply, link.Strength(need))
			if p.DeletesFirst() { // keep the gap short, where the order of deletes allows
				o.before(from, p.remove, graph.Preferred)
			}
		}
	}
}

// byRecordedEdges removes an object only after those that need it have gone or moved.
func (o *orderer) byRecordedEdges() {
	for _, object := range o.state.Objects() {
		p := cmp.Or(o.byOID[object.OID], o.byKey[object.Key])
		if p == nil {
			continue
		}
		removed := p.Removal != nil && p.Removal.Object.OID == object.OID
		for _, e := range object.Edges {
			dep := o.remover(e)
			switch {
			case dep == nil || dep == p:
			case p.Action == plan.Doubt:
				o.before(p.apply, dep.remove, graph.Hard)
			case removed && dep.DeletesFirst() && !p.DeletesFirst():
				// The old dependent goes first only if that holds nothing else up.
				o.before(p.remove, dep.remove, graph.Inferred)
			case removed:
				o.edge(graph.Edge{From: p.remove, To: dep.remove, Strength: graph.Recorded, Age: e.Since})
				if p.Want != nil && !dep.DeletesFirst() { // the replacement may turn out needless
					o.before(o.moved(p), dep.remove, graph.Hard)
				}
			case !dep.DeletesFirst():
				o.before(o.moved(p), dep.remove, graph.Hard)
			}
		}
	}
	for _, p := range o.all {
		for _, op := range p.Doubts {
			for _, e := range op.Object.Edges {
				if dep := o.remover(e); dep != nil {
					o.before(p.apply, dep.remove, graph.Hard)
				}
			}
		}
		if successor := o.byKey[p.Key]; successor != nil && p.pruned() {
			o.before(o.moved(successor), p.remove, graph.Hard)
		}
	}
}

// remover returns the item that removes what e leads to, if any does.
func (o *orderer) remover(e resource.Edge) *places {
	needed, ok := o.state.Follow(e)
	if p := o.byOID[needed.OID]; ok && p != nil && p.Removal != nil && p.Removal.Object.OID == needed.OID {
		return p
	}
	return nil
}

// pruneLast puts deletes after everything else, and early objects after the other deletes.
func (o *orderer) pruneLast() {
	applied, removed := o.barrier("the end of applying"), o.barrier("the end of deleting")
	prefer := func(from, to int) { o.edge(graph.Edge{From: from, To: to, Strength: graph.Preferred, OrderOnly: true}) }
	for _, p := range o.all {
		if !o.Destroying {
			o.edge(graph.Edge{From: p.done, To: applied, OrderOnly: true})
		}
		o.edge(graph.Edge{From: p.cleanUp, To: removed, OrderOnly: true})
		if !p.pruned() {
			continue
		}
		if prefer(applied, p.remove); p.Removal.Object.Rules.Early {
			prefer(removed, p.remove)
		} else {
			o.edge(graph.Edge{From: p.remove, To: removed, OrderOnly: true})
		}
	}
}
