package store

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/natsserver"
)

// Passing events travel as plain NATS messages: through the state's own server,
// or for a folder through one that the run starts on loopback.
const (
	feedPrefix = "reckon.follow."
	// afterHeader holds the number of the last stored event before a passing one.
	afterHeader = "Reckon-After"
)

func feedSubject(stack string) string { return feedPrefix + events.StackToken(stack) }

// natsPublisher is a [publisher] on a NATS connection.
type natsPublisher struct {
	conn    *nats.Conn
	subject string
	// server is set if the server and the connection are the publisher's own.
	server *natsserver.Server
	sent   bool
}

func (n *natsPublisher) publish(p passing) {
	data, err := p.event.MarshalJSON()
	if err != nil {
		return
	}
	header := nats.Header{afterHeader: {strconv.FormatUint(p.after, 10)}}
	err = n.conn.PublishMsg(&nats.Msg{Subject: n.subject, Header: header, Data: data})
	n.sent = err == nil
}

func (n *natsPublisher) close() {
	if n.sent {
		_ = n.conn.FlushTimeout(time.Second)
	}
	if n.server != nil {
		n.conn.Close()
		// A follower that has stalled would hold up the server's shutdown, so the run
		// does not wait for that.
		go n.server.Close()
	}
}

// receiveFeed delivers a stack's passing events until ctx ends.
func receiveFeed(ctx context.Context, conn *nats.Conn, stack string, deliver func(passing)) {
	subscription, err := conn.Subscribe(feedSubject(stack), func(msg *nats.Msg) {
		var p passing
		p.after, _ = strconv.ParseUint(msg.Header.Get(afterHeader), 10, 64)
		err := p.event.UnmarshalJSON(msg.Data)
		if err == nil && p.event.Seq == 0 {
			deliver(p)
		}
	})
	if err != nil {
		return
	}
	<-ctx.Done()
	_ = subscription.Unsubscribe()
}

// feedAddress reaches the server that a run has started for its passing events.
type feedAddress struct {
	URL   string `json:"url,omitempty"`
	Token string `json:"token,omitempty"`
}

// serveFeed starts a server on loopback, which lasts until the publisher is closed.
func serveFeed(stack string) (publisher, feedAddress, error) {
	token := rand.Text()
	server, err := natsserver.Start(natsserver.Options{Token: token})
	if err != nil {
		return nil, feedAddress{}, err
	}
	conn, err := server.Connect()
	if err != nil {
		server.Close()
		return nil, feedAddress{}, err
	}
	out := &natsPublisher{conn: conn, subject: feedSubject(stack), server: server}
	return out, feedAddress{URL: server.URL(), Token: token}, nil
}

// receive delivers the passing events of the run at the address, until that run
// or ctx ends.
func (a feedAddress) receive(ctx context.Context, stack string, deliver func(passing)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := natsconn.Connect(natsconn.Options{URL: a.URL, Token: a.Token},
		nats.NoReconnect(), nats.Timeout(time.Second), nats.ClosedHandler(func(*nats.Conn) { cancel() }))
	if err != nil {
		return
	}
	defer conn.Close()
	receiveFeed(ctx, conn, stack, deliver)
}
