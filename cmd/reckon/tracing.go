package main

import (
	"context"

	"github.com/reckon/reckon/events/tracing"
)

// startTracing exports the spans of runs until stop is called, if the environment
// names a collector. Trouble with the collector is never more than a warning.
func (a *app) startTracing(ctx context.Context) (stop func()) {
	tracer, err := tracing.FromEnvironment(ctx, buildVersion().Version)
	if err != nil {
		a.warn(err)
	}
	if tracer == nil {
		return func() {}
	}
	a.tracer = tracer
	return func() {
		a.tracer = nil
		if err := tracer.Close(ctx); err != nil {
			a.warn(err)
		}
	}
}
