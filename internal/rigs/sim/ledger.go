package sim

import (
	"reflect"
	"slices"
)

// claim says that a stack may manage a thing, because it made it or was told to take it.
//
// After a crash nobody outside the engine knows how far a command got. So a claim
// keeps what is certain apart from what is possible. Typing a command widens the
// possible, and exit 0 narrows it again.
type claim struct {
	thing *thing
	// ids are all those under which the stack may know the thing.
	ids []string
	// sure says that the stack does manage it, and so must not leave it behind.
	sure bool
	// ousted says that another stack has since put its stamp on the thing.
	ousted bool
	// makeshift says that it was made by a hook or by a late request, and has not
	// been seen in place since. Nobody has data in it.
	makeshift bool
	// excused says that the thing's failure has already excused a command.
	excused bool

	protected, mayBeProtected bool
	retained, mayBeRetained   bool

	// madeFor is the input that made the thing, until an apply exits 0.
	madeFor string
	// settled says that it was in place at exit 0, and has not been written since.
	// spoiledBy is the input that then wrote a bad value over a good one.
	settled   bool
	spoiledBy string

	// uses is what the thing's content names. serving is what its running copy
	// does, which is the older content while a rollout is not through.
	uses, serving []*claim
	// following is set from an exit 0 with the rule to replace the thing with another.
	following following
}

func (c *claim) has(id string) bool { return slices.Contains(c.ids, id) }

func (c *claim) answersTo(r Resource) bool { return slices.ContainsFunc(c.ids, r.knownAs) }

func (c *claim) add(ids ...string) {
	for _, id := range ids {
		if !c.has(id) {
			c.ids = append(c.ids, id)
		}
	}
}

// sound reports whether nothing about the thing itself calls for its replacement.
func (c *claim) sound() bool {
	return c.thing.alive() && !c.thing.broken && !c.makeshift && !c.ousted
}

// ledger is the judge's own account of one stack, kept from the world and from
// what was typed.
type ledger struct {
	world  *world
	claims []*claim
	// recent holds each input typed since the last that was wholly in place, and that one.
	recent   []Input
	lastText string
	// children holds each id that has ever had a parent, and renames each possible
	// change of an id, oldest first.
	children map[string]bool
	renames  []rename
	// sources holds those that each id has ever been in, and released the input of each
	// source whose revision is certainly finished.
	sources  map[string][]string
	released map[string]string
	// begun holds the databases with declared ids whose creates may be pending. Whatever
	// turns up with such an id is taken for the result.
	begun Input
	// drifted says that something has changed behind the stack's back since it last
	// looked at everything.
	drifted bool
	// lettingGo says that the stack may have let go of a create that is still on its way.
	lettingGo bool
}

type rename struct{ from, to string }

func (l *ledger) scope(w *wish) scope { return scope{w.Flags, l.children, l.sources} }

// on returns the claims on t. There can be several where ids repeat.
func (l *ledger) on(t *thing) (claims []*claim) {
	for _, c := range l.claims {
		if c.thing == t {
			claims = append(claims, c)
		}
	}
	return claims
}

// allow notes that the stack may know t under these ids.
func (l *ledger) allow(t *thing, ids ...string) *claim {
	if len(l.on(t)) == 0 {
		l.claims = append(l.claims, &claim{thing: t})
	}
	c := l.on(t)[0]
	c.add(ids...)
	return c
}

func (l *ledger) drop(unwanted func(*claim) bool) { l.claims = slices.DeleteFunc(l.claims, unwanted) }

// inputsInPlay returns the inputs that a command may act on. Hooks and automatic
// rollbacks come from earlier ones.
func (l *ledger) inputsInPlay(w *wish) []Input {
	switch {
	case w.verb == Destroy || w.verb == Test:
		var hooks Input
		for _, r := range slices.Concat(l.recent...) {
			if r.isHook() {
				r.Parent = ""
				hooks = append(hooks, r)
			}
		}
		return []Input{hooks}
	case w.verb == Apply && w.RollbackOnFailure:
		return l.recent
	case w.converges():
		return []Input{w.input}
	}
	return nil
}

// typed widens the ledger to all that an attempt at a command may bring about.
// journalID is that with which the stack's stamps start.
func (l *ledger) typed(w *wish, journalID string) {
	if len(l.world.late) == 0 {
		l.lettingGo = false
	}
	l.noteSources(w)
	l.loosenFollowers(w)
	if w.converges() {
		l.remember(w)
	}
	if w.verb == Rollback {
		l.followRenames(w)
	}
	for _, in := range l.inputsInPlay(w) {
		for _, r := range in {
			l.widenIDs(w, r, journalID)
		}
		for _, r := range in {
			l.widenRules(in, r)
		}
	}
	if w.verb == Rollback {
		l.shareRules(w)
	}
	switch w.verb {
	case Import:
		c := l.allow(w.imported, w.input[0].ID)
		c.ousted = false
		c.protected = false
		c.retained = false
		w.imported.unawaited = true
	case Forget:
		l.mayForget(w)
	case Compact:
		l.forgetSpoiling()
	case Apply, Rollback:
		l.liftRules(w)
		l.noteKeepers(w)
		l.mayRelease(w)
	case Destroy:
		l.mayRelease(w)
	}
}

func (l *ledger) remember(w *wish) {
	if w.text != l.lastText {
		l.forgetSpoiling()
		l.lastText = w.text
	}
	if len(l.recent) == 0 || !reflect.DeepEqual(l.recent[len(l.recent)-1], w.input) {
		l.recent = append(l.recent, w.input)
	}
	for _, r := range w.input {
		if r.Declared {
			l.begun = append(l.begun, r)
		}
		l.children[r.ID] = l.children[r.ID] || r.Parent != ""
	}
}

// followRenames notes that a rollback may give each thing an id that it, or one which
// it has replaced, had before.
func (l *ledger) followRenames(w *wish) {
	for _, r := range w.input {
		later := []string{r.ID}
		for _, rename := range l.renames {
			if slices.Contains(later, rename.from) {
				later = append(later, rename.to)
			}
		}
		for _, c := range l.claims {
			descends := c.thing.kind == r.Kind && slices.ContainsFunc(later, c.has)
			if descends || c == w.past[r.ID] {
				l.rename(c, r.ID)
			}
		}
	}
	l.shareRules(w)
}

// shareRules notes that in a rollback the rules which an id keeps cover each thing that has it,
// has had it, or may be taken back under it.
func (l *ledger) shareRules(w *wish) {
	for _, r := range w.input {
		heirs := slices.DeleteFunc(slices.Clone(l.claims), func(c *claim) bool { return !c.has(r.ID) })
		for _, c := range heirs {
			for _, other := range heirs {
				c.mayBeProtected = c.mayBeProtected || other.mayBeProtected
				c.mayBeRetained = c.mayBeRetained || other.mayBeRetained
			}
		}
	}
}

func (l *ledger) forgetSpoiling() {
	for _, c := range l.claims {
		c.spoiledBy = ""
	}
}

// widenIDs notes each thing that r may come to stand for.
func (l *ledger) widenIDs(w *wish, r Resource, journalID string) {
	for _, c := range slices.Clone(l.claims) {
		if c.thing.kind != r.Kind {
			continue
		}
		if c.answersTo(r) || r.mayStandAt(c.thing) {
			l.rename(c, r.ID)
		}
		if c.has(r.ID) && c.thing.server != r.Server {
			l.mayMove(w, c, r.Server)
		}
		// What is adopted may be the stack's own namesake, under another address.
		if w.Adopt && r.Declared && c.thing.name == r.Name && c.thing.server != r.Server {
			c.sure = false
		}
	}
	for _, t := range l.world.things {
		// A name that is made up is the same throughout a rollout, even after a forget.
		mayGetItsName := r.Kind == Generated && t.kind == Generated && t.key == r.ID && t.stampedBy(journalID)
		if !r.mayStandAt(t) && !mayGetItsName {
			continue
		}
		bearsOurStamp := t.kind.inCluster() && t.stampedBy(journalID)
		canBeAdopted := t.kind.inCluster() || r.Declared
		if bearsOurStamp || w.Adopt && canBeAdopted {
			l.allow(t, r.ID).ousted = false
		}
	}
}

// rename notes that c's thing may come to have another id.
func (l *ledger) rename(c *claim, id string) {
	if c.has(id) {
		return
	}
	for _, old := range c.ids {
		l.renames = append(l.renames, rename{old, id})
	}
	c.add(id)
}

// mayMove notes that a thing is now looked for on another server. One with its id
// there cannot be told from it, since two addresses may lead to one server.
func (l *ledger) mayMove(w *wish, c *claim, server int) {
	namesake := l.world.at(placeOf(c.thing.kind, server, c.thing.name))
	if namesake != nil {
		twin := l.allow(namesake, c.ids...)
		twin.mayBeProtected = twin.mayBeProtected || c.mayBeProtected
		twin.mayBeRetained = twin.mayBeRetained || c.mayBeRetained
	}
	if namesake != nil || w.Move {
		c.sure = false
	}
}

func isProtected(r Resource) bool { return r.Protect }

func isRetained(r Resource) bool { return r.Retain }

func (l *ledger) widenRules(in Input, r Resource) {
	retained := in.inherits(r, isRetained)
	l.lettingGo = l.lettingGo || retained
	for _, c := range l.claims {
		if !c.has(r.ID) {
			continue
		}
		c.mayBeProtected = c.mayBeProtected || in.inherits(r, isProtected)
		c.mayBeRetained = c.mayBeRetained || retained
		if r.NoWait {
			c.thing.unawaited = true
			c.serving = nil
		}
		if _, declared := in.mounted(r); !declared && r.Mounts != "" {
			// The input takes away what it still mounts, so it has asked for that.
			isMounted := func(used *claim) bool { return used.thing.name == r.Mounts }
			c.uses = slices.DeleteFunc(slices.Clone(c.uses), isMounted)
			c.serving = slices.DeleteFunc(slices.Clone(c.serving), isMounted)
		}
	}
}

// liftRules ends the protection and retention that an edit takes away. A rollback
// lifts neither, unless it may be taking the thing in afresh.
func (l *ledger) liftRules(w *wish) {
	for _, c := range l.claims {
		for _, r := range w.input {
			if c.has(r.ID) && (w.verb == Apply || !c.sure) {
				c.protected = c.protected && w.input.inherits(r, isProtected)
				c.retained = c.retained && w.input.inherits(r, isRetained)
			}
		}
	}
}

// mayRelease notes that what is retained and not kept may be let go of.
func (l *ledger) mayRelease(w *wish) {
	var staying []*claim
	for _, c := range l.keepers(w) {
		staying = append(staying, c)
	}
	for _, c := range l.claims {
		mayBeUndone := w.RollbackOnFailure && !c.settled
		if c.mayBeRetained && (mayBeUndone || !slices.Contains(staying, c)) {
			c.sure = false
		}
	}
}

func (l *ledger) mayForget(w *wish) {
	l.lettingGo = true
	for _, c := range l.claims {
		if slices.ContainsFunc(c.ids, l.scope(w).mayCover) {
			c.sure = false
			c.protected = false
			c.retained = false
		}
	}
}

// usedBy returns the claims on what t's content names, of those that r declares a need of.
func (l *ledger) usedBy(t *thing, in Input, r Resource) (used []*claim) {
	mounted, mounts := in.mounted(r)
	for _, c := range l.claims {
		isReferred := t.fields.refersTo(c.thing) && slices.ContainsFunc(r.references(), c.has)
		isMounted := mounts && mounted.mayStandAt(c.thing) && t.fields["mounts"] == c.thing.name
		if c.sure && c.thing.alive() && (isReferred || isMounted) {
			used = append(used, c)
		}
	}
	return used
}

// mayNeed reports whether any recent input had from depend on to, however indirectly.
func (l *ledger) mayNeed(from, to *claim) bool {
	reached := map[string]bool{}
	queue := slices.Clone(from.ids)
	for ; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if reached[id] {
			continue
		}
		reached[id] = true
		for _, in := range l.recent {
			r, _ := in.find(id)
			mounted, _ := in.mounted(r)
			queue = slices.Concat(queue, r.waitsFor(), nonEmpty(r.Parent, mounted.ID))
		}
		for _, c := range l.claims {
			if c.has(id) {
				queue = append(queue, c.ids...)
			}
		}
	}
	return slices.ContainsFunc(to.ids, func(id string) bool { return reached[id] })
}
