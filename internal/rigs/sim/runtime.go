package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// target is the world as a runtime. It tells the engine only what a real target of
// each type could.
type target struct {
	*world
	journal string
}

func (w *world) factory(env runtimes.Env) (runtimes.Runtime, error) {
	return target{w, env.Journal}, nil
}

func hasName(kind string) bool { return kind == named || kind == generated }

func (target) Prepare(_ context.Context, drafts []*runtimes.Draft) error {
	for _, d := range drafts {
		if uses, ok := d.Inputs["uses"].(string); ok {
			d.Needs = []resource.Need{{Key: resource.Key(uses), Present: true}}
		}
		d.Rules.Irreversible = d.Type == command
	}
	return nil
}

func (target) Identify(o runtimes.Instance) string {
	name, _ := o.Inputs["name"].(string)
	return name
}

func (w target) Observe(_ context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rng := w.dice("observe " + string(probes[0].Key))
	if w.pause(rng); w.dead {
		return nil, errDead
	}
	if chance(rng, w.faults/4) {
		return nil, errors.New("the target cannot be reached")
	}
	answers := make([]runtimes.Live, len(probes))
	for i, p := range probes {
		answers[i] = w.observe(p)
	}
	return answers, nil
}

func (w target) observe(p runtimes.Probe) runtimes.Live {
	switch {
	case p.Type == data:
		return runtimes.Live{Presence: runtimes.Present, Outputs: resource.Body{"id": fmt.Sprint("read", w.reading)}}
	case hasName(p.Type):
		live := show(w.byName(p.Identity))
		if t := w.byName(p.Identity); t != nil && !strings.HasPrefix(t.stamp, w.journal) && t.id != p.ID {
			live.Presence = runtimes.Foreign
		}
		live.Late = true
		return live
	case p.Why == runtimes.Wanted:
		return runtimes.Live{}
	case p.Why == runtimes.Begun && !p.Rules.Repeatable:
		return runtimes.Live{Presence: runtimes.CannotTell}
	case p.Type == cloud && p.Why == runtimes.Begun: // it can be looked up by a tag
		return show(w.find(func(t *thing) bool { return t.stamp == p.Stamp }))
	case p.Type == cloud:
		return show(w.things[p.ID])
	case p.Why == runtimes.Begun && !w.ran[p.Stamp]: // a command with a check
		return runtimes.Live{}
	}
	return runtimes.Live{Presence: runtimes.Present}
}

func show(t *thing) runtimes.Live {
	if t == nil {
		return runtimes.Live{}
	}
	live := runtimes.Live{Presence: runtimes.Present, ID: t.id, Identity: t.name, Outputs: maps.Clone(t.inputs)}
	if live.Outputs["id"] = t.id; t.terminating {
		live.Presence = runtimes.Terminating
	}
	if p, ok := t.inputs["password"]; ok {
		live.Outputs["password"] = resource.NewSecret(p)
	}
	if hasName(t.kind) {
		live.Version = t.id + strconv.Itoa(t.version)
	}
	return live
}

func (w target) Plan(_ context.Context, c runtimes.Change) (v runtimes.Verdict, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pause(w.dice("plan " + string(c.New.Key)))
	switch {
	case c.Old == nil && c.New.Type == generated:
		return runtimes.Verdict{Action: runtimes.Write, Identity: "g" + c.Seed}, nil
	case c.Old == nil:
		return runtimes.Verdict{Action: runtimes.Write}, nil
	case c.New.Type == command && !resource.Equal(c.Old.Inputs, c.New.Inputs):
		return runtimes.Verdict{Action: runtimes.Replace, CreateFirst: true}, nil
	case c.New.Type == command:
		return v, nil
	}
	v.Before, v.After = c.Old.Outputs, maps.Clone(c.New.Inputs)
	v.After["id"] = c.Old.ID
	switch {
	case !resource.Equal(v.Before["name"], v.After["name"]):
		v.Action, v.CreateFirst = runtimes.Replace, true
	case !resource.Equal(v.Before["shape"], v.After["shape"]):
		v.Action, v.Forces = runtimes.Replace, []string{"shape"}
	case !resource.Equal(v.Before, v.After):
		v.Action, v.Outputs = runtimes.Write, v.After
	}
	return v, nil
}

// call carries out a request, with whatever fault the seed has in store for it.
// effect is told whether the request has come late.
func (w target) call(what string, o runtimes.Instance, effect func(rng *rand.Rand, late bool) (runtimes.Live, error)) (runtimes.Live, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rng := w.dice(what + string(o.Key) + strings.TrimPrefix(o.Stamp, w.journal))
	delay := func() {
		if hasName(o.Type) && chance(rng, 50) {
			w.trace("    %s %s is on its way", what, o.Key)
			w.late = append(w.late, func() { _, _ = effect(rng, true) })
		}
	}
	sent := !w.dead
	if w.pause(rng); !w.point() {
		if sent {
			delay()
		}
		return runtimes.Live{}, errDead
	}
	w.land(rng, 5)
	fault := -1
	if chance(rng, w.faults) {
		fault = rng.IntN(5)
	}
	leak := fmt.Errorf("cannot %s %v", what, resource.Reveal(o.Inputs))
	repeatable := hasName(o.Type) && chance(rng, 50)
	if repeatable {
		leak = runtimes.Transient(leak, 0)
	}
	switch fault {
	case 0:
		return runtimes.Live{}, runtimes.Refused(leak)
	case 1:
		return runtimes.Live{}, runtimes.Transient(runtimes.Refused(leak), 0)
	case 2:
		delay()
		return runtimes.Live{}, leak
	}
	live, err := effect(rng, false)
	if w.pause(rng); !w.point() {
		return runtimes.Live{}, errDead
	}
	if fault == 3 {
		return runtimes.Live{}, leak
	}
	return live, err
}

func (w target) Apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	o, inputs := c.New, resource.RevealBody(c.New.Inputs)
	if resource.Contains[resource.Unknown](inputs) || resource.Contains[resource.Reference](inputs) {
		w.judge.failf("an unresolved value reaches the target", "%s: %v", o.Key, inputs)
	}
	verb := map[bool]string{true: "create", false: "update"}[c.Old == nil]
	return w.call(verb, o, func(rng *rand.Rand, late bool) (runtimes.Live, error) {
		if !late {
			w.judge.writing(o)
		}
		t := w.byName(o.Identity)
		if c.Old != nil {
			t = w.things[c.Old.ID]
		}
		switch {
		case o.Type == command:
			w.trace("    run %s", o.Key)
			w.judge.making(&thing{key: o.Key, inputs: inputs}, o.Rules)
			w.ran[o.Stamp] = true
			return runtimes.Live{Presence: runtimes.Present}, nil
		case t == nil && c.Old == nil:
			t = w.add(&thing{kind: o.Type, name: o.Identity, key: o.Key, stamp: o.Stamp, inputs: inputs})
			if t.broken = chance(rng, w.faults); !late {
				w.judge.making(t, o.Rules)
			}
		case t == nil || t.terminating || t.stamp == "" && c.Old == nil || t.inputs["shape"] != inputs["shape"]:
			return runtimes.Live{}, runtimes.Refused(errors.New("conflict"))
		}
		w.trace("    %s %s %s %v late=%v broken=%v", verb, o.Key, t.id, inputs, late, t.broken)
		t.inputs, t.stamp, t.ready, t.outOfOrder = inputs, o.Stamp, false, late
		if t.version++; late {
			w.judge.upset(t)
		}
		live := show(t)
		live.Status, live.Late = resource.Unready, hasName(o.Type)
		if t.broken && o.Type == cloud && c.Old == nil && chance(rng, 50) {
			return live, runtimes.Refused(errors.New("it was only half made"))
		}
		return live, nil
	})
}

func (w target) Delete(_ context.Context, o runtimes.Instance) error {
	_, err := w.call("delete", o, func(_ *rand.Rand, late bool) (runtimes.Live, error) {
		t := w.things[o.ID]
		if t == nil || t.terminating {
			return runtimes.Live{}, nil
		}
		if w.trace("    delete %s %s late=%v", o.Key, t.id, late); late {
			w.judge.upset(t)
		} else {
			w.judge.deleting(t, o)
		}
		if t.terminating = true; !hasName(t.kind) {
			delete(w.things, t.id)
		}
		return runtimes.Live{}, nil
	})
	return err
}

// wait passes the time of a wait, which may time out or be cut short.
func (w target) wait(ctx context.Context, o runtimes.Instance) error {
	rng := w.dice("wait " + string(o.Key) + o.ID)
	if chance(rng, w.faults/2) {
		w.mu.Unlock()
		<-ctx.Done()
		w.mu.Lock()
	}
	if w.pause(rng); !w.point() {
		return errDead
	}
	return ctx.Err()
}

func (w target) AwaitReady(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.wait(ctx, o); err != nil || o.Type == command {
		return runtimes.Live{}, err
	}
	t := w.things[o.ID]
	switch {
	case t == nil || t.terminating:
		return runtimes.Live{}, errors.New("it has gone")
	case t.broken:
		return runtimes.Live{Status: resource.Tainted}, errors.New("it has failed")
	}
	t.ready = true
	return show(t), nil
}

func (w target) AwaitGone(ctx context.Context, o runtimes.Instance) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.wait(ctx, o); err != nil {
		return err
	}
	delete(w.things, o.ID)
	return nil
}

func (w target) Import(_ context.Context, o runtimes.Instance) (runtimes.Imported, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.things[o.ID]
	if t == nil {
		return runtimes.Imported{}, nil
	}
	live := show(t)
	inputs := maps.Clone(live.Outputs)
	delete(inputs, "id")
	return runtimes.Imported{Live: live, Inputs: inputs}, nil
}
