package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/reckon/reckon/internal/segmentlog"
	"github.com/reckon/reckon/snapshot"
)

// buckets is a store that can create a name only once, with a bucket for each stack.
type buckets interface {
	Bucket(stack string) segmentlog.Bucket
	Stacks(ctx context.Context) ([]string, error)
}

// segmentBackend keeps each stack in a segment log. It is all that the backends for
// a cluster and for S3 have in common.
type segmentBackend struct {
	address string
	buckets buckets
	retry   *segmentlog.Retrier
	cache   string
	warn    func(error)
	// largeHistory is the size of a stack at which each run gives a warning.
	largeHistory int64
	// proveFence is for a store that may only look as if it could refuse a create.
	proveFence bool
}

// newSegmentBackend fills in what the options decide. The endpoint tells the store
// from others that are written alike.
func newSegmentBackend(o Options, address string, endpoint ...string) (*segmentBackend, error) {
	if o.Replicas != 0 {
		return nil, fmt.Errorf("replicas are set, but the state is %s; they are for a nats:// state", address)
	}
	cache, err := cacheDir(o, append(endpoint, address)...)
	if err != nil {
		return nil, err
	}
	warn := o.Warn
	if warn == nil {
		warn = func(error) {}
	}
	return &segmentBackend{address: address, retry: &segmentlog.Retrier{Warn: warn}, cache: cache, warn: warn}, nil
}

// LargeHistoryError is the warning that a stack takes more room than its store
// should be asked to give. Compacting the stack mends that.
type LargeHistoryError struct {
	Stack, State string
	// Size and Limit are in bytes.
	Size, Limit int64
}

func (e *LargeHistoryError) Error() string {
	return fmt.Sprintf("the history of stack %s takes %d MiB in %s, which is more than %d MiB", e.Stack, (e.Size+1<<20-1)>>20, e.State, e.Limit>>20)
}

func (b *segmentBackend) String() string { return b.address }

func (*segmentBackend) close() {}

// pollEvery is longer than elsewhere, as each look is a listing that someone pays for.
func (*segmentBackend) pollEvery() time.Duration { return time.Second }

func (b *segmentBackend) write(ctx context.Context, name string, me Holder, o WriteOptions) (*Stack, error) {
	dir := stackDir(b.cache, name)
	if err := makeCache(dir); err != nil {
		return nil, err
	}
	me.Since = time.Now().UTC()
	options := segmentlog.Options{Holder: string(me.encode()), Wait: o.Wait, ProveFence: b.proveFence, Warn: b.warn}
	if o.Waiting != nil {
		options.Waiting = func(holder string) { o.Waiting(decodeHolder([]byte(holder))) }
	}
	bucket := b.buckets.Bucket(name)
	log, err := segmentlog.Open(ctx, bucket, b.retry, options)
	if held, ok := errors.AsType[*segmentlog.HeldError](err); ok {
		return nil, &LockedError{Stack: name, Holder: decodeHolder([]byte(held.Holder))}
	}
	if errors.Is(err, segmentlog.ErrNoFence) {
		return nil, fmt.Errorf("the store behind %s cannot hold a state: %w; use one that honors them", b, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open stack %s in %s: %w", name, b, err)
	}
	if log.Size() > b.largeHistory {
		b.warn(&LargeHistoryError{Stack: name, State: b.address, Size: log.Size(), Limit: b.largeHistory})
	}
	cache := snapshot.NewFile(filepath.Join(dir, checkpointFile))
	remote := &segmentCheckpoint{bucket: bucket, get: log.Checkpoint, writer: log}
	return &Stack{
		Name:        name,
		Log:         log,
		Checkpoints: &sharedCheckpoints{File: cache, log: log, remote: remote, uploads: true},
		Exclusive:   true,
		Dir:         filepath.Join(dir, workDir),
		held:        log.Held(),
		release:     log.Close,
	}, nil
}

func (b *segmentBackend) read(_ context.Context, name string) (*Stack, error) {
	bucket := b.buckets.Bucket(name)
	log := segmentlog.NewReader(bucket, b.retry)
	dir := stackDir(b.cache, name)
	cache := snapshot.NewFile(filepath.Join(dir, checkpointFile))
	return &Stack{
		Name:        name,
		Log:         log,
		Checkpoints: &sharedCheckpoints{File: cache, log: log, remote: &segmentCheckpoint{bucket: bucket, get: log.Checkpoint}},
		Dir:         filepath.Join(dir, workDir),
		release:     func() error { return nil },
	}, nil
}

func (b *segmentBackend) holder(ctx context.Context, name string) (*Holder, error) {
	text, held, err := segmentlog.NewReader(b.buckets.Bucket(name), b.retry).Holder(ctx)
	if !held {
		return nil, err
	}
	return new(decodeHolder([]byte(text))), nil
}

func (b *segmentBackend) names(ctx context.Context) (names []string, err error) {
	err = b.retry.Do(ctx, func(ctx context.Context) (err error) {
		names, err = b.buckets.Stacks(ctx)
		return err
	})
	return names, err
}

// segmentCheckpoint is a [remoteCheckpoint] beside the segments of a stack.
type segmentCheckpoint struct {
	bucket segmentlog.Bucket
	get    func(ctx context.Context, after uint64) ([]byte, error)
	// writer is the run's log. It is nil for a reader.
	writer *segmentlog.Log
}

func (c *segmentCheckpoint) String() string {
	return c.bucket.Describe("state-*") + ", if there is one,"
}

func (c *segmentCheckpoint) download(ctx context.Context, after uint64) (*snapshot.State, error) {
	data, err := c.get(ctx, after)
	if data == nil {
		return nil, err
	}
	s := snapshot.New()
	if err := s.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	return s, nil
}

func (c *segmentCheckpoint) upload(ctx context.Context, s *snapshot.State, step uint64) error {
	seq := s.Position().Seq
	if step > 0 && seq < c.writer.CheckpointSeq()+step {
		return nil
	}
	data, err := s.MarshalBinary()
	if err != nil {
		return err
	}
	return c.writer.SaveCheckpoint(ctx, seq, data)
}
