package executor

import (
	"errors"

	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// This file looks after objects with no unique name, which can turn out to be the same
// real thing as one that the run deletes.

// noteCreated remembers the aliases of the object that the step has just made. Some
// targets answer the create of what exists by taking it over, and the old record of
// that thing must then be let go of and not deleted.
func (s *step) noteCreated() error {
	it := s.item
	o, _ := s.run.State.Current(it.Key)
	if s.bookkeeper.removesFiles {
		s.written.Add(it.Key, s.run.Gateway.FileOf(it.Runtime, it.New))
	}
	if !s.bookkeeper.aliased[it.Kind()] || !planner.MayShare(o) {
		return nil
	}
	instance, err := s.run.Codec.InstanceFor(s.run.State, o, it)
	if err != nil {
		return err
	}
	var aliases []planner.Alias
	s.task.Block(func() { aliases, err = s.run.Gateway.Aliases(s.control.calls, it.Runtime, instance) })
	s.created.Add(it.Key, aliases)
	return err
}

// recheck reads a survivor again after the deletes of its kind, and makes it anew if
// one of them has taken it along.
func (s *step) recheck() error {
	it := s.item
	o, exists := s.run.State.Current(it.Key)
	if !exists {
		return nil
	}
	instance, err := s.run.Codec.InstanceFor(s.run.State, o, it)
	if err != nil {
		return err
	}
	query := gateway.NewQuery(it.Runtime, instance, runtimes.Recorded)
	s.task.Block(func() { err = s.run.Gateway.Observe(s.control.calls, query) })
	if err != nil || query.Answer.Presence != runtimes.Absent {
		return err
	}

	s.run.Recorder.Add(planner.Gone(o), nil)
	const cause = "it went along with another object that this run deleted"
	if it.Want.Rules.SkipCreate || it.New.Inputs == nil {
		return errors.New(cause)
	}
	s.run.Reporter.Warn(it.Key, cause+", and is made anew")
	if err := s.createAgain(); err != nil {
		return err
	}
	data, err := s.run.Gateway.DataIn(it.Runtime, instance)
	if err != nil {
		return err
	}
	if planner.DataIn(data, it.Want.Rules).What != "" {
		return errors.New(cause + ", and the data that it held is lost; it has been made anew, so restore that from a backup")
	}
	remade, _ := s.run.State.Current(it.Key)
	if it.Referenced && remade.Outputs != o.Outputs {
		return errors.New(cause + ", and has other values now; apply again for what refers to it")
	}
	return nil
}

// createAgain makes the item's object as a plain create, whatever its step was.
func (s *step) createAgain() error {
	again := *s.item
	again.Action = plan.Create
	again.Diff = nil
	again.Forces = nil
	again.Object = resource.Object{}
	again.Observed = planner.Observation{}
	again.Seed = s.run.Seeds.For(s.run.State, &again)
	s.item = &again
	s.caller.item = &again
	if err := s.create(); err != nil {
		return err
	}
	return s.await()
}
