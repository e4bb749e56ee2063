package executor

import (
	"cmp"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/scheduler"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// step carries out one node of the schedule, as a task on the run's loop.
type step struct {
	run  *Run
	item *planner.Item
	task *scheduler.Task

	caller     caller
	control    *control
	bookkeeper *bookkeeper
	values     *bodies.Values
	// created holds the objects that the run has made, by their aliases.
	created planner.Survivors
	// written holds those of them that are files.
	written planner.Files
	tally   *tally
}

func (s *step) do(phase planner.Phase) error {
	switch {
	case phase == planner.Await:
		return s.await()
	case phase == planner.Remove:
		return s.remove()
	case phase == planner.Recheck:
		return s.recheck()
	case phase == planner.CleanUp:
		return s.deleteHook()
	case s.item.IsHook():
		return s.runHook()
	}
	return s.apply()
}

// apply makes, changes, reads or records a wanted resource.
func (s *step) apply() error {
	it := s.item
	if err := s.replan(); err != nil {
		return err
	}
	_, oldExists := s.run.State.Object(it.Object.OID)
	switch {
	case it.Action == plan.Read:
		return s.read()
	case it.DeletesFirst() && oldExists:
		// The plan meant to delete the old object last, but with its values now known
		// there is no room for two objects at once.
		if err := s.remove(); err != nil {
			return err
		}
		return s.create()
	case it.Action == plan.Create || it.Action == plan.Replace:
		return s.create()
	case it.Writes():
		return s.update()
	}
	s.bookkeeper.keep(it)
	return nil
}

func (s *step) create() error {
	o := s.bookkeeper.intended(s.item, resource.Object{})
	o.Identity = cmp.Or(s.item.CreateVerdict.Identity, o.Identity)
	if err := s.bookkeeper.reserveName(o); err != nil {
		return err
	}
	if err := s.caller.write(journal.Create, o, nil); err != nil {
		return err
	}
	s.bookkeeper.shakeDependents(s.item.Key)
	return s.noteCreated()
}

func (s *step) update() error {
	old, _ := s.run.State.Current(s.item.Key)
	o := s.item.Observed.Onto(s.bookkeeper.intended(s.item, old))
	return s.caller.write(journal.Update, o, s.item.Existing)
}

// read journals the value of a resource that is only looked up.
func (s *step) read() error {
	it := s.item
	if !it.Exists() {
		var observed planner.Observation
		var err error
		s.task.Block(func() { observed, err = s.run.Gateway.Read(s.control.calls, it.Runtime, it.New) })
		if err != nil {
			return err
		}
		it.Observed = observed
	}
	o := it.Observed.Onto(s.bookkeeper.intended(it, it.Object))
	o.Status = cmp.Or(it.Observed.Status, resource.Ready)
	o.Version = it.Observed.Version
	it.Object = s.run.Recorder.Step(planner.Begin(journal.Read, o), bodies.Of(it), planner.Made)
	return s.run.Recorder.Err()
}
