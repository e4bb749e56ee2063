package planner

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Choices are the options of a run that bear on each resource.
type Choices struct {
	// Adopt takes over objects that belong to someone else.
	Adopt bool
	// Move accepts that recorded objects are not found where the input now leads.
	Move bool
	// ApplyUnchanged writes objects that need no change; WaitUnchanged waits for them.
	ApplyUnchanged, WaitUnchanged bool
}

// Conflict returns an error if what the target shows keeps the resource from being
// planned: someone else's object is in its place, or the target may be another one.
func Conflict(it *Item, c Choices) error {
	if it.LostByMove() && !c.Move {
		return refusal.New(refusal.ErrMoved, "was not found with its changed settings (%s), which may lead to another server or account", it.changedSettings())
	}
	rules := it.Want.Rules
	mayTake := c.Adopt || rules.Adopt || rules.ReadOnly
	if it.Observed.Presence != runtimes.Foreign || mayTake {
		return nil
	}
	owner := ""
	if it.Observed.Detail != "" {
		owner = " (" + it.Observed.Detail + ")"
	}
	return refusal.New(refusal.ErrForeign, "already exists and does not belong to this stack%s", owner)
}

// Satisfied reports whether the journal alone shows that nothing has to change.
func Satisfied(it *Item) bool {
	o := it.Object
	targetUnchanged := !it.Adopting() && o.Version != "" && o.Version == it.Observed.Version
	return targetUnchanged && o.Inputs == it.Digest && o.Rules.Equal(it.Want.Rules)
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
	case len(it.Follows) > 0:
		return "along with " + string(it.Follows[0].Key)
	}
	return ""
}

// Decide sets the action of a wanted resource from what was observed and the verdict.
func Decide(it *Item, c Choices) {
	it.Action = plan.Unchanged
	it.Note = ""
	it.Suppressed = false
	it.Forces = nil
	it.Diff = nil
	it.Adds = nil
	it.Inputs = it.New.Inputs
	if it.Existing != nil {
		it.Old = it.Existing.Inputs
	}
	rules := it.Want.Rules
	switch {
	case len(it.Doubts) > 0:
		it.Action = plan.Doubt
		it.Note = it.Doubts[0].Error
	case it.Held != "":
		it.Hold(it.Held)
	case it.Excluded || it.IsHook():
	case rules.ReadOnly:
		decideRead(it)
	case !it.Probed && it.Object.OID != 0:
		it.Action = plan.Update
		it.Note = "its target is not known yet"
		noteRecordChanges(it)
	case !it.Exists() && rules.SkipCreate:
		it.suppress("not created, by its policy")
	case !it.Exists():
		decideCreate(it)
	default:
		decideExisting(it, c)
	}
}

func (it *Item) suppress(note string) {
	it.Suppressed = true
	it.Note = note
}

func decideRead(it *Item) {
	o := it.Object
	recorded := it.Exists() && o.Rules.ReadOnly && o.Inputs == it.Digest
	sameValue := it.Observed.Onto(o).Outputs == o.Outputs
	ready := o.Status == resource.Ready && it.Observed.Status != resource.Unready
	if !recorded || !sameValue || !ready {
		it.Action = plan.Read
	}
}

func decideCreate(it *Item) {
	it.Action = plan.Create
	switch {
	case it.LostByMove():
		it.Note = "its settings changed (" + it.changedSettings() + "); the old one is left where it was made"
	case it.LeftBehind():
		it.Note = "the old one is left where it was made"
	case it.Lost():
		it.Note = "it was deleted outside reckon"
	}
}

func decideExisting(it *Item, c Choices) {
	rules := it.Want.Rules
	verdict := it.UpdateVerdict
	forcedBy := MustReplace(it)
	differs := verdict.Action != runtimes.None
	replacedByRule := differs && rules.Replace == resource.ReplaceOnChange && !it.Adopting()
	needsReplacing := verdict.Action == runtimes.Replace || replacedByRule
	rewritten := c.ApplyUnchanged && !rules.Irreversible

	it.Note = cmp.Or(forcedBy, verdict.Note)
	if differs {
		it.Diff = diff(it)
	}
	switch {
	case forcedBy == "" && needsReplacing && rules.SkipReplace:
		it.suppress("it differs, and is not replaced, by its policy")
	case forcedBy != "" || needsReplacing:
		it.Action = plan.Replace
		it.Forces = verdict.Forces
		it.CreateFirst = verdict.CreateFirst || rules.CreateFirst
	case differs && rules.SkipUpdate:
		it.suppress("it differs, and is not updated, by its policy")
	case differs || rewritten:
		it.Action = plan.Update
	}
	if it.Adopting() {
		if it.Action != plan.Replace {
			it.Action = plan.Adopt
		}
		return
	}
	recordChanges := noteRecordChanges(it)
	switch {
	case it.Action != plan.Unchanged:
	case recordChanges:
		it.Action = plan.Record
	case it.Object.Status == resource.Unready || c.WaitUnchanged:
		it.Action = plan.Wait
	}
}

// noteRecordChanges notes what changes about an object that only the journal holds,
// and reports whether anything does.
func noteRecordChanges(it *Item) bool {
	var notes []string
	if it.Object.Key != it.Key {
		notes = append(notes, "renamed from "+string(it.Object.Key))
	}
	notes = append(notes, protectionChanges(it.Object.Rules, it.Want.Rules)...)
	if len(it.Settings) > 0 {
		notes = append(notes, "its settings changed ("+it.changedSettings()+")")
	}
	for _, change := range it.Settings {
		it.Diff = append(it.Diff, change.Shown)
	}
	it.AddNote(strings.Join(notes, ", "))
	return len(notes) > 0
}

func protectionChanges(before, after resource.Rules) (notes []string) {
	note := func(was, is bool, state string) {
		switch {
		case is && !was:
			notes = append(notes, "now "+state)
		case was && !is:
			notes = append(notes, "no longer "+state)
		}
	}
	note(before.Protect, after.Protect, "protected")
	note(before.Retain, after.Retain, "retained on delete")
	return notes
}

func (it *Item) changedSettings() string {
	var names []string
	for _, change := range it.Settings {
		names = append(names, change.Shown.Path)
	}
	return strings.Join(names, ", ")
}

func diff(it *Item) []resource.FieldChange { return Diff(*it.Existing, it.New, it.UpdateVerdict) }

// Diff lists the fields that a verdict would change, with every secret masked.
func Diff(existing, wanted runtimes.Instance, verdict runtimes.Verdict) []resource.FieldChange {
	before := verdict.Before
	after := verdict.After
	if after == nil {
		before = existing.Inputs
		after = wanted.Inputs
	}
	sources := []resource.Body{existing.Inputs, existing.Outputs, wanted.Inputs}
	before = resource.Conceal(before, sources...)
	after = resource.Conceal(after, sources...)
	changes := verdict.Shape.Diff(before, after)
	if len(changes) == 0 && verdict.Shape.Loose {
		changes = resource.Diff(before, after) // A null that becomes empty is then the reason.
	}
	for i := range changes {
		changes[i].Manager = verdict.Managers[changes[i].Path]
	}
	return changes
}

// NoteMove explains a replacement whose inputs are as they were, as when a Spec with a
// relative path has moved to another folder.
func (it *Item) NoteMove() {
	from := it.Removal.Object.Identity
	to := it.New.Identity
	if len(it.Diff) == 0 && from != "" && to != "" && from != to {
		it.AddNote(fmt.Sprintf("it moves from %s to %s", from, to))
	}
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

// Conflicts lists the steps that would overwrite what someone else has set.
func Conflicts(items []*Item) spec.Problems {
	var problems spec.Problems
	for _, it := range items {
		if it.Conflict != nil {
			problems = append(problems, it.Problem(it.Conflict.Error()))
		}
	}
	return problems
}
