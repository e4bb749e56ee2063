package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// await waits until the item's object is ready, and journals how that ended.
func (s *step) await() error {
	o, ok := s.state.Current(s.Key)
	if !ok {
		return nil
	}
	var err error
	switch {
	case o.Status == resource.Unready || s.Action == plan.Wait:
		err = s.awaitReady(o)
	case o.Status == resource.Tainted:
		err = errors.New("it has failed for good; the next apply replaces it")
	}
	if o, _ = s.state.Current(s.Key); o.Status != resource.Unready {
		s.finishWrite(o)
	}
	return err
}

func (s *step) awaitReady(o resource.Object) (err error) {
	s.tally.noteWait(s.Item)
	var seen planner.Sighting
	if waiter, ok := offers[runtimes.Waiter](s.session, s.Runtime); ok && !s.Want.Rules.NoWait {
		instance, unreadable := s.instanceFor(s.state, o, s.Item)
		if unreadable != nil {
			return unreadable
		}
		instance.Identity = cmp.Or(instance.Identity, s.New.Identity)
		err = s.wait(o.Rules, func(ctx context.Context) error {
			live, err := waiter.AwaitReady(ctx, instance)
			seen, unreadable = s.sight(live, instance.Inputs, instance.Outputs)
			return cmp.Or(err, unreadable)
		})
	}
	if errors.Is(err, errStopped) {
		return err
	}
	if err != nil && s.Want.Rules.IgnoreUnready {
		s.warn(s.Key, "it is not ready, and the run goes on by its policy: "+err.Error())
		err = nil
	}
	o = seen.Onto(o)
	if err == nil {
		o.Status = resource.Ready
		s.put(o, "", bodies{}.withSeen(seen))
		return s.err
	}
	if o.Status = resource.Unready; seen.Status == resource.Tainted {
		o.Status = resource.Tainted
	}
	s.add(journal.Outputs{
		Step: planner.Label("", o), Status: o.Status, Failed: true, Message: s.redactor.Redact(err.Error()), Effects: planner.Updated(o),
	}, bodies{}.withSeen(seen))
	return &journaledError{err}
}

// wait runs a wait, which holds no slot and ends with the resource's timeout, or
// with errStopped if the run stops.
func (s *step) wait(rules resource.Rules, until func(context.Context) error) (err error) {
	s.freeSlot()
	limit := cmp.Or(rules.Timeout, s.options.ResourceTimeout, DefaultResourceTimeout)
	ctx, cancel := context.WithTimeoutCause(s.waits, limit, fmt.Errorf("its timeout of %s passed", limit))
	defer cancel()
	s.task.Block(func() { _, err = s.retry(ctx, s.Key, func() error { return until(ctx) }) })
	switch cause := context.Cause(ctx); {
	case err == nil || cause == nil:
		return err
	case errors.Is(cause, errStopped) || errors.Is(cause, context.Canceled):
		return errStopped
	case errors.Is(err, cause):
		return err
	default:
		return fmt.Errorf("%w: %w", cause, err)
	}
}

// finishWrite sends what the runtime held back until the object's result was durable.
func (s *step) finishWrite(o resource.Object) {
	finisher, ok := offers[runtimes.Finisher](s.session, s.Runtime)
	if !ok || s.Action == plan.Unchanged || o.Rules.ReadOnly || o.Inputs != s.Digest {
		return
	}
	if !finisher.Unfinished(runtimes.Instance{Key: o.Key, Type: o.Type, Version: o.Version, Inputs: s.New.Inputs, Rules: o.Rules, Status: o.Status}) {
		return
	}
	instance, err := s.instanceFor(s.state, o, s.Item)
	var seen planner.Sighting
	if err = cmp.Or(err, s.sync()); err == nil {
		s.task.Block(func() {
			var live runtimes.Live
			if live, err = finisher.Finish(s.calls, instance); err == nil {
				seen, err = s.sight(live, instance.Inputs, instance.Outputs)
			}
		})
	}
	if err != nil {
		s.warn(s.Key, "the last part of its write is left for the next apply: "+err.Error())
		return
	}
	o = seen.Onto(o)
	o.Version = seen.Version
	s.put(o, "", bodies{}.withSeen(seen))
}
