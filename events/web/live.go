package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

const (
	// updateEvery is the shortest time between two updates.
	updateEvery = 250 * time.Millisecond
	// quietTicks is how many such times pass before an empty line keeps the
	// connection open.
	quietTicks = 60
)

// update tells a page that there is more to fetch.
type update struct {
	// Seq is the latest entry.
	Seq uint64 `json:"seq"`
	// Waiting says what steps have reported waiting for since the last update.
	Waiting map[resource.Key]string `json:"waiting,omitempty"`
}

// serveLive sends server-sent events: one update at once, and then one for each
// burst of activity.
func (s *site) serveLive(w http.ResponseWriter, r *http.Request) {
	stack := r.URL.Query().Get("stack")
	var head journal.Position
	err := s.read(r.Context(), stack, func(h *snapshot.History) error {
		head = h.Head()
		return nil
	})
	if err != nil {
		reply(w, nil, err)
		return
	}
	var follower sync.WaitGroup
	defer follower.Wait()
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	incoming := make(chan events.Event)
	follower.Go(func() {
		defer stop() // the browser connects again
		for e, err := range s.source.Follow(ctx, stack, head.Seq) {
			if err != nil {
				return
			}
			select {
			case incoming <- e:
			case <-ctx.Done():
			}
		}
	})
	w.Header().Set("Content-Type", "text/event-stream")
	sendUpdates(ctx, w, update{Seq: head.Seq, Waiting: map[resource.Key]string{}}, incoming)
}

// add takes an event into the update, and reports whether a page has any use for it.
func (u *update) add(e events.Event) bool {
	progress, isProgress := e.Data.(events.Progress)
	switch {
	case isProgress:
		u.Waiting[progress.Key] = progress.Waiting
	case e.Seq > 0:
		u.Seq = e.Seq
	default:
		return false
	}
	return true
}

func sendUpdates(ctx context.Context, w http.ResponseWriter, next update, incoming <-chan events.Event) {
	tick := time.NewTicker(updateEvery)
	defer tick.Stop()
	due := true
	quiet := 0
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-incoming:
			due = next.add(e) || due
			continue
		case <-tick.C:
		}
		quiet++
		if !due && quiet < quietTicks {
			continue
		}
		text := ":\n\n"
		if due {
			data, _ := json.Marshal(next) // it holds only numbers and strings
			text = fmt.Sprintf("data: %s\n\n", data)
		}
		if err := sendNow(w, text); err != nil {
			return
		}
		clear(next.Waiting)
		due = false
		quiet = 0
	}
}

func sendNow(w http.ResponseWriter, text string) error {
	if _, err := fmt.Fprint(w, text); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
