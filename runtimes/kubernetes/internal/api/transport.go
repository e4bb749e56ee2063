package api

import (
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/pause"
)

const longestPause = 30 * time.Second

// transport logs requests, renews an expired credential, and holds every request
// back while the server is asking for fewer.
type transport struct {
	next http.RoundTripper
	log  *slog.Logger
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
		if again.Body, err = request.GetBody(); err != nil {
			return response, nil //nolint:nilerr // the first answer stands
		}
	}
	_ = response.Body.Close()
	return t.send(again)
}

func (t *transport) send(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if resume := t.resume.Load(); resume != nil && time.Until(*resume) > 0 {
		if pause.For(ctx, time.Until(*resume)) != nil {
			return nil, ctx.Err()
		}
	}
	start := time.Now()
	// The credential plugin adds its header to the request that it is given.
	response, err := t.next.RoundTrip(request.Clone(ctx))
	if t.log.Enabled(ctx, slog.LevelDebug) { // headers and bodies hold secrets, and stay out
		outcome := slog.Any("error", err)
		if err == nil {
			outcome = slog.Int("status", response.StatusCode)
		}
		t.log.DebugContext(ctx, "kubernetes request", "method", request.Method, "url", request.URL.Redacted(),
			outcome, "took", time.Since(start).Round(time.Millisecond))
	}
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		t.resume.Store(new(time.Now().Add(min(time.Duration(max(seconds, 1))*time.Second, longestPause))))
	}
	return response, err
}
