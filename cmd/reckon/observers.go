package main

import (
	"context"

	"github.com/reckon/reckon/events"
)

// observer starts to follow the events of a stack that is being opened: s.stored
// is set, and its engine is not yet. It returns nil if it has nothing to do, as
// most have unless s.stored.Exclusive is set. What it must finish before the
// journal is closed, it adds to s.closers.
type observer func(ctx context.Context, a *app, s *openStack) (func(events.Event), error)

// observers are given each event in this order.
var observers = []observer{
	showEvents,
	publishEvents,
	relayEvents,
	traceEvents,
}

func (a *app) observe(ctx context.Context, s *openStack) (func(events.Event), error) {
	var all []func(events.Event)
	for _, start := range observers {
		observe, err := start(ctx, a, s)
		if err != nil {
			return nil, err
		}
		if observe != nil {
			all = append(all, observe)
		}
	}
	return func(e events.Event) {
		for _, observe := range all {
			observe(e)
		}
	}, nil
}

// showEvents leaves a preview's output to the plan alone.
func showEvents(_ context.Context, a *app, s *openStack) (func(events.Event), error) {
	if !s.stored.Exclusive {
		return nil, nil
	}
	s.closers = append(s.closers, func() error { a.display.Flush(); return nil })
	return func(e events.Event) {
		a.display.Show(e)
		if _, stopping := e.Data.(events.Cancelled); stopping {
			a.notice("note", "", "interrupt again to stop at once")
		}
	}, nil
}

// publishEvents serves other terminals that follow the stack.
func publishEvents(_ context.Context, _ *app, s *openStack) (func(events.Event), error) {
	if !s.stored.Exclusive {
		return nil, nil
	}
	return s.stored.Publish, nil
}
