// Audit appends every event of every stack to a file, as JSON lines.
//
//	RECKON_NATS=nats://127.0.0.1:4222 audit events.jsonl
//
// It can be killed at any point. An event is acknowledged only once it is synced
// to the file, so none is missed, and one that comes again is known by its number.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: RECKON_NATS=URL audit FILE")
	}
	conn, err := natsconn.Connect(natsconn.Options{
		URL: os.Getenv("RECKON_NATS"), Token: os.Getenv("RECKON_NATS_TOKEN"), CredentialsFile: os.Getenv("RECKON_NATS_CREDS"),
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = audit(ctx, conn, events.Subscription{Durable: "audit"}, os.Args[1])
	stop()
	conn.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func audit(ctx context.Context, conn *nats.Conn, subscription events.Subscription, path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	last, err := resume(file)
	if err != nil {
		return err
	}
	for e, err := range events.Subscribe(ctx, conn, subscription) {
		if errors.Is(err, events.ErrUnreadable) {
			log.Print(err)
			continue
		} else if err != nil {
			return err
		}
		previous, seen := last[e.Journal]
		if e.Seq <= previous.Seq {
			continue
		}
		if seen && !e.Follows(previous) {
			log.Printf("stack %q: event %d does not follow event %d; there is a gap, or history was rewritten", e.Stack, e.Seq, previous.Seq)
		}
		if err := errors.Join(json.NewEncoder(file).Encode(e), file.Sync()); err != nil {
			return err
		}
		last[e.Journal] = e
	}
	return nil
}

// resume returns the file's last event of each journal, and cuts off a line that
// a crash left unfinished.
func resume(file *os.File) (map[string]events.Event, error) {
	last := map[string]events.Event{}
	var size int64
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			_, err = file.Seek(size, io.SeekStart)
			return last, errors.Join(err, file.Truncate(size))
		}
		var e events.Event
		err = errors.Join(err, json.Unmarshal(line, &e))
		if err != nil {
			return nil, fmt.Errorf("%s, at byte %d: %w", file.Name(), size, err)
		}
		last[e.Journal] = e
		size += int64(len(line))
	}
}
