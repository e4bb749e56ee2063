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
	if err := s.read(r.Context(), stack, func(h *snapshot.History) error { head = h.Head(); return nil }); err != nil {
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

func sendUpdates(ctx context.Context, w http.ResponseWriter, next update, incoming <-chan events.Event) {
	tick := time.NewTicker(updateEvery)
	defer tick.Stop()
	for due, quiet := true, 0; ; {
		select {
		case <-ctx.Done():
			return
		case e := <-incoming:
			if progress, ok := e.Data.(events.Progress); ok {
				next.Waiting[progress.Key], due = progress.Waiting, true
			} else if e.Seq > 0 {
				next.Seq, due = e.Seq, true
			}
			continue
		case <-tick.C:
		}
		text := ":\n\n"
		if quiet++; due {
			data, _ := json.Marshal(next) // it holds only numbers and strings
			text = fmt.Sprintf("data: %s\n\n", data)
		} else if quiet < quietTicks {
			continue
		}
		if _, err := fmt.Fprint(w, text); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		clear(next.Waiting)
		due, quiet = false, 0
	}
}
