// Package relay copies a stack's journal to JetStream, as events.
//
// The relay remembers nothing. It asks the stream for the stack's last event,
// checks that event's hash against the journal, and sends what follows. Events go
// in atomic batches, each of which the server takes only if the stack's last
// event is still the one that the relay saw. So a kill, an outage of any length
// or a second relay neither repeats, drops nor reorders an event.
package relay

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/journal"
)

const (
	// linger is the least pause between sends, in which entries gather into one
	// batch. It grows to restRatio times what the last send took, up to
	// longestPause, so that a busy run shares little of the machine with its relay.
	linger    = 50 * time.Millisecond
	restRatio = 20
	// longestPause is also the pause after a failure.
	longestPause = 500 * time.Millisecond
	// closeGrace is how long Close waits for a server that has been answering.
	closeGrace = 5 * time.Second
	// outageGrace is how long it waits for one that has not.
	outageGrace = time.Second
	// passingBuffer is how many passing events can wait. Later ones are dropped.
	passingBuffer = 4096
)

// Config says what to relay, and where.
type Config struct {
	Stack string
	Log   journal.Log
	NATS  natsconn.Options
	// Warn, if set, is told when events start to be delayed, once for each
	// outage, and when entries were compacted away before they were sent.
	Warn func(error)
}

// Relay sends events in the background while a deployment runs.
type Relay struct {
	config Config
	// wake asks for a send after the pause, and hurry for one at once.
	wake, hurry chan struct{}
	passing     chan events.Event
	closing     chan struct{}
	cancel      context.CancelFunc
	done        chan struct{}
	// healthy is whether the server answered the last time that it was asked.
	healthy atomic.Bool

	// These belong to the goroutine of run until done is closed.
	conn   *nats.Conn
	sender *sender
	err    error
}

// Start begins to relay, starting with any backlog. It returns at once, whether
// or not the server can be reached.
func Start(config Config) *Relay {
	if config.Warn == nil {
		config.Warn = func(error) {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &Relay{
		config: config, cancel: cancel,
		wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), passing: make(chan events.Event, passingBuffer),
		closing: make(chan struct{}), done: make(chan struct{}),
	}
	go r.run(ctx)
	return r
}

// Observe is for the engine's callback of that name. It never blocks. A stored
// event only wakes the relay, which reads the journal for itself.
func (r *Relay) Observe(e events.Event) {
	_, finished := e.Data.(events.RunFinished)
	switch {
	case e.Seq == 0:
		offer(r.passing, e)
	case finished: // the rest is sent while the run saves its checkpoint
		offer(r.hurry, struct{}{})
	default:
		offer(r.wake, struct{}{})
	}
}

// offer sends v if c has room, and else drops it.
func offer[T any](c chan<- T, v T) {
	select {
	case c <- v:
	default:
	}
}

// Close sends what is left, for a few seconds at most, and stops. An error means
// that the journal still holds a backlog. Call it once, before closing the log.
func (r *Relay) Close(ctx context.Context) error {
	close(r.closing)
	defer r.cancel()
	stopWatching := context.AfterFunc(ctx, r.cancel)
	defer stopWatching()
	deadline := time.AfterFunc(closeGrace, r.cancel)
	defer deadline.Stop()
	outageDeadline := time.AfterFunc(outageGrace, func() {
		if !r.healthy.Load() {
			r.cancel()
		}
	})
	defer outageDeadline.Stop()
	<-r.done
	return r.err
}

func (r *Relay) run(ctx context.Context) {
	defer close(r.done)
	defer r.disconnect()
	for {
		wasDelayed := r.err != nil
		began := time.Now()
		r.err = r.send(ctx)
		pause := min(max(linger, restRatio*time.Since(began)), longestPause)
		if r.err != nil {
			if !wasDelayed && ctx.Err() == nil {
				r.config.Warn(fmt.Errorf("events are delayed: %w", r.err))
			}
			pause = longestPause
			offer(r.wake, struct{}{})
		}
		if ctx.Err() != nil && r.err != nil {
			return
		}
		open := r.wait(pause)
		if !open {
			r.err = r.send(ctx)
			return
		}
	}
}

// wait forwards passing events until the pause is over and there is more to
// send. It reports false if the relay is closed first.
func (r *Relay) wait(pause time.Duration) (open bool) {
	paused := time.After(pause)
	var wake <-chan struct{}
	for {
		select {
		case <-paused:
			wake = r.wake
		case <-wake:
			return true
		case <-r.hurry:
			return true
		case e := <-r.passing:
			r.forward(e)
		case <-r.closing:
			return false
		}
	}
}

// forward publishes a passing event, or drops it if that cannot be done now.
func (r *Relay) forward(e events.Event) {
	if r.conn == nil {
		return
	}
	if data, err := encode(e, int(r.conn.MaxPayload())); err == nil {
		_ = r.conn.Publish(e.Subject(), data)
	}
}

func (r *Relay) send(ctx context.Context) (err error) {
	defer func() {
		r.healthy.Store(err == nil)
		if errors.Is(err, context.Canceled) {
			err = fmt.Errorf("NATS at %s did not answer in time", r.config.NATS)
		}
	}()
	if r.conn == nil || r.conn.IsClosed() {
		r.conn, err = dial(ctx, r.config.NATS)
		if err != nil {
			return err
		}
		r.healthy.Store(true)
		r.sender = &sender{conn: r.conn, stack: r.config.Stack, log: r.config.Log, warn: r.config.Warn}
	}
	// What a step printed goes ahead of the event that ends it.
	for range len(r.passing) {
		r.forward(<-r.passing)
	}
	return r.sender.catchUp(ctx)
}

func (r *Relay) disconnect() {
	if r.conn != nil {
		r.conn.Close()
	}
}

// dial connects, or gives up when ctx ends. The connection does not reconnect by
// itself, so a request to a server that has gone fails at once.
func dial(ctx context.Context, options natsconn.Options) (*nats.Conn, error) {
	type result struct {
		conn *nats.Conn
		err  error
	}
	dialled := make(chan result)
	go func() {
		conn, err := natsconn.Connect(options, nats.NoReconnect(), nats.FlusherTimeout(requestTimeout))
		select {
		case dialled <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case r := <-dialled:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Send sends the backlog of a stack and returns how many events that was, and
// the number of the last entry that the stream then holds.
func Send(ctx context.Context, config Config) (sent int, through uint64, err error) {
	conn, err := dial(ctx, config.NATS)
	if err != nil {
		return 0, 0, err
	}
	defer conn.Close()
	s := sender{conn: conn, stack: config.Stack, log: config.Log, warn: config.Warn}
	err = s.catchUp(ctx)
	return s.sent, s.at.entry.Seq, err
}
