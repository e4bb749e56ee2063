// Package natsretry repeats a JetStream request through a server's restart or a
// cluster's election. The request must be safe to make twice.
package natsretry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/pause"
)

const (
	// patience outlasts an election or a server's restart.
	patience     = 45 * time.Second
	firstTimeout = 2 * time.Second
	retryPause   = 100 * time.Millisecond
)

// ErrUnsettled is what a request returns to be made again.
var ErrUnsettled = errors.New("the stream has not settled")

// ErrUnanswered is the error of a request that was given up.
var ErrUnanswered = fmt.Errorf("NATS has not answered for %s; check the server and the network, and run the command again", patience)

// Do makes a request until the server gives an answer that will not change.
func Do[T any](ctx context.Context, conn *nats.Conn, request func(context.Context) (T, error)) (T, error) {
	start, timeout := time.Now(), firstTimeout
	for {
		earlier := conn.LastError()
		attempt, cancel := context.WithTimeout(ctx, min(timeout, patience-time.Since(start)))
		result, err := request(attempt)
		cancel()
		last := conn.LastError()
		switch {
		case errors.Is(err, nats.ErrConnectionClosed) && last != nil:
			return result, fmt.Errorf("%w: %w", err, last) // such as credentials that have expired
		case err == nil || !transient(err):
			return result, err
		case errors.Is(last, nats.ErrPermissionViolation) && !errors.Is(last, earlier):
			return result, last // a server tells of it apart from the request, which times out
		case errors.Is(err, context.DeadlineExceeded):
			timeout += time.Second // the link may only be slow
		}
		if err := pause.For(ctx, retryPause); err != nil {
			return result, err
		}
		if time.Since(start) >= patience {
			return result, gaveUp(err)
		}
	}
}

// gaveUp keeps the server's last words, if it had any.
func gaveUp(last error) error {
	if _, spoke := errors.AsType[*jetstream.APIError](last); spoke {
		return fmt.Errorf("%w (%w)", ErrUnanswered, last)
	}
	return ErrUnanswered
}

// The server's codes for a cluster that is between leaders.
const (
	codeUnavailable jetstream.ErrorCode = 10008
	codeNotLeader   jetstream.ErrorCode = 10009
	codeOffline     jetstream.ErrorCode = 10118
)

func transient(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.Code == 429 || api.Code == 503 && api.ErrorCode == 0 ||
			slices.Contains([]jetstream.ErrorCode{codeUnavailable, codeNotLeader, codeOffline}, api.ErrorCode)
	}
	return slices.ContainsFunc([]error{
		ErrUnsettled, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse,
		nats.ErrConnectionReconnecting, nats.ErrReconnectBufExceeded, nats.ErrDisconnected,
	}, func(kind error) bool { return errors.Is(err, kind) })
}
