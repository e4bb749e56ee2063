package engine

import (
	"errors"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// runHook runs a hook to its end, or follows one that an earlier run started.
func (s *step) runHook() error {
	deferred := s.Deferred
	if err := s.resolveNow(); err != nil {
		return err
	}
	if o, ok := s.hookObject(s.Key); !ok || o.Trigger != s.Trigger || o.Status != resource.Unready {
		if err := s.startHook(deferred); err != nil {
			return err
		}
	}
	err := s.await()
	if o, ok := s.state.Current(s.Key); ok && o.Status == resource.Tainted && s.Want.Rules.Hook.DeleteOnFailure {
		if cleanUp := s.deleteHook(); cleanUp != nil && !errors.Is(cleanUp, errStopped) {
			s.warn(s.Key, "the failed hook was not cleaned up: "+cleanUp.Error())
		}
	}
	return err
}

// startHook makes a hook in place of whatever an earlier moment left.
func (s *step) startHook(recheck bool) (err error) {
	if err := s.deleteHook(); err != nil {
		return err
	}
	s.Seed, s.Inputs = s.seed(s.state, s.Item, s.series()), s.New.Inputs
	var fresh runtimes.Verdict
	var violations []Violation
	s.task.Block(func() {
		fresh, err = s.verdict(s.calls, s.Runtime, runtimes.Change{New: s.New, Seed: s.Seed})
		if err == nil && recheck {
			violations, err = s.check(s.calls, []plan.Step{s.Step}, false)
		}
	})
	if s.Fresh = fresh; err != nil {
		return err
	}
	if err := s.approve(plan.Create, violations); err != nil {
		return err
	}
	return s.create()
}

// deleteHook deletes the object that stands under a hook's key, if one does.
func (s *step) deleteHook() error {
	o, ok := s.hookObject(s.Key)
	if !ok {
		return nil
	}
	if o.Rules.Protect && o.Rules.Hook == nil {
		return errors.New("it was protected before it became a hook; apply it without its protection first")
	}
	if resource.Contains[resource.Unknown](s.New.Config) {
		if err := s.resolveNow(); err != nil {
			return err
		}
	}
	instance, err := s.instanceFor(s.state, o, s.Item)
	if err != nil {
		return err
	}
	if o.OID == s.Object.OID && s.Seen.Ours() {
		instance = latest(instance, s.Seen)
	}
	return s.delete(o, instance, false)
}

// hookObject returns the object under a hook's key, unless it is one of another name,
// which is pruned like any other.
func (x *executor) hookObject(key resource.Key) (resource.Object, bool) {
	if o, ok := x.state.Current(key); ok && !x.doomed[o.OID] {
		return o, true
	}
	return resource.Object{}, false
}

// cleansAll reports whether hooks are cleaned up whatever their policy.
func (x *executor) cleansAll() bool { return x.plan.Command == journal.DestroyRun }
