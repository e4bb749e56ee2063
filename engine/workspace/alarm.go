package workspace

import (
	"context"
	"errors"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/relay"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
)

// The journal holds neither a command that never became a run nor the death of a run.
// This file tells subscribers of both, in passing events.

// refuse tells subscribers that a command stopped at its plan, and returns err. A preview
// tells nobody, and nor does a command that its own user interrupted.
func (s *Stack) refuse(command journal.RunKind, actor journal.Actor, err error) error {
	if !errors.Is(err, context.Canceled) {
		s.tellRefusal(events.RunRefused{Command: command, Actor: actor, Error: refusal.Explain(err)})
	}
	return err
}

func (s *Stack) tellRefusal(refused events.RunRefused) {
	if s.observe != nil {
		s.observe(events.Event{Stack: s.Name(), Journal: s.State().Journal(), Time: time.Now().UTC(), Data: refused})
	}
}

// Death returns the [events.RunDied] for a stack whose last run died, and false for any other.
func (s *Status) Death() (events.Event, bool) {
	run := s.LastRun
	handedOver := s.Unfinished != nil && s.Unfinished.HandedOver
	if run.Result != journal.Interrupted || handedOver {
		return events.Event{}, false
	}
	return events.Event{
		Stack:   s.Stack,
		Journal: s.Journal,
		Run:     run.Number,
		Time:    time.Now().UTC(),
		Data:    events.RunDied{Command: run.Command, Actor: run.Actor, Pending: len(s.Pending)},
	}, true
}

// AnnounceDeath sends a stack's [Status.Death] to the workspace's server for events. It
// does nothing if there is no such death, or no such server.
func (w *Workspace) AnnounceDeath(ctx context.Context, status *Status) error {
	death, died := status.Death()
	if !died || w.options.Events.URL == "" {
		return nil
	}
	return relay.Announce(ctx, w.options.Events, death)
}
