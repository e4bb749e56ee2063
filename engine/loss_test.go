package engine_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// sharing is a memory in which objects of one shape are one real thing, and which
// cannot say so.
type sharing struct{ *memory }

func (s sharing) Delete(_ context.Context, o runtimes.Instance) error {
	return s.call("delete", o.Key, func() {
		maps.DeleteFunc(s.objects, func(_ string, inputs resource.Body) bool { return inputs["shape"] == o.Inputs["shape"] })
	})
}

func TestWhatADeleteTakesAlongIsMadeAnew(t *testing.T) {
	for name, options := range map[string]engine.Options{"in a whole run": {}, "outside the targets": {Targets: []string{"old"}}} {
		r := newRig(t)
		r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return sharing{m} }
		r.expect("create old, create new, create other", res("old", "round"), res("new", "round"), res("other", "square"))
		_, err := r.run(options, res("new", "round"), res("other", "square"))
		if err != nil || fmt.Sprint(r.calls) != "[delete old create new]" || len(r.objects) != 2 {
			t.Errorf("%s: made the calls %q, and left %d objects: %v", name, r.calls, len(r.objects), err)
		}
	}
}

func TestDataThatADeleteTakesAlongFailsTheRun(t *testing.T) {
	r := newRig(t)
	r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return sharing{m} }
	holdsData := true
	kept := res("new", "round")
	kept.Rules.HoldsData = &holdsData
	r.expect("create old, create new", res("old", "round"), kept)
	_, err := r.run(engine.Options{}, kept)
	wantError(t, err, "the data that it held is lost")
}

// panicking is a memory that panics in one of its methods, after any effect.
type panicking struct {
	*memory
	in string
}

func (p panicking) maybePanic(method string) {
	if p.in == method {
		panic("a bug in " + method)
	}
}

func (p panicking) Observe(ctx context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	defer p.maybePanic("Observe")
	return p.memory.Observe(ctx, probes)
}

func (p panicking) Plan(ctx context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	defer p.maybePanic("Plan")
	return p.memory.Plan(ctx, c)
}

func (p panicking) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	defer p.maybePanic("Apply")
	return p.memory.Apply(ctx, c)
}

func (p panicking) Delete(context.Context, runtimes.Instance) error {
	p.maybePanic("Delete")
	return nil
}

func TestAPanicInARuntimeIsAnUncertainFailure(t *testing.T) {
	r := newRig(t)
	panicIn := func(method string) {
		r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return panicking{m, method} }
	}
	for _, method := range []string{"Observe", "Plan"} {
		panicIn(method)
		_, err := r.run(engine.Options{}, res("a", ""))
		wantError(t, err, "the memory runtime panicked: a bug in "+method)
	}
	// The create is looked for, as after any uncertain failure, and is not made twice.
	panicIn("Apply")
	r.expect("create a", res("a", ""))
	r.expect("", res("a", ""))

	panicIn("Delete")
	_, err := r.run(engine.Options{})
	wantError(t, err, "a bug in Delete")
	r.wrap = nil
	r.expect("delete a")
}

func TestAnUndoBringsBackTheOldObjectOfAReplacement(t *testing.T) {
	r := newRig(t)
	createFirst := resource.Rules{CreateFirst: true}
	r.expect("create key, create app", with(res("key", "round"), createFirst), using(res("app", ""), "key", "key"))
	before := maps.Clone(r.objects)
	r.before = failing("create job")
	_, err := r.run(engine.Options{RollbackOnFailure: true, Parallel: 1},
		with(res("key", "square"), createFirst), using(res("app", ""), "key", "key"), res("job", "", "app"))
	wantError(t, err, "rolled the stack back to run 1")
	if fmt.Sprint(r.objects) != fmt.Sprint(before) {
		t.Errorf("the calls %q left %v, not %v", r.calls, r.objects, before)
	}
}

func TestAnUndoRecordsAgainWhatWasLetGoOf(t *testing.T) {
	r := newRig(t)
	kept := with(res("kept", "round"), resource.Rules{Retain: true})
	r.expect("create kept", kept)
	r.before = failing("create job")
	_, err := r.run(engine.Options{RollbackOnFailure: true, Parallel: 1}, with(res("kept", "square"), kept.Rules), res("job", "", "kept"))
	wantError(t, err, "rolled the stack back to run 1")
	// The replacement is retained too, so it is let go of in its turn.
	if fmt.Sprint(r.calls) != "[create kept]" {
		t.Errorf("made the calls %q", r.calls)
	}
	r.expect("", kept)
}
