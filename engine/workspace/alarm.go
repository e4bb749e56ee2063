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
	if s.observe == nil || errors.Is(err, context.Canceled) {
		return err
	}
	s.observe(events.Event{
		Stack:   s.Name(),
		Journal: s.State().Journal(),
		Time:    time.Now().UTC(),
		Data:    events.RunRefused{Command: command, Actor: actor, Error: refusal.Explain(err)},
	})
	return err
}

// AnnounceDeath sends an [events.RunDied] for a stack whose last run is interrupted. It
// does nothing for any other stack, or if the workspace has no server for events.
func (w *Workspace) AnnounceDeath(ctx context.Context, status *Status) error {
	run := status.LastRun
	if run.Result != journal.Interrupted || w.options.Events.URL == "" {
		return nil
	}
	return relay.Announce(ctx, w.options.Events, events.Event{
		Stack:   status.Stack,
		Journal: status.Journal,
		Run:     run.Number,
		Time:    time.Now().UTC(),
		Data:    events.RunDied{Command: run.Command, Actor: run.Actor, Pending: len(status.Pending)},
	})
}
