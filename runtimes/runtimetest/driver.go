package runtimetest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Env returns the environment of a run that holds the lock of a new stack. What
// the runtime reports is dropped.
func Env(t testing.TB) runtimes.Env {
	drop := func(resource.Key, string) {}
	return runtimes.Env{
		Stack: "conformance", Journal: randomName(), Dir: t.TempDir(), Exclusive: true,
		Output: drop, Waiting: drop, Warn: drop, Log: slog.New(slog.DiscardHandler),
	}
}

func randomName() string { return "r" + strings.ToLower(rand.Text()[:11]) }

// driver calls a runtime in the order in which the engine does, for one stack.
type driver struct {
	*testing.T
	subject Subject
	env     runtimes.Env
	runtime runtimes.Runtime
	lastOID int
}

func newDriver(t *testing.T, s Subject) *driver {
	d := &driver{T: t, subject: s, env: Env(t)}
	t.Cleanup(d.close)
	d.restart()
	return d
}

// restart starts another run, which remembers nothing of the last.
func (d *driver) restart() {
	d.close()
	var err error
	d.runtime, err = d.subject.Factory(d.env)
	d.must(err)
}

func (d *driver) close() {
	if closer, ok := d.runtime.(io.Closer); ok {
		d.must(closer.Close())
	}
}

func (d *driver) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// wanted returns a new resource, prepared.
func (d *driver) wanted() runtimes.Instance {
	o := d.subject.Resource(d.T, randomName())
	if preparer, ok := d.runtime.(runtimes.Preparer); ok {
		draft := &runtimes.Draft{Key: o.Key, Type: o.Type, Inputs: o.Inputs, Config: o.Config, Rules: o.Rules}
		d.must(preparer.Prepare(d.Context(), []*runtimes.Draft{draft}))
		d.must(draft.Problem)
		o.Key = draft.Key
		o.Type = draft.Type
		o.Inputs = draft.Inputs
		o.Config = draft.Config
		o.Rules = draft.Rules
	}
	if identifier, ok := d.runtime.(runtimes.Identifier); ok {
		o.Identity = identifier.Identify(o)
	}
	return o
}

func (d *driver) observe(probes ...runtimes.Probe) []runtimes.Live {
	d.Helper()
	lives, err := d.runtime.Observe(d.Context(), probes)
	d.must(err)
	if len(lives) != len(probes) {
		d.Fatalf("%d probes got %d answers", len(probes), len(lives))
	}
	return lives
}

func (d *driver) expect(o runtimes.Instance, why runtimes.Why, allowed ...runtimes.Presence) runtimes.Live {
	d.Helper()
	live := d.observe(runtimes.Probe{Instance: o, Why: why})[0]
	if !slices.Contains(allowed, live.Presence) {
		d.Fatalf("probe %d of %s found presence %d (%s), want one of %v", why, o.Key, live.Presence, live.Detail, allowed)
	}
	return live
}

func change(old *runtimes.Instance, wanted runtimes.Instance) runtimes.Change {
	if old != nil {
		wanted.Stamp = old.Stamp
	}
	return runtimes.Change{Old: old, New: wanted, Seed: string(wanted.Key), Thorough: true}
}

func (d *driver) plan(old *runtimes.Instance, wanted runtimes.Instance) runtimes.Verdict {
	d.Helper()
	v, err := d.runtime.Plan(d.Context(), change(old, wanted))
	d.must(err)
	return v
}

// begin returns wanted as a Begin entry would record it.
func (d *driver) begin(wanted runtimes.Instance) runtimes.Instance {
	wanted.Identity = cmp.Or(d.plan(nil, wanted).Identity, wanted.Identity)
	d.lastOID++
	wanted.Stamp = fmt.Sprintf("%s/%d", d.env.Journal, d.lastOID)
	return wanted
}

func (d *driver) create(wanted runtimes.Instance) runtimes.Instance {
	return d.apply(nil, d.begin(wanted))
}

func (d *driver) apply(old *runtimes.Instance, wanted runtimes.Instance) runtimes.Instance {
	d.Helper()
	c := change(old, wanted)
	bodies := func() string { return fmt.Sprint(resource.Reveal([]any{wanted.Inputs, wanted.Config})) }
	before := bodies()
	live, err := d.runtime.Apply(d.Context(), c)
	d.must(err)
	if live.Presence != runtimes.Present {
		d.Fatalf("Apply of %s gave presence %d, want Present", wanted.Key, live.Presence)
	}
	if bodies() != before {
		d.Errorf("Apply changed the bodies of %s in place", wanted.Key)
	}
	if resource.Contains[resource.Unknown](live.Outputs) {
		d.Errorf("Apply left an output of %s unknown", wanted.Key)
	}
	o := recorded(c.New, live)
	if live.Status == resource.Unready {
		waiter, ok := d.runtime.(runtimes.Waiter)
		if !ok {
			d.Fatalf("%s is unready, but its runtime is no Waiter", wanted.Key)
		}
		live, err = waiter.AwaitReady(d.Context(), o)
		d.must(err)
		o = recorded(o, live)
	}
	return o
}

func (d *driver) delete(o runtimes.Instance) {
	d.Helper()
	d.must(d.runtime.Delete(d.Context(), o))
	if waiter, ok := d.runtime.(runtimes.Waiter); ok {
		d.must(waiter.AwaitGone(d.Context(), o))
	}
}

// converge carries out the change that o must need in order to be as wanted.
func (d *driver) converge(o, wanted runtimes.Instance) runtimes.Instance {
	d.Helper()
	v := d.plan(&o, wanted)
	switch {
	case v.Action == runtimes.None:
		d.Fatalf("the plan of %s misses the change", o.Key)
	case v.Action == runtimes.Write:
		return d.apply(&o, wanted)
	case v.CreateFirst:
		defer d.delete(o)
	default:
		d.delete(o)
	}
	return d.create(wanted)
}

// expectSettled checks that a later run would leave o alone.
func (d *driver) expectSettled(o, wanted runtimes.Instance) {
	d.Helper()
	d.restart()
	o = recorded(o, d.expect(o, runtimes.Refreshed, runtimes.Present))
	v := d.plan(&o, wanted)
	if v.Action != runtimes.None {
		d.Errorf("the plan of %s, which is as wanted, has action %d: %s", o.Key, v.Action, describe(v))
	}
}

// recorded returns o as the journal would hold it after seeing live.
func recorded(o runtimes.Instance, live runtimes.Live) runtimes.Instance {
	o.ID = cmp.Or(live.ID, o.ID)
	o.Identity = cmp.Or(live.Identity, o.Identity)
	o.Location = cmp.Or(live.Location, o.Location)
	o.Version = live.Version
	o.Status = cmp.Or(live.Status, resource.Ready)
	if live.Outputs != nil {
		o.Outputs = live.Outputs
	}
	if live.Private != nil {
		o.Private = live.Private
	}
	return o
}

func describe(v runtimes.Verdict) []byte {
	text, _ := json.Marshal(resource.Diff(v.Before, v.After))
	return text
}
