package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/natsretry"
	"github.com/reckon/reckon/internal/natsstream"
	"github.com/reckon/reckon/journal/natslog"
	"github.com/reckon/reckon/snapshot"
)

const (
	// checkpointBucket is an object store with an object for each stack: its whole
	// state in S2, with "journal" and "seq" as metadata.
	checkpointBucket = "RECKON_CHECKPOINTS"
	// stallTime is how long a transfer may stand still. A checkpoint is only a short cut.
	stallTime = 15 * time.Second
	// uploadTime bounds an upload that is moving, since the user is waiting for the run to end.
	uploadTime = 2 * time.Minute
	// maxChunk crosses a slow link before the client library takes the download for dead.
	maxChunk = 32 << 10
)

// natsCheckpoint is a [remoteCheckpoint] in a NATS object store.
type natsCheckpoint struct {
	js   jetstream.JetStream
	name string
	// writer is the run's log. It is nil for a reader.
	writer *natslog.Log
}

func (c *natsCheckpoint) String() string {
	return fmt.Sprintf("any object %s in the NATS object store %s", c.name, checkpointBucket)
}

func (c *natsCheckpoint) download(ctx context.Context, after uint64) (*snapshot.State, error) {
	ctx, cancel := natsretry.UntilStalled(ctx, c.js.Conn(), stallTime)
	defer cancel()
	bucket, err := c.js.ObjectStore(ctx, checkpointBucket)
	if err != nil {
		return nil, err
	}
	_, seq := c.stored(ctx, bucket)
	if seq <= after {
		return nil, nil
	}
	compressed, err := bucket.GetBytes(ctx, c.name)
	if err != nil {
		return nil, err
	}
	data, err := s2.Decode(nil, compressed)
	if err != nil {
		return nil, err
	}
	s := snapshot.New()
	if err := s.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	return s, nil
}

// stored returns the journal and the entry of the state that is in the bucket.
func (c *natsCheckpoint) stored(ctx context.Context, bucket jetstream.ObjectStore) (journalID string, seq uint64) {
	info, err := bucket.GetInfo(ctx, c.name)
	if err != nil {
		return "", 0
	}
	seq, _ = strconv.ParseUint(info.Metadata["seq"], 10, 64)
	return info.Metadata["journal"], seq
}

func (c *natsCheckpoint) upload(ctx context.Context, s *snapshot.State, step uint64) error {
	if err := c.put(ctx, s, step); err != nil {
		return fmt.Errorf("save a checkpoint in the NATS object store %s: %w", checkpointBucket, err)
	}
	return nil
}

func (c *natsCheckpoint) put(ctx context.Context, s *snapshot.State, step uint64) error {
	if err := context.Cause(c.writer.Held()); err != nil {
		return err // The server is gone, or the stack is another run's.
	}
	setUp, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	bucket, err := c.ensureBucket(setUp)
	if err != nil {
		return err
	}
	// This comes first, since orphans may be what fills the bucket. If it fails, a later
	// run removes them.
	_ = c.removeOrphans(setUp, bucket)
	journalID, seq := c.stored(setUp, bucket)
	recentEnough := journalID == s.Journal() && s.Position().Seq < seq+step
	if step > 0 && recentEnough {
		return nil
	}
	data, err := s.MarshalBinary()
	if err != nil {
		return err
	}
	meta := jetstream.ObjectMeta{
		Name:     c.name,
		Metadata: map[string]string{"journal": s.Journal(), "seq": strconv.FormatUint(s.Position().Seq, 10)},
		Opts:     &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(c.js.Conn().MaxPayload(), maxChunk))},
	}
	ctx, cancelUpload := context.WithTimeout(ctx, uploadTime)
	defer cancelUpload()
	content := &pacedReader{content: bytes.NewReader(s2.Encode(nil, data)), conn: c.js.Conn(), since: time.Now(), giveUp: cancelUpload}
	_, err = bucket.Put(ctx, meta, content)
	return err
}

func (c *natsCheckpoint) ensureBucket(ctx context.Context) (jetstream.ObjectStore, error) {
	bucket, err := c.js.ObjectStore(ctx, checkpointBucket)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return bucket, err
	}
	replicas := c.writer.Replicas()
	return natsstream.Create(ctx, c.js, natsstream.Checkpoints, replicas, func(maxBytes int64) (jetstream.ObjectStore, error) {
		return c.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{
			Bucket: checkpointBucket, Description: "reckon: a recent state of each stack", Replicas: replicas, MaxBytes: maxBytes,
		})
	})
}

// pacedReader holds an upload back until the server has what was read before. The client
// library would otherwise queue all of it at once, ahead of the lease's renewals.
type pacedReader struct {
	content io.Reader
	conn    *nats.Conn
	// giveUp ends the upload when the server has stopped answering.
	giveUp func()

	window natsretry.Window
	// unconfirmed counts the bytes read since the server last answered, which was at since.
	unconfirmed int
	since       time.Time
}

func (r *pacedReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	if r.unconfirmed >= r.window.Size() || err != nil {
		if err := r.conn.FlushTimeout(stallTime); err != nil {
			r.giveUp()
			return 0, err
		}
		r.window.Sent(r.unconfirmed, time.Since(r.since))
		r.unconfirmed = 0
		r.since = time.Now()
	}
	r.unconfirmed += n
	return n, err
}
