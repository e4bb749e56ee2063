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

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/natslog"
	"github.com/reckon/reckon/snapshot"
)

const (
	// checkpointBucket is an object store with an object for each stack: its whole
	// state in S2, with "journal" and "seq" as metadata.
	checkpointBucket = "RECKON_CHECKPOINTS"
	// shortTail is how many entries are replayed in preference to moving a whole state.
	shortTail = 200
	// transferTime bounds the wait for what is only a short cut.
	transferTime = 15 * time.Second
)

// sharedCheckpoints is a cache on this machine, backed by the object store for a
// machine whose cache is empty or old.
type sharedCheckpoints struct {
	*snapshot.File
	js   jetstream.JetStream
	name string
	log  journal.Log
	// writer is log for a run, and nil for a reader, who uploads nothing.
	writer *natslog.Log
}

func (c *sharedCheckpoints) String() string {
	return fmt.Sprintf("%s and any object %s in the NATS object store %s", c.File, c.name, checkpointBucket)
}

// Latest implements [snapshot.Checkpoints].
func (c *sharedCheckpoints) Latest(ctx context.Context) (*snapshot.State, error) {
	cached, err := c.File.Latest(ctx)
	if err != nil {
		return nil, err
	}
	var have uint64
	if cached != nil {
		have = cached.Position().Seq
		if _, last, err := c.log.Bounds(ctx); err != nil || last < have+shortTail {
			return cached, err
		}
	}
	s, err := c.download(ctx, have)
	if _, newer := errors.AsType[*snapshot.FormatError](err); newer {
		return nil, err
	}
	if s == nil {
		return cached, nil
	}
	if _, last, _ := c.log.Bounds(ctx); s.Position().Seq <= last {
		_ = c.File.Save(ctx, s) // the next command can download it again
	}
	return s, nil
}

// download returns the uploaded state if that is after the entry have.
func (c *sharedCheckpoints) download(ctx context.Context, have uint64) (*snapshot.State, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	bucket, err := c.js.ObjectStore(ctx, checkpointBucket)
	if err != nil {
		return nil, err
	}
	if _, seq := c.uploaded(ctx, bucket); seq <= have {
		return nil, nil
	}
	data, err := bucket.GetBytes(ctx, c.name)
	if err == nil {
		data, err = s2.Decode(nil, data)
	}
	if err != nil {
		return nil, err
	}
	s := snapshot.New()
	if err := s.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	return s, nil
}

func (c *sharedCheckpoints) uploaded(ctx context.Context, bucket jetstream.ObjectStore) (id string, seq uint64) {
	info, err := bucket.GetInfo(ctx, c.name)
	if err != nil {
		return "", 0
	}
	seq, _ = strconv.ParseUint(info.Metadata["seq"], 10, 64)
	return info.Metadata["journal"], seq
}

// Save implements [snapshot.Checkpoints].
func (c *sharedCheckpoints) Save(ctx context.Context, s *snapshot.State) error {
	if c.writer == nil || s.Position().Seq < shortTail {
		return c.File.Save(ctx, s)
	}
	return c.save(ctx, s, shortTail)
}

// saveEverywhere uploads s however little it has changed.
func (c *sharedCheckpoints) saveEverywhere(ctx context.Context, s *snapshot.State) error {
	return c.save(ctx, s, 0)
}

func (c *sharedCheckpoints) save(ctx context.Context, s *snapshot.State, step uint64) error {
	saved := c.File.Save(ctx, s)
	if err := c.upload(ctx, s, step); err != nil {
		return fmt.Errorf("save a checkpoint in the NATS object store %s: %w", checkpointBucket, err)
	}
	return saved
}

// upload stores s if it is at least step entries after the state that is there,
// and always if step is zero.
func (c *sharedCheckpoints) upload(ctx context.Context, s *snapshot.State, step uint64) error {
	if err := context.Cause(c.writer.Held()); err != nil {
		return err // the server is gone, or the stack is another run's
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
	if id, seq := c.uploaded(ctx, bucket); step > 0 && id == s.Journal() && s.Position().Seq < seq+step {
		return nil
	}
	data, err := s.MarshalBinary()
	if err != nil {
		return err
	}
	_, err = bucket.Put(ctx, jetstream.ObjectMeta{
		Name:     c.name,
		Metadata: map[string]string{"journal": s.Journal(), "seq": strconv.FormatUint(s.Position().Seq, 10)},
		Opts:     &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(c.js.Conn().MaxPayload(), 256<<10))},
	}, bytes.NewReader(s2.Encode(nil, data)))
	return err
}
