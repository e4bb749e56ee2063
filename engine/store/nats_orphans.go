package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal/natslog"
)

// An object is stored as chunks under a random subject, and then as a description that
// names the subject. An upload that is killed leaves chunks that nothing describes. So
// does one that is still under way, and nothing in a chunk says whose it is.
const (
	checkpointStream  = "OBJ_" + checkpointBucket
	chunkPrefix       = "$O." + checkpointBucket + ".C."
	descriptionPrefix = "$O." + checkpointBucket + ".M."
	// abandonedAfter is how long after its last chunk an upload is certainly over.
	abandonedAfter = 2 * uploadTime
)

// removeOrphans removes the chunks of uploads that will never be finished: all that nothing
// describes if no other run is going on, and else those that are old by the server's clock.
func (c *natsCheckpoint) removeOrphans(ctx context.Context, bucket jetstream.ObjectStore) error {
	stream, err := c.js.Stream(ctx, checkpointStream)
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return err
	}
	uploads := map[string]bool{}
	descriptions := 0
	for subject := range info.State.Subjects {
		if strings.HasPrefix(subject, descriptionPrefix) {
			descriptions++
		} else {
			uploads[subject] = true
		}
	}
	if len(uploads) <= descriptions {
		return nil
	}

	// The order matters. An upload whose run has ended by now is described in the list below.
	alone, err := c.isOnlyWriter(ctx)
	if err != nil {
		return err
	}
	objects, err := bucket.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err() // The list may have been cut short.
	}
	for _, object := range objects {
		delete(uploads, chunkPrefix+object.NUID)
	}
	for subject := range uploads {
		if !alone && !isAbandoned(ctx, stream, subject, info.TimeStamp) {
			continue
		}
		if err := stream.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
			return err
		}
	}
	return nil
}

func isAbandoned(ctx context.Context, stream jetstream.Stream, subject string, now time.Time) bool {
	last, err := stream.GetLastMsgForSubject(ctx, subject)
	return err == nil && now.Sub(last.Time) > abandonedAfter
}

// isOnlyWriter reports whether no other stack's lease is held.
func (c *natsCheckpoint) isOnlyWriter(ctx context.Context) (bool, error) {
	journals, err := natslog.Names(ctx, c.js)
	if err != nil {
		return false, err
	}
	for _, name := range journals {
		if name == events.StackToken(c.name) {
			continue
		}
		_, held, err := natslog.Holder(ctx, c.js, name)
		if held || err != nil {
			return false, err
		}
	}
	return true, nil
}
