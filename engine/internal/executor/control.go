package executor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reckon/reckon/engine/internal/loop"
	"github.com/reckon/reckon/engine/internal/recorder"
	"github.com/reckon/reckon/engine/internal/scheduler"
	"github.com/reckon/reckon/journal"
)

// control stops a run: on an interrupt, a timeout, a failed step, or a journal that
// cannot be written. Calls in flight then finish, waits end, and nothing new starts.
type control struct {
	scheduler *scheduler.Scheduler
	recorder  *recorder.Recorder

	// calls is the context of calls, which ends with the run's deadline. waits is that
	// of waits and retries, which also ends as soon as the run is stopping.
	calls    context.Context
	waits    context.Context
	endCalls context.CancelFunc
	endWaits context.CancelCauseFunc

	interrupt   <-chan struct{}
	interrupted bool
	handsOver   bool
}

func newControl(ctx context.Context, run *Run, nodes *scheduler.Scheduler) *control {
	c := &control{
		scheduler: nodes,
		recorder:  run.Recorder,
		interrupt: run.Options.Stop,
		handsOver: run.Options.HandOver,
		calls:     ctx,
		endCalls:  func() {},
	}
	limit := run.Options.Timeout
	if limit > 0 {
		c.calls, c.endCalls = context.WithTimeoutCause(ctx, limit, fmt.Errorf("the run's timeout of %s passed", limit))
	}
	c.waits, c.endWaits = context.WithCancelCause(c.calls)
	return c
}

func (c *control) close() {
	c.endWaits(nil)
	c.endCalls()
}

// wakeOnStop is a task that only wakes the loop, which then finds out why in poll.
func (c *control) wakeOnStop(task *loop.Task) {
	task.Block(func() {
		select {
		case <-c.interrupt:
		case <-c.waits.Done():
		}
	})
}

// poll stops the run if anything outside its steps calls for that. A run whose steps
// are all done is not stopped any more.
func (c *control) poll() {
	if c.scheduler.Done() {
		return
	}
	if !c.interrupted && isClosed(c.interrupt) {
		c.interrupted = true
		if !c.handsOver {
			c.recorder.Add(journal.Note{Topic: journal.Cancellation, Message: "interrupted; the calls in flight are finishing"}, nil)
		}
		c.stop("the run was interrupted")
	}
	if err := cmp.Or(c.recorder.Err(), context.Cause(c.calls)); err != nil {
		c.stop(err.Error())
	}
}

func (c *control) stop(reason string) {
	c.scheduler.Stop(reason)
	c.endWaits(errStopped)
}

// stopping reports whether no new call may be made.
func (c *control) stopping() bool {
	c.poll()
	return c.scheduler.StopReason() != ""
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
