package gateway

import (
	"cmp"
	"context"
	"errors"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// This file holds the calls that only a run makes. Apply and Delete take two
// contexts: ctx ends the call in flight, and retrying only prevents another try.

// Outcome is how a write ended.
type Outcome struct {
	// Observed is what the target answered. With an error, it may be a partial result.
	Observed planner.Observation
	// Uncertain says that a try which failed may still have had an effect.
	Uncertain bool
	Err       error
}

// Apply creates or updates an object.
func (g *Gateway) Apply(ctx, retrying context.Context, name string, change runtimes.Change) Outcome {
	runtime, err := g.open(name)
	if err != nil {
		return Outcome{Err: err}
	}
	var live runtimes.Live
	uncertain, err := g.retry(retrying, name, change.New.Key, func() (err error) {
		live, err = runtime.Apply(ctx, change)
		return err
	})
	observed, unreadable := g.codec.Observation(live, sourcesOf(change)...)
	if unreadable != nil {
		return Outcome{Uncertain: true, Err: errors.Join(err, unreadable)}
	}
	return Outcome{Observed: observed, Uncertain: uncertain, Err: err}
}

// Trace returns what will let a runtime find the result of a create, or nil.
func (g *Gateway) Trace(ctx context.Context, name string, change runtimes.Change) (trail resource.Body) {
	if tracer, ok := optional[runtimes.CreateTracer](g, name); ok {
		g.ask(name, change.New.Key, func() { trail = tracer.Trace(ctx, change) })
	}
	return trail
}

// Delete asks for an object to go.
func (g *Gateway) Delete(ctx, retrying context.Context, name string, o runtimes.Instance) Outcome {
	runtime, err := g.open(name)
	if err != nil {
		return Outcome{Err: err}
	}
	uncertain, err := g.retry(retrying, name, o.Key, func() error { return runtime.Delete(ctx, o) })
	return Outcome{Uncertain: uncertain, Err: err}
}

// Read looks up a read-only resource that planning did not find.
func (g *Gateway) Read(ctx context.Context, name string, wanted runtimes.Instance) (planner.Observation, error) {
	runtime, err := g.open(name)
	if err != nil {
		return planner.Observation{}, err
	}
	var live runtimes.Live
	err = g.protect(name, func() (err error) {
		live, err = runtime.Apply(ctx, runtimes.Change{New: wanted})
		return err
	})
	if err != nil {
		return planner.Observation{}, err
	}
	return g.codec.Observation(live, wanted.Inputs)
}

// Waits reports whether a runtime's calls return before their work is done.
func (g *Gateway) Waits(name string) bool {
	_, ok := optional[runtimes.Waiter](g, name)
	return ok
}

// AwaitReady waits until an object is ready. With an error, the observation says
// whether it still can be.
func (g *Gateway) AwaitReady(ctx context.Context, name string, o runtimes.Instance) (planner.Observation, error) {
	var observed planner.Observation
	waiter, ok := optional[runtimes.Waiter](g, name)
	if !ok {
		return observed, nil
	}
	_, err := g.retry(ctx, name, o.Key, func() error {
		live, err := waiter.AwaitReady(ctx, o)
		var unreadable error
		observed, unreadable = g.codec.Observation(live, o.Inputs, o.Outputs)
		return cmp.Or(err, unreadable)
	})
	return observed, err
}

// AwaitGone waits until a deleted object is gone.
func (g *Gateway) AwaitGone(ctx context.Context, name string, o runtimes.Instance) error {
	waiter, ok := optional[runtimes.Waiter](g, name)
	if !ok {
		return nil
	}
	_, err := g.retry(ctx, name, o.Key, func() error { return waiter.AwaitGone(ctx, o) })
	return err
}

// Unfinished reports whether the runtime has held back a part of an object's write.
func (g *Gateway) Unfinished(name string, o runtimes.Instance) (unfinished bool) {
	if finisher, ok := optional[runtimes.Finisher](g, name); ok {
		g.ask(name, o.Key, func() { unfinished = finisher.Unfinished(o) })
	}
	return unfinished
}

// Finish sends what was held back of an object that is Unfinished.
func (g *Gateway) Finish(ctx context.Context, name string, o runtimes.Instance) (planner.Observation, error) {
	finisher, _ := optional[runtimes.Finisher](g, name)
	var live runtimes.Live
	err := g.protect(name, func() (err error) {
		live, err = finisher.Finish(ctx, o)
		return err
	})
	if err != nil {
		return planner.Observation{}, err
	}
	return g.codec.Observation(live, o.Inputs, o.Outputs)
}
