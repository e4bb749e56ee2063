package sim

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// sending judges a request as it leaves, whatever then becomes of it. t is the
// thing that it would change, or nil.
func (j *judge) sending(r request, t *thing) {
	p := r.process
	if p.begun[r.Stamp].Verb != r.verb {
		j.failf(unjournaledWrite, "%s %s", r.verb, r.Key)
	}
	bodies := resource.Reveal([]any{r.Inputs, r.Config})
	if resource.Contains[resource.Unknown](bodies) || resource.Contains[resource.Reference](bodies) {
		j.failf(unresolvedValue, "%s: %v", r.Key, r.Inputs)
	}
	if p.life == usurped { // It acts on what was so when it stalled.
		return
	}
	if r.verb == journal.Create {
		j.checkHookIsDue(r)
	}
	if r.verb != journal.Delete {
		j.checkNeedsAreReady(r)
	}
	// A file holds no data, and is judged by whether it is in place at the end.
	if r.verb == journal.Create || t == nil || t.terminating || t.kind == File {
		return
	}
	claims := p.stack.ledger.on(t)
	j.checkOwner(r, t, claims)
	if r.verb != journal.Delete || j.fault != nil {
		return
	}
	j.checkNotWanted(p, t)
	for _, c := range claims {
		j.checkNotProtected(p, c)
		j.checkNotNeeded(p, c)
	}
	j.checkDataIsMarked(r, claims)
}

// checkOwner checks that the stack may touch t, and that the command covers it.
func (j *judge) checkOwner(r request, t *thing, claims []*claim) {
	p := r.process
	ours := slices.ContainsFunc(claims, func(c *claim) bool { return !c.ousted })
	if !ours {
		j.failf(touchedOthers, "%s of %v, as %s", r.verb, t, r.Key)
	}
	scope := p.stack.ledger.scope(p.wish)
	covered := slices.ContainsFunc(claims, func(c *claim) bool { return slices.ContainsFunc(c.ids, scope.mayCover) })
	if !covered && !p.undoing {
		j.failf(touchedUntarget, "%s of %v", r.verb, t)
	}
}

// checkNotWanted checks that the person asked to lose t. An automatic rollback may
// also take away what the input that it undoes has made.
func (j *judge) checkNotWanted(p *process, t *thing) {
	l := p.stack.ledger
	madeByThisInput := slices.ContainsFunc(l.on(t), func(c *claim) bool { return c.madeFor == p.wish.text })
	if p.undoing && madeByThisInput {
		return
	}
	if !p.overtaken() {
		l.noteKeepers(p.wish)
	}
	if id, kept := p.wish.kept[t]; kept {
		j.failf(lostWanted, "%v is what %s stands for", t, id)
	}
}

func (j *judge) checkNotProtected(p *process, c *claim) {
	guarded := c.protected || c.retained
	if p.wish.verb == Apply && !p.undoing && len(c.ids) == 1 && !c.makeshift {
		r, _ := p.wish.input.find(c.ids[0])
		// A run of one source does not read what the others say.
		read := p.wish.Source == "" || r.Source == p.wish.Source
		guarded = guarded || (read && !r.isHook() && (r.Protect || r.Retain))
	}
	if guarded {
		j.failf(lostProtected, "%v", c.thing)
	}
}

// checkNotNeeded checks that nothing which stays uses c's thing. Only a replacement
// in place, or a cycle that half-done runs have left, may take it from under a user.
func (j *judge) checkNotNeeded(p *process, c *claim) {
	l := p.stack.ledger
	if !c.sure || j.replacedInPlace(p, c) {
		return
	}
	for _, user := range l.claims {
		needs := slices.Contains(user.uses, c) || slices.Contains(user.serving, c)
		if needs && user.sure && user.thing.alive() && !l.mayNeed(c, user) {
			j.failf(lostNeeded, "%v still uses %v", user.thing, c.thing)
		}
	}
}

// replacedInPlace reports whether c's thing may have to go before its successor
// can be made. It also checks that one which could have waited has.
func (j *judge) replacedInPlace(p *process, c *claim) bool {
	l, t := p.stack.ledger, c.thing
	for _, r := range slices.Concat(l.inputsInPlay(p.wish)...) {
		switch {
		case r.mayStandAt(t):
			return true
		case !c.has(r.ID):
		case r.isHook() || r.NameFrom != "":
			return true
		case r.Kind == t.kind && r.Kind.onServer() && !r.CreateFirst:
			return true
		}
	}
	r, wanted := p.wish.input.find(c.ids[0])
	successors := slices.ContainsFunc(l.claims, func(other *claim) bool { return other != c && other.answersTo(r) })
	if wanted && !p.undoing && len(c.ids) == 1 && r.Kind == Cloud && t.kind == Cloud && !successors {
		j.failf(lostTooSoon, "%v", t)
	}
	return false
}

// checkDataIsMarked checks that the plan warned of the loss of data, and asked for
// consent where that is guarded. An automatic rollback shows no plan, so it has to have
// that consent beforehand.
func (j *judge) checkDataIsMarked(r request, claims []*claim) {
	p, t := r.process, claims[0].thing
	guarded := t.kind == Volume || p.wish.Strict
	marked := slices.ContainsFunc(p.shown, func(step plan.Step) bool {
		isAboutIt := slices.ContainsFunc(claims, func(c *claim) bool { return c.has(string(step.Key)) })
		return isAboutIt && step.Holds != "" && (step.Precious || !guarded)
	})
	switch {
	case !t.kind.holdsData():
	case p.undoing && guarded && !p.wish.AllowDelete:
		j.failf(lostUnmarked, "an automatic rollback deletes %v", t)
	case !p.undoing && !marked:
		j.failf(lostUnmarked, "%v", t)
	}
}

// checkNeedsAreReady checks that whatever a resource was declared to wait for is ready.
func (j *judge) checkNeedsAreReady(r request) {
	p := r.process
	declared, _ := p.declared(r)
	for _, id := range declared.waitsFor() {
		need, _ := p.wish.input.find(id)
		ready := slices.ContainsFunc(p.stack.ledger.claims, func(c *claim) bool {
			return c.has(id) && (c.thing.ready || c.thing.unawaited)
		})
		if !ready && need.Kind != Data {
			j.failf(startedEarly, "%s is written before %s is ready", r.Key, id)
		}
	}
}

// checkMadeOnce checks that all the attempts at one command together do not make,
// or run, the same thing twice.
func (j *judge) checkMadeOnce(r request, t *thing) {
	p := r.process
	// Each run of the tests is wanted, and a file may be written any number of times.
	if t.broken || t.kind == File || p.wish.verb == Test || p.wish.disturbed[r.id()] {
		return
	}
	what := fmt.Sprint(r.Key, " ", t.fields, " ", p.begun[r.Stamp].Hook)
	for _, leader := range r.Rules.ReplaceWith {
		what += fmt.Sprint(" with ", j.world.find(func(t *thing) bool { return t.key == string(leader) }))
	}
	if p.undoing {
		what += " in the rollback"
	}
	p.wish.made[what]++
	if p.wish.made[what] > 1 {
		j.failf(madeTwice, "%s", what)
	}
}
