package engine_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// memory is a target that lists its calls. A change of "shape" needs a replacement.
type memory struct {
	mu       sync.Mutex
	objects  map[string]resource.Body
	calls    []string
	location string
	// before sees each call first, and can fail it.
	before func(call string) error
}

func (m *memory) call(verb string, key resource.Key, effect func()) error {
	call := verb + " " + string(key)
	if m.before != nil {
		if err := m.before(call); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, call)
	effect()
	return nil
}

func (m *memory) Observe(_ context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	answers := make([]runtimes.Live, len(probes))
	for i, p := range probes {
		if p.Location != "" && p.Location != m.location {
			return nil, errors.New("another target")
		}
		if m.objects[p.Stamp] != nil {
			answers[i] = runtimes.Live{Presence: runtimes.Present, Version: "1"}
		}
	}
	return answers, nil
}

func (*memory) Plan(_ context.Context, c runtimes.Change) (v runtimes.Verdict, _ error) {
	switch {
	case c.Old == nil:
		v.Action = runtimes.Write
	case !resource.Contains[resource.Unknown](c.New.Inputs["shape"]) && !resource.Equal(c.Old.Inputs["shape"], c.New.Inputs["shape"]):
		v.Action = runtimes.Replace
	case !resource.Equal(c.Old.Inputs, c.New.Inputs):
		v.Action = runtimes.Write
	}
	return v, nil
}

func (m *memory) Apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	verb := map[bool]string{true: "create", false: "update"}[c.Old == nil]
	if err := m.call(verb, c.New.Key, func() { m.objects[c.New.Stamp] = c.New.Inputs }); err != nil {
		return runtimes.Live{}, err
	}
	return runtimes.Live{Presence: runtimes.Present, Version: "1", Location: m.location, Outputs: resource.Body{"stamp": c.New.Stamp}}, nil
}

func (m *memory) Delete(_ context.Context, o runtimes.Instance) error {
	return m.call("delete", o.Key, func() { delete(m.objects, o.Stamp) })
}

type rig struct {
	testing.TB
	memory
	log      memlog.Log
	identity *age.X25519Identity
	// wrap, if set, gives the runtime that stands in front of the memory.
	wrap func(*memory, runtimes.Env) runtimes.Runtime
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		tb.Fatal(err)
	}
	return &rig{TB: tb, memory: memory{objects: map[string]resource.Body{}}, identity: identity}
}

func (r *rig) open() *engine.Stack {
	r.Helper()
	stack, err := engine.Open(r.Context(), engine.Config{
		Name: "test", Log: &r.log, Exclusive: true, Identity: r.identity,
		Runtimes: map[string]runtimes.Factory{"memory": func(env runtimes.Env) (runtimes.Runtime, error) {
			if r.wrap != nil {
				return r.wrap(&r.memory, env), nil
			}
			return &r.memory, nil
		}},
	})
	if err != nil {
		r.Fatal(err)
	}
	return stack
}

// run applies resources, or destroys if there are none.
func (r *rig) run(options engine.Options, resources ...spec.Resource) (engine.Result, error) {
	stack := r.open()
	r.calls = nil
	return converge(r.Context(), stack, options, resources)
}

func converge(ctx context.Context, stack *engine.Stack, options engine.Options, resources []spec.Resource) (_ engine.Result, err error) {
	var p *engine.Plan
	if len(resources) > 0 {
		p, err = stack.Plan(ctx, &spec.Input{Resources: resources}, options)
	} else {
		p, err = stack.PlanDestroy(ctx, options)
	}
	if err != nil {
		return engine.Result{}, err
	}
	return stack.Apply(ctx, p)
}

// expect runs one call at a time, and checks the calls made.
func (r *rig) expect(calls string, resources ...spec.Resource) {
	r.Helper()
	if _, err := r.run(engine.Options{Parallel: 1}, resources...); err != nil || strings.Join(r.calls, ", ") != calls {
		r.Fatalf("made the calls %q, not %q: %v", r.calls, calls, err)
	}
}

func res(id, shape string, after ...string) spec.Resource {
	r := spec.Resource{ID: id, Runtime: "memory", Inputs: resource.Body{"shape": shape}}
	for _, dep := range after {
		r.DependsOn = append(r.DependsOn, spec.Dependency{ID: dep})
	}
	return r
}

func with(r spec.Resource, rules resource.Rules) spec.Resource {
	r.Rules = rules
	return r
}

func using(r spec.Resource, field, id string) spec.Resource {
	r.Inputs[field] = "${reckon:" + id + ".stamp}"
	return r
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}
