package natslog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// patience outlasts an election or a server's restart.
	patience     = 45 * time.Second
	firstTimeout = 2 * time.Second
	retryPause   = 100 * time.Millisecond
)

// errUnsettled says that the server's answer should be asked for again.
var errUnsettled = errors.New("the stream has not settled")

// retry makes a request until the server gives an answer that will not change.
func retry[T any](ctx context.Context, conn *nats.Conn, request func(context.Context) (T, error)) (T, error) {
	start, timeout := time.Now(), firstTimeout
	for {
		earlier := conn.LastError()
		attempt, cancel := context.WithTimeout(ctx, timeout)
		result, err := request(attempt)
		cancel()
		if err == nil || !passing(err) {
			return result, err
		}
		// A server tells of a missing permission apart from the request, which times out.
		if last := conn.LastError(); errors.Is(last, nats.ErrPermissionViolation) && !errors.Is(last, earlier) {
			return result, last
		}
		if time.Since(start) > patience {
			return result, fmt.Errorf("NATS has not answered for %s: %w", patience, err)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			timeout += time.Second // the link may only be slow
		}
		if err := pause(ctx, retryPause); err != nil {
			return result, err
		}
	}
}

// The server's codes for a cluster that is between leaders.
const (
	codeUnavailable jetstream.ErrorCode = 10008
	codeNotLeader   jetstream.ErrorCode = 10009
	codeOffline     jetstream.ErrorCode = 10118
)

func passing(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.Code == 429 || api.Code == 503 && api.ErrorCode == 0 ||
			slices.Contains([]jetstream.ErrorCode{codeUnavailable, codeNotLeader, codeOffline}, api.ErrorCode)
	}
	return slices.ContainsFunc([]error{
		errUnsettled, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse,
		nats.ErrConnectionReconnecting, nats.ErrReconnectBufExceeded, nats.ErrDisconnected,
	}, func(kind error) bool { return errors.Is(err, kind) })
}

// overtaken reports whether a message was refused because another was stored, or
// was about to be, after the one that it expected.
func overtaken(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
