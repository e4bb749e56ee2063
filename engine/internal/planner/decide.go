package planner

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Choices are the options of a run that bear on each resource.
type Choices struct {
	// Adopt takes over objects that belong to someone else.
	Adopt bool
	// ApplyUnchanged writes objects that need no change; WaitUnchanged waits for them.
	ApplyUnchanged, WaitUnchanged bool
}

// Conflict returns an error if someone else's object stands where it may not be taken.
func Conflict(it *Item, c Choices) error {
	rules := it.Want.Rules
	if it.Observed.Presence != runtimes.Foreign || c.Adopt || rules.Adopt || rules.ReadOnly {
		return nil
	}
	owner := ""
	if it.Observed.Detail != "" {
		owner = " (" + it.Observed.Detail + ")"
	}
	return fmt.Errorf("already exists and does not belong to this stack%s; pass --adopt to take it over, or remove it from the input", owner)
}

// Satisfied reports whether the journal alone shows that nothing has to change.
func Satisfied(it *Item) bool {
	o := it.Object
	return !it.Adopting() && o.Version != "" && o.Version == it.Observed.Version && o.Inputs == it.Digest && o.Rules.Equal(it.Want.Rules)
}

// MustReplace returns why an existing object is replaced whatever its inputs, or "".
func MustReplace(it *Item) string {
	switch {
	case it.Observed.Presence == runtimes.Terminating:
		return "it is being deleted"
	case it.Adopting():
		return ""
	case it.Object.Status == resource.Tainted:
		return "it is tainted"
	case it.Forced:
		return "asked for with --replace"
	}
	return ""
}

// Decide sets the action of a wanted resource from what was seen and the verdict.
func Decide(it *Item, c Choices) {
	it.Action, it.Note, it.Suppressed, it.Forces, it.Diff = plan.Unchanged, "", false, nil, nil
	it.Inputs = it.New.Inputs
	if it.Existing != nil {
		it.Old = it.Existing.Inputs
	}
	switch rules := it.Want.Rules; {
	case len(it.Doubts) > 0:
		it.Action, it.Note = plan.Doubt, it.Doubts[0].Error
	case it.Excluded || it.IsHook():
	case rules.ReadOnly:
		decideRead(it)
	case !it.Probed && it.Object.OID != 0:
		it.Action, it.Note = plan.Update, "its target is not known yet"
	case !it.Exists() && rules.SkipCreate:
		it.Suppressed, it.Note = true, "not created, by its policy"
	case !it.Exists():
		it.Action = plan.Create
		if it.Lost() {
			it.Note = "it was deleted outside reckon"
		}
	default:
		decideExisting(it, c)
	}
}

func decideRead(it *Item) {
	o := it.Object
	switch {
	case !it.Exists() || o.Inputs != it.Digest || it.Observed.Onto(o).Outputs != o.Outputs || !o.Rules.ReadOnly:
		it.Action = plan.Read
	case o.Status != resource.Ready || it.Observed.Status == resource.Unready:
		it.Action = plan.Read
	}
}

func decideExisting(it *Item, c Choices) {
	rules, verdict := it.Want.Rules, it.UpdateVerdict
	why := MustReplace(it)
	differs := verdict.Action != runtimes.None
	replace := verdict.Action == runtimes.Replace || differs && rules.Replace == resource.ReplaceOnChange && !it.Adopting()
	it.Note = cmp.Or(why, verdict.Note)
	if differs {
		it.Diff = diff(it)
	}
	switch {
	case why == "" && replace && rules.SkipReplace:
		it.Suppressed, it.Note = true, "it differs, and is not replaced, by its policy"
	case why != "" || replace:
		it.Action, it.Forces = plan.Replace, verdict.Forces
		it.CreateFirst = verdict.CreateFirst || rules.CreateFirst
		return
	case differs && rules.SkipUpdate:
		it.Suppressed, it.Note = true, "it differs, and is not updated, by its policy"
	case differs || c.ApplyUnchanged && !rules.Irreversible:
		it.Action = plan.Update
	}
	switch {
	case it.Adopting():
		it.Action = plan.Adopt
	case it.Action == plan.Unchanged:
		decideRecord(it, c)
	}
}

// decideRecord looks for what only the journal has to learn.
func decideRecord(it *Item, c Choices) {
	o, rules := it.Object, it.Want.Rules
	var notes []string
	if o.Key != it.Key {
		notes = append(notes, "renamed from "+string(o.Key))
	}
	if o.Rules.Protect != rules.Protect {
		notes = append(notes, map[bool]string{true: "now protected", false: "no longer protected"}[rules.Protect])
	}
	if o.Rules.Retain != rules.Retain {
		notes = append(notes, map[bool]string{true: "now retained on delete", false: "no longer retained on delete"}[rules.Retain])
	}
	switch {
	case len(notes) > 0:
		it.Action, it.Note = plan.Record, strings.Join(notes, ", ")
	case o.Status == resource.Unready || c.WaitUnchanged:
		it.Action = plan.Wait
	}
}

func diff(it *Item) []resource.FieldChange {
	before, after := it.UpdateVerdict.Before, it.UpdateVerdict.After
	if after == nil {
		before, after = it.Existing.Inputs, it.New.Inputs
	}
	sources := []resource.Body{it.Existing.Inputs, it.Existing.Outputs, it.New.Inputs}
	changes := resource.Diff(resource.Conceal(before, sources...), resource.Conceal(after, sources...))
	for i := range changes {
		changes[i].Manager = it.UpdateVerdict.Managers[changes[i].Path]
	}
	return changes
}

// DecideOrder settles the order of a replacement once the new object's name is
// known. Two objects with one name cannot stand side by side.
func DecideOrder(it *Item) error {
	name := cmp.Or(it.CreateVerdict.Identity, it.New.Identity)
	switch {
	case name == "":
	case name != it.Existing.Identity:
		it.CreateFirst = true
	case it.Want.Rules.Retain && it.Observed.Presence != runtimes.Terminating:
		return errors.New("has to be replaced under the same name, but is retained on delete; lift that, or give it another name")
	default:
		it.CreateFirst = false
	}
	return nil
}

// Planned returns the value that a path of the item will have after its step.
// recorded holds the outputs and the inputs of its object.
func Planned(it *Item, path resource.Path, recorded []resource.Body) (any, bool) {
	var bodies []resource.Body
	switch {
	case it.Action == plan.Doubt || it.Deferred && !it.Probed && it.Want.Rules.ReadOnly:
		return resource.Unknown{}, true
	case it.Action == plan.Create || it.Action == plan.Replace:
		bodies = []resource.Body{it.CreateVerdict.Outputs, it.New.Inputs}
	case it.Writes() && !it.RewritesUnchanged():
		bodies = []resource.Body{it.UpdateVerdict.Outputs, it.New.Inputs}
	case it.Observed.Outputs != nil:
		bodies = []resource.Body{it.Observed.Outputs, it.New.Inputs}
	default:
		bodies = recorded
	}
	if v, ok := First(bodies, path); ok {
		return v, true
	}
	settled := !it.Action.Changes() && it.Action != plan.Wait && (it.Exists() || it.Action != plan.Read)
	return resource.Unknown{}, !settled
}

// First returns the value at path in the first body that has one.
func First(bodies []resource.Body, path resource.Path) (any, bool) {
	for _, b := range bodies {
		if v, ok := resource.Lookup(b, path); ok {
			return v, true
		}
	}
	return nil, false
}

// ReplacesUnplanned reports whether an item that was planned again during the run
// now replaces an object whose removal the plan did not show.
func ReplacesUnplanned(state *snapshot.State, it *Item, planned plan.Action) bool {
	old, exists := state.Current(it.Key)
	// A new name makes a new object, which takes the key from the old one.
	displaces := exists && it.Object.OID == 0 && planned != plan.Create && !old.Rules.ReadOnly
	if !displaces && it.Action != plan.Replace {
		return false
	}
	removalPlanned := it.Removal != nil && it.Removal.Object.OID == old.OID
	replacesAdopted := it.Action == plan.Replace && it.Adopting()
	return !removalPlanned || replacesAdopted
}
