package planner

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Prune gives every object that must go a [Removal], adding items for those that
// the input no longer names. It refuses what is protected or still needed.
func Prune(state *snapshot.State, items []*Item, selection Selection) ([]*Item, error) {
	p := pruner{state: state, selection: selection, items: items, byKey: map[resource.Key]*Item{}, owner: map[resource.OID]*Item{}}
	for _, it := range items {
		if p.byKey[it.Key] == nil || it.Action == plan.Doubt {
			p.byKey[it.Key] = it
		}
		if it.Object.OID != 0 {
			p.owner[it.Object.OID] = it
		}
		if it.Action == plan.Replace {
			it.Removal = &Removal{Object: it.Object}
		}
	}
	p.addDoubts()
	objects := state.Objects()
	for _, o := range objects {
		if p.owner[o.OID] == nil && selection.Covers(o.Key) {
			p.remove(o)
		}
	}
	p.guard(objects)
	p.checkExcluded()
	return p.items, p.problems.Err()
}

type pruner struct {
	state     *snapshot.State
	selection Selection
	items     []*Item
	byKey     map[resource.Key]*Item
	// owner is the item that changes or removes each object.
	owner    map[resource.OID]*Item
	problems spec.Problems
}

// addDoubts adds an item for each op in doubt that no wanted resource stands for.
func (p *pruner) addDoubts() {
	for _, op := range p.state.Pending() {
		it := p.byKey[op.Object.Key]
		if it == nil {
			it = ItemOf(op.Object, plan.Doubt)
			it.Note, p.byKey[it.Key], p.items = op.Error, it, append(p.items, it)
		}
		if it.Want == nil {
			it.Doubts = append(it.Doubts, op)
		}
		if p.owner[op.Object.OID] == nil {
			p.owner[op.Object.OID] = it
		}
	}
}

func (p *pruner) remove(o resource.Object) {
	successor := p.byKey[o.Key]
	if successor != nil && successor.Action == plan.Doubt {
		p.owner[o.OID] = successor
		return
	}
	if successor != nil && successor.Action == plan.Create && !o.Rules.ReadOnly && !p.state.Deposed(o) {
		successor.Action, successor.CreateFirst, successor.Removal = plan.Replace, true, &Removal{Object: o}
		p.owner[o.OID] = successor
		return
	}
	it := ItemOf(o, plan.Delete)
	it.Removal, p.owner[o.OID], p.items = &Removal{Object: o}, it, append(p.items, it)
	if p.state.Deposed(o) {
		it.Note = "left over from a replacement"
	}
}

// guard checks each removal against protection, and against the objects that stay.
func (p *pruner) guard(objects []resource.Object) {
	dependents := map[resource.OID][]resource.Object{}
	for _, o := range objects {
		for _, e := range o.Edges {
			if needed, ok := p.state.Follow(e); ok && needed.OID != o.OID {
				dependents[needed.OID] = append(dependents[needed.OID], o)
			}
		}
	}
	p.spareNeeded(dependents)
	for _, it := range p.items {
		if it.Removal == nil {
			continue
		}
		o := &it.Removal.Object
		// The input has the last word on a key that it still names.
		if heir := p.heir(it); heir != nil && !o.Rules.ReadOnly {
			o.Rules.Protect, o.Rules.Retain = heir.Want.Rules.Protect, heir.Want.Rules.Retain
		}
		if it.Observed.Presence == runtimes.Terminating && it.Object.OID == o.OID {
			o.Rules.Protect, o.Rules.Retain = false, false
		}
		if Retained(*o) {
			if it.Action == plan.Delete {
				it.Action = plan.Forget
			}
			continue
		}
		it.Precious = o.Rules.Precious || it.Want != nil && it.Want.Rules.Precious
		if o.Rules.Protect {
			p.problems = append(p.problems, it.Problem(fmt.Sprintf("is protected, and this run would %s it; apply it without its protection first", it.Action)))
		}
		for _, d := range dependents[o.OID] {
			if p.untouched(d) {
				p.problems = append(p.problems, it.Problem(fmt.Sprintf("this run would %s it and strand %s, which needs it; target that too, or pass --target-dependents", it.Action, d.Key)))
			} else if owner := p.owner[d.OID]; owner.Removal == nil || owner.Removal.Object.OID != d.OID {
				it.Removal.Survivors = append(it.Removal.Survivors, d.OID)
			}
		}
	}
}

// spareNeeded leaves for a later run each superseded object that something outside
// this run still needs.
func (p *pruner) spareNeeded(dependents map[resource.OID][]resource.Object) {
	for again := p.selection.Partial(); again; {
		again = false
		for _, it := range p.items {
			if it.Removal == nil {
				continue
			}
			o := it.Removal.Object
			superseded := p.state.Deposed(o) && it.Action == plan.Delete || it.Action == plan.Replace && it.CreateFirst && it.Object.OID != o.OID
			if superseded && !o.Rules.Protect && slices.ContainsFunc(dependents[o.OID], p.untouched) {
				if it.Removal, again = nil, true; it.Want != nil {
					it.Action, it.Note = plan.Create, "the old object stays until its dependents have moved"
				}
				delete(p.owner, o.OID)
			}
		}
	}
	p.items = slices.DeleteFunc(p.items, func(it *Item) bool { return it.Action == plan.Delete && it.Removal == nil })
}

func (p *pruner) heir(it *Item) *Item {
	if heir := p.byKey[it.Key]; heir != nil && heir.Want != nil && !heir.Excluded {
		return heir
	}
	return nil
}

func (p *pruner) untouched(o resource.Object) bool {
	owner := p.owner[o.OID]
	return owner == nil || owner.Action != plan.Doubt && owner.Excluded
}

// checkExcluded refuses a step that needs something which this run leaves unmade.
func (p *pruner) checkExcluded() {
	for _, it := range p.items {
		if it.Want == nil || it.Excluded || it.NotDue {
			continue
		}
		for _, need := range it.Want.Needs {
			dep := p.byKey[need.Key]
			if dep == nil || !dep.Excluded || dep.IsHook() || dep.Action == plan.Doubt || need.Inferred {
				continue
			}
			switch o := dep.Object; {
			case o.OID == 0 || o.Key != dep.Key || p.state.Deposed(o) || o.Status == resource.Tainted:
				p.problems = append(p.problems, it.Problem(fmt.Sprintf("needs %s, which is not in place and is left out of this run; target that too", dep.Key)))
			case o.Status == resource.Unready && !need.Present:
				dep.Action = plan.Wait
			}
		}
	}
}

// Retained reports whether o is let go of instead of deleted.
func Retained(o resource.Object) bool { return o.Rules.Retain || o.Rules.ReadOnly }
