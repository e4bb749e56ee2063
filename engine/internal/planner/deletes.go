package planner

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// This file holds the rules that order deletes.

// moved returns the node after which a resource no longer leans on old objects.
func (o *orderer) moved(n *itemNodes) int {
	if o.options.NoWait {
		return n.apply
	}
	return n.done
}

// remover returns the nodes of the item that removes what an edge leads to, if any does.
func (o *orderer) remover(edge resource.Edge) *itemNodes {
	needed, exists := o.state.Follow(edge)
	n := o.byOID[needed.OID]
	if exists && n != nil && n.removes(needed.OID) {
		return n
	}
	return nil
}

// byRecordedEdges removes an object only after those that need it have gone or moved.
func (o *orderer) byRecordedEdges() {
	for _, object := range o.state.Objects() {
		dependent := cmp.Or(o.byOID[object.OID], o.byKey[object.Key])
		if dependent == nil {
			continue
		}
		for _, edge := range object.Edges {
			needed := o.remover(edge)
			if needed != nil && needed != dependent {
				o.removeAfter(needed, dependent, dependent.removes(object.OID), edge.Since)
			}
		}
	}
}

// removeAfter orders the removal of a needed object after its dependent. goesToo says
// that the dependent object is removed as well, and age is that of the edge.
func (o *orderer) removeAfter(needed, dependent *itemNodes, goesToo bool, age uint64) {
	inPlace := needed.item.DeletesFirst()
	switch {
	case dependent.item.Action == plan.Doubt:
		o.before(dependent.apply, needed.remove, graph.Hard)
	case goesToo && inPlace && !dependent.item.DeletesFirst():
		// The old dependent goes first only if that holds nothing else up.
		o.before(dependent.remove, needed.remove, graph.Inferred)
	case goesToo:
		o.edge(graph.Edge{From: dependent.remove, To: needed.remove, Strength: graph.Recorded, Age: age})
		// The dependent's replacement may turn out needless, and it then only moves.
		if dependent.item.Want != nil && !inPlace {
			o.before(o.moved(dependent), needed.remove, graph.Hard)
		}
	case !inPlace:
		o.before(o.moved(dependent), needed.remove, graph.Hard)
	}
}

// byDoubtsAndSuccessors keeps what a call in doubt may need, and removes a key's old
// object only after its new one is in place.
func (o *orderer) byDoubtsAndSuccessors() {
	for _, n := range o.all {
		for _, op := range n.item.Doubts {
			for _, edge := range op.Object.Edges {
				needed := o.remover(edge)
				if needed != nil {
					o.before(n.apply, needed.remove, graph.Hard)
				}
			}
		}
		successor := o.byKey[n.item.Key]
		if successor != nil && n.pruned() {
			o.before(o.moved(successor), n.remove, graph.Hard)
		}
	}
}

// pruneLast puts deletes after everything else, and early objects after the other deletes.
func (o *orderer) pruneLast() {
	applied := o.barrier("the end of applying")
	removed := o.barrier("the end of deleting")
	for _, n := range o.all {
		if !o.options.Destroying {
			o.earlier(n.done, applied, graph.Hard)
		}
		o.earlier(n.cleanUp, removed, graph.Hard)
		if !n.pruned() {
			continue
		}
		o.earlier(applied, n.remove, graph.Preferred)
		if n.item.Removal.Object.Rules.Early {
			o.earlier(removed, n.remove, graph.Preferred)
		} else {
			o.earlier(n.remove, removed, graph.Hard)
		}
	}
}

// pruneAfterHooks keeps a source's objects until the hooks that come before its
// changes have succeeded.
func (o *orderer) pruneAfterHooks() {
	if o.options.Destroying {
		return // The stages already hold the deletes.
	}
	passed := map[string]int{}
	for _, n := range o.all {
		if !n.item.IsHook() || n.apply == none || stageOfHook(n.item) == resource.Post {
			continue
		}
		source := n.item.Want.Rules.Source
		if _, known := passed[source]; !known {
			passed[source] = o.barrier("the end of the early hooks")
		}
		o.before(n.done, passed[source], graph.Hard)
	}
	for _, n := range o.all {
		if !n.pruned() {
			continue
		}
		if barrier, known := passed[n.item.Removal.Object.Rules.Source]; known {
			o.before(barrier, n.remove, graph.Preferred)
		}
	}
}

// spareDoubtedCreates deletes no object that lacks a unique name while a create of its kind is
// in doubt. The object may have gone unseen, and what has its id now may be of that create's making.
func (o *orderer) spareDoubtedCreates() {
	doubted := map[Kind]int{}
	for _, n := range o.all {
		for _, op := range n.item.Doubts {
			if op.Step.Verb == journal.Create {
				doubted[KindOf(op.Object)] = n.apply
			}
		}
	}
	for _, n := range o.all {
		if !n.item.Removal.Deletes() || !MayShare(n.item.Removal.Object) {
			continue
		}
		if create, known := doubted[KindOf(n.item.Removal.Object)]; known {
			o.before(create, n.remove, graph.Hard)
		}
	}
}

// keepWhileInDoubt keeps an object if a doubt holds back a create of its kind
// and source. A run goes on past a doubt, and that create may be meant to take the object's place.
func (o *orderer) keepWhileInDoubt() {
	type family struct {
		kind   Kind
		source string
	}
	heldBack := o.behindDoubts()
	untried := map[family]int{}
	for _, n := range o.all {
		if heldBack[n.apply] && n.item.mayCreate() && n.item.Action != plan.Replace {
			untried[family{n.item.Kind(), n.item.Want.Rules.Source}] = n.apply
		}
	}
	for _, n := range o.all {
		if !n.pruned() || !n.item.Removal.Deletes() {
			continue
		}
		old := n.item.Removal.Object
		if create, known := untried[family{KindOf(old), old.Rules.Source}]; known {
			o.before(create, n.remove, graph.Preferred)
		}
	}
}

// behindDoubts returns the nodes that are in doubt, and those that the edges so far have
// skipped for that.
func (o *orderer) behindDoubts() map[int]bool {
	var queue []int
	for index, node := range o.nodes {
		if node.Phase == Blocked {
			queue = append(queue, index)
		}
	}
	if len(queue) == 0 {
		return nil
	}
	successors := map[int][]int{}
	for _, edge := range o.edges {
		if !edge.OrderOnly {
			successors[edge.From] = append(successors[edge.From], edge.To)
		}
	}
	reached := map[int]bool{}
	for len(queue) > 0 {
		index := queue[0]
		queue = queue[1:]
		if !reached[index] {
			reached[index] = true
			queue = append(queue, successors[index]...)
		}
	}
	return reached
}

// pruneAfterCreates keeps an object for as long as a create of its kind has not
// succeeded, if it holds data or has no unique name. That create may be meant as its
// successor, and may have failed for the very reason that the object is there.
func (o *orderer) pruneAfterCreates() {
	atRisk := map[Kind][]*itemNodes{}
	for _, n := range o.all {
		removal := n.item.Removal
		if !n.pruned() || !removal.Deletes() {
			continue
		}
		holdsData := removal.Facts.Data.What != ""
		if MayShare(removal.Object) || holdsData {
			kind := KindOf(removal.Object)
			atRisk[kind] = append(atRisk[kind], n)
		}
	}
	created := map[Kind]int{}
	for _, n := range o.all {
		kind := n.item.Kind()
		if atRisk[kind] == nil || !n.item.mayCreate() {
			continue
		}
		if _, known := created[kind]; !known {
			created[kind] = o.barrier("the end of creating every %s", kind.Type)
			for _, pruned := range atRisk[kind] {
				o.before(created[kind], pruned.remove, graph.Preferred)
			}
		}
		o.before(n.apply, created[kind], graph.Hard)
	}
}

// removeTwinsFirst has a replacement in place wait for every other one that deletes the
// same real thing. A delete that came later would strike the new object.
func (o *orderer) removeTwinsFirst() {
	byAlias := map[Alias][]*itemNodes{}
	for _, n := range o.all {
		if !n.item.DeletesFirst() || !n.item.Removal.Deletes() {
			continue
		}
		for _, alias := range n.item.Removal.Aliases {
			for _, twin := range byAlias[alias] {
				o.before(twin.remove, n.apply, graph.Preferred)
				o.before(n.remove, twin.apply, graph.Preferred)
			}
			byAlias[alias] = append(byAlias[alias], n)
		}
	}
}

// mayCreate reports whether the item makes an object, or may have made one.
func (it *Item) mayCreate() bool {
	if it.Want == nil || it.IsHook() {
		return false
	}
	doubtedCreate := it.Action == plan.Doubt && it.Object.OID == 0
	return it.Action == plan.Create || it.Action == plan.Replace || doubtedCreate
}

// recheckOf returns the one node that looks at an item's object again, after its own step.
func (o *orderer) recheckOf(it *Item) int {
	if recheck, known := o.rechecks[it]; known {
		return recheck
	}
	recheck := o.node(Recheck, it)
	o.rechecks[it] = recheck
	own := o.byKey[it.Key]
	if own != nil {
		o.before(own.done, recheck, graph.Hard)
	}
	return recheck
}

// recheckAfterReplacements looks at an object again once the old object of something that
// it depends on is deleted, where that comes after its own step.
func (o *orderer) recheckAfterReplacements() {
	for _, n := range o.all {
		if !n.item.keepsItsObject() {
			continue
		}
		for _, edge := range n.item.Object.Edges {
			needed := o.remover(edge)
			if needed == nil || !needed.pruned() || !needed.item.Removal.Deletes() {
				continue
			}
			stillNeeded := func(need resource.Need) bool { return need.Key == needed.item.Key && !need.Inferred }
			if slices.ContainsFunc(n.item.Want.Needs, stillNeeded) {
				o.before(needed.remove, o.recheckOf(n.item), graph.Hard)
			}
		}
	}
}

// recheckAfterDeletes looks at each survivor again once the deletes of its kind are over.
func (o *orderer) recheckAfterDeletes() {
	deleted := map[Kind]int{}
	for _, it := range o.options.Rechecks {
		if _, known := deleted[it.Kind()]; !known {
			deleted[it.Kind()] = o.barrier("the end of deleting every %s", it.Type)
		}
		o.before(deleted[it.Kind()], o.recheckOf(it), graph.Hard)
	}
	for _, n := range o.all {
		if !n.item.Removal.Deletes() {
			continue
		}
		if barrier, known := deleted[KindOf(n.item.Removal.Object)]; known {
			o.earlier(n.remove, barrier, graph.Hard)
		}
	}
}
