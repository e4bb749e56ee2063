package natsretry

import (
	"context"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/internal/pause"
)

// A connection carries its messages one after another, so on a slow link an answer or a
// pong can be a long way behind a large message. Asking again, or reconnecting, only
// makes that worse. This file tells a slow link from a dead one by the bytes that arrive.

const (
	pingInterval = 2 * time.Second
	// longestSilence is how long a server may send nothing, not even a pong, before its
	// connection is given up. That is well within a lease.
	longestSilence = 8 * time.Second
	// leastTransfer is more than pongs and the renewals of a lease amount to in one wait.
	leastTransfer = 4 << 10
	// longestTransfer bounds a wait however much arrives meanwhile.
	longestTransfer = 10 * time.Minute
)

// WatchLink is an option for a connection. It makes the connection notice a server that
// has vanished without a word, and lets [Do] and [UntilStalled] wait for a slow one.
func WatchLink(o *nats.Options) error {
	o.CustomDialer = &link{dialer: net.Dialer{Timeout: o.Timeout}}
	o.PingInterval = pingInterval
	o.MaxPingsOut = math.MaxInt32
	return nil
}

// link dials, and counts what its connections receive.
type link struct {
	dialer   net.Dialer
	received atomic.Int64
}

func (l *link) Dial(network, address string) (net.Conn, error) {
	conn, err := l.dialer.Dial(network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{Conn: conn, link: l}, nil
}

type watchedConn struct {
	net.Conn
	link *link
}

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(longestSilence)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	c.link.received.Add(int64(n))
	return n, err
}

// received returns how many bytes conn has received, or zero without [WatchLink].
func received(conn *nats.Conn) int64 {
	if l, ok := conn.Opts.CustomDialer.(*link); ok {
		return l.received.Load()
	}
	return 0
}

// UntilStalled returns a context that ends once next to nothing has arrived on conn for
// the given time. Its cause is then [context.DeadlineExceeded].
func UntilStalled(ctx context.Context, conn *nats.Conn, timeout time.Duration) (context.Context, context.CancelFunc) {
	// Without a deadline, the client library would set a short one of its own.
	ctx, release := context.WithTimeout(ctx, longestTransfer)
	ctx, cancel := context.WithCancelCause(ctx)
	before := received(conn)
	go func() {
		for pause.For(ctx, timeout) == nil {
			now := received(conn)
			if now-before < leastTransfer {
				cancel(context.DeadlineExceeded)
			}
			before = now
		}
	}()
	return ctx, func() {
		cancel(nil)
		release()
	}
}

// Window is how many bytes to send before waiting for the server. It starts small, and
// follows the link's speed so that each wait is short. The zero Window is ready for use.
type Window struct{ doublings int }

const (
	smallestWindow = 16 << 10
	maxDoublings   = 5
	// A full window that takes less than quickSend doubles, and one that takes more than
	// slowSend halves. Both are below the time after which a request is made again.
	quickSend = 600 * time.Millisecond
	slowSend  = 1500 * time.Millisecond
)

// Size is from 16 KiB to 512 KiB.
func (w *Window) Size() int { return smallestWindow << w.doublings }

// Sent takes into account how long it took until the server had so many bytes.
func (w *Window) Sent(bytes int, took time.Duration) {
	switch {
	case took > slowSend:
		w.doublings = max(w.doublings-1, 0)
	case took < quickSend && bytes >= w.Size()/2:
		w.doublings = min(w.doublings+1, maxDoublings)
	}
}
