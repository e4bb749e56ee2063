package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/journal/natslog"
	"github.com/reckon/reckon/snapshot"
)

const (
	// checkpointBucket is an object store with an object for each stack: its whole
	// state in S2, with "journal" and "seq" as metadata.
	checkpointBucket = "RECKON_CHECKPOINTS"
	// transferTime bounds the wait for what is only a short cut.
	transferTime = 15 * time.Second
	maxChunk     = 256 << 10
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
	ctx, cancel := context.WithTimeout(ctx, transferTime)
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
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	bucket, err := c.js.ObjectStore(ctx, checkpointBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = c.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{
			Bucket: checkpointBucket, Description: "reckon: a recent state of each stack", Replicas: c.writer.Replicas(),
		})
	}
	if err != nil {
		return err
	}
	journalID, seq := c.stored(ctx, bucket)
	recentEnough := journalID == s.Journal() && s.Position().Seq < seq+step
	if step > 0 && recentEnough {
		return nil
	}
	data, err := s.MarshalBinary()
	if err != nil {
		return err
	}
	_, err = bucket.Put(ctx, jetstream.ObjectMeta{
		Name:     c.name,
		Metadata: map[string]string{"journal": s.Journal(), "seq": strconv.FormatUint(s.Position().Seq, 10)},
		Opts:     &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(c.js.Conn().MaxPayload(), maxChunk))},
	}, bytes.NewReader(s2.Encode(nil, data)))
	return err
}
