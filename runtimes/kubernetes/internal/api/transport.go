package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/pause"
)

// A request passes three layers: transport, then client-go's authentication, which may
// run a login plugin for as long as a person takes, and then wire.

const longestPause = 30 * time.Second

// CredentialError says that a request was not made, or not let in, for want of credentials.
type CredentialError struct {
	Err error
	// Renewal says that credentials have worked before, so that another try may get new ones.
	Renewal bool
}

func (e *CredentialError) Error() string { return e.Err.Error() }
func (e *CredentialError) Unwrap() error { return e.Err }

// transport logs requests, renews an expired credential, and holds every request
// back while the server is asking for fewer.
type transport struct {
	next http.RoundTripper
	log  *slog.Logger
	// renews says that the credentials come from somewhere that can give new ones.
	renews bool
	// admitted says that the server has accepted them at least once.
	admitted atomic.Bool
	// resume is when the pause that a 429 asked for ends.
	resume atomic.Pointer[time.Time]
}

func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.send(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	// A 401 makes client-go run the credential plugin again, for the next request.
	again := request.Clone(request.Context())
	if request.GetBody != nil {
		again.Body, err = request.GetBody()
		if err != nil {
			return response, nil //nolint:nilerr // The first answer stands.
		}
	}
	_ = response.Body.Close()
	response, err = t.send(again)
	if err == nil && response.StatusCode == http.StatusUnauthorized && t.renews && t.admitted.Load() {
		_ = response.Body.Close()
		return nil, &CredentialError{Err: errors.New("the credentials have expired, and could not be renewed"), Renewal: true}
	}
	return response, err
}

func (t *transport) send(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	resume := t.resume.Load()
	if resume != nil && time.Until(*resume) > 0 {
		if pause.For(ctx, time.Until(*resume)) != nil {
			return nil, ctx.Err()
		}
	}
	start := time.Now()
	var authenticated bool
	// The credential plugin adds its header to the request that it is given.
	response, err := t.next.RoundTrip(request.Clone(context.WithValue(ctx, reachedWire{}, &authenticated)))
	if t.log.Enabled(ctx, slog.LevelDebug) { // Headers and bodies hold secrets, and stay out.
		outcome := slog.Any("error", err)
		if err == nil {
			outcome = slog.Int("status", response.StatusCode)
		}
		t.log.DebugContext(ctx, "kubernetes request", "method", request.Method, "url", request.URL.Redacted(),
			outcome, "took", time.Since(start).Round(time.Millisecond))
	}
	switch {
	case err != nil && !authenticated:
		return nil, &CredentialError{Err: err, Renewal: t.admitted.Load()}
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		t.resume.Store(new(time.Now().Add(min(time.Duration(max(seconds, 1))*time.Second, longestPause))))
	case response.StatusCode != http.StatusUnauthorized:
		t.admitted.Store(true)
	}
	return response, nil
}

// reachedWire keys the flag that wire sets in a request which has its credentials.
type reachedWire struct{}

// timeLimit keys how long the server may take over a request.
type timeLimit struct{}

// Within limits how long the server may take over each request made with the returned
// context. The time that a login takes does not count.
func Within(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, timeLimit{}, limit)
}

// wire keeps the time of requests that are on their way to the server.
type wire struct {
	next  http.RoundTripper
	pulse *pulse
}

func (w wire) WrappedRoundTripper() http.RoundTripper { return w.next }

func (w wire) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if authenticated, ok := ctx.Value(reachedWire{}).(*bool); ok {
		*authenticated = true
	}
	cancel := func() {}
	if limit, ok := ctx.Value(timeLimit{}).(time.Duration); ok {
		ctx, cancel = context.WithTimeout(ctx, limit)
	}
	w.pulse.asked(time.Now())
	response, err := w.next.RoundTrip(request.WithContext(ctx))
	w.pulse.ended(time.Now(), err == nil)
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = timedBody{response.Body, cancel}
	return response, nil
}

// timedBody is the body of a reply, whose time limit ends when it is closed.
type timedBody struct {
	io.ReadCloser
	cancel func()
}

func (b timedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
