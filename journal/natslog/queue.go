package natslog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/natsretry"
)

const (
	// ticketTime is how long after its holder's last word a ticket is given out again.
	ticketTime = 4 * time.Second
	// queueTime is how long the server keeps a queue that nobody reads.
	queueTime = 5 * time.Minute
	// queueHeartbeat is how often the server shows a waiting reader that it is there.
	queueHeartbeat = time.Second
)

// ErrNoStream says that no journal has been written to the server yet.
var ErrNoStream = errors.New("the stream " + journalStream + " does not exist")

// Queue gives out a [Ticket] for each append to any journal, from the time that it
// was made. It is a JetStream consumer, so a reader that waits costs the same however
// many journals there are.
type Queue struct {
	js       jetstream.JetStream
	consumer jetstream.Consumer
}

// OpenQueue joins the named queue, and makes it if need be. Each ticket goes to one of
// those who have joined. The name is letters, digits and dashes; an empty one makes a
// queue for the caller alone. The server removes a queue that has long had no reader.
func OpenQueue(ctx context.Context, js jetstream.JetStream, name string) (*Queue, error) {
	stream, err := find(ctx, js, journalStream)
	if err != nil {
		return nil, err
	}
	if stream == nil {
		return nil, ErrNoStream
	}
	config := jetstream.ConsumerConfig{
		Durable: name, Description: "reckon: the stacks that need a look",
		DeliverPolicy: jetstream.DeliverNewPolicy, HeadersOnly: true,
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: ticketTime, MaxAckPending: -1,
		InactiveThreshold: queueTime,
	}
	if name == "" {
		config.Name = "watch-" + rand.Text()
		config.MemoryStorage = true
		config.Replicas = 1
	}
	consumer, err := natsretry.Do(ctx, js.Conn(), func(ctx context.Context) (jetstream.Consumer, error) {
		return stream.CreateOrUpdateConsumer(ctx, config)
	})
	if err != nil {
		return nil, fmt.Errorf("make a consumer of the stream %s: %w", journalStream, err)
	}
	return &Queue{js: js, consumer: consumer}, nil
}

// Next waits for a ticket, and returns nil if none has come for a while. An error
// means that the queue is gone, or that the server cannot be reached.
func (q *Queue) Next(ctx context.Context) (*Ticket, error) {
	// The client would take a deadline for the length of its request.
	waiting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, cancel)
	defer stop()
	for {
		msg, err := q.consumer.Next(jetstream.FetchContext(waiting), jetstream.FetchHeartbeat(queueHeartbeat))
		if errors.Is(err, nats.ErrTimeout) {
			return nil, nil
		}
		if err != nil {
			return nil, q.checkStillThere(ctx)
		}
		r, err := parse(&jetstream.RawStreamMsg{Header: msg.Headers()}, nil)
		// A claim adds no entry. A ticket for it would call back whoever had just
		// opened the journal to look at it.
		if err == nil && r.count > 0 {
			return &Ticket{Journal: strings.TrimPrefix(msg.Subject(), journalPrefix), Last: r.last, msg: msg}, nil
		}
		_ = msg.Ack()
	}
}

// checkStillThere tells a lost queue from an election or a reconnection, which it outlasts.
func (q *Queue) checkStillThere(ctx context.Context) error {
	_, err := natsretry.Do(ctx, q.js.Conn(), q.consumer.Info)
	if err != nil {
		return fmt.Errorf("read a consumer of the stream %s: %w", journalStream, err)
	}
	return nil
}

// Ticket says that a journal has grown. It is given out again, to any reader of the
// queue, unless its holder calls [Ticket.Keep] every second until [Ticket.Done]. So the
// loss of any of these calls can only repeat a ticket.
type Ticket struct {
	// Journal is the journal's name, and Last the entry that it reached.
	Journal string
	Last    uint64

	msg jetstream.Msg
}

// Keep says that the holder is still at work on the ticket.
func (t *Ticket) Keep() { _ = t.msg.InProgress() }

// Done takes the ticket out of the queue.
func (t *Ticket) Done() { _ = t.msg.Ack() }

// Return has the ticket given out again at once.
func (t *Ticket) Return() { _ = t.msg.Nak() }
