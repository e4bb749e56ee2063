package executor

import (
	"errors"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// runHook runs a hook to its end, or follows one that an earlier run started.
func (s *step) runHook() error {
	it := s.item
	wasDeferred := it.Deferred
	if err := s.resolve(); err != nil {
		return err
	}
	o, exists := s.bookkeeper.hookObject(it.Key)
	running := exists && o.Trigger == it.Trigger && o.Status == resource.Unready
	if !running {
		if err := s.startHook(wasDeferred); err != nil {
			return err
		}
	}
	err := s.await()

	o, _ = s.run.State.Current(it.Key)
	if o.Status == resource.Tainted && it.Want.Rules.Hook.DeleteOnFailure {
		cleanUpErr := s.deleteHook()
		if cleanUpErr != nil && !errors.Is(cleanUpErr, errStopped) {
			s.run.Reporter.Warn(it.Key, "the failed hook was not cleaned up: "+cleanUpErr.Error())
		}
	}
	return err
}

// startHook makes a hook in place of whatever an earlier moment left. One whose
// values were unknown to the plan is checked against policy first.
func (s *step) startHook(wasDeferred bool) error {
	it := s.item
	if err := s.deleteHook(); err != nil {
		return err
	}
	it.Seed = s.run.Seeds.For(s.run.State, it)
	it.Inputs = it.New.Inputs
	var verdict runtimes.Verdict
	var review Review
	var err error
	s.task.Block(func() {
		verdict, err = s.run.Gateway.Plan(s.control.calls, it.Runtime, runtimes.Change{New: it.New, Seed: it.Seed})
		if err == nil && wasDeferred {
			review, err = s.run.Review(s.control.calls, it.Step)
		}
	})
	if err != nil {
		return err
	}
	it.CreateVerdict = verdict
	if err := s.approve(plan.Create, review); err != nil {
		return err
	}
	return s.create()
}

// deleteHook deletes the object that stands under a hook's key, if one does.
func (s *step) deleteHook() error {
	it := s.item
	o, ok := s.bookkeeper.hookObject(it.Key)
	if !ok {
		return nil
	}
	if resource.Contains[resource.Unknown](it.New.Config) {
		if err := s.resolve(); err != nil {
			return err
		}
	}
	instance, err := s.run.Codec.InstanceFor(s.run.State, o, it)
	if err != nil {
		return err
	}
	if o.OID == it.Object.OID && it.Observed.Ours() {
		instance = it.Observed.OntoInstance(instance)
	}
	return s.pass(planner.HookFacts(o), o, instance, false)
}
