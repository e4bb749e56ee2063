package terraform

import (
	"context"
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

// write makes a call that ctx stops waiting for, but does not cancel. A provider
// may carry on with a cancelled call, and would then never say when it had
// stopped, or what it had made.
func (r *runtime) write(ctx context.Context, key resource.Key, call func(context.Context) (runtimes.Live, error)) (runtimes.Live, error) {
	if ctx.Err() != nil {
		return runtimes.Live{}, refused(context.Cause(ctx))
	}
	r.writes.take(key)
	w := &write{done: make(chan struct{})}
	release := r.log.hold()
	go func() {
		defer close(w.done)
		defer release()
		w.live, w.err = call(context.WithoutCancel(ctx))
	}()
	select {
	case <-w.done:
		return w.live, w.err
	case <-ctx.Done():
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
