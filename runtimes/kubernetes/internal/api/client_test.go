package api

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// exchange is a request that a scripted server expects, by its continue token or
// the version that it watches from, and the reply to it.
type exchange struct {
	query string
	code  int
	reply string
}

// scripted returns a client of a server that plays the faults which a real one shows
// only after minutes. Past its script, it holds requests open.
func scripted(t *testing.T, script ...exchange) *Client {
	t.Helper()
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if len(script) == 0 {
			<-r.Context().Done()
			return
		}
		step := script[0]
		script = script[1:]
		if got := r.FormValue("continue") + r.FormValue("resourceVersion"); got != step.query {
			t.Errorf("got %s, want a request from %q", r.URL, step.query)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(step.code)
		_, _ = fmt.Fprint(w, step.reply)
	}))
	t.Cleanup(server.Close)
	c, err := New(&rest.Config{Host: server.URL}, slog.New(slog.DiscardHandler), func(context.Context, string) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

const expired = `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`

func item(name, version string) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"resourceVersion":%q,"ownerReferences":[{"uid":"u"}]}}`, name, version)
}

func list(version, next, item string) string {
	return fmt.Sprintf(`{"metadata":{"resourceVersion":%q,"continue":%q},"items":[%s]}`, version, next, item)
}

func names(objects []object.Object) (text string) {
	for _, o := range objects {
		text += object.Name(o)
	}
	return text
}

func TestAListReadsEveryPageAndStartsOverWhenTheyExpire(t *testing.T) {
	c := scripted(t,
		exchange{"", 200, list("1", "p2", item("x", "1"))},
		exchange{"p2", 410, expired},
		exchange{"", 200, list("2", "q2", item("a", "1"))},
		exchange{"q2", 200, list("2", "q3", "")},
		exchange{"q3", 200, list("2", "", item("b", "1"))},
	)
	if got, err := c.List(t.Context(), Query{Collection: Collection{Pods, "ns"}}, 0); err != nil || names(got) != "ab" {
		t.Errorf("got %q, %v", names(got), err)
	}
}

func TestAFeedResumesAWatchThatEndsAndListsAgainAfterOneThatExpires(t *testing.T) {
	event := func(kind, o string) string { return fmt.Sprintf(`{"type":%q,"object":%s}`, kind, o) }
	c := scripted(t,
		exchange{"", 200, list("1", "", item("missed", "1"))},
		exchange{"1", 200, event("ADDED", item("a", "2")) + event("BOOKMARK", item("", "3"))},
		exchange{"3", 200, event("ERROR", expired)},
		exchange{"", 200, list("8", "", item("a", "2")+","+item("b", "7"))},
		exchange{"8", 200, event("DELETED", item("a", "9")) + event("ADDED", item("c", "10"))},
	)
	feed, wake := c.Feed(Query{Collection: Collection{Pods, "ns"}}), make(chan struct{}, 1)
	for deadline := time.After(time.Minute); ; {
		view := feed.View(OwnedBy("u"), wake)
		if view.Err != nil {
			t.Fatal(view.Err)
		} else if names(view.Objects) == "bc" {
			return
		}
		select {
		case <-wake:
		case <-deadline:
			t.Fatalf("the feed holds %q, want bc", names(view.Objects))
		}
	}
}
