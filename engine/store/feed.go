package store

import (
	"context"
	"crypto/rand"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/natsserver"
	"github.com/reckon/reckon/internal/pause"
)

// Followers read stored events from the journal. Only passing ones need a way
// from the run to them, which is plain NATS: the state's own server, or one on
// loopback inside the run.
const (
	feedPrefix = "reckon.follow."
	// afterHeader holds the number of the last stored event before a passing one.
	afterHeader = "Reckon-After"
	// feedBacklog is how many passing events may wait before more are dropped.
	feedBacklog = 4096
)

// Publish hands one of a run's events to whoever follows the stack. Give it every
// event, in order. It never waits: a passing event that finds no room is dropped.
func (s *Stack) Publish(e events.Event) { s.feed.add(e) }

type passing struct {
	events.Event
	after uint64
}

// feed sends a run's passing events. A nil feed, a reader's, does nothing.
type feed struct {
	subject string
	connect func() (conn *nats.Conn, stop func(), err error)
	sender  sync.WaitGroup

	mu     sync.Mutex
	queue  chan passing // nil until there is a step to follow
	after  uint64
	closed bool
}

func newFeed(name string, connect func() (*nats.Conn, func(), error)) *feed {
	return &feed{subject: feedPrefix + events.StackToken(name), connect: connect}
}

func (f *feed) add(e events.Event) {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	_, starts := e.Data.(events.RunStarted)
	_, ends := e.Data.(events.RunFinished)
	if f.queue == nil && !starts && !ends { // a run with nothing between them needs no server
		f.queue = make(chan passing, feedBacklog)
		f.sender.Go(f.send)
	}
	if e.Seq != 0 {
		f.after = e.Seq
		return
	}
	select {
	case f.queue <- passing{e, f.after}:
	default:
	}
}

// send ignores every failure: followers then see the stored events alone.
func (f *feed) send() {
	conn, stop, err := f.connect()
	if err != nil {
		return
	}
	defer stop()
	sent := false
	for p := range f.queue {
		if data, err := p.MarshalJSON(); err == nil {
			header := nats.Header{afterHeader: {strconv.FormatUint(p.after, 10)}}
			sent = conn.PublishMsg(&nats.Msg{Subject: f.subject, Header: header, Data: data}) == nil
		}
	}
	if sent {
		_ = conn.FlushTimeout(time.Second)
	}
}

func (f *feed) close() {
	if f == nil {
		return
	}
	f.mu.Lock()
	if !f.closed && f.queue != nil {
		close(f.queue)
	}
	f.closed = true
	f.mu.Unlock()
	f.sender.Wait()
}

// serve starts the run's own server, and tells followers how to reach it.
func (l *runLock) serve() (*nats.Conn, func(), error) {
	l.run.Token = rand.Text()
	srv, err := natsserver.Start(natsserver.Options{Token: l.run.Token})
	if err != nil {
		return nil, nil, err
	}
	l.run.URL = srv.URL()
	conn, err := srv.Connect()
	if err == nil {
		err = l.announce()
	}
	// A follower that has stalled would hold up the server's shutdown, so the run
	// does not wait for that.
	stop := func() { conn.Close(); go srv.Close() }
	if err != nil {
		stop()
	}
	return conn, stop, err
}

// listen connects to each run's server in turn.
func (f *folder) listen(ctx context.Context, name string, inbox chan *nats.Msg) {
	for ok := true; ok; ok = pause.For(ctx, lockRetry*2) == nil {
		run, _ := running(f.dir(name))
		if run == nil || run.URL == "" {
			continue
		}
		live, ended := context.WithCancel(ctx)
		conn, err := natsconn.Connect(natsconn.Options{URL: run.URL, Token: run.Token},
			nats.NoReconnect(), nats.Timeout(time.Second), nats.ClosedHandler(func(*nats.Conn) { ended() }))
		if err == nil {
			receive(live, conn, name, inbox)
			conn.Close()
		}
		ended()
	}
}

func receive(ctx context.Context, conn *nats.Conn, name string, inbox chan *nats.Msg) {
	if sub, err := conn.ChanSubscribe(feedPrefix+events.StackToken(name), inbox); err == nil {
		<-ctx.Done()
		_ = sub.Unsubscribe()
	}
}
