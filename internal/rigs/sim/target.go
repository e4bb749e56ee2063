package sim

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// The names of the runtimes.
const (
	clusterRuntime  = "cluster"
	providerRuntime = "provider"
	localRuntime    = "local"
)

// target is what the runtimes share: the world, as one process reaches it. They
// tell the engine only what a real target of each kind could.
type target struct {
	*process
	env runtimes.Env
}

func (p *process) runtimes() map[string]runtimes.Factory {
	return map[string]runtimes.Factory{
		clusterRuntime:  func(env runtimes.Env) (runtimes.Runtime, error) { return cluster{target{p, env}}, nil },
		providerRuntime: func(env runtimes.Env) (runtimes.Runtime, error) { return provider{target{p, env}}, nil },
		localRuntime:    func(env runtimes.Env) (runtimes.Runtime, error) { return local{target{p, env}}, nil },
	}
}

// stampedBy reports whether the stack with this journal wrote t last.
func (t *thing) stampedBy(journalID string) bool { return strings.HasPrefix(t.stamp, journalID+"/") }

// observe answers each probe, unless the target cannot be reached.
func (g target) observe(probes []runtimes.Probe, answer func(runtimes.Probe) (runtimes.Live, error)) ([]runtimes.Live, error) {
	g.world.mu.Lock()
	defer g.world.mu.Unlock()
	rng := g.dice("observe " + probes[0].Type + string(probes[0].Key))
	if !g.pause(rng) {
		return nil, errDead
	}
	if chance(rng, g.faults/4) {
		return nil, errors.New("the target cannot be reached")
	}
	answers := make([]runtimes.Live, len(probes))
	for i, probe := range probes {
		var err error
		if answers[i], err = answer(probe); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// show returns t as its target shows it.
func show(t *thing) runtimes.Live {
	if t == nil {
		return runtimes.Live{}
	}
	live := runtimes.Live{Presence: runtimes.Present, ID: t.uid, Outputs: t.fields.body()}
	live.Outputs["uid"] = t.uid
	return live
}

// compare plans a change by comparing what is wanted with what was last seen.
func (g target) compare(c runtimes.Change) runtimes.Verdict {
	g.world.mu.Lock()
	defer g.world.mu.Unlock()
	g.pause(g.dice("plan " + string(c.New.Key)))
	if c.Old == nil {
		return runtimes.Verdict{Action: runtimes.Write}
	}
	v := runtimes.Verdict{Before: c.Old.Outputs, After: maps.Clone(c.New.Inputs)}
	for _, computed := range []string{"uid", "stamp"} {
		if value, ok := v.Before[computed]; ok {
			v.After[computed] = value
		}
	}
	for _, name := range Kind(c.New.Type).fixedFields() {
		if !resource.Equal(v.Before[name], v.After[name]) {
			v.Forces = append(v.Forces, name)
		}
	}
	switch {
	case len(v.Forces) > 0:
		v.Action = runtimes.Replace
	case !resource.Equal(v.Before, v.After):
		v.Action = runtimes.Write
		v.Outputs = v.After
	}
	return v
}

// request is one call that writes.
type request struct {
	runtimes.Instance
	verb    journal.Verb
	process *process
	rng     *rand.Rand
	// late says that it arrives after its sender has stopped waiting for it.
	late bool
}

func (r request) kind() Kind { return Kind(r.Type) }

func (r request) id() string { return string(r.Key) }

func verbOf(c runtimes.Change) journal.Verb {
	if c.Old == nil {
		return journal.Create
	}
	return journal.Update
}

// fault is a way in which a call goes wrong.
type fault int

const (
	noFault fault = iota
	refusal
	passingRefusal
	lostRequest
	lostReply
)

// send carries out a request, with whatever fault the dice have in store for it.
// aim finds the thing that the request would change, and effect changes it.
func (g target) send(verb journal.Verb, o runtimes.Instance, aim func() *thing, effect func(request, *thing) (runtimes.Live, error)) (runtimes.Live, error) {
	w := g.world
	w.mu.Lock()
	defer w.mu.Unlock()
	r := request{Instance: o, verb: verb, process: g.process, rng: g.dice(string(verb) + string(o.Key) + o.ID)}
	if !g.pause(r.rng) {
		return runtimes.Live{}, errDead
	}
	w.judge.sending(r, aim())
	arriveLate := func() {
		r.late = true
		_, _ = effect(r, aim())
	}
	mayArriveLate := func() {
		if r.kind().inCluster() && chance(r.rng, 50) {
			w.trace("    %s %s is on its way", verb, o.Key)
			w.late = append(w.late, arriveLate)
		}
	}
	if !g.point(r.rng) {
		mayArriveLate()
		return runtimes.Live{}, errDead
	}
	// The error quotes the inputs, secrets and all, as real targets do.
	failure := fmt.Errorf("cannot %s %v", verb, resource.Reveal(o.Inputs))
	if g.life == usurped {
		if r.kind().inCluster() {
			arriveLate()
		}
		return runtimes.Live{}, failure
	}
	w.land(r.rng, 5)

	problem := noFault
	if chance(r.rng, g.faults) {
		problem = pick(r.rng, refusal, passingRefusal, lostRequest, lostReply)
	}
	if r.kind().inCluster() && chance(r.rng, 50) {
		failure = runtimes.Transient(failure, 0)
	}
	switch problem {
	case refusal:
		return runtimes.Live{}, runtimes.Refused(failure)
	case passingRefusal:
		return runtimes.Live{}, runtimes.Transient(runtimes.Refused(failure), 0)
	case lostRequest:
		mayArriveLate()
		return runtimes.Live{}, failure
	}
	live, err := effect(r, aim())
	if !g.pause(r.rng) || !g.point(r.rng) {
		return runtimes.Live{}, errDead
	}
	if problem == lostReply {
		return runtimes.Live{}, failure
	}
	return live, err
}

// create makes a thing at a place.
func (w *world) create(r request, at place, broken bool) *thing {
	t := w.add(&thing{place: at, broken: broken})
	w.fill(r, t)
	w.judge.created(r, t)
	return t
}

// update gives a thing the content of a request.
func (w *world) update(r request, t *thing) {
	before := *t
	w.fill(r, t)
	w.judge.updated(r, t, before)
}

func (w *world) fill(r request, t *thing) {
	t.key = r.id()
	t.stamp = r.Stamp
	t.fields = fieldsOf(r.Inputs)
	t.ready = !t.kind.inCluster()
	t.unawaited = r.Rules.NoWait
	t.version++
	w.trace("    %s %v %v late=%v broken=%v", r.verb, t, t.fields, r.late, t.broken)
}

// delete ends a thing. One in the cluster lingers until it is waited for.
func (w *world) delete(r request, t *thing) (runtimes.Live, error) {
	if t == nil || t.terminating {
		return runtimes.Live{}, nil
	}
	w.trace("    delete %v as %s late=%v", t, r.Key, r.late)
	w.judge.changed(r, t)
	t.terminating = true
	if !t.kind.inCluster() {
		w.remove(t)
	}
	if t.kind == Database {
		w.loseContents(r)
	}
	return runtimes.Live{}, nil
}
