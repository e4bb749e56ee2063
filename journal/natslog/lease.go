package natslog

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/natsretry"
	"github.com/reckon/reckon/internal/pause"
)

// A lease is the last message on its subject: the holder's own words, with its id
// in Reckon-Writer. A message with no such header gives the lease up.
const (
	renewEvery = time.Second
	watchEvery = 100 * time.Millisecond
	// releaseTime bounds the wait to give up a lease, which would expire anyway.
	releaseTime = 2 * time.Second
)

// HeldError says that a live writer holds the journal.
type HeldError struct {
	// Holder is what that writer gave as [Options.Holder].
	Holder []byte
}

func (*HeldError) Error() string { return "another run holds the journal's lease" }

// Holder returns what the journal's writer gave as [Options.Holder], and whether
// there is a writer. One that has died counts until its lease expires.
func Holder(ctx context.Context, js jetstream.JetStream, name string) (holder []byte, held bool, err error) {
	if err := checkName(name); err != nil {
		return nil, false, err
	}
	stream, err := find(ctx, js, leaseStream)
	if stream == nil {
		return nil, false, err
	}
	msg, err := subject{js, stream, leasePrefix + name}.last(ctx)
	if msg == nil || msg.Header.Get(writerHeader) == "" {
		return nil, false, err
	}
	return msg.Data, true, nil
}

// lease is one writer's view of the lease. It is not safe for concurrent use.
type lease struct {
	subject
	writer string
	holder []byte
	// sequence is that of the subject's last message, as far as is known.
	sequence uint64
	// lapses counts the times that sequence turned out to be wrong.
	lapses int
}

// take takes or renews the lease, unless another has it: then it returns that
// one's message.
func (l *lease) take(ctx context.Context) (other *jetstream.RawStreamMsg, err error) {
	return l.store(ctx, l.writer, l.holder)
}

func (l *lease) release(ctx context.Context) error {
	_, err := l.store(ctx, "", nil)
	return err
}

// store puts a lease message for writer, or an empty one if that is "", unless another
// writer has the lease.
func (l *lease) store(ctx context.Context, writer string, body []byte) (other *jetstream.RawStreamMsg, err error) {
	for {
		sequence, err := natsretry.Do(ctx, l.js.Conn(), func(ctx context.Context) (uint64, error) {
			header := nats.Header{formatHeader: {format}}
			if writer != "" {
				header.Set(writerHeader, writer)
			}
			return l.put(ctx, l.sequence, header, body)
		})
		if err == nil {
			l.sequence = sequence
		}
		if !overtaken(err) {
			return nil, err
		}
		msg, err := l.last(ctx)
		if err != nil {
			return nil, err
		}
		sequence = 0
		if msg != nil {
			id := msg.Header.Get(writerHeader)
			if id != "" && id != l.writer {
				return msg, nil
			}
			sequence = msg.Sequence
		}
		if sequence == l.sequence {
			// The message that overtook ours is not stored yet.
			if err := pause.For(ctx, watchEvery); err != nil {
				return nil, err
			}
		}
		l.sequence = sequence
		l.lapses++
	}
}

// await takes the lease. Only a renewal shows that its holder is alive, so it
// gives up on seeing one after o.Wait, and otherwise outlasts the lease.
func (l *lease) await(ctx context.Context, o Options) error {
	var seen uint64
	start := time.Now()
	for {
		other, err := l.take(ctx)
		if other == nil {
			return err
		}
		waited := time.Since(start)
		renewed := seen != 0 && other.Sequence != seen
		if renewed && waited >= o.Wait {
			return &HeldError{Holder: other.Data}
		}
		willWait := o.Wait > 0 || waited > 2*renewEvery
		if o.Waiting != nil && willWait {
			o.Waiting(other.Data)
			o.Waiting = nil
		}
		seen = other.Sequence
		if err := pause.For(ctx, watchEvery); err != nil {
			return err
		}
	}
}
