package planner

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Intended returns the record o as the item wants it. removing holds the objects
// that the run removes.
func Intended(state *snapshot.State, it *Item, o resource.Object, removing map[resource.OID]bool) resource.Object {
	want := it.Want
	o.Key = want.Key
	o.Runtime = want.Runtime
	o.Type = want.Type
	o.Rules = want.Rules
	o.Config = want.Config
	o.Inputs = it.Digest
	o.Trigger = it.Trigger
	o.Pinned = it.Pinned
	wanted := wantedEdges(state, it, o.Edges, removing)
	o.Edges = slices.Concat(wanted, formerEdges(state, it, o, wanted))
	switch {
	case want.Rules.ReadOnly:
		o.Identity = ""
	case o.OID == 0:
		o.Identity = it.New.Identity
		o.Location = it.Observed.Location
	}
	return o
}

// wantedEdges returns an edge for each of an item's needs. Hooks come and go, so no
// edge leads to or from one.
func wantedEdges(state *snapshot.State, it *Item, before []resource.Edge, removing map[resource.OID]bool) (edges []resource.Edge) {
	if it.IsHook() {
		return nil
	}
	since := make(map[resource.Edge]uint64, len(before))
	for _, edge := range before {
		since[resource.Edge{OID: edge.OID, Key: edge.Key}] = edge.Since
	}
	for _, need := range it.Want.Needs {
		declared, _ := state.Declared(need.Key)
		if declared.Rules.Hook != nil {
			continue
		}
		edge := resource.Edge{Key: need.Key}
		needed, _ := state.Current(need.Key)
		// An inferred need may have given way in a cycle, so its key can still stand
		// for an object that is on its way out. The edge then follows the key.
		if !need.Inferred || !removing[needed.OID] {
			edge.OID = needed.OID
		}
		if i := slices.IndexFunc(it.StandIns, func(standIn resource.Edge) bool { return standIn.Key == need.Key }); i >= 0 {
			edge = it.StandIns[i]
		}
		edge.Since = cmp.Or(since[edge], state.Position().Seq)
		edges = append(edges, edge)
	}
	return edges
}

// formerEdges returns the edges of o that the item no longer wants and that must stay for
// now. Until an object is ready, an earlier version of it may still be serving, as the
// old Pods of a Deployment do, and that goes on needing what it needed.
func formerEdges(state *snapshot.State, it *Item, o resource.Object, wanted []resource.Edge) (former []resource.Edge) {
	if it.IsHook() || it.Want.Rules.ReadOnly {
		return nil
	}
	rolledOut := o.Status == resource.Ready || it.Observed.Status == resource.Ready
	kept := map[resource.OID]bool{}
	for _, edge := range wanted {
		needed, _ := state.Follow(edge)
		kept[needed.OID] = true
	}
	for _, edge := range o.Edges {
		needed, exists := state.Follow(edge)
		aboutToBeLeft := it.Writes() && !edge.Former
		mayBeInUse := !rolledOut || aboutToBeLeft
		if exists && mayBeInUse && !kept[needed.OID] {
			kept[needed.OID] = true
			former = append(former, resource.Edge{OID: needed.OID, Key: edge.Key, Since: edge.Since, Former: true})
		}
	}
	return former
}

func isFormer(edge resource.Edge) bool { return edge.Former }

func joinEdges(a, b []resource.Edge) []resource.Edge {
	joined := slices.Clone(a)
	for _, edge := range b {
		if !slices.Contains(a, edge) {
			joined = append(joined, edge)
		}
	}
	return joined
}
