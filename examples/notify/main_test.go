package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testevents"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
)

func TestEachResultIsPostedUntilTheWebhookTakesIt(t *testing.T) {
	url := testnats.Start(t).URL
	for i, d := range []events.Data{
		events.RunStarted{}, events.RunFinished{Command: journal.ApplyRun, Result: journal.Failed},
		events.RunStarted{}, events.RunFinished{Command: journal.DestroyRun, Result: journal.Succeeded},
	} {
		testevents.Publish(t, url, events.Event{Stack: "shop", Journal: "j", Run: i/2 + 1, Seq: uint64(i + 1), Data: d})
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var posts []string
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		switch posts = append(posts, r.Header.Get("Idempotency-Key")+" "+body.Text); len(posts) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 3:
			cancel()
		}
	}))
	err := notify(ctx, testnats.Connect(t, url), events.Start{}, webhook.URL)
	webhook.Close()
	want := []string{"j:2 shop: run 1 (apply) failed", "j:2 shop: run 1 (apply) failed", "j:4 shop: run 2 (destroy) succeeded"}
	if err != nil || !slices.Equal(posts, want) {
		t.Errorf("posted %q, %v", posts, err)
	}
}
