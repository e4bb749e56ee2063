package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// remove ends the item's old object, unless the guard objects.
func (s *step) remove() error {
	r := s.Removal
	o, ok := s.state.Object(r.Object.OID)
	inPlace := s.Action == plan.Replace && !s.CreateFirst
	if !ok || s.Want != nil && !inPlace && !s.state.Deposed(o) { // the replacement turned out needless
		return nil
	}
	for _, oid := range r.Survivors {
		if survivor, ok := s.state.Object(oid); ok && survivor.Needs(o.OID) && !inPlace && !planner.Keeps(o) {
			return fmt.Errorf("it is not deleted, since %s still needs it; apply again", survivor.Key)
		}
	}
	return s.discard(o.OID, r.Instance, r.Gone)
}

// discard deletes an object or lets go of it, as its rules say.
func (s *step) discard(oid resource.OID, instance runtimes.Instance, gone bool) error {
	o, _ := s.state.Object(oid)
	switch {
	case planner.Keeps(o):
		s.forget(o)
		return s.err
	case o.Rules.Protect:
		return errors.New("it is protected; apply it without its protection first")
	}
	return s.delete(o, instance, gone)
}

// delete deletes an object and waits until it is gone. Its op is pending all that time.
func (s *step) delete(o resource.Object, instance runtimes.Instance, gone bool) error {
	rt, err := s.runtime(o.Runtime)
	if err != nil {
		return err
	}
	op, err := s.begin(journal.Delete, o, nil)
	if err != nil {
		return err
	}
	if !gone {
		var unsure bool
		s.task.Block(func() { unsure, err = s.retry(s.waits, o.Key, func() error { return rt.Delete(s.calls, instance) }) })
		if err != nil && !unsure {
			return s.fail(op, err, nil, planner.Sighting{})
		}
		if waiter, ok := rt.(runtimes.Waiter); ok && err == nil {
			err = s.wait(o.Rules, func(ctx context.Context) error { return waiter.AwaitGone(ctx, instance) })
		}
	}
	if err != nil {
		return s.settle(op, instance, err)
	}
	s.add(journal.Success{Op: op.Seq, Step: op.Step, Effects: []journal.Effect{journal.Drop(o.OID)}}, nil)
	return s.err
}
