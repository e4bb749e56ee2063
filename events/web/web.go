// Package web serves a read-only page, a JSON API and metrics, all read from
// journals by replay.
//
// It is given no key, so it cannot show a secret. The page is embedded, needs no
// build, loads nothing from elsewhere and puts every name and value in as text.
// A request must name a known host, and one from another machine needs the token.
package web

import (
	"context"
	"embed"
	"io/fs"
	"iter"
	"net/http"
	"sync"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/snapshot"
)

// Source is where stacks are kept. Its methods are called concurrently.
type Source interface {
	// List returns the names of the stacks, in order.
	List(ctx context.Context) ([]string, error)
	// Read calls read with a stack's history. For a stack that does not exist, it
	// returns an error that wraps [fs.ErrNotExist], or gives an empty history.
	Read(ctx context.Context, stack string, read func(*snapshot.History) error) error
	// Follow yields a stack's events after the given entry, until ctx ends.
	Follow(ctx context.Context, stack string, after uint64) iter.Seq2[events.Event, error]
}

// Options say who may look, and what they are told to type.
type Options struct {
	// Token, if set, must come with every request, as a bearer token or as the
	// password of basic authentication. With none, only loopback is answered.
	Token string
	// Hosts are the names that a request may be addressed to, besides localhost
	// and IP addresses.
	Hosts []string
	// State, if set, is given as --state in the commands that the page offers. It
	// must hold no credentials.
	State string
}

//go:embed page
var embedded embed.FS

type site struct {
	source Source
	state  string
	// summaries holds the latest summary of each stack, by name.
	summaries sync.Map
}

// NewHandler returns the handler of the whole site, to be served at the root.
// Live updates last until their request's context ends.
func NewHandler(source Source, options Options) http.Handler {
	s := &site{source: source, state: options.State}
	mux := http.NewServeMux()
	page, _ := fs.Sub(embedded, "page") // it fails only on a malformed name
	for _, view := range []string{"{$}", "runs", "run", "resources", "resource", "graph", "diff"} {
		mux.HandleFunc("GET /"+view, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, page, "index.html")
		})
	}
	mux.Handle("GET /assets/{file}", http.StripPrefix("/assets", http.FileServerFS(page)))
	mux.HandleFunc("GET /api/v1/stacks", s.serveStacks)
	mux.HandleFunc("GET /api/v1/live", s.serveLive)
	questions := map[string]question{
		"stack": s.oneStack, "point": point, "runs": runs, "run": run, "resources": resources, "resource": oneResource, "log": log, "diff": diff,
	}
	for name, answer := range questions {
		mux.HandleFunc("GET /api/v1/"+name, s.serveQuestion(answer))
	}
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	return guard(options, mux)
}
