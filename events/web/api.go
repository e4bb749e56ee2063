package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// The number of runs or entries in one answer.
const (
	defaultLimit = 50
	maxLimit     = 1000
)

var errBadRequest = errors.New("bad request")

// document is a JSON answer.
type document map[string]any

// question answers a request about one stack.
type question func(context.Context, *snapshot.History, query) (document, error)

var questions = map[string]question{
	"runs": runs, "run": run, "resources": resources, "resource": oneResource, "log": log, "diff": diff,
}

func (s *site) serveQuestion(ask question) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var doc document
		q := query{r.URL.Query()}
		err := s.read(r.Context(), q.Get("stack"), func(h *snapshot.History) (err error) {
			if doc, err = ask(r.Context(), h, q); err == nil {
				doc["stack"], doc["head"] = q.Get("stack"), h.Head()
			}
			return err
		})
		reply(w, doc, err)
	}
}

// read is [Source.Read] for a stack that must exist.
func (s *site) read(ctx context.Context, stack string, read func(*snapshot.History) error) error {
	if stack == "" {
		return fmt.Errorf("%w: name a stack, as in ?stack=shop", errBadRequest)
	}
	return s.source.Read(ctx, stack, func(h *snapshot.History) error {
		if h.Head().Seq == 0 {
			return fmt.Errorf("stack %s is %w", stack, snapshot.ErrNotInHistory)
		}
		return read(h)
	})
}

func reply(w http.ResponseWriter, doc document, err error) {
	var data []byte
	if err == nil {
		data, err = json.Marshal(doc)
	}
	status := http.StatusOK
	switch {
	case errors.Is(err, errBadRequest):
		status = http.StatusBadRequest
	case errors.Is(err, snapshot.ErrNotInHistory), errors.Is(err, fs.ErrNotExist):
		status = http.StatusNotFound
	case err != nil:
		status = http.StatusInternalServerError
	}
	if err != nil {
		data, _ = json.Marshal(document{"error": err.Error()})
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n'))
}

type query struct{ url.Values }

// number reads a parameter that is zero if it is left out.
func (q query) number(name string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(q.Get(name), "0"))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%w: %s must be a whole number", errBadRequest, name)
	}
	return n, nil
}

// page reads the parameters that pick a page of a list, going back in time.
func (q query) page() (before, limit int, err error) {
	if before, err = q.number("before"); err == nil {
		limit, err = q.number("limit")
	}
	return before, min(cmp.Or(limit, defaultLimit), maxLimit), err
}

func (q query) state(ctx context.Context, h *snapshot.History, name string) (*snapshot.State, error) {
	p, err := snapshot.ParsePoint(cmp.Or(q.Get(name), "latest"), time.Now())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return h.StateAt(ctx, p)
}

func runs(ctx context.Context, h *snapshot.History, q query) (document, error) {
	before, limit, err := q.page()
	if err != nil {
		return nil, err
	}
	list := []snapshot.Run{}
	for run, err := range h.Runs(ctx, before-1) {
		if err != nil {
			return nil, err
		}
		if before == 1 {
			break
		}
		if list = append(list, run); len(list) == limit {
			break
		}
	}
	first, last := h.Span()
	return document{"runs": list, "oldestRun": first, "newestRun": last}, nil
}

func run(ctx context.Context, h *snapshot.History, q query) (document, error) {
	number, err := q.number("run")
	if err != nil {
		return nil, err
	}
	first, last := h.Span()
	timeline, err := h.Timeline(ctx, cmp.Or(number, last))
	return document{"timeline": timeline, "oldestRun": first, "newestRun": last}, err
}

func resources(ctx context.Context, h *snapshot.History, q query) (document, error) {
	s, err := q.state(ctx, h, "at")
	if err != nil {
		return nil, err
	}
	return document{"at": s.Position(), "run": s.LastRun().Number, "resources": s.Resources()}, nil
}

// oneResource leaves out "resource" and "fields" if the key stood for nothing then.
func oneResource(ctx context.Context, h *snapshot.History, q query) (document, error) {
	s, err := q.state(ctx, h, "at")
	if err != nil {
		return nil, err
	}
	key, doc := resource.Key(q.Get("key")), document{"at": s.Position(), "run": s.LastRun().Number}
	neededBy := []resource.Key{}
	for _, r := range s.Resources() {
		if slices.Contains(r.Needs, key) {
			neededBy = append(neededBy, r.Key)
		}
		if r.Key == key { // the newest comes last
			if doc["resource"], err = s.Detail(r, nil); err != nil {
				return nil, err
			}
		}
	}
	if _, exists := s.Current(key); exists {
		doc["fields"], err = h.Blame(ctx, s, key, nil)
	}
	doc["neededBy"] = slices.Compact(neededBy)
	return doc, err
}

func log(ctx context.Context, h *snapshot.History, q query) (document, error) {
	before, limit, err := q.page()
	if err != nil {
		return nil, err
	}
	records := []snapshot.Record{}
	for r, err := range h.Log(ctx, snapshot.Selection{Key: resource.Key(q.Get("key")), Before: uint64(before), Limit: limit}) {
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return document{"entries": records}, nil
}

func diff(ctx context.Context, h *snapshot.History, q query) (document, error) {
	from, err := q.state(ctx, h, "from")
	if err != nil {
		return nil, err
	}
	to, err := q.state(ctx, h, "to")
	if err != nil {
		return nil, err
	}
	changes, err := snapshot.Diff(from, to, snapshot.DiffOptions{})
	return document{"from": from.Position(), "to": to.Position(), "changes": changes}, err
}
