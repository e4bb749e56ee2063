package planner

import (
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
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

	// Seen is what stands in the resource's place, if anyone has looked.
	Seen   Sighting
	Looked bool
	// Existing is what Seen shows, if that is there to be changed.
	Existing *runtimes.Instance
	// Change is the runtime's verdict on Existing, and Fresh its verdict on
	// making the resource anew.
	Change, Fresh runtimes.Verdict
	// Seed is as in [runtimes.Change].
	Seed string

	// Referenced says that another resource takes a value from this one.
	Referenced bool
	// Excluded leaves the resource as it is, and Forced replaces it.
	Excluded, Forced bool
	// Held says that a rule keeps the resource from being made as it is wanted.
	Held bool
	// Doubts are the earlier calls on this resource that a person must answer for.
	Doubts []snapshot.Op

	// Moment and Trigger are set for a hook that is due. Idle is one that is not.
	Moment  resource.Moment
	Trigger string
	Idle    bool

	// Removal is the object that the step deletes or lets go of.
	Removal *Removal
}

// Removal is the end of one object.
type Removal struct {
	Object resource.Object
	// Instance is Object opened, and Gone says that the target no longer has it.
	Instance runtimes.Instance
	Gone     bool
	// Survivors are the objects that must stop needing it first.
	Survivors []resource.OID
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
	for _, e := range o.Edges {
		it.Needs = append(it.Needs, e.Key)
	}
	return it
}

// Shed drops the bodies of the verdicts that nothing reads once the action is decided.
func (it *Item) Shed() {
	it.Change.Before, it.Change.After = nil, nil
	if !it.Referenced {
		it.Change.Outputs, it.Fresh.Outputs = nil, nil
	}
}

// IsHook reports whether the item is a hook, due or not.
func (it *Item) IsHook() bool { return it.Want != nil && it.Want.Rules.Hook != nil }

// Named reports whether the item's object can be found by a name known beforehand.
func (it *Item) Named() bool {
	return it.New.Identity != "" || it.Removal != nil && it.Removal.Object.Identity != ""
}

// Shown reports whether the item counts as a step of its run.
func (it *Item) Shown() bool {
	return it.Action == plan.Doubt || !it.Idle && (!it.Excluded || it.Action == plan.Wait)
}

// Exists reports whether something stands in the resource's place.
func (it *Item) Exists() bool { return it.Seen.Presence != runtimes.Absent }

// Lost reports whether the recorded object is no longer in the target.
func (it *Item) Lost() bool {
	return it.Looked && it.Object.OID != 0 && !it.Seen.Ours() && !it.Want.Rules.ReadOnly
}

// Adopting reports whether the resource takes over an object that has no record.
func (it *Item) Adopting() bool {
	return it.Exists() && (it.Object.OID == 0 || it.Lost()) && !it.Want.Rules.ReadOnly
}

// Problem places a message at the item's resource.
func (it *Item) Problem(message string) spec.Problem {
	p := spec.Problem{Resource: string(it.Key), Message: message}
	if it.Want != nil {
		p.Pos = it.Want.Pos
	}
	return p
}

// Label returns what entries say of a step on o.
func Label(verb journal.Verb, o resource.Object) journal.Step {
	return journal.Step{Verb: verb, Key: o.Key, Type: o.Type, Parent: o.Rules.Parent, Hook: momentOf(o.Trigger)}
}

// Sighting is what a target showed, with the digests of its bodies.
type Sighting struct {
	runtimes.Live
	OutputsDigest, PrivateDigest resource.Digest
}

// Ours reports whether the target holds an object of this stack.
func (s Sighting) Ours() bool {
	return s.Presence == runtimes.Present || s.Presence == runtimes.Terminating
}

// Onto returns o with what was seen of it. Version and Status are left to the
// caller, since what they may become depends on how the object was seen.
func (s Sighting) Onto(o resource.Object) resource.Object {
	if s.ID != "" {
		o.ID = s.ID
	}
	if s.Identity != "" && !o.Rules.ReadOnly {
		o.Identity = s.Identity
	}
	if s.Location != "" {
		o.Location = s.Location
	}
	if s.Outputs != nil {
		o.Outputs = s.OutputsDigest
	}
	if s.Private != nil {
		o.Private = s.PrivateDigest
	}
	return o
}
