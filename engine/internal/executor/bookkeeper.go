package executor

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/recorder"
	"github.com/reckon/reckon/engine/internal/report"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// bookkeeper keeps the records of objects in line with the plan, wherever that takes
// no call.
type bookkeeper struct {
	state    *snapshot.State
	recorder *recorder.Recorder
	codec    *bodies.Codec
	reporter *report.Reporter
	items    []*planner.Item

	// removing holds the objects that this run removes.
	removing map[resource.OID]bool
	// aliased holds the kinds of those that could be the same thing as another.
	aliased map[planner.Kind]bool
	// removesFiles says that some of them are files.
	removesFiles bool
	// reserved holds the key for which each unique name is being created.
	reserved map[planner.Name]resource.Key
	// dependents lists, for each key whose object the run may yet make anew, the items
	// that need it.
	dependents map[resource.Key][]*planner.Item
}

func newBookkeeper(run *Run) *bookkeeper {
	b := &bookkeeper{
		state:      run.State,
		recorder:   run.Recorder,
		codec:      run.Codec,
		reporter:   run.Reporter,
		aliased:    map[planner.Kind]bool{},
		items:      run.Items,
		removing:   map[resource.OID]bool{},
		reserved:   map[planner.Name]resource.Key{},
		dependents: dependentsOfRecorded(run.Items),
	}
	for _, op := range run.State.Pending() {
		b.reserved[planner.NameOf(op.Object)] = op.Object.Key
	}
	return b
}

// claimAll brings the state in line with what planning saw, before any call. Each key
// then stands for the object that its step works on.
func (b *bookkeeper) claimAll() {
	for _, it := range b.items {
		b.claimLeaders(it)
	}
	// The old record of a thing that stays goes first. After a crash, it might no longer
	// be known to be the same as the new one. The heir of a file is always known, and the
	// old record is kept until that has been written.
	for _, it := range b.items {
		if it.Action == plan.Forget && it.Removal.Ruling.Rule == planner.IsSameThing && !it.Removal.Inherited {
			b.letGo(it.Removal.Object, it.Removal.Ruling.Reason)
		}
	}
	var previous resource.Key
	for _, it := range b.items {
		// A hook has an item for each of its moments, one after another.
		if it.Want != nil && it.Key != previous {
			b.claim(it)
			previous = it.Key
		}
	}
	for _, it := range b.items {
		if it.Removal != nil {
			b.claimRemoval(it.Removal)
		}
	}
}

// claimRemoval journals the protection under which the plan removes an object, so
// that it holds in a later run too.
func (b *bookkeeper) claimRemoval(removal *planner.Removal) {
	o, ok := b.state.Object(removal.Object.OID)
	if !ok {
		return
	}
	b.removing[o.OID] = true
	b.removesFiles = b.removesFiles || removal.File.Path != ""
	if len(removal.Aliases) > 0 {
		b.aliased[planner.KindOf(o)] = true
	}
	planned := removal.Facts.Protection()
	if planned != planner.ProtectionOf(o.Rules) && !o.Rules.ReadOnly {
		o.Rules.Protect = planned.Protected
		o.Rules.Retain = planned.Retained
		b.recorder.Put(o, "its protection changed", nil)
	}
}

// letGo drops the record of an object without a call, and says why if there is a reason.
func (b *bookkeeper) letGo(o resource.Object, reason string) {
	b.recorder.Forget(o)
	if reason != "" {
		b.reporter.Warn(o.Key, reason)
	}
}

// dropLost drops the record of an object that was not found where its resource leads.
func (b *bookkeeper) dropLost(it *planner.Item) {
	if it.LeftBehind() {
		b.letGo(it.Object, "the old object is left where it was made, and is no longer recorded")
	} else {
		b.recorder.Add(planner.Gone(it.Object), nil)
	}
	it.Object = resource.Object{}
}

// claim journals that an item's object is gone, taken over or renamed.
func (b *bookkeeper) claim(it *planner.Item) {
	if it.Excluded || len(it.Doubts) > 0 || it.Held != "" {
		return
	}
	adopting := it.Adopting()
	if it.Lost() {
		if b.hookVanished(it) {
			b.doubtHook(it.Object)
			return
		}
		b.dropLost(it)
	}
	if it.Recreated() {
		it.Object = planner.Found(it.Object, it.Observed)
		b.recorder.Put(it.Object, "another object of this stack stands in its place", bodies.Of(it))
	}
	o := it.Object
	renamed := o.OID != 0 && (o.Key != it.Key || b.state.Deposed(o))
	switch {
	case adopting:
		b.adopt(it)
	case renamed:
		o.Key = it.Key
		it.Object = b.recorder.Step(planner.Begin(journal.Record, o), nil, planner.Made)
	}
}

// adopt records an object that someone else made. It has no inputs until it is written.
func (b *bookkeeper) adopt(it *planner.Item) {
	o := b.intended(it, resource.Object{Status: resource.Unready, Unverified: true})
	o.Inputs = resource.Digest{}
	o.Trigger = ""
	it.Object = b.recorder.Step(planner.Begin(journal.Adopt, it.Observed.Onto(o)), bodies.Of(it), planner.Made)
	it.New.Stamp = b.codec.Stamp(it.Object.OID)
	it.Existing.Stamp = it.New.Stamp
	if it.Removal == nil || it.Action != plan.Replace {
		return
	}
	// An object that is adopted only to be replaced had no OID when that was planned.
	if _, recorded := b.state.Object(it.Removal.Object.OID); !recorded {
		it.Removal.Object.OID = it.Object.OID
		it.Removal.Instance = *it.Existing
	}
}

// hookVanished reports whether any moment of the item's hook is in doubt.
func (b *bookkeeper) hookVanished(it *planner.Item) bool {
	return it.Object.Trigger != "" && slices.ContainsFunc(b.items, func(other *planner.Item) bool {
		return other.Key == it.Key && other.IsHook() && other.Action == plan.Doubt
	})
}

func (b *bookkeeper) doubtHook(o resource.Object) {
	if o.Status == resource.InDoubt {
		return
	}
	b.recorder.Add(journal.Outputs{
		Step:    planner.Label("", o),
		Status:  resource.InDoubt,
		Message: planner.HookVanished,
		Effects: planner.Lose(o),
	}, nil)
}

// hookObject returns the object under a hook's key, unless it is one of another name,
// which is pruned like any other.
func (b *bookkeeper) hookObject(key resource.Key) (resource.Object, bool) {
	o, ok := b.state.Current(key)
	if !ok || b.removing[o.OID] {
		return resource.Object{}, false
	}
	return o, true
}

// reserveName makes sure that no other object has, or is about to get, the unique
// name of one that is to be created.
func (b *bookkeeper) reserveName(o resource.Object) error {
	if o.Identity == "" {
		return nil
	}
	if holder, held := b.state.Holder(o.Runtime, o.Identity); held {
		return fmt.Errorf("it would be %s, which is recorded as %s; apply again to settle that", o.Identity, holder.Key)
	}
	name := planner.NameOf(o)
	rival, reserved := b.reserved[name]
	if reserved && rival != o.Key {
		return fmt.Errorf("it would be %s, and so would %s; remove or change one of them", o.Identity, rival)
	}
	b.reserved[name] = o.Key
	return nil
}

// intended returns o as the item wants it.
func (b *bookkeeper) intended(it *planner.Item, o resource.Object) resource.Object {
	return planner.Intended(b.state, it, o, b.removing)
}

// keep journals what has changed about an object that needs no call, if anything has.
func (b *bookkeeper) keep(it *planner.Item) {
	was, ok := b.state.Current(it.Key)
	if !ok || was.OID != it.Object.OID {
		return
	}
	o := it.Observed.Onto(b.intended(it, was))
	if it.Suppressed {
		// The target does not hold the wanted inputs, so the record must not claim them.
		o.Inputs = was.Inputs
		o.Version = ""
	} else {
		o.Version = it.Observed.Version
		o.Unverified = false
	}
	switch {
	case o.Equal(was):
	case it.Action == plan.Record:
		begin := planner.Begin(journal.Record, o)
		if len(it.Settings) > 0 {
			begin.Diff = planner.JournaledDiff(it)
		}
		b.recorder.Step(begin, bodies.Of(it), planner.Updated)
	default:
		b.recorder.Put(o, "", bodies.Of(it))
	}
}
