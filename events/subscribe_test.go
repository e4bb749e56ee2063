package events_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/relay"
	"github.com/reckon/reckon/internal/rigs/testevents"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

// hub is a server to which a test publishes whole runs.
type hub struct {
	t      *testing.T
	ctx    context.Context
	server *testnats.Server
	conn   *nats.Conn
	runs   map[string]int
}

func newHub(t *testing.T) *hub {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	server := testnats.Start(t)
	return &hub{t, ctx, server, testnats.Connect(t, server.URL), map[string]int{}}
}

// run publishes a run of three events.
func (h *hub) run(stack string) {
	h.runs[stack]++
	n := h.runs[stack]
	for i, d := range []events.Data{events.RunStarted{}, events.StepStarted{}, events.RunFinished{}} {
		testevents.Publish(h.t, h.server.URL, events.Event{Stack: stack, Run: n, Seq: uint64(3*n - 2 + i), Data: d})
	}
}

// read lists what s gives, leaving the loop at the event named last.
func (h *hub) read(s events.Subscription, last string) string {
	var got []string
	for e, err := range events.Subscribe(h.ctx, h.conn, s) {
		if err != nil {
			return err.Error()
		}
		if got = append(got, fmt.Sprint(e.Stack, e.Seq)); got[len(got)-1] == last {
			break
		}
	}
	return strings.Join(got, " ")
}

func TestFiltersAndStartPositions(t *testing.T) {
	h := newHub(t)
	h.run("a")
	h.run("a.b")
	between := time.Now()
	h.run("a")
	a := []string{"a"}
	for _, c := range []struct {
		s    events.Subscription
		want string
	}{
		{events.Subscription{}, "a1 a2 a3 a.b1 a.b2 a.b3 a4 a5 a6"},
		{events.Subscription{Stacks: []string{"a.b", "a.b"}}, "a.b1 a.b2 a.b3"},
		{events.Subscription{Stacks: []string{"*"}}, ""},
		{events.Subscription{Types: []string{"run-finished"}}, "a3 a.b3 a6"},
		{events.Subscription{Stacks: a, Types: []string{"run-finished", "run-started"}}, "a1 a3 a4 a6"},
		{events.Subscription{From: events.Start{Now: true}}, ""},
		{events.Subscription{From: events.Start{Time: between}}, "a4 a5 a6"},
		{events.Subscription{Stacks: a, From: events.Start{LatestRun: true}}, "a4 a5 a6"},
		{events.Subscription{Stacks: []string{"c"}, From: events.Start{LatestRun: true}}, ""},
		{events.Subscription{Stacks: a, From: events.Start{Run: 2}}, "a4 a5 a6"},
		{events.Subscription{Stacks: a, From: events.Start{Seq: 5}}, "a5 a6"},
	} {
		c.s.StopAtEnd = true
		if got := h.read(c.s, ""); got != c.want {
			t.Errorf("%+v gives %q, want %q", c.s, got, c.want)
		}
	}
}

func TestBadSubscriptionIsRefused(t *testing.T) {
	for want, s := range map[string]events.Subscription{
		"no event type":     {Types: []string{"finished"}},
		"exactly one stack": {From: events.Start{Run: 2}},
		"one position":      {Stacks: []string{"a"}, From: events.Start{Run: 2, Now: true}},
		"durable name":      {Durable: "a.b"},
	} {
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDurableResumesAtTheEventThatWasNotFinished(t *testing.T) {
	h := newHub(t)
	h.run("a")
	h.run("a")
	s := events.Subscription{Durable: "audit", StopAtEnd: true}
	for _, c := range [][2]string{{"a3", "a1 a2 a3"}, {"", "a3 a4 a5 a6"}} {
		if got := h.read(s, c[0]); got != c[1] {
			t.Fatalf("got %q, want %q", got, c[1])
		}
	}
	h.run("a")
	if got := h.read(s, ""); got != "a7 a8 a9" {
		t.Errorf("after a new run: %q", got)
	}
	s.Stacks = []string{"b"}
	if got := h.read(s, ""); !strings.Contains(got, "use another name") {
		t.Errorf("with other filters: %q", got)
	}
}

func TestSubscriberWaitsForTheStreamAndOutlivesARestart(t *testing.T) {
	for _, durable := range []string{"", "kept"} {
		t.Run("durable="+durable, func(t *testing.T) {
			h := newHub(t)
			got := make(chan string)
			go func() { got <- h.read(events.Subscription{Durable: durable}, "a6") }()
			time.Sleep(100 * time.Millisecond)
			h.run("a")
			for h.conn.Stats().InMsgs < 6 && h.ctx.Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			h.server.Restart()
			h.run("a")
			if got := <-got; got != "a1 a2 a3 a4 a5 a6" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestForeignMessageIsReportedAndPassedOver(t *testing.T) {
	h := newHub(t)
	if err := relay.CreateStream(h.ctx, h.conn); err != nil {
		t.Fatal(err)
	}
	if _, err := h.conn.RequestWithContext(h.ctx, "reckon.events.a.junk", []byte("junk")); err != nil {
		t.Fatal(err)
	}
	h.run("a")
	var unreadable, read int
	for _, err := range events.Subscribe(h.ctx, h.conn, events.Subscription{StopAtEnd: true}) {
		if errors.Is(err, events.ErrUnreadable) {
			unreadable++
		} else if err == nil {
			read++
		}
	}
	if unreadable != 1 || read != 3 {
		t.Errorf("%d unreadable and %d read", unreadable, read)
	}
}

func TestASubscriberIsToldThatTheStreamWasReplaced(t *testing.T) {
	h := newHub(t)
	h.run("a")
	js, err := jetstream.New(h.conn)
	if err != nil {
		t.Fatal(err)
	}
	var last error
	for e, err := range events.Subscribe(h.ctx, h.conn, events.Subscription{}) {
		if last = err; e.Seq == 3 {
			if err := js.DeleteStream(h.ctx, events.Stream); err != nil {
				t.Fatal(err)
			}
			h.run("b")
		}
	}
	if last == nil || !strings.Contains(last.Error(), "made anew") {
		t.Errorf("the subscription ended with %v", last)
	}
}

func TestADurableThatAnotherClientMadeIsResumed(t *testing.T) {
	h := newHub(t)
	h.run("a")
	js, err := jetstream.New(h.conn)
	if err == nil {
		_, err = js.CreateConsumer(h.ctx, events.Stream, jetstream.ConsumerConfig{Durable: "report", FilterSubject: "reckon.events.*.*"})
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := h.read(events.Subscription{Durable: "report", StopAtEnd: true}, ""); got != "a1 a2 a3" {
		t.Errorf("got %q", got)
	}
}

func TestStopAtEndEndsWhenTheRestIsPurged(t *testing.T) {
	for _, durable := range []string{"", "audit"} {
		t.Run("durable="+durable, func(t *testing.T) {
			h := newHub(t)
			h.run("a")
			js, err := jetstream.New(h.conn)
			if err != nil {
				t.Fatal(err)
			}
			stream, err := js.Stream(h.ctx, events.Stream)
			if err != nil {
				t.Fatal(err)
			}
			first, err := stream.GetMsg(h.ctx, 1)
			if err != nil {
				t.Fatal(err)
			}
			// These are more than a subscriber asks for at once.
			for range 1500 {
				if _, err := js.Publish(h.ctx, first.Subject, first.Data); err != nil {
					t.Fatal(err)
				}
			}
			purged := false
			for _, err := range events.Subscribe(h.ctx, h.conn, events.Subscription{StopAtEnd: true, Durable: durable}) {
				if err == nil && !purged {
					err = stream.Purge(h.ctx)
					purged = true
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			if h.ctx.Err() != nil {
				t.Error("the subscription waited for events that were gone")
			}
		})
	}
}
