package sim

import (
	"slices"
	"strings"
)

// succeeded checks what exit 0 promises, and narrows the ledger to it. After an
// apply it returns what stands for each id, or nil if the world was not still.
func (j *judge) succeeded(p *process) map[string]*claim {
	w, l := p.wish, p.stack.ledger
	switch w.verb {
	case Forget:
		l.drop(func(c *claim) bool { return len(c.ids) == 1 && c.has(w.Target) })
	case Import:
		c := l.allow(w.imported)
		c.sure = len(l.on(w.imported)) == 1 && w.imported.alive()
	}
	if !w.converges() && w.verb != Destroy {
		return nil
	}
	l.noteReleases(w)
	for _, c := range l.claims {
		c.madeFor = ""
		c.spoiledBy = ""
	}
	// Nothing can be promised of what changed during the run, or of what it was told
	// not to look at.
	if p.overtaken() || w.NoRefresh && l.drifted {
		return nil
	}
	standing := j.checkInPlace(p)
	if !w.partial() && !w.NoWait && !w.NoRefresh {
		j.checkNothingIsLeft(p, standing)
	}
	confirmed := l.confirm(w, standing)
	j.checkFollowers(p, confirmed)
	return confirmed
}

// checkInPlace checks that the world holds each resource that the command covers.
// It returns the claims that fit each id.
func (j *judge) checkInPlace(p *process) map[string][]*claim {
	w, l := p.wish, p.stack.ledger
	standing := map[string][]*claim{}
	// fits compares a field with what was typed, which may refer to another resource.
	fits := func(actual, typed, from string) bool {
		if from == "" {
			return actual == typed
		}
		value, ok := strings.CutPrefix(strings.TrimSuffix(actual, ">"), typed+"<")
		source, _ := w.input.find(from)
		switch {
		case !ok || !l.scope(w).surelyCovers(from):
			return ok
		case source.Kind == Data:
			return value == j.world.readingText()
		}
		return slices.ContainsFunc(standing[from], func(c *claim) bool { return c.thing.uid == value })
	}
	for _, r := range w.input {
		if r.isHook() || r.Kind == Data || !l.scope(w).surelyCovers(r.ID) {
			continue
		}
		plain := r.fields(func(string) string { return "" })
		for _, c := range l.claims {
			t := c.thing
			isThere := c.has(r.ID) && !c.ousted && t.alive() && t.kind == r.Kind && t.server == r.Server
			hasName := r.Name == "" || fits(t.name, strings.TrimPrefix(r.Name, linkPrefix), r.NameFrom)
			hasContent := fits(t.fields["value"], r.Value, r.ValueFrom) && fits(t.fields["shape"], r.Shape, r.ShapeFrom) &&
				t.fields.agree(plain, []string{"password", "mounts"})
			if isThere && hasName && hasContent && (t.ready || t.unawaited || w.NoWait) {
				standing[r.ID] = append(standing[r.ID], c)
			}
		}
		if len(standing[r.ID]) == 0 {
			j.failf(notInPlace, "nothing stands ready for %s", r.ID)
		}
	}
	return standing
}

// checkNothingIsLeft checks, after a whole apply or destroy, that the stack has
// nothing but its input. It then closes the ledger's account of everything else.
func (j *judge) checkNothingIsLeft(p *process, standing map[string][]*claim) {
	w, l := p.wish, p.stack.ledger
	accounted := map[*thing]bool{}
	for _, r := range w.input {
		var first *thing
		for _, c := range standing[r.ID] {
			accounted[c.thing] = true
			if c.sure && first != nil && first != c.thing && len(c.ids) == 1 {
				j.failf(leaked, "%v and %v both stand for %s", first, c.thing, r.ID)
			}
			if c.sure && len(c.ids) == 1 {
				first = c.thing
			}
		}
	}
	l.drop(func(c *claim) bool {
		ofAHook := slices.ContainsFunc(w.input, func(r Resource) bool { return r.isHook() && c.has(r.ID) })
		if ofAHook || accounted[c.thing] {
			return false
		}
		// A file that was edited is no longer the stack's, as far as its provider can tell.
		edited := c.thing.kind == File && c.thing.version > 1
		if c.sure && !c.thing.gone && !edited {
			j.failf(leaked, "%v", c.thing)
		}
		return true
	})
	for _, claims := range standing {
		l.drop(func(c *claim) bool { return c.thing == claims[0].thing && c != claims[0] })
	}
	l.recent = []Input{w.input}
	l.lastText = w.text
	l.begun = nil
	l.drifted = false
}

// confirm makes certain what exit 0 has shown, for each id that one thing alone fits.
func (l *ledger) confirm(w *wish, standing map[string][]*claim) map[string]*claim {
	fitting := map[*thing]int{}
	for _, claims := range standing {
		for _, t := range thingsOf(claims) {
			fitting[t]++
		}
	}
	confirmed := map[string]*claim{}
	for _, r := range w.input {
		things := thingsOf(standing[r.ID])
		if len(things) != 1 || fitting[things[0]] != 1 {
			continue
		}
		c := standing[r.ID][0]
		confirmed[r.ID] = c
		// After a run that left ids out, a provider's thing may be recorded under those too.
		if !w.partial() || c.thing.kind.inCluster() {
			c.ids = []string{r.ID}
		}
		c.sure = true
		c.settled = true
		c.makeshift = false
		c.uses = l.usedBy(c.thing, w.input, r)
		if c.thing.ready && !w.NoWait {
			c.serving = nil
		}
		if c.thing.ready && c.thing.kind.inCluster() && !r.NoWait && !w.NoWait {
			c.serving = c.uses
		}
		if w.verb == Apply {
			c.protected = r.Protect
			c.retained = r.Retain
			c.mayBeProtected = w.input.inherits(r, isProtected)
			c.mayBeRetained = w.input.inherits(r, isRetained)
		}
	}
	return confirmed
}

func thingsOf(claims []*claim) (things []*thing) {
	for _, c := range claims {
		if !slices.Contains(things, c.thing) {
			things = append(things, c.thing)
		}
	}
	return things
}

// checkUndone checks, after a calm apply with --rollback-on-failure that only a bad
// value has stopped, that each good value which it overwrote is back.
func (j *judge) checkUndone(p *process) {
	var left *thing
	for _, c := range p.stack.ledger.claims {
		if !c.thing.alive() || !c.thing.fields.isBad() {
			continue
		}
		if c.spoiledBy == p.wish.text && c.sure {
			left = c.thing
		} else if c.madeFor != p.wish.text {
			return // What was bad before can make the rollback fail.
		}
	}
	if left != nil && len(p.stack.good) > 0 {
		j.failf(notUndone, "%v: %v", left, p.err)
	}
}
