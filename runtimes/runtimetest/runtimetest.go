// Package runtimetest checks that a runtime keeps the contract of package
// runtimes. Real runtimes and fakes pass the same checks, so that what a fake
// proves of the engine holds for the real thing.
package runtimetest

import (
	"slices"
	"sync"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Subject is one kind of resource of one runtime.
type Subject struct {
	Factory runtimes.Factory
	// Resource returns a resource as a loader would give it: Key, Type, Config,
	// Inputs and Rules. Each call has a new name, which is a DNS label. The key must
	// differ with it, and nothing may be in that resource's place yet.
	Resource func(t *testing.T, name string) runtimes.Instance
	// Change returns other inputs for the same resource.
	Change func(inputs resource.Body) resource.Body

	// Traceless says that the target keeps no trace of the resource, as with a
	// command, so that looking cannot tell whether it was made or deleted.
	Traceless bool
	// Tamper changes the object from outside, so that it no longer satisfies its
	// inputs. It may be nil.
	Tamper func(t *testing.T, o runtimes.Instance)
	// ImportID returns what a person would type to import the object. It is nil
	// if the resource cannot be imported.
	ImportID func(o runtimes.Instance) string
}

// Run runs every check as a subtest of t.
func Run(t *testing.T, s Subject) {
	t.Helper()
	for _, check := range []struct {
		name    string
		applies bool
		run     func(*driver)
	}{
		{"PlanningMakesNothing", true, planningMakesNothing},
		{"ACreatedObjectIsFoundAndPlansEmpty", true, createdPlansEmpty},
		{"AChangeConverges", true, changeConverges},
		{"ACreateThatNeverLandedIsNotPresent", true, begunAbsent},
		{"ACreateThatLandedIsNotAbsent", !s.Traceless, begunPresent},
		{"DeleteIsSafeToRepeat", true, deleteTwice},
		{"AnotherStacksObjectIsForeign", !s.Traceless, foreign},
		{"ParallelCreatesAreObservedInOrder", true, parallel},
		{"DriftIsRepaired", s.Tamper != nil, drift},
		{"AnImportedObjectPlansEmpty", s.ImportID != nil, imported},
	} {
		if check.applies {
			t.Run(check.name, func(t *testing.T) { check.run(newDriver(t, s)) })
		}
	}
}

func planningMakesNothing(d *driver) {
	wanted := d.wanted()
	d.expect(wanted, runtimes.Wanted, runtimes.Absent)
	v := d.plan(nil, wanted)
	if v.Action != runtimes.Write {
		d.Errorf("the plan of a create has action %d, want Write", v.Action)
	}
	d.expect(wanted, runtimes.Wanted, runtimes.Absent)
}

func createdPlansEmpty(d *driver) {
	wanted := d.wanted()
	o := d.create(wanted)
	if id, ok := d.runtime.(runtimes.Identifier); ok && id.Identify(wanted) != "" && id.Identify(wanted) != o.Identity {
		d.Errorf("Identify gave %q, but the object was made as %q", id.Identify(wanted), o.Identity)
	}
	d.restart()
	for _, why := range []runtimes.Why{runtimes.Recorded, runtimes.Refreshed, runtimes.Touched} {
		live := d.expect(o, why, runtimes.Present)
		if live.ID != o.ID {
			d.Errorf("probe %d found id %q, want %q", why, live.ID, o.ID)
		}
		if why != runtimes.Recorded && o.Outputs != nil && live.Outputs == nil {
			d.Errorf("probe %d gave no outputs", why)
		}
	}
	d.expectSettled(o, wanted)
}

func changeConverges(d *driver) {
	wanted := d.wanted()
	o := d.create(wanted)
	wanted.Inputs = d.subject.Change(wanted.Inputs)
	d.restart()
	d.expectSettled(d.converge(o, wanted), wanted)
}

func begunAbsent(d *driver) {
	d.expect(d.begin(d.wanted()), runtimes.Begun, runtimes.Absent, runtimes.CannotTell)
}

func begunPresent(d *driver) {
	begun := d.begin(d.wanted())
	o := d.apply(nil, begun)
	d.restart()
	allowed := []runtimes.Presence{runtimes.Present}
	if begun.Identity == "" {
		allowed = append(allowed, runtimes.CannotTell)
	}
	live := d.expect(begun, runtimes.Begun, allowed...)
	if live.Presence == runtimes.Present && live.ID != o.ID {
		d.Errorf("recovery found id %q, want %q", live.ID, o.ID)
	}
}

func deleteTwice(d *driver) {
	o := d.create(d.wanted())
	d.restart()
	d.delete(o)
	d.delete(o)
	if !d.subject.Traceless {
		d.expect(o, runtimes.Touched, runtimes.Absent)
	}
}

func foreign(d *driver) {
	wanted := d.wanted()
	if d.create(wanted).Identity == "" {
		d.Skip("its objects have no names that could collide")
	}
	newDriver(d.T, d.subject).expect(wanted, runtimes.Wanted, runtimes.Foreign)
}

func parallel(d *driver) {
	const n = 4
	var begun [n]runtimes.Instance
	var lives [n]runtimes.Live
	var errs [n]error
	for i := range begun {
		begun[i] = d.begin(d.wanted())
		if i > 0 && begun[i].Key == begun[0].Key {
			d.Fatalf("Subject.Resource gave two names the key %s; the engine never calls for one key twice at once", begun[i].Key)
		}
	}
	var wg sync.WaitGroup
	for i := range begun {
		wg.Go(func() { lives[i], errs[i] = d.runtime.Apply(d.Context(), change(nil, begun[i])) })
	}
	wg.Wait()
	var probes []runtimes.Probe
	for i := range begun {
		d.must(errs[i])
		probes = append(probes,
			runtimes.Probe{Instance: recorded(begun[i], lives[i]), Why: runtimes.Recorded},
			runtimes.Probe{Instance: d.wanted(), Why: runtimes.Wanted})
	}
	for i, live := range d.observe(probes...) {
		made := probes[i].Why == runtimes.Recorded
		if made != (live.Presence == runtimes.Present) || live.ID != probes[i].ID {
			d.Errorf("answer %d, for %s, has presence %d and id %q", i, probes[i].Key, live.Presence, live.ID)
		}
	}
}

func drift(d *driver) {
	wanted := d.wanted()
	o := d.create(wanted)
	d.subject.Tamper(d.T, o)
	d.restart()
	live := d.observe(runtimes.Probe{Instance: o, Why: runtimes.Recorded})[0]
	if !slices.Contains([]runtimes.Presence{runtimes.Present, runtimes.Absent}, live.Presence) {
		d.Fatalf("an object that drifted has presence %d", live.Presence)
	}
	if live.Version != "" && live.Version == o.Version {
		d.Errorf("the version stayed %q, so a plan would miss the drift", o.Version)
	}
	if live.Presence == runtimes.Absent {
		d.expectSettled(d.create(wanted), wanted)
		return
	}
	d.expectSettled(d.converge(recorded(o, live), wanted), wanted)
}

func imported(d *driver) {
	wanted := d.wanted()
	o := d.create(wanted)
	other := newDriver(d.T, d.subject)
	importer, ok := other.runtime.(runtimes.Importer)
	if !ok {
		d.Fatal("the subject has an ImportID, but its runtime is no Importer")
	}
	found, err := importer.Import(d.Context(), runtimes.Instance{Key: o.Key, Type: o.Type, Config: o.Config, ID: d.subject.ImportID(o)})
	d.must(err)
	if found.Presence == runtimes.Absent || found.ID != o.ID {
		d.Fatalf("import found presence %d and id %q, want the object %q", found.Presence, found.ID, o.ID)
	}
	wanted.Inputs = found.Inputs
	old := recorded(wanted, found.Live)
	v := other.plan(&old, wanted)
	if v.Action == runtimes.Replace {
		d.Errorf("the imported inputs would replace the object, because of %v", v.Forces)
	} else if v.Action != runtimes.None {
		d.Errorf("the imported inputs would change the object: %s", describe(v))
	}
}
