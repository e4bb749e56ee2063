package executor

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// remove ends the item's old object.
func (s *step) remove() error {
	it := s.item
	o, exists := s.run.State.Object(it.Removal.Object.OID)
	replacementNeedless := it.Want != nil && !it.DeletesFirst() && !s.run.State.Deposed(o)
	if !exists || replacementNeedless {
		return nil
	}
	facts := it.Removal.Facts
	facts.SameAs = cmp.Or(facts.SameAs, s.created.Find(it.Removal.Aliases), s.written.Heir(it.Removal.File))
	// A replacement in place leaves its dependents without it for a while, by design.
	if !it.DeletesFirst() {
		facts.NeededBy = s.stillNeededBy(o)
		facts.Targeted = false
	}
	instance := it.Removal.Instance
	if it.RemovesExisting() && it.DeletesFirst() {
		instance = *it.Existing
	}
	return s.pass(facts, o, instance, it.Removal.Gone)
}

// stillNeededBy names an object that was to move away from o, and has not.
func (s *step) stillNeededBy(o resource.Object) resource.Key {
	for _, oid := range s.item.Removal.Survivors {
		survivor, exists := s.run.State.Object(oid)
		if exists && survivor.Needs(o.OID) {
			return survivor.Key
		}
	}
	return ""
}

// pass takes an object through the gate, and does what that rules. It is the only way
// to a delete.
func (s *step) pass(facts planner.Facts, o resource.Object, instance runtimes.Instance, gone bool) error {
	ruling := planner.Gate(facts)
	switch ruling.Fate {
	case planner.LetGo:
		s.bookkeeper.letGo(o, ruling.Reason)
		s.countAsForgotten()
		return s.run.Recorder.Err()
	case planner.Keep:
		return &keptError{"it is kept for a later run, since " + ruling.Reason}
	case planner.Refuse:
		return fmt.Errorf("it is not deleted, since %s; apply it without its protection first", ruling.Reason)
	}
	err := s.caller.delete(o, instance, gone)
	if errors.Is(err, errNotOurs) {
		s.run.Reporter.Warn(o.Key, "it is left alone, since it is no longer this stack's")
		s.countAsForgotten()
		return s.run.Recorder.Err()
	}
	return err
}

// countAsForgotten keeps a delete that deleted nothing from being counted as one.
func (s *step) countAsForgotten() {
	if s.item.Action == plan.Delete {
		s.item.Action = plan.Forget
	}
}
