// Package testevents stores made-up events, for tests of what consumes them.
package testevents

import (
	"testing"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/relay"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

// Publish stores events on the server at url, and makes the stream if need be.
func Publish(t testing.TB, url string, all ...events.Event) {
	t.Helper()
	conn := testnats.Connect(t, url)
	defer conn.Close()
	if err := relay.CreateStream(t.Context(), conn); err != nil {
		t.Fatal(err)
	}
	for _, e := range all {
		data, err := e.MarshalJSON()
		if err == nil {
			_, err = conn.RequestWithContext(t.Context(), e.Subject(), data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
