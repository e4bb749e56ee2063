package executor

import (
	"cmp"
	"context"
	"errors"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// await waits until the item's object is ready, and journals how that ended.
func (s *step) await() error {
	o, ok := s.run.State.Current(s.item.Key)
	if !ok {
		return nil
	}
	var err error
	switch {
	case o.Status == resource.Unready || s.item.Action == plan.Wait:
		err = s.awaitReady(o)
	case o.Status == resource.Tainted:
		err = errors.New("it has failed for good; the next apply replaces it")
	}
	o, _ = s.run.State.Current(s.item.Key)
	if o.Status != resource.Unready {
		s.finishWrite(o)
	}
	return err
}

func (s *step) awaitReady(o resource.Object) error {
	it := s.item
	s.tally.waited[it] = true
	var observed planner.Observation
	var err error
	if s.run.Gateway.Waits(it.Runtime) && !it.Want.Rules.NoWait {
		instance, unreadable := s.run.Codec.InstanceFor(s.run.State, o, it)
		if unreadable != nil {
			return unreadable
		}
		instance.Identity = cmp.Or(instance.Identity, it.New.Identity)
		var answer error
		err = s.caller.wait(o.Rules, func(ctx context.Context) error {
			observed, answer = s.run.Gateway.AwaitReady(ctx, it.Runtime, instance)
			return answer
		})
		// That an object has failed for good is recorded even if the run is stopping.
		if observed.Status == resource.Tainted {
			err = answer
		}
	}
	if errors.Is(err, errStopped) {
		return err
	}
	if err != nil && it.Want.Rules.IgnoreUnready {
		s.run.Reporter.Warn(it.Key, "it is not ready, and the run goes on by its policy: "+refusal.Explain(err))
		err = nil
	}

	o = observed.Onto(o)
	if err == nil {
		o.Status = resource.Ready
		s.run.Recorder.Put(o, "", bodies.Observed(observed))
		return s.run.Recorder.Err()
	}
	o.Status = resource.Unready
	if observed.Status == resource.Tainted {
		o.Status = resource.Tainted
	}
	s.run.Recorder.Add(journal.Outputs{
		Step:    planner.Label("", o),
		Status:  o.Status,
		Failed:  true,
		Message: s.run.Reporter.Redact(refusal.Explain(err)),
		Effects: planner.Updated(o),
	}, bodies.Observed(observed))
	return &journaledError{err}
}

// finishWrite sends what the runtime held back until the object's result was durable.
// If that fails, the next apply sends it, so the step only warns.
func (s *step) finishWrite(o resource.Object) {
	it := s.item
	written := it.Action != plan.Unchanged && !o.Rules.ReadOnly && o.Inputs == it.Digest
	summary := runtimes.Instance{Key: o.Key, Type: o.Type, Version: o.Version, Inputs: it.New.Inputs, Rules: o.Rules, Status: o.Status}
	if !written || !s.run.Gateway.Unfinished(it.Runtime, summary) {
		return
	}
	instance, err := s.run.Codec.InstanceFor(s.run.State, o, it)
	if err == nil {
		err = s.run.Recorder.AwaitSync(s.task.Task)
	}
	var observed planner.Observation
	if err == nil {
		s.task.Block(func() { observed, err = s.run.Gateway.Finish(s.control.calls, it.Runtime, instance) })
	}
	if err != nil {
		s.run.Reporter.Warn(it.Key, "the last part of its write is left for the next apply: "+refusal.Explain(err))
		return
	}
	o = observed.Onto(o)
	o.Version = observed.Version
	s.run.Recorder.Put(o, "", bodies.Observed(observed))
}
