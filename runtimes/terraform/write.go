package terraform

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// write is a call that may change the target.
type write struct {
	done chan struct{}
	live runtimes.Live
	err  error
}

// How long a provider that has been told to stop gets to answer: after a timeout, and
// after a cancellation, when someone is waiting for the process to end.
const (
	stopGraceAfterTimeout = 20 * time.Second
	stopGraceAfterCancel  = 3 * time.Second
)

// write makes a call that ctx does not cancel. A provider may carry on with a cancelled
// call, and would then never say when it had stopped, or what it had made. When ctx ends,
// the provider is told to stop instead, and has a moment to return what it made.
func (k kind) write(ctx context.Context, key resource.Key, call func(context.Context) (runtimes.Live, error)) (runtimes.Live, error) {
	if ctx.Err() != nil {
		return runtimes.Live{}, refused(context.Cause(ctx))
	}
	r := k.provider.runtime
	r.writes.take(key)
	w := &write{done: make(chan struct{})}
	releaseLog := r.log.hold()
	r.pool.retain(k.worker)
	go func() {
		defer close(w.done)
		defer releaseLog()
		defer k.release()
		w.live, w.err = call(context.WithoutCancel(ctx))
		if w.err != nil && ctx.Err() != nil {
			// A call that was stopped half way may have done more than it knows of.
			w.err = fmt.Errorf("%w, so the provider was stopped: %s", context.Cause(ctx), w.err.Error())
		}
	}()
	select {
	case <-w.done:
		return w.live, w.err
	case <-ctx.Done():
	}

	grace := stopGraceAfterCancel
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		grace = stopGraceAfterTimeout
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_ = k.process.Stop(stopping) // If it cannot be told, its call may still end in time.
	select {
	case <-w.done:
		w.live.Salvaged = w.live.Presence == runtimes.Present
		return w.live, w.err
	case <-stopping.Done():
		r.writes.keep(key, w)
		return runtimes.Live{}, context.Cause(ctx)
	}
}

// abandonedGrace is how long a look waits for a write that the engine gave up on.
const abandonedGrace = 10 * time.Second

// abandoned answers a probe from a write of this run that was not waited for, if
// that write tells more than a look would.
func (r *runtime) abandoned(ctx context.Context, probe runtimes.Probe) (live runtimes.Live, settled bool) {
	w, ok := r.writes.get(probe.Key)
	if !ok {
		return live, false
	}
	select {
	case <-w.done:
		known := w.err == nil || runtimes.IsRefused(w.err)
		return w.live, known && (probe.Why == runtimes.Begun || w.live.Presence == runtimes.Present)
	case <-ctx.Done():
	case <-time.After(abandonedGrace):
	}
	return cannotTell("the provider was still at work on it"), true
}
