package executor

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// resolve fills in the item's references from the state, in which all that it needs
// is now in place.
func (s *step) resolve() error {
	return s.run.Surveyor.Resolve(s.item, s.values.Current)
}

// replan plans the item again if its values are not those that the plan assumed, or if
// something that it needs has been made anew. It goes no further than what was approved.
func (s *step) replan() error {
	it := s.item
	if !it.MayReplan() {
		return nil
	}
	planned := *it
	if err := s.resolve(); err != nil {
		return err
	}
	asAssumed := it.Digest == planned.Digest && resource.Equal(it.New.Config, planned.New.Config)
	if asAssumed && !planned.Deferred && it.ShakenBy == "" {
		it.New = planned.New
		return nil
	}
	s.run.Reporter.WarnOf(planner.JSONWarnings(it)...)
	if err := planner.Rematch(s.run.State, it); err != nil {
		return err
	}
	if err := s.run.Surveyor.CompareSettings(it); err != nil {
		return err
	}
	query, err := s.run.Surveyor.QueryFor(it)
	if err != nil {
		return err
	}
	it.Seed = s.run.Seeds.For(s.run.State, it)

	// The work that leaves the loop is done on a copy, which no other task can see.
	replanned := *it
	var review Review
	s.task.Block(func() {
		err = s.run.Surveyor.Decide(s.control.calls, &replanned, query)
		if err == nil {
			review, err = s.run.Review(s.control.calls, replanned.Step)
		}
	})
	if err != nil {
		return err
	}
	*it = replanned
	if err := s.approve(planned.Action, review); err != nil {
		return err
	}
	if it.ShakenBy != "" && it.Action == plan.Create && it.Lost() {
		s.run.Reporter.Warn(it.Key, fmt.Sprintf("it went along with the old %s, and is made anew", it.ShakenBy))
	}
	s.bookkeeper.claim(it)
	if claimedAsPlanned(planned.Action, it.Action) {
		it.Action = planned.Action
	}
	if planned.Action == plan.Replace && it.Action == plan.Create {
		// The old object is gone or has another name. The journal still shows this
		// create as the second half of its replacement.
		it.Action = plan.Replace
		it.CreateFirst = planned.CreateFirst
		it.Diff = planned.Diff
		it.Forces = planned.Forces
	}
	return nil
}

// claimedAsPlanned reports whether a step has another action only because its object was
// renamed or adopted as the run began.
func claimedAsPlanned(planned, now plan.Action) bool {
	untouched := now == plan.Unchanged || now == plan.Wait
	return planned == plan.Record && untouched || planned == plan.Adopt && (untouched || now == plan.Update)
}

// approve stops the run if planning again has led to more than the plan allowed.
func (s *step) approve(planned plan.Action, review Review) error {
	for _, note := range review.Notes {
		s.run.Recorder.Add(note, nil)
	}
	if review.Forbidden {
		return &fatalError{errors.New("with its values now known, it breaks a mandatory policy")}
	}
	if planner.ReplacesUnplanned(s.run.State, s.item, planned) {
		return &fatalError{fmt.Errorf("with its values now known it has to be replaced, and the plan said %q; apply again to review that", planned)}
	}
	return nil
}
