package sim

import (
	"fmt"
	"maps"
	"slices"
)

// Check names one thing that the judge holds the engine to, by its breach.
type Check string

// The checks on a call.
const (
	unjournaledWrite Check = "a write has no durable Begin"
	unresolvedValue  Check = "an unresolved value reaches the target"
	touchedOthers    Check = "changed what is not the stack's"
	touchedUntarget  Check = "changed what the command leaves out"
	lostWanted       Check = "deleted what is wanted"
	lostProtected    Check = "deleted what is protected or retained"
	lostNeeded       Check = "deleted what a survivor needs"
	lostTooSoon      Check = "deleted before its replacement was made"
	lostUnmarked     Check = "deleted data with no mark or consent"
	madeTwice        Check = "made or ran twice"
	hookOfUnchanged  Check = "ran a hook of a source that is unchanged"
	startedEarly     Check = "started before what it needs was ready"
)

// The checks on how a command ends.
const (
	notInPlace     Check = "exit 0, and the input is not in place"
	notReplaced    Check = "exit 0, and something has outlived what it is replaced with"
	leaked         Check = "exit 0, and something is left behind"
	notUndone      Check = "the automatic rollback left the bad release"
	unfinished     Check = "the same command does not finish"
	planNotEmpty   Check = "the plan after an apply is not empty"
	answerRefused  Check = "a true answer is refused"
	answerBelieved Check = "an answer that leads to a replacement is taken"
)

// The checks on the journal.
const (
	lostJournal     Check = "the journal does not survive"
	brokenInvariant Check = "an invariant is broken"
	wrongCheckpoint Check = "checkpoint and tail differ from a full replay"
	wrongEvents     Check = "events differ from the journal"
	secretInClear   Check = "a secret is in clear"
	notFenced       Check = "a writer that lost its lease goes on"
)

// Fault is a broken promise.
type Fault struct {
	Check  Check
	Detail string
}

func (f *Fault) Error() string { return string(f.Check) + ": " + f.Detail }

// judge holds the engine to its promises. This file has what it notes as the world
// changes; its checks are in the files beside it.
type judge struct {
	world  *world
	stacks []*stack
	// fault is the first that was found.
	fault *Fault
}

func (j *judge) failf(check Check, format string, args ...any) {
	if j.fault == nil {
		j.fault = &Fault{check, fmt.Sprintf(format, args...)}
		j.world.trace("!!! %v", j.fault)
	}
}

// appeared notes a new thing. A provider cannot tell it from an earlier one with
// the same id, so whoever had that one may now take this one for it.
func (j *judge) appeared(t *thing) {
	if t.kind != Database && t.kind != File {
		return
	}
	for _, s := range j.stacks {
		for _, c := range s.ledger.claims {
			if c.thing.gone && c.thing.place == t.place {
				*c = claim{thing: t, ids: c.ids, mayBeProtected: c.mayBeProtected, mayBeRetained: c.mayBeRetained}
			}
		}
		for _, r := range s.ledger.begun {
			if r.mayStandAt(t) {
				c := s.ledger.allow(t, r.ID)
				c.mayBeProtected = c.mayBeProtected || r.Protect
			}
		}
	}
}

// disturbed notes that t changes behind the back of every stack but the given one,
// which may be nil.
func (j *judge) disturbed(t *thing, but *stack) {
	for _, s := range j.stacks {
		for _, c := range s.ledger.on(t) {
			if s == but {
				continue
			}
			t.unawaited = true
			s.ledger.drifted = true
			clear(s.wish.kept)
			c.uses = nil
			c.serving = nil
			c.settled = false
			c.spoiledBy = ""
			for _, id := range c.ids {
				s.wish.disturbed[id] = true
			}
		}
	}
}

// changed notes that a request takes effect on t.
func (j *judge) changed(r request, t *thing) {
	if !r.late {
		j.disturbed(t, r.process.stack)
		return
	}
	j.world.landings++
	j.disturbed(t, nil)
}

// created notes that a request has made t.
func (j *judge) created(r request, t *thing) {
	p, l := r.process, r.process.stack.ledger
	c := &claim{
		thing: t, ids: []string{r.id()}, sure: true, madeFor: p.wish.text,
		makeshift: r.late || r.Rules.Hook != nil, mayBeProtected: r.Rules.Protect, mayBeRetained: r.Rules.Retain,
	}
	l.drop(func(other *claim) bool { return other.thing == t && slices.Equal(other.ids, c.ids) })
	l.claims = append(l.claims, c)
	if r.late {
		c.sure = !l.lettingGo
		j.changed(r, t)
		// Whatever was typed since the request was sent applies to it too.
		for _, in := range l.recent {
			for _, declared := range in {
				if declared.mayStandAt(t) || declared.Kind == t.kind && c.answersTo(declared) {
					c.add(declared.ID)
				}
				l.widenRules(in, declared)
			}
		}
		return
	}
	j.checkMadeOnce(r, t)
	l.noteNewLeader(r.id(), t)
	// A file is simply written again after a crash, so one whose create was not seen
	// to end may be left behind.
	mayBeLetGo := c.mayBeRetained && (p.wish.RollbackOnFailure || t.broken)
	c.sure = !mayBeLetGo && t.kind != File
	if declared, ok := p.declared(r); ok {
		c.uses = l.usedBy(t, p.wish.input, declared)
		c.protected = declared.Protect && p.wish.verb == Apply && !c.makeshift
		c.retained = declared.Retain && p.wish.verb == Apply && !c.makeshift
	}
}

// updated notes that a request has written t, which was as before.
func (j *judge) updated(r request, t *thing, before thing) {
	p, l := r.process, r.process.stack.ledger
	if t.kind.inCluster() && t.stamp != before.stamp {
		j.stamped(t, before, p.stack, r.id())
	}
	j.changed(r, t)
	if r.late {
		return
	}
	declared, _ := p.declared(r)
	for _, c := range l.on(t) {
		c.uses = l.usedBy(t, p.wish.input, declared)
		if c.settled && t.fields.isBad() && !before.fields.isBad() {
			c.spoiledBy = p.wish.text
		}
		c.settled = c.settled && maps.Equal(before.fields, t.fields)
		if !t.kind.inCluster() {
			c.serving = nil
		}
	}
}

// discarded notes that a stack may have dropped its record of a command. What the
// command did stays done.
func (j *judge) discarded(r request, t *thing) {
	for _, c := range r.process.stack.ledger.on(t) {
		c.sure = false
	}
}

// stamped notes that t now bears the stamp of one stack, and so is no other's. If it had
// a stamp of that stack before, another that has set out to adopt it may still finish.
func (j *judge) stamped(t *thing, before thing, owner *stack, id string) {
	changesHands := !before.stampedBy(owner.durable.Journal())
	owner.ledger.allow(t, id).ousted = false
	for _, s := range j.stacks {
		for _, c := range s.ledger.on(t) {
			if s != owner {
				ousted := c.ousted || changesHands
				*c = claim{thing: t, ids: c.ids, ousted: ousted, mayBeProtected: c.mayBeProtected, mayBeRetained: c.mayBeRetained}
			}
		}
	}
}

// rolledOut notes that t's running copy now has its latest content.
func (j *judge) rolledOut(t *thing) {
	for _, s := range j.stacks {
		for _, c := range s.ledger.on(t) {
			c.serving = slices.Clone(c.uses)
		}
	}
}

// declared returns the typed resource that a request is for. A request of an
// automatic rollback, or of a hook in a destroy, has none.
func (p *process) declared(r request) (Resource, bool) {
	if p.undoing || !p.wish.converges() {
		return Resource{}, false
	}
	return p.wish.input.find(r.id())
}
