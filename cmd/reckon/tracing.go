package main

import (
	"context"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/tracing"
)

// traceEvents exports spans, if the environment names a collector.
func traceEvents(ctx context.Context, a *app, s *openStack) (func(events.Event), error) {
	if !s.stored.Exclusive {
		return nil, nil
	}
	tracer, err := tracing.FromEnvironment(ctx, buildVersion().Version)
	if err != nil {
		a.warnf("%v", err)
	}
	if tracer == nil {
		return nil, nil
	}
	s.closers = append(s.closers, func() error {
		if err := tracer.Close(ctx); err != nil {
			a.warnf("%v", err)
		}
		return nil
	})
	return tracer.Observe, nil
}
