package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/scheduler"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// caller makes the calls of one step that change a target. Each is announced by a
// Begin entry that is durable before the call, and ended by a Success or a Failure.
type caller struct {
	run     *Run
	item    *planner.Item
	task    *scheduler.Task
	control *control
}

// begin journals a call, and returns once it is safe to make.
func (c caller) begin(verb journal.Verb, o resource.Object, set bodies.Set) (snapshot.Op, error) {
	c.task.AcquireSlots()
	if c.control.stopping() {
		return snapshot.Op{}, errStopped
	}
	entry := planner.Begin(verb, o)
	entry.Step.Replacing = c.item.Action == plan.Replace
	if verb != journal.Delete {
		entry.Diff = planner.JournaledDiff(c.item)
		entry.Forces = c.item.Forces
	}
	seq := c.run.Recorder.Add(entry, set)
	op, _ := c.run.State.Op(seq)
	err := c.run.Recorder.AwaitSync(c.task.Task)
	if err != nil {
		// Should the Begin still be salvaged, it must not leave a doubt.
		c.run.Recorder.Add(journal.Failure{Op: op.Seq, Step: op.Step, Error: "the run stopped before the call was made"}, nil)
	}
	return op, err
}

// write creates o, or updates old to it.
func (c caller) write(verb journal.Verb, o resource.Object, old *runtimes.Instance) error {
	it := c.item
	change := runtimes.Change{Old: old, New: it.New, Seed: it.Seed}
	set := bodies.Of(it)
	var err error
	if verb == journal.Create && it.CreateVerdict.Traceable {
		change.New.Private = c.trace(change)
		o.Private, err = c.run.Codec.Digest(change.New.Private)
		if err != nil {
			return err
		}
		set[o.Private] = change.New.Private
	}
	op, err := c.begin(verb, o, set)
	if err != nil {
		return err
	}
	change.New.Identity = o.Identity
	change.New.Stamp = c.run.Codec.Stamp(op.Object.OID)
	var outcome gateway.Outcome
	c.task.Block(func() { outcome = c.run.Gateway.Apply(c.control.calls, c.control.waits, it.Runtime, change) })

	observed := outcome.Observed
	if observed.Salvaged {
		c.run.Recorder.MarkForSalvage()
	}
	switch {
	case outcome.Err == nil:
		effects := planner.Written(op, observed)
		if outcome.Uncertain {
			effects = append(effects, planner.MayLand(op, observed)...)
		}
		c.run.Recorder.Add(journal.Success{Op: op.Seq, Step: op.Step, Effects: effects}, bodies.Observed(observed))
		return c.run.Recorder.Err()
	case observed.Ours():
		recorded, _ := c.run.State.Object(op.Object.OID)
		return c.fail(op, outcome, planner.HalfWritten(op, recorded, observed))
	case !outcome.Uncertain:
		return c.fail(op, outcome, nil)
	}
	return c.recover(op, change.New, outcome.Err)
}

// trace returns what the runtime notes before a create, so that it can find the result.
func (c caller) trace(change runtimes.Change) (trail resource.Body) {
	rollout, _ := c.run.State.Rollout()
	change.MayTag = rollout.StampTags
	c.task.AcquireSlots()
	c.task.Block(func() { trail = c.run.Gateway.Trace(c.control.waits, c.item.Runtime, change) })
	return trail
}

// delete deletes an object and waits until it is gone. Its op is pending all that
// time. If the object is known to be gone already, no call is made.
func (c caller) delete(o resource.Object, instance runtimes.Instance, gone bool) error {
	if err := c.run.Gateway.Check(o.Runtime); err != nil {
		return err
	}
	op, err := c.begin(journal.Delete, o, nil)
	if err != nil {
		return err
	}
	if !gone {
		var outcome gateway.Outcome
		c.task.Block(func() { outcome = c.run.Gateway.Delete(c.control.calls, c.control.waits, o.Runtime, instance) })
		err = outcome.Err
		if errors.Is(err, runtimes.ErrNotOurs) {
			c.run.Recorder.Add(planner.NotDeleted(op), nil)
			return errNotOurs
		}
		if err != nil && !outcome.Uncertain {
			return c.fail(op, outcome, nil)
		}
		if err == nil && c.run.Gateway.Waits(o.Runtime) {
			err = c.wait(o.Rules, func(ctx context.Context) error { return c.run.Gateway.AwaitGone(ctx, o.Runtime, instance) })
		}
	}
	if err != nil {
		return c.recover(op, instance, err)
	}
	c.run.Recorder.Add(journal.Success{Op: op.Seq, Step: op.Step, Effects: []journal.Effect{journal.Drop(o.OID)}}, nil)
	return c.run.Recorder.Err()
}

// fail journals a call that certainly failed.
func (c caller) fail(op snapshot.Op, outcome gateway.Outcome, effects []journal.Effect) error {
	message := c.run.Reporter.Redact(outcome.Err.Error())
	c.run.Recorder.Add(journal.Failure{Op: op.Seq, Step: op.Step, Error: message, Effects: effects}, bodies.Observed(outcome.Observed))
	return &journaledError{outcome.Err}
}

// recover finds out at once what became of a call that may or may not have had its
// effect, just as the next run would. If it cannot, the op stays pending for that run.
func (c caller) recover(op snapshot.Op, intended runtimes.Instance, cause error) error {
	message := c.run.Reporter.Redact(cause.Error())
	query, err := c.run.Surveyor.QueryAfter(op, intended)
	err = cmp.Or(err, c.control.waits.Err())
	if err == nil {
		c.task.Block(func() { err = c.run.Gateway.Observe(c.control.waits, query) })
	}
	if err != nil {
		c.run.Recorder.Add(journal.Failure{Op: op.Seq, Step: op.Step, Error: message, Uncertain: true}, nil)
		if errors.Is(cause, errStopped) {
			return cause
		}
		return &journaledError{cause}
	}

	entry := planner.Recover(c.run.State, op, query.Answer, message)
	failure, isFailure := entry.(journal.Failure)
	if !isFailure {
		c.run.Recorder.Add(entry, bodies.Observed(query.Answer))
		success, _ := entry.(journal.Success)
		if success.Step.Verb == journal.Forget {
			return errNotOurs
		}
		return c.run.Recorder.Err()
	}
	failure.Recovered = false // The failure is this run's own, and counts as such.
	c.run.Recorder.Add(failure, bodies.Observed(query.Answer))
	if failure.InDoubt {
		return &doubtError{failure.Error}
	}
	return &journaledError{cause}
}

// wait runs a wait, which holds no slot. It ends with the resource's timeout, or with
// errStopped if the run stops.
func (c caller) wait(rules resource.Rules, until func(context.Context) error) error {
	c.task.ReleaseSlots()
	limit := cmp.Or(rules.Timeout, c.run.Options.ResourceTimeout)
	ctx, cancel := context.WithTimeoutCause(c.control.waits, limit, fmt.Errorf("its timeout of %s passed", limit))
	defer cancel()
	var err error
	c.task.Block(func() { err = until(ctx) })

	cause := context.Cause(ctx)
	switch {
	case err == nil || cause == nil:
		return err
	case errors.Is(cause, errStopped) || errors.Is(cause, context.Canceled):
		return errStopped
	case errors.Is(err, cause):
		return err
	}
	return fmt.Errorf("%w: %w", cause, err)
}
