package planner

import (
	"cmp"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/settings"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Item is a step with all that it takes to carry it out.
type Item struct {
	plan.Step
	// Want is nil for a resource that the input does not name.
	Want *link.Resource
	// New is Want with its references resolved as far as they can be. Digest is
	// that of its inputs.
	New    runtimes.Instance
	Digest resource.Digest
	// Object is the record that the resource continues. Its OID is zero if there
	// is none.
	Object resource.Object

	// Observed is what the target shows of the resource, if it has been Probed.
	Observed Observation
	Probed   bool
	// Existing is the object that Observed shows, if that is there to be changed.
	Existing *runtimes.Instance
	// UpdateVerdict is the runtime's verdict on changing Existing, and CreateVerdict
	// its verdict on making the resource anew.
	UpdateVerdict, CreateVerdict runtimes.Verdict
	// Settings lists the provider settings that differ from those of Object, and Pinned
	// is as in [resource.Object].
	Settings []settings.Change
	Pinned   []byte
	// Seed is as in [runtimes.Change].
	Seed string
	// Rank is the resource's place among the kinds of its runtime.
	Rank runtimes.Rank
	// Conflict says why UpdateVerdict may be shown, and not carried out.
	Conflict error

	// Referenced says that another resource takes a value from this one.
	Referenced bool
	// Excluded leaves the resource as it is, and Forced replaces it.
	Excluded, Forced bool
	// Follows has an edge to the old object of each resource whose replacement makes this
	// one's due.
	Follows []resource.Edge
	// StandIns has an edge to each object that it needs, and whose rename the run leaves out.
	StandIns []resource.Edge
	// ShakenBy names a resource that it needs, and that the run has made anew since it
	// was planned.
	ShakenBy resource.Key
	// Hidden says that the step is carried out, and is nothing that a plan need show.
	Hidden bool
	// Suppressed says that a rule, such as "never update", keeps the resource from
	// being made as it is wanted.
	Suppressed bool
	// Doubts are the earlier calls on this resource that a person must answer for.
	Doubts []snapshot.Op
	// Held says why a resume leaves the step. It then stands in the way as one in doubt does,
	// and has that action, but asks no question.
	Held string

	// Moment and Trigger are set for a hook that is due, and NotDue for any other.
	Moment  resource.Moment
	Trigger string
	NotDue  bool
	// StartsHook says that the hook is made anew, after whatever stands in its place is
	// deleted.
	StartsHook bool
	// Data is what Existing holds, for a step that puts it at risk and has no Removal.
	Data runtimes.Data

	// Removal is the object that the step deletes or lets go of.
	Removal *Removal
}

// Name is a name that only one object of a runtime can have.
type Name struct{ Runtime, Identity string }

// NameOf returns the unique name of an object. Its Identity is empty if it has none.
func NameOf(o resource.Object) Name { return Name{o.Runtime, o.Identity} }

// releaseObject parts an item from the object that it was matched to.
func (it *Item) releaseObject() {
	it.Object = resource.Object{}
	it.Existing = nil
	it.Observed = Observation{}
}

// NewItem returns the item of a wanted resource.
func NewItem(r *link.Resource) *Item {
	it := &Item{Want: r, Step: plan.Step{Key: r.Key, Runtime: r.Runtime, Type: r.Type, Parent: r.Rules.Parent}}
	for _, need := range r.Needs {
		it.Needs = append(it.Needs, need.Key)
	}
	return it
}

// ItemOf returns an item for an object that no wanted resource continues.
func ItemOf(o resource.Object, action plan.Action) *Item {
	it := &Item{Step: plan.Step{Key: o.Key, Runtime: o.Runtime, Type: o.Type, Parent: o.Rules.Parent, Action: action}}
	for _, edge := range o.Edges {
		it.Needs = append(it.Needs, edge.Key)
	}
	return it
}

// DropVerdictBodies frees the bodies that nothing reads once the action is decided.
func (it *Item) DropVerdictBodies() {
	it.UpdateVerdict.Before = nil
	it.UpdateVerdict.After = nil
	if !it.Referenced {
		it.UpdateVerdict.Outputs = nil
		it.CreateVerdict.Outputs = nil
	}
}

// IsHook reports whether the item is a hook, due or not.
func (it *Item) IsHook() bool { return it.Want != nil && it.Want.Rules.Hook != nil }

// Active reports whether the run works on the item: it is neither left out by the
// run's targets nor a hook that is not due.
func (it *Item) Active() bool { return !it.Excluded && !it.NotDue }

// Named reports whether the item's object can be found by a name known beforehand.
func (it *Item) Named() bool {
	removesNamed := it.Removal != nil && it.Removal.Object.Identity != ""
	return it.New.Identity != "" || removesNamed
}

// Shown reports whether the item counts as a step of its run.
func (it *Item) Shown() bool {
	awaited := it.Action == plan.Wait && !it.NotDue
	visible := it.Active() && !it.Hidden
	return it.Action == plan.Doubt || visible || awaited
}

// Exists reports whether the target holds something where the resource would be.
func (it *Item) Exists() bool { return it.Observed.Presence != runtimes.Absent }

// Lost reports whether the recorded object is no longer in the target.
func (it *Item) Lost() bool {
	return it.Probed && it.Object.OID != 0 && !it.Observed.Ours() && !it.Want.Rules.ReadOnly
}

// LostByMove reports whether the recorded object was not found under changed settings.
func (it *Item) LostByMove() bool {
	return it.Lost() && !it.Exists() && len(it.Settings) > 0
}

// LeftBehind reports whether the recorded object may well exist, in a target that the
// resource no longer leads to.
func (it *Item) LeftBehind() bool {
	inOtherLocation := it.Lost() && it.Observed.Elsewhere
	return inOtherLocation || it.LostByMove()
}

// RemovesExisting reports whether the object that the step removes is the one that the
// resource's own settings found. After a change of address it may not be.
func (it *Item) RemovesExisting() bool { return it.Existing != nil && !settings.Moves(it.Settings) }

// ChangesAddress reports whether the step takes the object that it found under another
// address to be the recorded one. It may be someone else's, of the same name.
func (it *Item) ChangesAddress() bool {
	return it.Existing != nil && it.Action != plan.Replace && settings.Moves(it.Settings)
}

// MayShare is as [MayShare] for the item's resource.
func (it *Item) MayShare() bool {
	return MayShare(resource.Object{Identity: cmp.Or(it.New.Identity, it.Object.Identity), Rules: it.Want.Rules})
}

// Recreated reports whether the target holds another object of this stack under the
// recorded object's name, as after a create that landed late.
func (it *Item) Recreated() bool {
	recordedByName := it.Object.OID != 0 && it.Object.Identity != ""
	otherID := it.Observed.ID != "" && it.Observed.ID != it.Object.ID
	return recordedByName && it.Observed.Ours() && otherID
}

// Adopting reports whether the resource takes over an object that has no record.
func (it *Item) Adopting() bool {
	unrecorded := it.Object.OID == 0 || it.Lost()
	return it.Exists() && unrecorded && !it.Want.Rules.ReadOnly
}

// DeletesFirst reports whether the step replaces an object in place: the old one is
// deleted before the new one is made.
func (it *Item) DeletesFirst() bool { return it.Action == plan.Replace && !it.CreateFirst }

// Writes reports whether the step updates an object in place.
func (it *Item) Writes() bool {
	updatesAdopted := it.Action == plan.Adopt && !it.Suppressed && it.UpdateVerdict.Action != runtimes.None
	return it.Action == plan.Update || updatesAdopted
}

// RewritesUnchanged reports whether the step writes an object that is already as it
// is wanted.
func (it *Item) RewritesUnchanged() bool {
	return it.Action == plan.Update && it.Probed && it.UpdateVerdict.Action == runtimes.None
}

// MayChangeTarget reports whether the target may be different after the step.
func (it *Item) MayChangeTarget() bool {
	changes := it.Action.Changes() && !it.RewritesUnchanged()
	return changes || it.Deferred
}

// MayReplan reports whether the run can find the item's values to be other than the
// plan assumed.
func (it *Item) MayReplan() bool {
	return len(it.Want.Refers) > 0 || it.Deferred || it.ShakenBy != ""
}

// AddNote adds to what the plan says beside the step.
func (it *Item) AddNote(note string) {
	if it.Note != "" && note != "" {
		it.Note += "; "
	}
	it.Note += note
}

// Problem places a message at the item's resource.
func (it *Item) Problem(message string) spec.Problem {
	problem := spec.Problem{Resource: string(it.Key), Message: message}
	if it.Want != nil {
		problem.Pos = it.Want.Pos
	}
	return problem
}

// ProblemOf places an error at the item's resource. A refusal stays the problem's cause.
func (it *Item) ProblemOf(err error) spec.Problem {
	problem := it.Problem(err.Error())
	if refusal.In(err) {
		return spec.ProblemOf(problem.Pos, problem.Resource, err)
	}
	return problem
}
