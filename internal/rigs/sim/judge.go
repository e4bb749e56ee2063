package sim

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// judge holds the engine to its promises, from what reaches the world and the disk.
type judge struct {
	world *world
	// durable is the fold of the entries that are safe on disk.
	durable *snapshot.State
	entries []journal.Entry

	// made counts the sound things made for each key and content by one command,
	// however often that is run. upsets holds what was disturbed behind its back.
	made   map[string]int
	upsets map[string]bool
	// rollbacks counts those that have finished, after which it all starts again.
	rollbacks int
	// forgetting says that the command lets go of objects on purpose.
	forgetting bool

	mu      sync.Mutex
	verdict error
}

func (j *judge) failf(check, format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.verdict == nil {
		j.verdict = fmt.Errorf("%s: %s", check, fmt.Sprintf(format, args...))
		j.world.trace("!!! %v", j.verdict)
	}
}

// stored checks an entry that has become durable, and the state that it leads to.
func (j *judge) stored(f journal.Frame) {
	if bytes.Contains(f.Data, []byte(password)) {
		j.failf("a secret is stored in clear", "entry %d", f.Seq)
	}
	e, err := journal.Decode(f)
	if err != nil {
		j.failf("an entry cannot be read", "%v", err)
		return
	}
	j.ownership(e)
	if err = j.durable.Apply(e); err == nil {
		err = j.durable.Check()
	}
	if j.entries = append(j.entries, e); err != nil {
		j.failf("an invariant is broken", "%v", err)
	}
}

// ownership follows which things the stack takes in and lets go of.
func (j *judge) ownership(e journal.Entry) {
	release := func(o resource.Object) {
		if holder, held := j.durable.Holder(o.Runtime, o.Identity); held && holder.OID != o.OID {
			return
		}
		for _, t := range j.world.things {
			if t.id == o.ID || t.name != "" && t.name == o.Identity || strings.HasSuffix(t.stamp, fmt.Sprint("/", o.OID)) {
				t.released = true
				for _, other := range j.world.things { // the stack forgets its edges too, both ways
					if uses(other, t) {
						j.upsets[other.id+" uses "+t.id] = true
					}
					if uses(t, other) {
						j.upsets[t.id+" uses "+other.id] = true
					}
				}
			}
		}
		j.upsets["released "+o.Identity] = true
	}
	switch p := e.Payload.(type) {
	case journal.Success:
		if op, _ := j.durable.Op(p.Op); p.Step.Verb == journal.Forget {
			if !j.forgetting && !op.Object.Rules.Retain && !op.Object.Rules.ReadOnly {
				j.failf("leaked", "%s is let go of unasked", p.Step.Key)
			}
			release(op.Object)
		}
	case journal.RunFinished:
		if p.Command == journal.RollbackRun && p.Converged {
			j.rollbacks++
		}
	case journal.Failure:
		if op, _ := j.durable.Op(p.Op); j.forgetting && p.Step.Verb == journal.Create {
			release(op.Object)
		}
	}
	for _, effect := range journal.Effects(e.Payload) {
		if effect.Kind == journal.PutEffect && j.world.things[effect.Object.ID] != nil {
			t := j.world.things[effect.Object.ID]
			t.released, t.unawaited = false, t.unawaited || effect.Object.Rules.NoWait || j.durable.LastRun().Command == journal.ImportRun
		}
		for _, w := range j.durable.Watched() {
			if effect.Kind == journal.UnwatchEffect && w.Object.OID == effect.OID && j.forgetting {
				release(w.Object)
			}
		}
	}
}

// upset notes that t changed without the running command's doing.
func (j *judge) upset(t *thing) {
	j.upsets[t.id], j.upsets["key "+string(t.key)] = true, true
	for _, o := range j.durable.Objects() {
		if o.ID == t.id || o.Identity != "" && o.Identity == t.name {
			j.upsets["key "+string(o.Key)], j.upsets[o.ID] = true, true
		}
	}
}

// making checks that a command does not make, or run, the same thing twice.
func (j *judge) making(t *thing, rules resource.Rules) {
	run := j.durable.LastRun()
	if t.broken || j.upsets["key "+string(t.key)] || run.Command == journal.TestRun { // each run of the tests is wanted
		return
	}
	what := fmt.Sprint(t.key, " ", t.inputs, " in ", run.Command, " ", j.rollbacks)
	for _, op := range j.durable.Pending() {
		if op.Object.Key == t.key && op.Step.Verb == journal.Create {
			what += op.Step.Hook
		}
	}
	if j.made[what]++; j.made[what] > 1 {
		if t.id == "" || rules.Hook != nil {
			j.failf("an action ran twice", "%s", what)
		}
		j.failf("made twice", "%s", what)
	}
}

// writing checks that whatever a resource was declared to wait for is ready.
func (j *judge) writing(o runtimes.Instance) {
	d, _ := j.durable.Declared(o.Key)
	for _, need := range d.Needs {
		dep, ok := j.durable.Current(need.Key)
		if need.Inferred || need.Present || j.upsets[dep.ID] || dep.Rules.NoWait || dep.Type == data || dep.Type == command && ok {
			continue
		}
		if t := j.world.things[dep.ID]; !ok || dep.Status != resource.Ready || t != nil && !t.ready && !t.outOfOrder && !t.unawaited {
			j.failf("started too early", "%s is written before %s is ready", o.Key, need.Key)
		}
	}
}

// deleting checks that t is ours to delete, and that nothing which stays holds its id.
func (j *judge) deleting(t *thing, o runtimes.Instance) {
	i := slices.IndexFunc(j.durable.Pending(), func(op snapshot.Op) bool { return strings.HasSuffix(o.Stamp, fmt.Sprint("/", op.Object.OID)) })
	if i < 0 {
		return // the call was not journaled, which shows as a leak or a repeat if it matters
	}
	op := j.durable.Pending()[i]
	d, wanted := j.durable.Declared(o.Key)
	wanted = wanted && j.durable.LastRun().Command != journal.DestroyRun
	switch {
	case t.released:
		j.failf("deleted what is not ours", "%s", t.id)
	case d.Rules.Hook != nil || op.Object.Rules.Hook != nil:
		return
	case wanted && d.Rules.Protect || !wanted && op.Object.Rules.Protect:
		j.failf("deleted what is protected", "%s", o.Key)
	case wanted && op.Step.Replacing && !j.durable.Deposed(op.Object):
		if d.Rules.CreateFirst && t.name == "" {
			j.failf("deleted before its replacement was made", "%s", o.Key)
		}
		return
	}
	for _, user := range j.world.all() {
		if uses(user, t) && !user.released && !user.terminating && !user.outOfOrder && !j.upsets[user.id+" uses "+t.id] && !j.mutual(t, user) {
			j.failf("deleted what a survivor needs", "%s (%s) still uses %s (%s)", user.id, user.key, t.id, o.Key)
		}
	}
}

func uses(user, t *thing) bool { return strings.Contains(fmt.Sprint(user.inputs), "<"+t.id+">") }

// mutual reports whether t is recorded as needing user in turn, so that one of
// them has to go first.
func (j *judge) mutual(t, user *thing) bool {
	var queue []resource.Object
	for _, o := range j.durable.Objects() {
		if o.ID == t.id {
			queue = append(queue, o)
		}
	}
	for seen := map[resource.OID]bool{}; len(queue) > 0; queue = queue[1:] {
		for _, e := range queue[0].Edges {
			if next, ok := j.durable.Follow(e); ok && !seen[next.OID] {
				if next.ID == user.id {
					return true
				}
				seen[next.OID], queue = true, append(queue, next)
			}
		}
	}
	return false
}

// settled checks, after a clean run, that the world and the state agree.
func (j *judge) settled() {
	recorded := map[string]bool{}
	for _, o := range j.durable.Objects() {
		if o.Type == command || o.Type == data {
			continue
		}
		t := j.world.things[o.ID]
		if recorded[o.ID] = true; o.Rules.Hook != nil {
			if t := j.world.byName(o.Identity); t != nil { // a hook that is not due is not looked at
				recorded[t.id] = true
			}
			continue
		}
		switch {
		case j.durable.Deposed(o):
			j.failf("leaked", "the old %s is left", o.Key)
		case t == nil || t.terminating:
			j.failf("lost", "%s is recorded and does not exist", o.Key)
		}
	}
	for _, t := range j.world.all() {
		if !recorded[t.id] && !t.released && (!t.outOfOrder || !j.upsets["released "+t.name]) {
			j.failf("leaked", "%s, made for %s, exists and is not recorded", t.id, t.key)
		}
	}
	if pending := j.durable.Pending(); len(pending) > 0 {
		j.failf("left pending", "%s", pending[0].Step.Key)
	}
}
