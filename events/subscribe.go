package events

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrUnreadable reports a message in the stream that is not an event. The
// subscription goes on after it.
var ErrUnreadable = errors.New("not a reckon event")

// Subscribe yields events in the order in which they were stored. It waits for
// the stream if there is none yet, and carries on across a restart of the
// server, though not if the stream is replaced. A slow loop delays nobody else.
//
// It ends, with no error, when ctx does. Any error but [ErrUnreadable] is the
// last thing it yields.
func Subscribe(ctx context.Context, conn *nats.Conn, s Subscription) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		r := &reader{conn: conn, Subscription: s, yield: yield}
		err := r.run(ctx)
		if err != nil && ctx.Err() == nil {
			yield(Event{}, err)
		}
	}
}

// reader is one subscription in progress.
type reader struct {
	Subscription
	conn  *nats.Conn
	yield func(Event, error) bool

	// created is when the stream was made.
	created time.Time
	// handled is the stream sequence of the last message that the loop finished.
	handled uint64
	// latest tells of the last message that was received. It is nil before the first.
	latest *jetstream.MsgMetadata
	// caughtUp is set once no stored event has been left waiting.
	caughtUp bool
	// lastStored is where the stream ended when the subscription began.
	lastStored uint64
}

// delivery is a stored message, or the reason why there will be no more.
type delivery struct {
	msg jetstream.Msg
	err error
}

func (r *reader) run(ctx context.Context) error {
	if err := r.Validate(); err != nil {
		return err
	}
	passing := make(chan *nats.Msg, 1024)
	if r.Passing {
		for _, subject := range r.subjects(passingPrefix) {
			sub, err := r.conn.ChanSubscribe(subject, passing)
			if err != nil {
				return err
			}
			defer func() { _ = sub.Unsubscribe() }()
		}
	}
	js, err := jetstream.New(r.conn)
	if err != nil {
		return err
	}
	consumer, err := r.consumer(ctx, js)
	if err != nil || consumer == nil {
		return err
	}
	info := consumer.CachedInfo()
	r.caughtUp = info.NumPending == 0 && info.NumAckPending == 0
	if r.isAtEnd(info.Delivered.Stream) {
		return nil
	}
	return r.read(ctx, js, consumer, passing)
}

// isAtEnd reports whether the subscription has given all that it was to give, once it has
// reached a message of the stream. The server's count of what waits for a durable one can
// be too low, so short of the stream's end that is left to the check of an idle subscription.
func (r *reader) isAtEnd(reached uint64) bool {
	countIsSure := r.Durable == "" || reached >= r.lastStored
	return r.StopAtEnd && r.caughtUp && countIsSure
}

// read yields stored and passing events until the subscription ends.
func (r *reader) read(ctx context.Context, js jetstream.JetStream, consumer jetstream.Consumer, passing <-chan *nats.Msg) error {
	stored, stop, err := r.pull(ctx, js, consumer)
	if err != nil {
		return err
	}
	defer stop()
	for {
		// The last event says that it is the last. If it has been purged, only asking tells.
		var idle <-chan time.Time
		if r.StopAtEnd {
			idle = time.After(idleCheck)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-idle:
			if r.nothingIsLeft(ctx, consumer) {
				return nil
			}
		case msg := <-passing:
			if !r.pass(msg) {
				return nil
			}
		case d := <-stored:
			if d.err != nil {
				return fmt.Errorf("read the stream %s: %w", Stream, d.err)
			}
			if !r.drain(passing) || !r.handle(d.msg) {
				stop()
				r.acknowledge(d.msg.Nak)
				return nil
			}
			r.acknowledge(d.msg.Ack)
			if r.isAtEnd(r.handled) || ctx.Err() != nil {
				return nil
			}
		}
	}
}

// nothingIsLeft reports whether the server has no more to give, and all that it has given
// has arrived. If it cannot tell, it says no.
func (r *reader) nothingIsLeft(ctx context.Context, consumer jetstream.Consumer) bool {
	ctx, cancel := context.WithTimeout(ctx, checkEvery)
	defer cancel()
	info, err := consumer.Info(ctx)
	if err != nil || info.NumPending > 0 || info.NumAckPending > 0 {
		return false
	}
	if r.Durable != "" {
		return true
	}
	// Nothing is acknowledged here, so deliveries are counted. The count starts again
	// with the new consumer that each reconnection brings.
	var received uint64
	if r.latest != nil && r.latest.Consumer == info.Name {
		received = r.latest.Sequence.Consumer
	}
	return received == info.Delivered.Consumer
}

// drain gives the passing events that arrived ahead of a stored one.
func (r *reader) drain(passing <-chan *nats.Msg) (more bool) {
	for range len(passing) {
		if !r.pass(<-passing) {
			return false
		}
	}
	return true
}

// pass gives a passing event. It is dropped while older stored events are still to come.
func (r *reader) pass(msg *nats.Msg) (more bool) {
	if !r.caughtUp {
		return true
	}
	var e Event
	if err := json.Unmarshal(msg.Data, &e); err != nil {
		return true
	}
	return r.give(e)
}

// give yields e if the subscription wants it, and reports whether the loop goes on.
func (r *reader) give(e Event) (more bool) {
	if !r.Wants(e) {
		return true
	}
	return r.yield(e, nil)
}

// handle gives a stored event.
func (r *reader) handle(msg jetstream.Msg) (more bool) {
	meta, err := msg.Metadata()
	if err != nil {
		return r.yield(Event{}, fmt.Errorf("a message on %q is %w: %w", msg.Subject(), ErrUnreadable, err))
	}
	r.latest = meta
	r.caughtUp = r.caughtUp || meta.NumPending == 0
	if meta.Sequence.Stream <= r.handled {
		return true // The server missed its acknowledgement.
	}
	r.handled = meta.Sequence.Stream
	if r.Durable != "" {
		release := hold(msg)
		defer release()
	}
	var e Event
	if err := e.UnmarshalJSON(msg.Data()); err != nil {
		return r.yield(Event{}, fmt.Errorf("message %d of the stream is %w: %w", meta.Sequence.Stream, ErrUnreadable, err))
	}
	return r.give(e)
}

// hold keeps the server from giving msg to anyone else until it is released.
func hold(msg jetstream.Msg) (release func()) {
	released := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(ackWait / 4):
				_ = msg.InProgress()
			case <-released:
				return
			}
		}
	}()
	return func() { close(released) }
}

// acknowledge answers for a message of a durable subscription. If the answer is lost
// the message comes again, so its error is of no use.
func (r *reader) acknowledge(answer func() error) {
	if r.Durable != "" {
		_ = answer()
	}
}
