package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/reckon/reckon/snapshot"
)

var errBadRequest = errors.New("bad request")

// document is a JSON answer.
type document map[string]any

// question answers a request about one stack.
type question func(context.Context, *snapshot.History, query) (document, error)

func (s *site) serveQuestion(ask question) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var doc document
		q := query{r.URL.Query()}
		err := s.read(r.Context(), q.Get("stack"), func(h *snapshot.History) (err error) {
			doc, err = ask(r.Context(), h, q)
			if err != nil {
				return err
			}
			doc["stack"] = q.Get("stack")
			doc["head"] = h.Head()
			return nil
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
