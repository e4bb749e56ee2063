package engine

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/loop"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// step is one node being carried out.
type step struct {
	*executor
	*planner.Item
	task *loop.Task
	// occupied is how many of the run's slots it holds, while it makes calls.
	occupied int
}

// idle reports whether a node makes no call and waits for nothing.
func (x *executor) idle(n planner.Node) bool {
	it := n.Item
	switch n.Phase {
	case planner.Apply:
		quiet := it.Action == plan.Unchanged || it.Action == plan.Wait
		return it.Excluded || quiet && (it.IsHook() || len(it.Want.Refers) == 0 && !it.Deferred)
	case planner.Await:
		_, waits := offers[runtimes.Waiter](x.session, it.Runtime)
		if o, _ := x.state.Current(it.Key); o.Status != resource.Unready && it.Action == plan.Unchanged {
			return true
		}
		return it.Excluded && it.Action != plan.Wait || waits && x.options.NoWait && !n.Needed
	case planner.CleanUp:
		o, _ := x.hookObject(it.Key)
		return !planner.Spent(x.state, o, x.cleansAll()) || it.Trigger != "" && it.Trigger != o.Trigger
	default:
		return n.Phase != planner.Remove
	}
}

func (x *executor) doIdle(n planner.Node) {
	if n.Phase == planner.Apply && !n.Item.Excluded && !n.Item.IsHook() {
		x.keep(n.Item)
	}
}

func (s *step) do(phase planner.Phase) error {
	switch {
	case phase == planner.Await:
		return s.await()
	case phase == planner.Remove:
		return s.remove()
	case phase == planner.CleanUp:
		return s.deleteHook()
	case s.IsHook():
		return s.runHook()
	}
	if err := s.replan(); err != nil {
		return err
	}
	switch {
	case s.Action == plan.Read:
		return s.read()
	case s.Action == plan.Replace && !s.CreateFirst && !s.gone(s.Object):
		// Its values, now known, leave no room for two objects at once.
		if err := s.discard(s.Object.OID, *s.Existing, false); err != nil {
			return err
		}
		return s.create()
	case s.Action == plan.Create || s.Action == plan.Replace:
		return s.create()
	case s.Writes():
		return s.update()
	}
	s.keep(s.Item)
	return nil
}

func (s *step) occupy() {
	s.occupied = s.options.slotsFor(s.Named())
	s.slots -= s.occupied
}

func (s *step) freeSlot() { s.slots, s.occupied = s.slots+s.occupied, 0 }

// takeSlot waits for room to make a call, and fails if the run is stopping.
func (s *step) takeSlot() error {
	if s.occupied == 0 {
		s.wantSlot = append(s.wantSlot, s)
		s.task.Park()
	}
	if s.noticeStop(); s.stopping != "" {
		return errStopped
	}
	return nil
}

// sync returns once all that has been journaled is durable.
func (s *step) sync() error {
	s.wantSync = append(s.wantSync, s.task)
	s.task.Park()
	return s.err
}

// resolveNow resolves the item against the state, in which all that it needs is in place.
func (s *step) resolveNow() error {
	return s.resolve(s.Item, func(p resource.Part) (any, error) { return s.currentValue(s.state, &s.values, p) })
}

// replan plans the item again if its values are not those that the plan assumed.
// It goes no further than what was approved.
func (s *step) replan() error {
	if len(s.Want.Refers) == 0 && !s.Deferred {
		return nil
	}
	was := *s.Item
	if err := s.resolveNow(); err != nil {
		return err
	}
	if !was.Deferred && s.Digest == was.Digest && resource.Equal(s.New.Config, was.New.Config) {
		s.New = was.New
		return nil
	}
	if err := planner.Rematch(s.state, s.Item); err != nil {
		return err
	}
	l, err := s.lookFor(s.state, s.Item)
	if err != nil {
		return err
	}
	s.Seed = s.seed(s.state, s.Item, s.series())
	again := *s.Item
	var violations []Violation
	s.task.Block(func() {
		if !s.trusts(&again) {
			err = s.observe(s.calls, l)
		}
		if s.take(&again, l); err == nil {
			err = s.judge(s.calls, &again)
		}
		if err == nil {
			violations, err = s.check(s.calls, []plan.Step{again.Step}, false)
		}
	})
	if err != nil {
		return err
	}
	*s.Item = again
	if err := s.approve(was.Action, violations); err != nil {
		return err
	}
	s.claim(s.Item)
	if was.Action == plan.Replace && s.Action == plan.Create {
		s.Action, s.CreateFirst, s.Diff, s.Forces = plan.Replace, was.CreateFirst, was.Diff, was.Forces
	}
	return nil
}

// approve stops the run if planning again has led to more than the plan allowed.
func (s *step) approve(planned plan.Action, violations []Violation) error {
	for _, v := range violations {
		if !s.plan.reported(v) {
			s.add(noteOf(v), nil)
		}
	}
	if forbids(violations) {
		return &fatalError{errors.New("with its values now known, it breaks a mandatory policy")}
	}
	old, exists := s.state.Current(s.Key)
	displaces := exists && s.Object.OID == 0 && planned != plan.Create && !old.Rules.ReadOnly
	if (displaces || s.Action == plan.Replace) && (s.Removal == nil || s.Removal.Object.OID != old.OID || s.Adopting() && s.Action == plan.Replace) {
		return &fatalError{fmt.Errorf("with its values now known it has to be replaced, and the plan said %q; apply again to review that", planned)}
	}
	return nil
}

func (x *executor) series() int { return x.plan.goal.occasion(x.number).Series }
