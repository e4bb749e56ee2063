package segmentlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/journal"
)

const (
	// mergeTime bounds the merge at the end of a run, which the next run can finish.
	mergeTime = 30 * time.Second
	// releaseTime bounds the wait to give up a lease, which would expire anyway.
	releaseTime = 10 * time.Second
)

var errLost = fmt.Errorf("this run lost its lease: %w", journal.ErrFenced)

// Options are the settings of a [Log].
type Options struct {
	// Holder describes this writer to others.
	Holder string
	// Wait is how long to wait for a live writer. A dead one's lease is waited out
	// regardless.
	Wait time.Duration
	// Waiting, if not nil, is called once if there is a writer to wait for.
	Waiting func(holder string)
	// ProveFence has Open check that the store refuses a second create. If it does
	// not, the error is [ErrNoFence].
	ProveFence bool
	// Warn, if not nil, is told of a failure that costs space and loses nothing.
	Warn func(error)
}

// Log is a [journal.Log] that is open for writing, under a lease. It is safe for
// concurrent use.
type Log struct {
	options Options
	blobs   blobs
	reader  *Reader
	// catalog is what this writer found at the start, with its own changes since.
	// Unlike a listing, it never holds the work of a writer who came later.
	catalog   atomic.Pointer[catalog]
	claimName string

	// tenure is used by the renewer alone for as long as that runs.
	tenure  *tenure
	renewer sync.WaitGroup
	// held ends when nothing more may be written, and its cause says why.
	held context.Context
	lose context.CancelCauseFunc

	// write is held through each change, and guards the fields below.
	write sync.Mutex
	// confirmed says that the claim was seen to stand after the catalog was listed.
	confirmed bool
	// unsure says that a segment whose create failed may yet appear.
	unsure bool
	// mergeAt is how many segments there may be before they are merged.
	mergeAt int
	closed  bool
}

// Open takes the journal's lease and fences off every earlier writer. If a live
// writer has the lease, the error is a [HeldError].
func Open(ctx context.Context, bucket Bucket, retry *Retrier, o Options) (*Log, error) {
	reader := NewReader(bucket, retry)
	l := &Log{options: o, blobs: reader.blobs, reader: reader, mergeAt: maxSegments}
	l.tenure = &tenure{blobs: l.blobs, lease: Lease{Writer: newID(), Holder: o.Holder, Seconds: leaseSeconds}}
	l.catalog.Store(&catalog{})
	known, err := l.tenure.acquire(ctx, o)
	if err != nil {
		return nil, err
	}
	reader.known = &known
	l.held, l.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := l.claim(ctx, known.Last == 0); err != nil {
		l.lose(err)
		l.abandon(err)
		return nil, err
	}
	l.renewer.Go(l.keepLease)
	return l, nil
}

// abandon undoes what it can of an Open that failed.
func (l *Log) abandon(cause error) {
	if errors.Is(cause, ErrUnavailable) {
		return
	}
	if l.claimName != "" {
		ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
		defer cancel()
		_ = l.blobs.delete(ctx, l.claimName) // The next writer revokes one that is left.
	}
	l.release()
}

func (l *Log) keepLease() {
	for {
		if err := pause.For(l.held, renewEvery); err != nil {
			return
		}
		if err := l.renew(l.held); err != nil {
			l.lose(err)
			return
		}
	}
}

// Held returns a context that ends when the log can no longer be written to: it
// was closed, its lease was lost or an append failed. [context.Cause] tells which.
func (l *Log) Held() context.Context { return l.held }

// Size returns the bytes that the stack takes in its bucket.
func (l *Log) Size() int64 { return l.catalog.Load().size() }

// Bounds implements [journal.Log].
func (l *Log) Bounds(context.Context) (first, last uint64, err error) {
	c := l.catalog.Load()
	return c.first, c.last, nil
}

// Read implements [journal.Log].
func (l *Log) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		s := scan{reader: l.reader, after: after, yield: yield}
		s.run(ctx, l.catalog.Load(), true)
	}
}

// Append implements [journal.Log].
func (l *Log) Append(ctx context.Context, frames []journal.Frame) error {
	return l.change(ctx, func(ctx context.Context, c *catalog) error {
		if len(frames) == 0 {
			return nil
		}
		b := &batch{first: c.first, last: frames[len(frames)-1].Seq, frames: slices.Clone(frames)}
		if c.last == 0 {
			b.first = frames[0].Seq
		} else if frames[0].Seq != c.last+1 {
			return journal.ErrFenced
		}
		if err := l.commit(ctx, b); err != nil {
			return err
		}
		if len(l.catalog.Load().segments) >= l.mergeAt {
			l.warnOfMerge(l.tidy(ctx))
			l.mergeAt = len(l.catalog.Load().segments) + maxSegments
		}
		return nil
	})
}

// Trim implements [journal.Log].
func (l *Log) Trim(ctx context.Context, through uint64) error {
	return l.change(ctx, func(ctx context.Context, c *catalog) error {
		if through < c.first || c.last == 0 {
			return nil
		}
		if through >= c.last {
			return fmt.Errorf("trim through entry %d: the last entry, %d, must stay", through, c.last)
		}
		// The bounds move first, or a crash would read as the loss of those entries.
		if err := l.commit(ctx, &batch{first: through + 1, last: c.last}); err != nil {
			return err
		}
		return l.tidy(ctx)
	})
}

// change makes one change at a time, and ends it early if the lease is lost.
func (l *Log) change(ctx context.Context, do func(context.Context, *catalog) error) error {
	l.write.Lock()
	defer l.write.Unlock()
	if err := context.Cause(l.held); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(l.held, func() { cancel(context.Cause(l.held)) })
	defer stop()
	return do(ctx, l.catalog.Load())
}

// commit stores the next segment. Its failure ends the hold, because the writer no
// longer knows where the journal ends.
func (l *Log) commit(ctx context.Context, b *batch) error {
	err := l.storeSegment(ctx, b)
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrExists) {
		err = errLost
	}
	l.lose(err)
	return context.Cause(l.held)
}

// storeSegment creates the next segment, and then checks the claim. If that still
// stands, no other writer has merged anything, so the name had never been used.
func (l *Log) storeSegment(ctx context.Context, b *batch) error {
	c := l.catalog.Load()
	stored, unsure, err := l.blobs.put(ctx, c.nextSegment(), b.encode())
	if err != nil {
		l.unsure = unsure
		return err
	}
	if err := l.checkClaim(ctx); err != nil {
		return err
	}
	l.confirmed = true
	stored[0].batch = b
	l.catalog.Store(c.with(b.first, stored))
	return nil
}

// Checkpoint is like [Reader.Checkpoint].
func (l *Log) Checkpoint(ctx context.Context, after uint64) ([]byte, error) {
	return l.reader.checkpointOf(ctx, l.catalog.Load(), after)
}

// CheckpointSeq returns the entry that the stored checkpoint reflects, or zero.
func (l *Log) CheckpointSeq() uint64 { return l.catalog.Load().checkpoint.last }

// SaveCheckpoint stores the state at an entry. The one before goes with the next merge.
func (l *Log) SaveCheckpoint(ctx context.Context, seq uint64, state []byte) error {
	return l.change(ctx, func(ctx context.Context, c *catalog) error {
		stored, _, err := l.blobs.put(ctx, checkpointName(seq), state)
		if errors.Is(err, ErrExists) {
			return nil
		}
		if err != nil {
			return err
		}
		l.catalog.Store(c.with(c.first, stored))
		return nil
	})
}

// Close merges the run's segments and gives up the lease. Whatever it cannot do is
// left to the next writer, so it returns no error.
func (l *Log) Close() error {
	l.write.Lock()
	defer l.write.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	cause := context.Cause(l.held)
	reachable := !errors.Is(cause, ErrUnavailable)
	if reachable && !errors.Is(cause, errLost) {
		err := l.finish(cause != nil)
		if cause == nil {
			l.warnOfMerge(err) // After a failed write it would only repeat that error.
		}
	}
	l.lose(fs.ErrClosed)
	l.renewer.Wait()
	if reachable {
		l.release()
	}
	return nil
}

// finish withdraws the claim and merges.
func (l *Log) finish(failed bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), mergeTime)
	defer cancel()
	if !l.confirmed {
		if err := l.checkClaim(ctx); err != nil {
			return err
		}
	}
	// The claim stays if a segment may yet appear, so that the next writer blocks that name.
	var withdrawal sync.WaitGroup
	var claimErr error
	if !l.unsure {
		withdrawal.Go(func() { claimErr = l.blobs.delete(ctx, l.claimName) })
	}
	if failed {
		withdrawal.Wait() // If a quota is full, that makes room for a pack.
	}
	tidyErr := l.tidy(ctx)
	withdrawal.Wait()
	return cmp.Or(claimErr, tidyErr)
}

func (l *Log) release() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	_ = l.tenure.release(ctx, l.catalog.Load().reach())
}

func (l *Log) warnOfMerge(err error) {
	if err != nil && l.options.Warn != nil && !errors.Is(err, errLost) {
		l.options.Warn(fmt.Errorf("the journal is whole, but its segments were not merged: %w", err))
	}
}
