package sim

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/reckon/reckon/engine/spec"
)

var sourceNames = []string{"api", "web"}

// splitIntoSources gives each resource of a scenario a source, and narrows some of its
// commands to one. A source goes with a kind, so that a renamed resource stays in its
// source, while an id that is used again may turn up in another.
func splitIntoSources(rng *rand.Rand, steps []Step) {
	sourceOf := map[Kind]string{}
	for i := range steps {
		step := &steps[i]
		if slices.Contains([]Verb{Apply, Rollback, Destroy, Test}, step.Run) && chance(rng, 45) {
			step.Source = pick(rng, sourceNames...)
		}
		if step.Run != Apply {
			continue
		}
		for j := range step.Input {
			r := &step.Input[j]
			if sourceOf[r.Kind] == "" {
				sourceOf[r.Kind] = sourceNames[len(sourceOf)%len(sourceNames)]
			}
			r.Source = sourceOf[r.Kind]
		}
	}
}

// sourceTexts tells, for each source of an apply, one input of it from another.
func (s Step) sourceTexts() map[string]string {
	texts := map[string]string{}
	for _, r := range s.Input {
		if r.Source == "" {
			continue
		}
		own := Step{Weighted: s.Weighted}
		own.Input = slices.DeleteFunc(slices.Clone(s.Input), func(other Resource) bool { return other.Source != r.Source })
		texts[r.Source] = own.text()
	}
	return texts
}

// outlined is an input that gives each source a fingerprint, as a project's loader does.
type outlined struct {
	*spec.Input
	texts map[string]string
}

func (o outlined) Outline(context.Context) (outline spec.Outline, _ error) {
	for _, name := range sourceNames {
		if text, ok := o.texts[name]; ok {
			outline.Parts = append(outline.Parts, spec.Part{Name: name, Fingerprint: []byte(text)})
		}
	}
	return outline, nil
}

// takesIn reports whether a command works on a source.
func (f Flags) takesIn(source string) bool { return f.Source == "" || f.Source == source }

// noteSources notes which sources each id may be in, and which of them a command may
// give a new revision.
func (l *ledger) noteSources(w *wish) {
	for _, r := range w.input {
		if !slices.Contains(l.sources[r.ID], r.Source) {
			l.sources[r.ID] = append(l.sources[r.ID], r.Source)
		}
	}
	for source, text := range l.released {
		sameInput := w.verb == Apply && w.sourceTexts[source] == text && !w.RunHooks
		changesInputs := w.converges() || w.verb == Destroy
		// An automatic rollback may undo earlier commands too, whatever they covered.
		if w.RollbackOnFailure || changesInputs && w.takesIn(source) && !sameInput {
			delete(l.released, source)
		}
	}
}

// noteReleases notes the sources that a command, which has exited 0, has put in place whole.
func (l *ledger) noteReleases(w *wish) {
	if w.Target != "" || w.Exclude != "" {
		return
	}
	for source, text := range w.sourceTexts {
		if w.takesIn(source) {
			l.released[source] = text
		}
	}
}

// checkHookIsDue checks that a hook is of a source which the command works on, and
// that an apply does not run it for an input which is already in place.
func (j *judge) checkHookIsDue(r request) {
	p := r.process
	if r.Rules.Hook == nil || p.undoing {
		return
	}
	source := r.Rules.Source
	_, isReleased := p.stack.ledger.released[source]
	switch {
	case !p.wish.takesIn(source):
		j.failf(touchedUntarget, "the hook %s of %s runs", r.Key, source)
	case isReleased && p.wish.verb == Apply:
		j.failf(hookOfUnchanged, "%s of %s", r.Key, source)
	}
}
