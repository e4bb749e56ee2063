package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

// valuesSpec is a Spec of n resources that make nothing, so a run is all journal.
func valuesSpec(n, version int) string {
	var b strings.Builder
	b.WriteString("resources:\n")
	for i := range n {
		fmt.Fprintf(&b, "- {id: value-%d, type: Local, attributes: {kind: Value, value: %d}}\n", i, version)
	}
	return b.String()
}

// relayedAsJournaled checks that NATS holds exactly the events of the stack's journal.
func (u *user) relayedAsJournaled(stack, url string) {
	u.t.Helper()
	watch := []string{"watch", "-s", stack, "--from", "start", "--follow=false", "-o", "json"}
	want, got := u.ok(watch...).stdout, u.ok(append(watch, "--nats", url)...).stdout
	if want == "" || got != want {
		u.t.Fatalf("NATS has %d events, and they are not the journal's %d", strings.Count(got, "\n"), strings.Count(want, "\n"))
	}
}

func TestHundredSubscribersSeeTheSameRunWhileOneIsStalled(t *testing.T) {
	t.Parallel()
	u, url := newUser(t), testnats.StartProcess(t).URL
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	// A subscriber returns the run's last event, whose hash covers all before it.
	subscribe := func(each func()) (last events.Event) {
		for e, err := range events.Subscribe(ctx, testnats.Connect(t, url), events.Subscription{}) {
			if err != nil || last.Seq == 0 && e.Seq != 1 || last.Seq > 0 && !e.Follows(last) {
				t.Errorf("event %d comes after event %d: %v", e.Seq, last.Seq, err)
				break
			}
			each()
			if last = e; e.Data.Type() == "run-finished" {
				break
			}
		}
		return last
	}
	var quick, stalled sync.WaitGroup
	ends, release := make([]events.Event, 101), make(chan struct{})
	for i := range 100 {
		quick.Go(func() { ends[i] = subscribe(func() {}) })
	}
	stalled.Go(func() { ends[100] = subscribe(func() { <-release }) })

	run := u.run("apply", "-s", "big", "-f", u.write("big.yaml", valuesSpec(1000, 1)), "-y", "-o", "json", "--nats", url)
	if run.code == 0 && strings.Contains(run.stderr, "not every event was sent") { // a busy machine
		run.code = u.run("relay", "-s", "big", "--nats", url).code
	}
	if run.code != 0 {
		cancel()
	}
	quick.Wait()
	close(release)
	stalled.Wait()

	var want events.Event
	lines := strings.Split(strings.TrimSpace(run.stdout), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &want); err != nil || want.Seq < 2000 {
		t.Fatalf("%v\n%s", err, run)
	}
	for i, end := range ends {
		if end.Hash != want.Hash {
			t.Errorf("subscriber %d ended at event %d of %d", i, end.Seq, want.Seq)
		}
	}
}

func TestEventsAreStoredOnceAcrossKillsOfReckonAndOfNATS(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testnats.StartProcess(t)
	apply := func(version int) *process {
		return u.start("apply", "-s", "shop", "-f", u.write("shop.yaml", valuesSpec(200, version)), "-y", "--parallel", "2", "--nats", server.URL)
	}
	for version := range 5 {
		p := apply(version)
		p.waitFor("Run ")
		time.Sleep(time.Duration(version) * 30 * time.Millisecond)
		p.kill()
	}
	server.Kill()
	if r := apply(5).exits(0); !strings.Contains(r.stderr, "'reckon relay -s shop'") {
		t.Errorf("no warning of the backlog in %s", r)
	}
	server.Restart()
	apply(6).exits(0)
	u.ok("relay", "-s", "shop", "--nats", server.URL)
	u.relayedAsJournaled("shop", server.URL)
}

func TestServeKeepsEventsBehindItsTokenAcrossARestart(t *testing.T) {
	t.Parallel()
	u, token := newUser(t), "s3cret-token"
	u.setenv("RECKON_NATS_TOKEN", token)
	serve := func() (*process, string) {
		p := u.start("serve", "--listen", "127.0.0.1:0", "--dir", "streams", "--web", "off")
		p.waitFor("streams")
		return p, regexp.MustCompile(`nats://[\d.:]+`).FindString(p.sofar().stdout)
	}
	first, url := serve()
	spec := u.write("shop.yaml", valuesSpec(3, 1))
	applied := u.ok("apply", "-s", "shop", "-f", spec, "-y", "--nats", url, "--debug")
	refused := u.exits(1, "relay", "-s", "shop", "--nats", url, "--nats-token-file", u.write("token", "s3cret-guess"))
	if !strings.Contains(strings.ToLower(refused.stderr), "authorization") {
		t.Error(refused)
	}
	first.kill()
	second, url := serve()
	u.relayedAsJournaled("shop", url)
	second.kill()
	for _, r := range []result{applied, refused, first.sofar(), u.ok("serve", "--help"), u.ok("log", "-s", "shop", "-o", "json")} {
		if strings.Contains(r.output(), "s3cret") {
			t.Errorf("a token shows in %s", r)
		}
	}
}

func TestRunIsTracedWhenACollectorIsNamed(t *testing.T) {
	t.Parallel()
	var received lockedBuffer
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&received, r.Body) }))
	defer collector.Close()
	u := newUser(t)
	u.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	u.setenv("TRACEPARENT", fmt.Sprintf("00-%x-%x-01", "the-pipelines-id", "a-parent"))
	u.ok("apply", "-s", "shop", "-f", u.write("shop.yaml", valuesSpec(3, 1)), "-y")
	// Protobuf keeps ids and names as they are, so they can be counted.
	for text, want := range map[string]int{"the-pipelines-id": 4, "a-parent": 1, "reckon apply": 1, "create Value": 3} {
		if got := strings.Count(received.String(), text); got != want {
			t.Errorf("%q was sent %d times, want %d", text, got, want)
		}
	}
}
