package planner

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Guard takes every removal of a plan through the [Gate], and makes the plan's steps
// say what the gate ruled.
type Guard struct {
	state   *snapshot.State
	consent Consent
	// dependents lists, for each object, the objects that need it.
	dependents map[resource.OID][]resource.Object

	// Kept lists the steps that the gate took out of the plan.
	Kept []Kept
}

// Kept is a delete or a replacement that is left for a later run.
type Kept struct {
	Key    resource.Key
	Action plan.Action
	Ruling Ruling
}

// NewGuard returns the guard of a plan against state.
func NewGuard(state *snapshot.State, consent Consent) *Guard {
	g := &Guard{state: state, consent: consent, dependents: map[resource.OID][]resource.Object{}}
	for _, o := range state.Objects() {
		for _, edge := range o.Edges {
			needed, ok := state.Follow(edge)
			if ok && needed.OID != o.OID {
				g.dependents[needed.OID] = append(g.dependents[needed.OID], o)
			}
		}
	}
	return g
}

// Rule asks the gate about each removal, and returns the items without those that it
// keeps. It may be called again once more facts are known.
func (g *Guard) Rule(items []*Item) ([]*Item, spec.Problems) {
	// An object that is kept keeps what it needs, so each one calls for another round.
	for again := true; again; {
		again = g.ruleOnce(items)
	}
	items = slices.DeleteFunc(items, func(it *Item) bool { return it.Action == plan.Delete && it.Removal == nil })
	var problems spec.Problems
	for _, it := range items {
		if it.Removal != nil && it.Removal.Ruling.Fate == Refuse {
			problems = append(problems, it.ProblemOf(whyRefused(it)))
		}
	}
	return items, problems
}

// ruleOnce rules on every removal, and reports whether the gate kept any.
func (g *Guard) ruleOnce(items []*Item) (kept bool) {
	owners := g.owners(items)
	for _, it := range items {
		removal := it.Removal
		if removal == nil {
			g.ruleOnHook(it)
			continue
		}
		g.noteDependents(it, owners)
		removal.Facts.Run = g.consent
		removal.Ruling = Gate(removal.Facts)
		if removal.Ruling.Fate == Keep {
			delete(owners, removal.Object.OID)
			g.keep(it)
			kept = true
		}
	}
	return kept
}

// ruleOnHook leaves out a hook that may not delete what stands in its place.
func (g *Guard) ruleOnHook(it *Item) {
	if !it.StartsHook {
		return
	}
	facts := HookFacts(it.Object)
	facts.Data = it.Data
	facts.Run = g.consent
	ruling := Gate(facts)
	if ruling.Fate == Keep {
		g.Kept = append(g.Kept, Kept{Key: it.Key, Action: it.Action, Ruling: ruling})
		it.Action = plan.Unchanged
		it.StartsHook = false
		it.Data = runtimes.Data{}
	}
}

// HookFacts returns the facts of an object that a hook deletes: what it left behind
// itself, which is meant to go, or what stood under its key before it became a hook.
func HookFacts(o resource.Object) Facts {
	protected := o.Rules.Protect && o.Rules.Hook == nil
	return Facts{Wanted: Protection{Protected: protected}, Made: true}
}

// owners returns the item that changes or removes each object, or holds it in doubt.
func (g *Guard) owners(items []*Item) map[resource.OID]*Item {
	owners := make(map[resource.OID]*Item, len(items))
	inDoubt := map[resource.Key]*Item{}
	for _, it := range items {
		if it.Action == plan.Doubt {
			inDoubt[it.Key] = it
		}
		if !it.Excluded || it.Action == plan.Doubt {
			owners[it.Object.OID] = it
		}
		if it.Removal != nil {
			owners[it.Removal.Object.OID] = it
		}
	}
	if len(inDoubt) == 0 {
		return owners
	}
	for _, o := range g.state.Objects() {
		if owners[o.OID] == nil {
			owners[o.OID] = inDoubt[o.Key]
		}
	}
	return owners
}

// noteDependents sorts what needs an item's old object: those that the run leaves as
// they are go on needing it, and those that it updates must have moved on first.
func (g *Guard) noteDependents(it *Item, owners map[resource.OID]*Item) {
	removal := it.Removal
	o := removal.Object
	removal.Facts.NeededBy = ""
	removal.Facts.OnlyRead = o.Rules.ReadOnly
	removal.Survivors = nil
	for _, dependent := range g.dependents[o.OID] {
		owner := owners[dependent.OID]
		switch {
		case owner == nil:
			removal.Facts.NeededBy = dependent.Key
		case owner.Removal == nil || owner.Removal.Object.OID != dependent.OID:
			removal.Survivors = append(removal.Survivors, dependent.OID)
		}
	}
	leftOver := it.Want == nil && g.state.Deposed(o)
	superseded := it.Want != nil && it.Object.OID != o.OID
	removal.Facts.Targeted = !leftOver && !superseded
}

// keep takes a removal out of the plan.
func (g *Guard) keep(it *Item) {
	removal := it.Removal
	it.Removal = nil
	if g.consent.Resumed && it.Want != nil && it.Object.OID == removal.Object.OID && it.Object.Status == resource.Tainted {
		// Nothing can go on with an object that is broken, so all that needs it waits too.
		it.Hold("it is broken and has to be replaced, but " + removal.Ruling.Reason)
		return
	}
	g.Kept = append(g.Kept, Kept{Key: it.Key, Action: it.Action, Ruling: removal.Ruling})
	switch {
	case it.Want == nil:
	case it.Object.OID != removal.Object.OID:
		it.Action = plan.Create
		it.Note = "the old object stays for now, since " + removal.Ruling.Reason
	default:
		it.Action = plan.Unchanged
		it.Excluded = true
	}
}

// whyRefused says why the gate refused an item's removal.
func whyRefused(it *Item) error {
	facts := it.Removal.Facts
	switch {
	case it.Removal.Ruling.Rule == IsNeeded:
		return refusal.New(refusal.ErrStranded, "this run would %s it and strand %s, which needs it", it.Action, facts.NeededBy)
	case facts.Run.Rollback:
		return fmt.Errorf("is protected, and this run would %s it; a rollback never lifts protection, so apply it without its protection first", it.Action)
	}
	return fmt.Errorf("is protected, and this run would %s it; apply it without its protection first", it.Action)
}

// Mark writes the rulings into the steps, for people and policies to read.
func (g *Guard) Mark(items []*Item) {
	for _, it := range items {
		removal := it.Removal
		switch {
		case removal == nil && it.Action == plan.Update && it.UpdateVerdict.Loses.What != "":
			g.markData(it, DataIn(it.UpdateVerdict.Loses, it.Want.Rules))
		case removal == nil && it.ChangesAddress():
			// An undo only goes back to the address that the object had.
			if !g.consent.Unreviewed {
				g.markData(it, it.Data)
			}
		case removal == nil:
			g.markData(it, it.Data)
		case removal.Ruling.Fate == LetGo && it.Want == nil:
			it.Action = plan.Forget
			it.AddNote(removal.Ruling.Reason)
		case removal.Ruling.Fate == LetGo && removal.Ruling.Reason != "":
			it.AddNote("the old object is not deleted: " + removal.Ruling.Reason)
		case removal.Ruling.Fate == Delete:
			g.markData(it, removal.Facts.Data)
			if removal.Gone && it.Want == nil {
				it.AddNote("it is already gone")
			}
		}
	}
}

func (g *Guard) markData(it *Item, data runtimes.Data) {
	it.Holds = data.What
	it.Precious = g.consent.Guards(data)
}
