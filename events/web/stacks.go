package web

import (
	"context"
	"net/http"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// summary is a stack at a glance.
type summary struct {
	Stack  string           `json:"stack"`
	Health string           `json:"health"`
	Error  string           `json:"error,omitempty"`
	Head   journal.Position `json:"head"`
	// Resources counts them by status.
	Resources map[resource.Status]int `json:"resources"`
	LastRun   snapshot.Run            `json:"lastRun,omitzero"`
}

// healths lists every value of a summary's Health.
var healths = []string{"healthy", "running", "in-doubt", "interrupted", "failed", "unready", "unreadable"}

func healthOf(last snapshot.Run, counts map[resource.Status]int) string {
	switch {
	case last.Result == journal.Running:
		return "running"
	case counts[resource.InDoubt] > 0:
		return "in-doubt"
	case last.Result == journal.Interrupted, last.Result == journal.Cancelled, counts[snapshot.Pending] > 0:
		return "interrupted"
	case last.Result == journal.Failed, counts[resource.Tainted] > 0:
		return "failed"
	case counts[resource.Unready] > 0:
		return "unready"
	}
	return "healthy"
}

func (s *site) serveStacks(w http.ResponseWriter, r *http.Request) {
	stacks, err := s.stacks(r.Context())
	reply(w, document{"stacks": stacks}, err)
}

// stacks sums up every stack. One that cannot be read does not hide the others.
func (s *site) stacks(ctx context.Context) ([]summary, error) {
	names, err := s.source.List(ctx)
	stacks := make([]summary, len(names))
	for i, name := range names {
		failure := s.read(ctx, name, func(h *snapshot.History) (err error) {
			stacks[i], err = s.summarize(ctx, name, h)
			return err
		})
		if failure != nil {
			stacks[i] = summary{Stack: name, Health: "unreadable", Error: failure.Error(), Resources: map[resource.Status]int{}}
		}
	}
	return stacks, err
}

// summarize reads the state only if the journal has moved since it last did.
func (s *site) summarize(ctx context.Context, name string, h *snapshot.History) (sum summary, err error) {
	cached, _ := s.summaries.Load(name)
	if sum, _ = cached.(summary); sum.Head != h.Head() {
		state, err := h.StateAt(ctx, snapshot.Point{})
		if err != nil {
			return sum, err
		}
		sum = summary{Stack: name, Head: h.Head(), Resources: map[resource.Status]int{}, LastRun: state.LastRun()}
		for _, r := range state.Resources() {
			sum.Resources[r.Status]++
		}
		s.summaries.Store(name, sum)
	}
	if sum.LastRun.Result == journal.Running && !h.Live {
		sum.LastRun.Result = journal.Interrupted
	}
	sum.Health = healthOf(sum.LastRun, sum.Resources)
	return sum, nil
}
