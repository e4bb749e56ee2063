package web

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// runFilter picks runs. The zero runFilter picks all.
type runFilter struct {
	// words, in lower case, must each occur in what is known of a run.
	words []string
	// about, unless it is nil, holds the runs that dealt with the resource asked for.
	about map[int]bool
}

func runFilterOf(ctx context.Context, h *snapshot.History, q query) (f runFilter, err error) {
	f.words = strings.Fields(strings.ToLower(q.Get("q")))
	part := strings.TrimSpace(q.Get("resource"))
	if part != "" {
		f.about, err = h.RunsAbout(ctx, part)
	}
	return f, err
}

func (f runFilter) keeps(run snapshot.Run) bool {
	if f.about != nil && !f.about[run.Number] {
		return false
	}
	actor := run.Actor
	known := []string{view.Operator(actor), actor.Authenticated, run.Signer, actor.Message, actor.Revision, string(run.Command), string(run.Result), run.Error}
	for _, release := range run.Releases {
		known = append(known, release.Source, release.Chart.Name, release.Chart.Version)
	}
	text := strings.ToLower(strings.Join(known, "\n"))
	for _, word := range f.words {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

// runs answers with a page of runs, the newest first. With "after" it is the page
// that ends just above that run, and otherwise the one that starts just below "before".
func runs(ctx context.Context, h *snapshot.History, q query) (document, error) {
	before, limit, err := q.page()
	if err != nil {
		return nil, err
	}
	after, err := q.number("after")
	if err != nil {
		return nil, err
	}
	filter, err := runFilterOf(ctx, h, q)
	if err != nil {
		return nil, err
	}
	first, last := h.Span()
	list := []snapshot.Run{}
	newer := before > 0 && before <= last
	older := after >= first
	for run, err := range h.Runs(ctx, before-1) {
		if err != nil {
			return nil, err
		}
		if before == 1 || run.Number <= after {
			break
		}
		if !filter.keeps(run) {
			continue
		}
		if len(list) == limit && after == 0 {
			older = true
			break
		}
		if len(list) == limit {
			list = list[1:]
			newer = true
		}
		list = append(list, run)
	}
	doc := document{"runs": list, "oldestRun": first, "newestRun": last, "newer": newer, "older": older}
	if len(list) > 0 {
		addClock(doc, list[0])
	}
	return doc, nil
}

func run(ctx context.Context, h *snapshot.History, q query) (document, error) {
	number, err := q.number("run")
	if err != nil {
		return nil, err
	}
	first, last := h.Span()
	timeline, err := h.Timeline(ctx, cmp.Or(number, last))
	if err != nil {
		return nil, err
	}
	drifts, err := h.DriftFound(ctx, timeline.Run.First-1, timeline.Run.Last.Seq)
	if err != nil {
		return nil, err
	}
	doc := document{"timeline": timeline, "drift": shownDrifts(drifts), "oldestRun": first, "newestRun": last}
	addClock(doc, timeline.Run)
	return doc, nil
}

// addClock gives the server's time with a run that is still going, so that how
// long it has taken does not depend on the browser's clock.
func addClock(doc document, run snapshot.Run) {
	if run.Result == journal.Running {
		doc["now"] = time.Now().UTC()
	}
}
