package workspace

import (
	"context"
	"fmt"
	"iter"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/relay"
)

// startObservers returns the function that hands each event of a run to the
// program, to whoever follows the stack, and to NATS.
func (s *Stack) startObservers(ctx context.Context) (func(events.Event), error) {
	options := s.workspace.options
	var observers []func(events.Event)
	if options.Observe != nil {
		observers = append(observers, options.Observe)
	}
	observers = append(observers, s.stored.Publish)
	if options.Events.URL != "" {
		observe, err := s.startRelay(ctx)
		if err != nil {
			return nil, err
		}
		observers = append(observers, observe)
	}
	return func(e events.Event) {
		for _, observe := range observers {
			observe(e)
		}
	}, nil
}

// startRelay begins to store the stack's events in NATS. A server that is down only
// earns a warning, but options that could never work are refused before any run.
func (s *Stack) startRelay(ctx context.Context) (func(events.Event), error) {
	options := s.workspace.options
	if err := options.Events.Validate(); err != nil {
		return nil, err
	}
	sender := relay.Start(options.relayConfig(s.stored))
	s.stopRelay = func() {
		if err := sender.Close(ctx); err != nil {
			options.Warn(&UnsentEventsError{Stack: s.Name(), Err: err})
		}
	}
	return sender.Observe, nil
}

func (o Options) relayConfig(stored *store.Stack) relay.Config {
	return relay.Config{Stack: stored.Name, Log: stored.Log, NATS: o.Events, Warn: o.Warn}
}

// Relay sends the events of a stack that NATS has not stored yet, as its next run
// would. It returns how many it sent, and the last entry whose event NATS now has.
func (w *Workspace) Relay(ctx context.Context, name string) (sent int, through uint64, err error) {
	if w.options.Events.URL == "" {
		return 0, 0, ErrNoEventServer
	}
	stored, err := w.readExisting(ctx, name)
	if err != nil {
		return 0, 0, err
	}
	defer stored.Close()
	sent, through, err = relay.Send(ctx, w.options.relayConfig(stored))
	if err != nil {
		return sent, through, fmt.Errorf("stack %s: %w", name, err)
	}
	return sent, through, nil
}

// Follow yields a stack's events after the given entry, as [store.Store.Follow] does.
func (w *Workspace) Follow(ctx context.Context, name string, after uint64) iter.Seq2[events.Event, error] {
	return w.store.Follow(ctx, name, after)
}
