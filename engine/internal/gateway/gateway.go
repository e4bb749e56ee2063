// Package gateway is the only code in the engine that calls a runtime. It opens each
// runtime on first use, repeats a call while its errors are transient, and turns
// answers into observations that are fit for the journal.
//
// A panic in a runtime becomes the error of its call. That error is not marked as
// refused, so a write that panicked counts as one that may have happened.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/report"
	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// The pause between two tries at a call doubles from the first to the longest.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
)

// Gateway holds the runtimes of one plan and its run. It is safe for concurrent use.
type Gateway struct {
	// RetryFor is how long a call is repeated while its errors are transient. It may
	// be changed while no call is in flight.
	RetryFor time.Duration
	// Recorded lists the stack's objects, for a runtime that is a [runtimes.Recaller].
	// It is called when that runtime is opened, and may be nil.
	Recorded func() []resource.Object

	factories map[string]runtimes.Factory
	env       runtimes.Env
	codec     *bodies.Codec
	reporter  *report.Reporter

	mu     sync.Mutex
	opened map[string]runtimes.Runtime
}

// New returns a gateway that makes its runtimes with the given factories.
func New(factories map[string]runtimes.Factory, env runtimes.Env, codec *bodies.Codec, reporter *report.Reporter) *Gateway {
	return &Gateway{
		factories: factories,
		env:       env,
		codec:     codec,
		reporter:  reporter,
		opened:    map[string]runtimes.Runtime{},
	}
}

// Close ends the runtimes that were opened.
func (g *Gateway) Close() error {
	var errs []error
	for name, runtime := range g.opened {
		if closer, ok := runtime.(io.Closer); ok {
			errs = append(errs, g.protect(name, closer.Close))
		}
	}
	return errors.Join(errs...)
}

func (g *Gateway) open(name string) (runtimes.Runtime, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if runtime, ok := g.opened[name]; ok {
		return runtime, nil
	}
	factory := g.factories[name]
	if factory == nil {
		known := strings.Join(slices.Sorted(maps.Keys(g.factories)), ", ")
		return nil, fmt.Errorf("there is no runtime %q; this program has %s", name, known)
	}
	var runtime runtimes.Runtime
	err := g.protect(name, func() (err error) {
		runtime, err = factory(g.env)
		if err == nil {
			g.remind(name, runtime)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	g.opened[name] = runtime
	return runtime, nil
}

// remind gives a runtime its recorded objects, if it asks for them.
func (g *Gateway) remind(name string, runtime runtimes.Runtime) {
	recaller, ok := runtime.(runtimes.Recaller)
	if !ok || g.Recorded == nil {
		return
	}
	recaller.Recall(slices.DeleteFunc(g.Recorded(), func(o resource.Object) bool { return o.Runtime != name }))
}

// Check returns the error of a runtime that cannot be opened.
func (g *Gateway) Check(name string) error {
	_, err := g.open(name)
	return err
}

// optional returns a runtime as the optional interface T, if it implements that. A
// runtime that cannot be opened implements nothing, and its error shows when one of
// its required methods is called.
func optional[T any](g *Gateway, name string) (T, bool) {
	runtime, _ := g.open(name)
	t, ok := runtime.(T)
	return t, ok
}

// protect makes one call to the named runtime, and returns a panic as an error.
func (g *Gateway) protect(name string, call func() error) (err error) {
	defer func() {
		cause := recover()
		if cause != nil {
			g.env.Log.Debug("a runtime panicked", "runtime", name, "stack", string(debug.Stack()))
			err = fmt.Errorf("the %s runtime panicked: %v", name, cause)
		}
	}()
	return call()
}

// ask makes a call that has no error of its own. After a panic it warns, and the
// caller is left with no answer.
func (g *Gateway) ask(name string, key resource.Key, call func()) {
	err := g.protect(name, func() error {
		call()
		return nil
	})
	if err != nil {
		g.reporter.Warn(key, err.Error())
	}
}

// retry repeats a call while its errors are transient, until RetryFor has passed or
// ctx ends. uncertain reports that a try which failed may have had an effect.
func (g *Gateway) retry(ctx context.Context, name string, key resource.Key, call func() error) (uncertain bool, err error) {
	deadline := time.Now().Add(g.RetryFor)
	for backoff := firstPause; ; backoff = min(2*backoff, longestPause) {
		err = g.protect(name, call)
		if err == nil {
			return uncertain, nil
		}
		if !runtimes.IsRefused(err) {
			uncertain = true
		}
		requested, transient := runtimes.IsTransient(err)
		delay := max(requested, backoff)
		if !transient || time.Until(deadline) < delay {
			return uncertain, err
		}
		g.reporter.Waiting(key, "another try, after: "+err.Error())
		if pause.For(ctx, delay) != nil {
			return uncertain, err
		}
	}
}
