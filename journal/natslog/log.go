package natslog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/natsretry"
	"github.com/reckon/reckon/internal/natsstream"
	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/journal"
)

var errLost = fmt.Errorf("this run lost its lease: %w", journal.ErrFenced)

// Options are the settings of a [Log].
type Options struct {
	// Holder describes this writer to others.
	Holder []byte
	// Replicas is how many servers keep the streams. Zero leaves that as it is,
	// and means one for a new stream.
	Replicas int
	// Wait is how long to wait for a live writer. A dead one's lease is waited out
	// regardless.
	Wait time.Duration
	// Waiting, if not nil, is called once if there is a writer to wait for.
	Waiting func(holder []byte)
}

// Log is a [journal.Log] that is open for writing, under a lease. It is safe for
// concurrent use.
type Log struct {
	*Reader
	journal subject
	writer  string
	lease   lease // Only the renewer uses it, until that has ended.
	renewer sync.WaitGroup
	held    context.Context // It ends when the lease is lost, and its cause says why.
	lose    context.CancelCauseFunc
	closing sync.Once

	write sync.Mutex
	head  record // It is the last record that was stored.
	// window keeps each message small enough to cross the link before it would be sent again.
	window natsretry.Window
}

// Open takes the named journal's lease and fences off any earlier writer. It
// makes the streams if there are none. The name is one token of a subject. If a
// live writer has the lease, the error is a [HeldError].
func Open(ctx context.Context, js jetstream.JetStream, name string, o Options) (*Log, error) {
	r, err := NewReader(js, name)
	if err != nil {
		return nil, err
	}
	r.stream, err = ensure(ctx, js, journalConfig(), natsstream.Journal, o.Replicas)
	if err != nil {
		return nil, err
	}
	l := &Log{Reader: r, journal: subject{js, r.stream, journalPrefix + name}, writer: rand.Text()}
	leases, err := ensure(ctx, js, leaseConfig(), natsstream.Leases, l.Replicas())
	if err != nil {
		return nil, err
	}
	l.lease = lease{subject: subject{js, leases, leasePrefix + name}, writer: l.writer, holder: o.Holder}
	if err := l.claim(ctx, o); err != nil {
		if l.lease.sequence != 0 {
			l.release()
		}
		return nil, err
	}
	l.held, l.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	l.renewer.Go(func() { l.lose(l.renew(l.held)) })
	return l, nil
}

// claim takes the lease, and stores an empty record to fence off the writer before. It
// reads the tail first: if this process is then paused and the lease passes on, its
// record is refused, and does not fence off the next writer.
func (l *Log) claim(ctx context.Context, o Options) error {
	for {
		_, tail, err := l.tail(ctx)
		if err != nil {
			return err
		}
		l.head = tail
		if err := l.lease.await(ctx, o); err != nil {
			return err
		}
		err = l.store(ctx, record{first: tail.first, last: tail.last})
		if !errors.Is(err, journal.ErrFenced) {
			return err
		}
	}
}

// renew keeps the lease, and returns why it could not. A lease that lapsed, in a
// pause or an outage, is taken up again if nobody has claimed the journal.
func (l *Log) renew(ctx context.Context) error {
	for {
		if err := pause.For(ctx, renewEvery); err != nil {
			return err
		}
		before := l.lease.lapses
		other, err := l.lease.take(ctx)
		if err != nil {
			return fmt.Errorf("renew the lease: %w", err)
		}
		if other != nil {
			return errLost
		}
		if l.lease.lapses != before {
			_, tail, err := l.tail(ctx)
			if err != nil || tail.writer != l.writer {
				return cmp.Or(err, errLost)
			}
		}
	}
}

// Held returns a context that ends when the log can no longer be written to: it
// was closed, its lease was lost or an append failed. [context.Cause] tells which.
func (l *Log) Held() context.Context { return l.held }

// Replicas returns how many servers keep the journal.
func (l *Log) Replicas() int { return l.journal.stream.CachedInfo().Config.Replicas }

// store adds one record after the head.
func (l *Log) store(ctx context.Context, r record) (err error) {
	r.writer = l.writer
	header := r.header()
	began := time.Now()
	r.sequence, err = natsretry.Do(ctx, l.js.Conn(), func(attempt context.Context) (uint64, error) {
		sequence, err := l.journal.put(attempt, l.head.sequence, header, r.body)
		if !overtaken(err) {
			return sequence, err
		}
		return l.readBack(ctx, header.Get(hashHeader))
	})
	if err != nil {
		return explainFull(err)
	}
	l.window.Sent(len(r.body), time.Since(began))
	l.remember(r)
	l.head = r
	return nil
}

// readBack returns the sequence of the message after the head, if an earlier attempt
// of this writer's stored it.
func (l *Log) readBack(ctx context.Context, hash string) (uint64, error) {
	next, err := l.journal.from(ctx, l.head.sequence+1)
	switch {
	case err != nil:
		return 0, err
	case next == nil:
		return 0, l.whyNothingFollows(ctx)
	case next.Header.Get(writerHeader) == l.writer && next.Header.Get(hashHeader) == hash:
		return next.Sequence, nil
	}
	return 0, journal.ErrFenced
}

// whyNothingFollows explains a message that was refused although none follows the head.
// Either one is about to, or the head itself is gone.
func (l *Log) whyNothingFollows(ctx context.Context) error {
	_, tail, err := l.tail(ctx)
	if err == nil && tail.sequence < l.head.sequence {
		return fmt.Errorf("the stream %s has lost messages that it had acknowledged; see that its servers sync each write", journalStream)
	}
	return cmp.Or(err, natsretry.ErrUnsettled)
}

// change makes a change under the lease. Its failure ends the hold, because a
// message that went unanswered may yet be stored.
func (l *Log) change(ctx context.Context, do func(context.Context) error) error {
	if err := context.Cause(l.held); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopWatching := context.AfterFunc(l.held, func() { cancel(context.Cause(l.held)) })
	defer stopWatching()
	err := do(ctx)
	if err == nil {
		return nil
	}
	if errors.Is(err, journal.ErrFenced) {
		err = errLost
	}
	l.lose(err)
	return context.Cause(l.held)
}

// Append implements [journal.Log]. Frames are durable as far as the server's
// acknowledgement makes them so.
func (l *Log) Append(ctx context.Context, frames []journal.Frame) error {
	l.write.Lock()
	defer l.write.Unlock()
	outOfTurn := len(frames) > 0 && l.head.last != 0 && frames[0].Seq != l.head.last+1
	if outOfTurn {
		return journal.ErrFenced
	}
	return l.change(ctx, func(ctx context.Context) error {
		for len(frames) > 0 {
			batch, n := pack(frames, l.bodyLimit())
			if err := l.storeBatch(ctx, batch, frames[0].Seq, frames[n-1].Seq); err != nil {
				return err
			}
			frames = frames[n:]
		}
		return nil
	})
}

// storeBatch stores the packed entries from first to last, in parts if they are too large
// for one message. Only the final part moves the journal's bounds.
func (l *Log) storeBatch(ctx context.Context, batch []byte, first, last uint64) error {
	// start is the stream sequence of the first part, once that is stored.
	var start uint64
	for limit := l.bodyLimit(); len(batch) > limit; limit = l.bodyLimit() {
		part := record{first: l.head.first, last: l.head.last, start: start, body: batch[:limit]}
		if err := l.store(ctx, part); err != nil {
			return err
		}
		start = cmp.Or(start, l.head.sequence)
		batch = batch[limit:]
	}
	return l.store(ctx, record{first: cmp.Or(l.head.first, first), last: last, count: last - first + 1, start: start, body: batch})
}

// bodyLimit returns the most that the next message may hold. It allows for the message
// being read back in base64, in a reply that a leaf node holds to the same limit.
func (l *Log) bodyLimit() int {
	limit := int(l.js.Conn().MaxPayload()) / 4 * 3
	size := int(l.journal.stream.CachedInfo().Config.MaxMsgSize)
	if size > 0 {
		limit = min(limit, size)
	}
	return min(max(limit-headerRoom, 1), maxBody, l.window.Size())
}

// Trim implements [journal.Log].
func (l *Log) Trim(ctx context.Context, through uint64) error {
	l.write.Lock()
	defer l.write.Unlock()
	if through < l.head.first || l.head.last == 0 {
		return nil
	}
	if through >= l.head.last {
		return fmt.Errorf("trim through entry %d: the last entry, %d, must stay", through, l.head.last)
	}
	return l.change(ctx, func(ctx context.Context) error {
		keep, err := l.search(ctx, l.journal, through+1, l.head)
		if err != nil {
			return err
		}
		// The bounds move first, or a crash would read as the loss of those entries.
		if err := l.store(ctx, record{first: through + 1, last: l.head.last}); err != nil {
			return err
		}
		if keep <= 1 {
			return nil // The server would take a purge up to 1 to mean everything.
		}
		_, err = natsretry.Do(ctx, l.js.Conn(), func(ctx context.Context) (struct{}, error) {
			return struct{}{}, l.journal.stream.Purge(ctx, jetstream.WithPurgeSubject(l.journal.name), jetstream.WithPurgeSequence(keep))
		})
		return err
	})
}

// Close gives up the lease. If the server cannot be told, the lease expires.
func (l *Log) Close() error {
	l.closing.Do(func() {
		l.lose(fs.ErrClosed)
		l.renewer.Wait()
		if !errors.Is(context.Cause(l.held), natsretry.ErrUnanswered) {
			l.release()
		}
	})
	return nil
}

func (l *Log) release() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	_ = l.lease.release(ctx)
}
