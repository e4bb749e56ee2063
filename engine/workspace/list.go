package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/snapshot"
)

// stacksAtOnce is how many stacks are read at a time.
const stacksAtOnce = 8

// Summary is a stack in a list.
type Summary struct {
	Stack     string `json:"stack"`
	Resources int    `json:"resources"`
	// Pending counts the calls with no known outcome, of which Doubts need an answer.
	Pending int `json:"pending"`
	Doubts  int `json:"doubts"`
	// Condition, LastRun, Holder and Releases are as in a [Status].
	snapshot.Condition
	LastRun  snapshot.Run       `json:"lastRun,omitzero"`
	Holder   *store.Holder      `json:"holder,omitempty"`
	Releases []snapshot.Release `json:"releases,omitempty"`
	// Error says why the stack could not be read.
	Error string `json:"error,omitempty"`
}

// AbandonedBefore reports whether the stack is left to clean up: it still holds
// something, nobody has its lock, and its last run ended before t.
func (s Summary) AbandonedBefore(t time.Time) bool {
	holdsSomething := s.Resources+s.Pending > 0
	return holdsSomething && s.Holder == nil && s.LastRun.Ended.Before(t)
}

// List summarizes the stacks whose names start with prefix, in order. A stack that
// cannot be read has an Error, and does not hide the others.
func (w *Workspace) List(ctx context.Context, prefix string) ([]Summary, error) {
	names, err := w.Names(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	summaries := make([]Summary, len(names))
	var readers errgroup.Group
	readers.SetLimit(stacksAtOnce)
	for i, name := range names {
		readers.Go(func() error {
			summary, err := w.summarize(ctx, name)
			if err != nil {
				summary = Summary{Stack: name, Error: refusal.Explain(err)}
			}
			summaries[i] = summary
			return ctx.Err()
		})
	}
	return summaries, readers.Wait()
}

func (w *Workspace) summarize(ctx context.Context, name string) (Summary, error) {
	stored, err := w.store.Read(ctx, name)
	if err != nil {
		return Summary{}, err
	}
	seen, err := w.glanceAt(ctx, stored)
	err = errors.Join(err, stored.Close())
	if err != nil {
		return Summary{}, err
	}
	return Summary{
		Stack:     name,
		Resources: len(seen.state.Objects()),
		Pending:   len(seen.state.Pending()),
		Doubts:    len(engine.Doubts(seen.state)),
		Condition: seen.condition,
		LastRun:   lastRunOf(seen.state, seen.holder),
		Holder:    seen.holder,
		Releases:  seen.state.Releases(),
	}, nil
}
