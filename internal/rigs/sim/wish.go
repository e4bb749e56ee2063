package sim

import (
	"slices"
	"strings"
)

// wish is a command as it was typed, and what follows from that alone.
type wish struct {
	verb Verb
	Flags
	// input is what an apply or a rollback converges on, or what an import takes in.
	input Input
	// text tells one input from another.
	text string
	// sourceTexts does the same for each source of an apply.
	sourceTexts map[string]string
	// past holds, for a rollback, what stood for each id in the run that it goes back to.
	past map[string]*claim
	// imported is the thing that an import names.
	imported *thing

	// accepted says that an attempt has got as far as a plan, and that nothing has
	// happened since but crashes.
	accepted bool
	// made counts what all the attempts together have made, and disturbed holds the
	// ids whose things were changed behind their back.
	made      map[string]int
	disturbed map[string]bool
	// kept holds, with its id, each thing that has been certain to stay at any time
	// since the last disturbance. Making a second one for that id does not free it.
	kept map[*thing]string
}

func newWish(verb Verb, flags Flags) *wish {
	return &wish{verb: verb, Flags: flags, made: map[string]int{}, disturbed: map[string]bool{}, kept: map[*thing]string{}}
}

// converges reports whether the command puts an input in place.
func (w *wish) converges() bool { return w.verb == Apply || w.verb == Rollback }

func (w *wish) partial() bool { return w.Target != "" || w.Exclude != "" || w.Source != "" }

// scope says which ids a command covers. Where that depends on parents and
// dependents, it is left open.
type scope struct {
	Flags
	// children holds each id that has ever had a parent.
	children map[string]bool
	// sources holds those that each id has ever been in.
	sources map[string][]string
}

func (s scope) follows(id string) bool { return s.Dependents || s.children[id] }

func (s scope) surelyCovers(id string) bool {
	mayBeExcluded := s.Exclude == id || s.Exclude != "" && s.follows(id)
	inSource := s.Source == "" || slices.Equal(s.sources[id], []string{s.Source})
	return inSource && !mayBeExcluded && (s.Target == "" || s.Target == id)
}

func (s scope) mayCover(id string) bool {
	inSource := s.Source == "" || slices.Contains(s.sources[id], s.Source)
	return inSource && s.Exclude != id && (s.Target == "" || s.Target == id || s.follows(id))
}

// mayStandAt reports whether t has, or may turn out to have, the name that r asks for.
func (r Resource) mayStandAt(t *thing) bool {
	if r.NameFrom != "" {
		return t.kind == r.Kind && strings.HasPrefix(t.name, r.Name+"<")
	}
	return r.Name != "" && t.place == placeOf(r.Kind, r.Server, r.Name)
}

// knownAs reports whether id is r's, or one that it had before.
func (r Resource) knownAs(id string) bool { return id == r.ID || slices.Contains(r.Formerly, id) }

// keepers returns, by id, the things that a command certainly has to leave standing:
// each is what a resource of the input stands for, and needs no replacement.
func (l *ledger) keepers(w *wish) map[string]*claim {
	kept := map[string]*claim{}
	if !w.converges() {
		return kept
	}
	scope := l.scope(w)
	// known holds the values that a reference is certain to see.
	known := map[string]string{}
	for _, r := range w.input {
		if r.isHook() || w.Replace == r.ID {
			continue
		}
		covered := scope.surelyCovers(r.ID)
		if r.Kind == Data {
			if covered && len(r.waitsFor()) == 0 && r.Parent == "" {
				known[r.ID] = l.world.readingText()
			}
			continue
		}
		want := r.fields(func(id string) string { return known[id] })
		c := l.standingFor(w, r, want["name"])
		if c == nil || !c.sound() || !c.thing.fields.agree(want, r.Kind.fixedFields()) {
			continue
		}
		if r.ReplaceWith != "" && !c.following.staysWith(r, known[r.ReplaceWith]) {
			continue
		}
		if outer := kept[r.Inside]; r.Inside != "" && outer == nil {
			continue
		}
		byID := l.continuedBy(w, r) == c
		if !covered && !byID {
			continue
		}
		kept[r.ID] = c
		driftUnseen := w.NoRefresh && l.drifted
		if covered && byID && !driftUnseen {
			known[r.ID] = c.thing.uid
		}
	}
	return kept
}

// noteKeepers adds the present keepers to those of a command.
func (l *ledger) noteKeepers(w *wish) {
	for id, c := range l.keepers(w) {
		if !w.disturbed[id] {
			w.kept[c.thing] = id
		}
	}
}

// standingFor returns the claim on the thing that r certainly means, or nil.
func (l *ledger) standingFor(w *wish, r Resource, name string) *claim {
	continued := l.continuedBy(w, r)
	if !r.Kind.hasChosenName() || r.Kind == File {
		return continued
	}
	t := l.world.at(placeOf(r.Kind, r.Server, name))
	claims := l.on(t)
	switch {
	case len(claims) == 0:
		return nil
	case continued != nil && continued.thing == t:
		return continued
	case r.Kind != Database:
		return claims[0]
	}
	// A database that moves to another id has to be spared, unless its old id stays in
	// the input and asks for another one. That is a replacement, if no declared id says
	// that the two have only changed places, or that the new id adopts it.
	isNew := !slices.ContainsFunc(l.claims, func(c *claim) bool { return c.thing != t && c.answersTo(r) })
	for _, other := range w.input {
		wasItsID := other.ID != r.ID && slices.ContainsFunc(claims, func(c *claim) bool { return c.answersTo(other) })
		handsOver := r.Declared && (other.Declared || isNew)
		if wasItsID && !handsOver {
			return nil
		}
	}
	// Otherwise only the failure of the create shows that it is the same one, and that
	// comes too late if it has to go ahead of something that it needs.
	needsAnother := slices.ContainsFunc(l.claims, func(c *claim) bool { return c.thing != t && l.mayNeed(claims[0], c) })
	replacesItsOwn := slices.ContainsFunc(l.claims, func(c *claim) bool {
		return c.thing != t && c.has(r.ID) && l.mayNeed(claims[0], c)
	})
	if !r.Declared && needsAnother && (replacesItsOwn || w.replacesAnother(l, r)) {
		return nil
	}
	return claims[0]
}

// replacesAnother reports whether the command may replace anything but r's thing.
func (w *wish) replacesAnother(l *ledger, r Resource) bool {
	return w.Replace != "" || slices.ContainsFunc(w.input, func(other Resource) bool {
		return other.ID != r.ID && slices.ContainsFunc(l.claims, func(c *claim) bool {
			fits := c.sound() && c.thing.fields["shape"] == other.Shape && c.thing.name == other.Name
			return c.has(other.ID) && (!fits || other.ReplaceWith != "")
		})
	})
}

// continuedBy returns the one claim that r's id, or a former one, leads to, or nil.
func (l *ledger) continuedBy(w *wish, r Resource) *claim {
	var found *claim
	for _, c := range l.claims {
		if !c.answersTo(r) {
			continue
		}
		if found != nil {
			return nil
		}
		found = c
	}
	if found == nil || !found.sure || found.thing.kind != r.Kind || found.thing.server != r.Server {
		return nil
	}
	for _, id := range found.ids {
		_, declared := w.input.find(id)
		follows := r.knownAs(id) || w.past[r.ID] == found
		if id != r.ID && (declared || !follows) {
			return nil
		}
	}
	return found
}
