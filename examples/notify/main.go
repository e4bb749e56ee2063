// Notify posts the result of each run to a webhook, as {"text": ..., "event": ...}.
//
//	RECKON_NATS=nats://127.0.0.1:4222 WEBHOOK_URL=https://chat.example/hooks/deploys notify
//
// It starts with the runs that end after its first start, and from then on misses
// none. A post can be repeated after a crash, with the same Idempotency-Key.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
)

func main() {
	webhook := os.Getenv("WEBHOOK_URL")
	if webhook == "" {
		log.Fatal("usage: RECKON_NATS=URL WEBHOOK_URL=URL notify")
	}
	conn, err := natsconn.Connect(natsconn.Options{
		URL: os.Getenv("RECKON_NATS"), Token: os.Getenv("RECKON_NATS_TOKEN"), CredentialsFile: os.Getenv("RECKON_NATS_CREDS"),
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = notify(ctx, conn, events.Start{Now: true}, webhook)
	stop()
	conn.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func notify(ctx context.Context, conn *nats.Conn, from events.Start, webhook string) error {
	subscription := events.Subscription{Durable: "notify", Types: []string{"run-finished"}, From: from}
	for e, err := range events.Subscribe(ctx, conn, subscription) {
		if err != nil {
			return err
		}
		run, ok := e.Data.(events.RunFinished)
		if !ok {
			continue
		}
		body, err := json.Marshal(map[string]any{
			"text": fmt.Sprintf("%s: run %d (%s) %s", e.Stack, e.Run, run.Command, run.Result), "event": e,
		})
		if err != nil {
			return err
		}
		for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Minute) {
			err = post(ctx, webhook, e.ID(), body)
			if err == nil {
				break
			}
			log.Printf("run %d of %q: %v; trying again in %v", e.Run, e.Stack, err, pause)
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return nil // Leaving the loop keeps the event for the next start.
			}
		}
	}
	return nil
}

// post keeps the URL out of its errors, since that of a webhook is its secret.
func post(ctx context.Context, webhook, id string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook, bytes.NewReader(body))
	if err != nil {
		return errors.New("WEBHOOK_URL is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", id)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}
