package api

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// getOnce reads one object from a server that answers with the given warning headers.
func getOnce(t *testing.T, headers ...string) (c *Client, warned []string, hungUp <-chan struct{}) {
	t.Helper()
	closed := make(chan struct{}, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Warning"], w.Header()["Content-Type"] = headers, []string{"application/json"}
		_, _ = io.WriteString(w, `{"metadata":{"name":"a"}}`)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	c, err := New(&rest.Config{Host: server.URL}, slog.New(slog.DiscardHandler), func(_ context.Context, text string) { warned = append(warned, text) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	if o, err := c.Get(t.Context(), Item{Collection{Resource: Namespaces}, "a"}); o == nil {
		t.Fatalf("got no object: %v", err)
	}
	return c, warned, closed
}

func TestOnlyTheServersWarningsArePassedOn(t *testing.T) {
	_, warned, _ := getOnce(t, `110 cache "Response is Stale"`, `299 - "v1 is deprecated"`)
	if want := []string{"v1 is deprecated"}; !slices.Equal(warned, want) {
		t.Errorf("warned of %q, want %q", warned, want)
	}
}

func TestCloseHangsUp(t *testing.T) {
	c, _, hungUp := getOnce(t)
	c.Close()
	select {
	case <-hungUp:
	case <-time.After(30 * time.Second):
		t.Fatal("the connection is still open")
	}
}
