package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/journal/natslog"
)

// rejoinEvery is the pause before a queue that could not be opened is tried again.
const rejoinEvery = 500 * time.Millisecond

// queueName returns the name that the watches of one group and the same patterns
// have in common. It is empty for a watch that shares with nobody.
func queueName(o WatchOptions) string {
	if o.Group == "" {
		return ""
	}
	patterns := slices.Compact(slices.Sorted(slices.Values(o.Stacks)))
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", o.Group, patterns))
	return fmt.Sprintf("watch-%x", digest[:8])
}

// announce implements [announcer]. It gives up only for want of a permission.
func (b *natsBackend) announce(ctx context.Context, w *watch) error {
	w.tasks.Go(func() { w.keepTickets(ctx) })
	for {
		err := b.readQueue(ctx, w)
		switch {
		case errors.Is(err, nats.ErrPermissionViolation):
			return err
		case errors.Is(err, natslog.ErrNoStream):
			err = nil // The first run will make it.
		}
		w.contacted(ctx, err)
		if err := pause.For(ctx, rejoinEvery); err != nil {
			return err
		}
	}
}

// readQueue joins the queue, and offers its tickets until that fails. A queue knows
// nothing from before it was made, so every stack is offered as well.
func (b *natsBackend) readQueue(ctx context.Context, w *watch) error {
	queue, err := natslog.OpenQueue(ctx, b.js, queueName(w.options))
	if err != nil {
		return err
	}
	names, err := w.names(ctx)
	if err != nil {
		return err
	}
	w.tasks.Go(func() {
		for _, name := range shuffled(names) {
			w.offer(ctx, &ticket{stack: name})
		}
	})
	for ctx.Err() == nil {
		w.contacted(ctx, nil)
		w.awaitRoom(ctx)
		next, err := queue.Next(ctx)
		if err != nil {
			return err
		}
		if next == nil {
			continue
		}
		name, _ := url.PathUnescape(next.Journal) // A token that is no name is not wanted.
		if !w.options.Wants(name) {
			next.Done()
			continue
		}
		w.offer(ctx, &ticket{stack: name, last: next.Last, receipt: next})
	}
	return ctx.Err()
}
