// Package natsretry repeats a JetStream request through a server's restart or a
// cluster's election, and waits for it on a slow link. The request must be safe to make twice.
package natsretry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
	start := time.Now()
	timeout := firstTimeout
	for {
		// Some failures are told to the connection, and not to the request.
		connErrBefore := conn.LastError()
		result, err := attempt(ctx, conn, min(timeout, patience-time.Since(start)), request)
		connErr := conn.LastError()
		newlyForbidden := errors.Is(connErr, nats.ErrPermissionViolation) && !errors.Is(connErr, connErrBefore)
		switch {
		case errors.Is(err, nats.ErrConnectionClosed) && connErr != nil:
			return result, fmt.Errorf("%w: %w", err, connErr) // such as credentials that have expired
		case err == nil || !isTransient(err):
			return result, err
		case newlyForbidden:
			return result, connErr // the request itself only timed out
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

// attempt makes a request once. Its timeout does not run out while data is arriving.
func attempt[T any](ctx context.Context, conn *nats.Conn, timeout time.Duration, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := UntilStalled(ctx, conn, timeout)
	defer cancel()
	result, err := request(ctx)
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		err = context.DeadlineExceeded
	}
	return result, err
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

var (
	transientCodes  = []jetstream.ErrorCode{codeUnavailable, codeNotLeader, codeOffline}
	transientErrors = []error{
		ErrUnsettled, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse,
		nats.ErrConnectionReconnecting, nats.ErrReconnectBufExceeded, nats.ErrDisconnected,
	}
)

func isTransient(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		overloaded := api.Code == http.StatusTooManyRequests
		unavailable := api.Code == http.StatusServiceUnavailable && api.ErrorCode == 0
		return overloaded || unavailable || slices.Contains(transientCodes, api.ErrorCode)
	}
	return slices.ContainsFunc(transientErrors, func(kind error) bool { return errors.Is(err, kind) })
}
