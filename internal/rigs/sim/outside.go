package sim

import "maps"

// act does what people do behind a tool's back.
func (w *world) act(step Step) {
	switch step.Someone {
	case ChangesReading:
		w.reading++
	case RotatesPassword:
		w.rotations++
		w.lenient = false
	}
	for _, r := range step.Input.valid() {
		t := w.describedBy(r)
		switch {
		case step.Someone == Makes && t == nil:
			w.makeByHand(r)
		case step.Someone == Deletes && t != nil:
			w.deleteByHand(t)
		case step.Someone == Edits && t != nil:
			w.editByHand(t)
		case step.Someone == Breaks && t != nil && t.kind.inCluster() && !t.ready:
			t.broken = true
		}
	}
}

// describedBy returns the thing that a person would take r to mean, or nil.
func (w *world) describedBy(r Resource) *thing {
	if t := w.at(placeOf(r.Kind, r.Server, r.Name)); t != nil {
		return t
	}
	return w.find(func(t *thing) bool { return t.kind == r.Kind && t.kind != Command && r.ID != "" && t.key == r.ID })
}

func (w *world) makeByHand(r Resource) *thing {
	t := w.add(&thing{place: placeOf(r.Kind, r.Server, r.Name), fields: r.fields(nil), ready: true})
	w.trace("  someone makes %v", t)
	return t
}

func (w *world) deleteByHand(t *thing) {
	w.trace("  someone deletes %v", t)
	w.judge.disturbed(t, nil)
	w.remove(t)
}

func (w *world) editByHand(t *thing) {
	w.trace("  someone edits %v", t)
	w.judge.disturbed(t, nil)
	t.fields = maps.Clone(t.fields)
	t.fields["value"] = "edited"
	t.version++
}
