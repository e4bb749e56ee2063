package executor

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// remove ends the item's old object, unless something still needs it.
func (s *step) remove() error {
	it := s.item
	removal := it.Removal
	o, exists := s.run.State.Object(removal.Object.OID)
	replacementNeedless := it.Want != nil && !it.DeletesFirst() && !s.run.State.Deposed(o)
	if !exists || replacementNeedless {
		return nil
	}
	for _, oid := range removal.Survivors {
		survivor, ok := s.run.State.Object(oid)
		if ok && survivor.Needs(o.OID) && !it.DeletesFirst() && !planner.Retained(o) {
			return fmt.Errorf("it is not deleted, since %s still needs it; apply again", survivor.Key)
		}
	}
	return s.discard(o.OID, removal.Instance, removal.Gone)
}

// discard deletes an object or lets go of it, as its rules say.
func (s *step) discard(oid resource.OID, instance runtimes.Instance, gone bool) error {
	o, _ := s.run.State.Object(oid)
	switch {
	case planner.Retained(o):
		s.run.Recorder.Forget(o)
		return s.run.Recorder.Err()
	case o.Rules.Protect:
		return errors.New("it is protected; apply it without its protection first")
	}
	return s.caller.delete(o, instance, gone)
}
