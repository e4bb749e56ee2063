package planner

import (
	"fmt"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Removal is the end of one object.
type Removal struct {
	Object resource.Object
	// Instance is Object decoded, and Gone says that the target no longer has it.
	Instance runtimes.Instance
	Gone     bool
	// Aliases are the names by which it is known to be the same thing as another object.
	Aliases []Alias
	// File is the file that it is, if any. Inherited says that a resource of another
	// kind has that file, or is to write it.
	File      File
	Inherited bool
	// Survivors are the objects that must stop needing it first.
	Survivors []resource.OID

	// Facts are what the gate is told, and Ruling is what it answers.
	Facts  Facts
	Ruling Ruling
}

// Deletes reports whether the removal comes to a call that destroys something.
func (r *Removal) Deletes() bool { return r != nil && r.Ruling.Fate == Delete && !r.Gone }

// Observe takes in what the target shows of the object.
func (r *Removal) Observe(observed Observation) {
	switch {
	case observed.Ours():
		r.Instance = observed.OntoInstance(r.Instance)
	case observed.Elsewhere:
		r.Facts.NotOurs = "it was made in another target, which this run does not reach"
	case observed.Presence == runtimes.Foreign:
		r.Facts.NotOurs = "it is no longer this stack's"
		if observed.Detail != "" {
			r.Facts.NotOurs += " (" + observed.Detail + ")"
		}
	case observed.Presence == runtimes.Absent:
		r.Gone = true
	}
}

// Prune gives a [Removal] to every object that the input has no more use for, and adds
// items for those that it no longer names. inScope says which objects the run may touch.
// Whether each may really go is for [Guard] to say.
func Prune(state *snapshot.State, items []*Item, inScope func(resource.Object) bool) []*Item {
	p := pruner{state: state, items: items, byKey: firstByKey(items), claimed: map[resource.OID]bool{}}
	for _, it := range items {
		p.claimed[it.Object.OID] = true
		if it.Action == plan.Replace {
			it.Removal = &Removal{Object: it.Object}
		}
	}
	p.addDoubts()
	for _, o := range state.Objects() {
		if !p.claimed[o.OID] && inScope(o) {
			p.remove(o)
		}
	}
	for _, it := range p.items {
		if it.Removal != nil {
			p.noteProtection(it)
		}
	}
	return p.items
}

type pruner struct {
	state *snapshot.State
	items []*Item
	byKey map[resource.Key]*Item
	// claimed holds the objects that some item already speaks for.
	claimed map[resource.OID]bool
}

// firstByKey indexes the items that stand for a key. Of a hook's items, one that is
// in doubt counts before the others.
func firstByKey(items []*Item) map[resource.Key]*Item {
	byKey := make(map[resource.Key]*Item, len(items))
	for _, it := range items {
		first := it.Want != nil && byKey[it.Key] == nil
		if first || it.Action == plan.Doubt {
			byKey[it.Key] = it
		}
	}
	return byKey
}

// addDoubts adds an item for each op in doubt that no wanted resource stands for.
func (p *pruner) addDoubts() {
	for _, op := range p.state.Pending() {
		it := p.byKey[op.Object.Key]
		if it == nil {
			it = ItemOf(op.Object, plan.Doubt)
			it.Note = op.Error
			p.byKey[it.Key] = it
			p.items = append(p.items, it)
		}
		if it.Want == nil {
			it.Doubts = append(it.Doubts, op)
		}
		p.claimed[op.Object.OID] = true
	}
}

func (p *pruner) remove(o resource.Object) {
	successor := p.byKey[o.Key]
	switch {
	case successor == nil:
	case successor.Action == plan.Doubt:
		return
	case successor.Action == plan.Create && !o.Rules.ReadOnly && !p.state.Deposed(o):
		// The key now wants an object of another name, which can stand beside the old.
		successor.Action = plan.Replace
		successor.CreateFirst = true
		successor.Removal = &Removal{Object: o}
		return
	}
	it := ItemOf(o, plan.Delete)
	it.Removal = &Removal{Object: o}
	if p.state.Deposed(o) {
		it.Note = "left over from a replacement"
	}
	p.items = append(p.items, it)
}

// noteProtection works out what protects the object that an item removes.
func (p *pruner) noteProtection(it *Item) {
	o := it.Removal.Object
	facts := &it.Removal.Facts
	alreadyGoing := it.Observed.Presence == runtimes.Terminating && it.Object.OID == o.OID
	if alreadyGoing {
		// Nothing can save it, so its loss needs nobody's review.
		facts.Approved = true
		facts.LossApproved = true
		return
	}
	facts.Standing = StandingProtection(p.state, o)
	facts.Wanted = ProtectionOf(o.Rules)
	// The input has the last word on a key that it still names.
	successor := p.byKey[it.Key]
	if successor != nil && successor.Want != nil && !successor.Excluded && !o.Rules.ReadOnly {
		facts.Wanted = Protection{Protected: successor.Want.Rules.Protect, Retained: successor.Want.Rules.Retain}
	}
}

// UseOwnProtection has each object that an undo removes go by its own record. It is one
// that the failed apply made, and the rules of its key are those of the object that comes
// back, which were never meant for it.
func UseOwnProtection(items []*Item) {
	for _, it := range items {
		if it.Removal != nil {
			own := ProtectionOf(it.Removal.Object.Rules)
			it.Removal.Facts.Standing = own
			it.Removal.Facts.Wanted = own
		}
	}
}

// CheckExcluded refuses a step that needs something which the run's targets leave
// unmade. What is only unready is waited for.
func CheckExcluded(state *snapshot.State, items []*Item) spec.Problems {
	var problems spec.Problems
	byKey := firstByKey(items)
	for _, it := range items {
		if it.Want == nil || !it.Active() {
			continue
		}
		for _, need := range it.Want.Needs {
			dependency := byKey[need.Key]
			leftOut := dependency != nil && dependency.Excluded && dependency.Action != plan.Doubt
			if !leftOut || dependency.IsHook() || need.Inferred {
				continue
			}
			o := dependency.Object
			standsForKey := o.OID != 0 && o.Key == dependency.Key && !state.Deposed(o)
			switch {
			case !standsForKey || o.Status == resource.Tainted:
				message := fmt.Sprintf("needs %s, which is not in place and is left out of this run; target that too", dependency.Key)
				problems = append(problems, it.Problem(message))
			case o.Status == resource.Unready && !need.Present:
				dependency.Action = plan.Wait
			}
		}
	}
	return problems
}

// NoteStandIns tells each item of the objects that it needs and that still have an old key,
// because the run leaves their renames out.
func NoteStandIns(items []*Item) {
	byKey := firstByKey(items)
	for _, it := range items {
		for _, key := range it.Needs {
			needed := byKey[key]
			if needed != nil && needed.Excluded && needed.Object.OID != 0 && needed.Object.Key != key {
				it.StandIns = append(it.StandIns, resource.Edge{Key: key, OID: needed.Object.OID})
			}
		}
	}
}

// HideBorrowed hides the steps that let go of an object which the stack only made sure
// was there, as it does with the namespace that it is asked to create. Nobody wrote such
// an object into the input, and nothing happens to it, so its going is no change.
func HideBorrowed(items []*Item) {
	for _, it := range items {
		if it.Action != plan.Forget || it.Removal == nil {
			continue
		}
		rules := it.Removal.Object.Rules
		it.Hidden = rules.Early && rules.Adopt && rules.Retain
	}
}
