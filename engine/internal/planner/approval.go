package planner

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// This file writes down what a plan's approval covers, and keeps a resume within that.

// Approve adds the steps of a plan to an approval.
func Approve(approval *journal.Approval, items []*Item) {
	approval.Steps = map[string][]resource.Key{}
	for _, it := range items {
		if it.Action.Changes() && it.Want != nil {
			approval.Steps[string(it.Action)] = append(approval.Steps[string(it.Action)], it.Key)
		}
		if it.Removal != nil {
			approval.Removals = append(approval.Removals, it.Removal.Object.OID)
			if it.Precious {
				approval.Losses = append(approval.Losses, it.Removal.Object.OID)
			}
		}
		if location := locationOf(it); location != "" && !slices.Contains(approval.Locations, location) {
			approval.Locations = append(approval.Locations, location)
		}
	}
}

// locationOf returns the target that an item was planned against, unless the run itself
// decides which that is.
func locationOf(it *Item) string {
	if it.Want == nil || it.Observed.Location == "" || len(link.Referenced(it.Want.ConfigBody)) > 0 {
		return ""
	}
	return it.Observed.Location
}

// Limits is how far a resume may go.
type Limits struct {
	// Run is the run that was approved, and since its first entry.
	Run   int
	since uint64
	// OnlyStamped counts an object as the rollout's own only if its target can confirm that.
	OnlyStamped bool

	// unfinished tells the rollout's own objects, and what others have done since the approval.
	unfinished       *snapshot.Unfinished
	actions          map[resource.Key]plan.Action
	removals, losses map[resource.OID]bool
	locations        []string
}

// LimitsOf returns the limits of an unfinished run that has an approval.
func LimitsOf(unfinished *snapshot.Unfinished) *Limits {
	approval := unfinished.Started.Approval
	l := &Limits{
		Run: unfinished.Origin.Number, since: unfinished.Origin.First, unfinished: unfinished, locations: approval.Locations,
		actions: map[resource.Key]plan.Action{}, removals: map[resource.OID]bool{}, losses: map[resource.OID]bool{},
	}
	for _, action := range plan.Actions() {
		for _, key := range approval.Steps[string(action)] {
			if l.actions[key] == "" { // A hook may share its key with another step.
				l.actions[key] = action
			}
		}
	}
	for _, oid := range approval.Removals {
		l.removals[oid] = true
	}
	for _, oid := range approval.Losses {
		l.losses[oid] = true
	}
	return l
}

// Elsewhere returns an item that leads to another target than any that was approved, or nil.
func (l *Limits) Elsewhere(items []*Item) *Item {
	for _, it := range items {
		location := locationOf(it)
		if location != "" && len(l.locations) > 0 && !slices.Contains(l.locations, location) {
			return it
		}
	}
	return nil
}

// IsOutstanding reports whether the journal shows work on an item still to be done. The
// limits may be nil.
func IsOutstanding(state *snapshot.State, it *Item, hooks HookEvents, l *Limits) bool {
	if it.IsHook() {
		return slices.ContainsFunc(hooks.Due(it.Want.Rules), func(moment resource.Moment) bool {
			return !hooks.HasRun(state, it.Want.Rules.Source, Done(it.Key, hooks.Trigger(it.Want.Rules, moment)))
		})
	}
	o, exists := state.Current(it.Key)
	if l == nil || !exists {
		return !inPlace(state, it.Want.Declaration)
	}
	changes := l.actions[it.Key] != "" && l.actions[it.Key] != plan.Record
	return changes && state.ChangedAt(o.OID) < l.since
}

// Removes reports whether the approved plan removes an object.
func (l *Limits) Removes(o resource.Object) bool { return l.removals[o.OID] }

// Hold has a resume leave an item's step, and all that must come after it.
func (it *Item) Hold(why string) {
	it.Held = why
	it.Action = plan.Doubt
	it.Note = why
	it.StartsHook = false
	it.Adds = nil
	it.Conflict = nil
}

// IsHeld reports whether the item is held, and not in doubt.
func (it *Item) IsHeld() bool { return it.Held != "" && len(it.Doubts) == 0 }

// Confine takes out of a plan the steps that go beyond its limits, and returns them as they
// were. Deletes and replacements are for the gate; see [Limits.NoteRemovals].
func (l *Limits) Confine(items []*Item) (left []plan.Step) {
	// A run plans a step again once what it depends on has changed, so a resume may too.
	follows := map[resource.Key]bool{}
	for _, wave := range Waves(slices.DeleteFunc(slices.Clone(items), func(it *Item) bool { return it.Want == nil })) {
		for _, it := range wave {
			follows[it.Key] = slices.ContainsFunc(it.Want.Needs, func(need resource.Need) bool {
				renewed := l.actions[need.Key] == plan.Replace || l.actions[need.Key] == plan.Create
				feeds := slices.Contains(it.Want.Refers, need.Key) && (l.actions[need.Key] != "" || follows[need.Key])
				return renewed && !need.Inferred || feeds
			})
		}
	}
	for _, it := range items {
		if it.Want == nil {
			continue
		}
		if event := l.overtakenBy(it, follows[it.Key]); event != "" {
			it.Hold(fmt.Sprintf("it has been %s since the plan of run %d", event, l.Run))
			continue
		}
		if l.allows(it, follows[it.Key]) {
			continue
		}
		why := fmt.Sprintf("it now needs the step %q, which the plan of run %d did not have", it.Action, l.Run)
		if it.Action != plan.Update {
			it.Hold(why)
			continue
		}
		// The object is there, so what depends on it can go on.
		step := it.Step
		step.Action = plan.Hold
		step.Note = why
		left = append(left, step)
		it.Action = plan.Unchanged
		it.Diff = nil
		it.Conflict = nil
		it.Excluded = true
		it.Hidden = true
	}
	return left
}

// overtakenBy returns what a person has done to an item since the approval that its step
// would undo, or "". The approved step was for another object, or for none.
func (l *Limits) overtakenBy(it *Item, follows bool) string {
	mayWrite := it.Action == plan.Update || it.Action == plan.Unchanged && follows
	makesAnew := it.Action == plan.Create || it.Action == plan.Adopt || it.StartsHook
	switch {
	case mayWrite && l.unfinished.Imported(it.Object.OID):
		return "imported"
	case makesAnew && l.unfinished.Forgotten(it.Key):
		return "forgotten"
	}
	return ""
}

func (l *Limits) allows(it *Item, follows bool) bool {
	approved := l.actions[it.Key]
	switch it.Action {
	case plan.Update:
		return approved != "" && approved != plan.Record || follows
	case plan.Create:
		return slices.Contains([]plan.Action{plan.Create, plan.Replace, plan.Doubt}, approved) || follows
	case plan.Adopt:
		return approved == plan.Adopt || it.Want.Rules.Adopt && approved != ""
	case plan.Run:
		return approved != "" || it.Want.Rules.Hook.Passive
	}
	return true
}

// NoteRemovals tells the gate which removals were approved, and which are of the rollout's
// own objects.
func (l *Limits) NoteRemovals(items []*Item) {
	for _, it := range items {
		if it.Removal == nil {
			continue
		}
		o := it.Removal.Object
		confirmable := o.Identity != "" || !l.OnlyStamped
		facts := &it.Removal.Facts
		facts.Made = l.unfinished.Began(o.OID) && confirmable
		facts.Approved = facts.Approved || l.removals[o.OID]
		facts.LossApproved = facts.LossApproved || l.losses[o.OID]
	}
}
