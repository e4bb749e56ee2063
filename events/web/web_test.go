package web_test

import (
	"bufio"
	"context"
	"errors"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/web"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/local"
	"github.com/reckon/reckon/snapshot"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// source holds the stack "shop", and one called "torn" that cannot be read.
type source struct {
	log    memlog.Log
	events []events.Event
}

func (*source) List(context.Context) ([]string, error) { return []string{"shop", "torn"}, nil }

func (s *source) Read(ctx context.Context, stack string, read func(*snapshot.History) error) error {
	switch stack {
	case "shop":
		return read(must(snapshot.OpenHistory(ctx, &s.log, nil)))
	case "torn":
		return errors.New("the disk is on fire")
	}
	return read(must(snapshot.OpenHistory(ctx, &memlog.Log{}, nil)))
}

func (s *source) Follow(ctx context.Context, _ string, _ uint64) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for _, e := range s.events {
			if !yield(e, nil) {
				return
			}
		}
		<-ctx.Done()
	}
}

func deployTwice(t *testing.T) *source {
	s := &source{}
	stack := must(engine.Open(t.Context(), engine.Config{
		Name: "shop", Log: &s.log, Exclusive: true, Identity: must(age.GenerateX25519Identity()), Dir: t.TempDir(),
		Runtimes: map[string]runtimes.Factory{spec.Local: local.New()},
	}))
	defer stack.Close()
	for _, version := range []string{"a", "b"} {
		input := &spec.Input{Resources: []spec.Resource{{ID: "settings", Runtime: spec.Local, Type: "Value", Inputs: resource.Body{
			"kind": "Value", "value": resource.Body{"image": "web:" + version, "password": resource.NewSecret("hunter2-" + version)},
		}}}}
		must(stack.Apply(t.Context(), must(stack.Plan(t.Context(), input, engine.Options{Actor: journal.Actor{Operator: "operator-" + version}}))))
	}
	return s
}

func get(h http.Handler, path string, change func(*http.Request)) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, "http://localhost:8420"+path, nil), httptest.NewRecorder()
	if r.RemoteAddr = "127.0.0.1:1234"; change != nil {
		change(r)
	}
	h.ServeHTTP(w, r)
	return w
}

func TestEachRouteAnswersAndNoneShowsASecret(t *testing.T) {
	h := web.NewHandler(deployTwice(t), web.Options{})
	for _, c := range []struct {
		path   string
		status int
		want   string
	}{
		{"/graph?stack=shop", 200, "/assets/app.js"},
		{"/assets/app.js", 200, "EventSource"},
		{"/api/v1/stacks", 200, `"stack":"shop","health":"healthy"`},
		{"/api/v1/stacks", 200, `"health":"unreadable","error":"the disk is on fire"`},
		{"/api/v1/runs?stack=shop&limit=1", 200, `"runs":[{"run":2,`},
		{"/api/v1/runs?stack=shop&before=2", 200, `"runs":[{"run":1,`},
		{"/api/v1/runs?stack=shop&before=1", 200, `"runs":[]`},
		{"/api/v1/run?stack=shop&run=1", 200, `"outcome":"done","critical":true`},
		{"/api/v1/resources?stack=shop&at=0", 200, `"resources":[]`},
		{"/api/v1/resource?stack=shop&key=settings&at=1", 200, `"image":"web:a","password":"(secret)"`},
		{"/api/v1/resource?stack=shop&key=settings", 200, `{"path":"value.password","value":"(secret)","run":2`},
		{"/api/v1/log?stack=shop&key=settings", 200, `"operator":"operator-b"`},
		{"/api/v1/diff?stack=shop&from=1&to=2", 200, `{"path":"value.image","before":"web:a","after":"web:b"}`},
		{"/api/v1/stack?stack=shop", 200, `"summary":{"stack":"shop","health":"healthy"`},
		{"/api/v1/stacks", 200, `"command":"reckon verify -s torn"`},
		{"/api/v1/point?stack=shop&at=run+1", 200, `"run":1,`},
		{"/api/v1/point?stack=shop&at=2020-01-01&zone=%2B01:00", 200, `"run":0,`},
		{"/api/v1/point?stack=shop&zone=Berlin", 400, "offset from UTC"},
		{"/api/v1/runs?stack=shop&q=OPERATOR-A", 200, `"runs":[{"run":1,`},
		{"/api/v1/runs?stack=shop&resource=operator", 200, `"runs":[]`},
		{"/api/v1/runs?stack=shop&limit=1", 200, `"newer":false,"newestRun":2,"older":true`},
		{"/api/v1/runs?stack=shop&before=2", 200, `"newer":true,"newestRun":2,"older":false`},
		{"/metrics", 200, `reckon_stack_resources{stack="shop",status="ready"} 1`},
		{"/metrics", 200, `reckon_stack_health{health="unreadable",stack="torn"} 1`},
		{"/metrics", 200, `reckon_runs_total{stack="shop"} 2`},
		{"/api/v1/runs", 400, "name a stack"},
		{"/api/v1/runs?stack=shop&limit=-1", 400, "whole number"},
		{"/api/v1/diff?stack=shop&from=soon", 400, "not a point"},
		{"/api/v1/run?stack=shop&run=3", 404, "ends with run 2"},
		{"/api/v1/live?stack=other", 404, "stack other"},
		{"/api/v1/runs?stack=torn", 500, "on fire"},
	} {
		w := get(h, c.path, nil)
		if body := w.Body.String(); w.Code != c.status || !strings.Contains(body, c.want) || strings.Contains(body, "hunter2") {
			t.Errorf("%s: got %d %s, want %d with %s", c.path, w.Code, body, c.status, c.want)
		}
	}
}

func TestOnlyKnownHostsAndHoldersOfTheTokenAreAnswered(t *testing.T) {
	open := web.NewHandler(deployTwice(t), web.Options{})
	locked := web.NewHandler(deployTwice(t), web.Options{Token: "sesame", Hosts: []string{"reckon.example"}})
	from := func(host, remote, authorization string) func(*http.Request) {
		return func(r *http.Request) {
			r.Host, r.RemoteAddr = host, remote
			r.Header.Set("Authorization", authorization)
		}
	}
	const near, far = "[::1]:1", "192.0.2.1:1"
	for name, c := range map[string]struct {
		handler http.Handler
		change  func(*http.Request)
		status  int
	}{
		"an address":            {open, from("[::1]:8420", near, ""), 200},
		"another site's name":   {open, from("localhost.example", near, ""), 421},
		"another machine":       {open, from("localhost", far, ""), 403},
		"a write":               {open, func(r *http.Request) { r.Method = http.MethodPost }, 405},
		"no token":              {locked, from("localhost", near, ""), 401},
		"a wrong token":         {locked, from("reckon.example", far, "Bearer barley"), 401},
		"the token":             {locked, from("Reckon.example:443", far, "Bearer sesame"), 200},
		"the token as password": {locked, func(r *http.Request) { r.SetBasicAuth("anyone", "sesame") }, 200},
		"the token, misnamed":   {locked, from("other.example", far, "Bearer sesame"), 421},
	} {
		for _, path := range []string{"/", "/api/v1/stacks", "/metrics"} {
			if w := get(c.handler, path, c.change); w.Code != c.status {
				t.Errorf("%s, %s: got %d, want %d", name, path, w.Code, c.status)
			}
		}
	}
}

func TestLiveTellsOfNewEntriesAndOfWhatStepsWaitFor(t *testing.T) {
	s := deployTwice(t)
	s.events = []events.Event{{Seq: 99, Data: events.StepStarted{}}, {Data: events.Progress{Key: "web", Waiting: "1 of 3\nready"}}}
	server := httptest.NewServer(web.NewHandler(s, web.Options{}))
	defer server.Close()
	response, err := server.Client().Get(server.URL + "/api/v1/live?stack=shop")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for range 6 {
		if lines.Scan() && lines.Text() == `data: {"seq":99,"waiting":{"web":"1 of 3\nready"}}` {
			return
		}
	}
	t.Fatal("the update never came")
}
