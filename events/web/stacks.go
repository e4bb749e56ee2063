package web

import (
	"context"
	"net/http"

	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// summary is a stack at a glance.
type summary struct {
	Stack string `json:"stack"`
	snapshot.Condition
	Error string           `json:"error,omitempty"`
	Head  journal.Position `json:"head"`
	// Resources counts them by status.
	Resources map[resource.Status]int `json:"resources"`
	LastRun   snapshot.Run            `json:"lastRun,omitzero"`
	// Releases lists the charts of the latest input.
	Releases []snapshot.Release `json:"releases,omitempty"`
	// Next lists the commands that move the stack on from where it is.
	Next []advice `json:"next,omitempty"`

	// live says that a run held the stack when this was read.
	live bool
}

// unreadable is the health of a stack whose journal cannot be read.
const unreadable snapshot.Health = "unreadable"

// healths lists every value of a summary's Health.
var healths = []snapshot.Health{
	unreadable, snapshot.HealthRunning, snapshot.HealthInDoubt, snapshot.HealthDetached, snapshot.HealthInterrupted, snapshot.HealthFailed,
	snapshot.HealthUnready, snapshot.HealthDestroyed, snapshot.HealthForgotten, snapshot.HealthPartial, snapshot.HealthDrifted, snapshot.Healthy,
}

func (s *site) serveStacks(w http.ResponseWriter, r *http.Request) {
	stacks, err := s.stacks(r.Context())
	reply(w, document{"stacks": stacks}, err)
}

func (s *site) oneStack(ctx context.Context, h *snapshot.History, q query) (document, error) {
	sum, err := s.summarize(ctx, q.Get("stack"), h)
	return document{"summary": sum}, err
}

func (s *site) address(stack string) view.Address {
	return view.Address{Stack: stack, State: s.state}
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
			stacks[i] = summary{Stack: name, Error: failure.Error(), Resources: map[resource.Status]int{}}
			stacks[i].Health = unreadable
			stacks[i].Next = situation{address: s.address(name), health: unreadable}.advise()
		}
	}
	return stacks, err
}

// summarize reads the state only if the journal has moved, or a run has taken or
// left the stack, since it last did.
func (s *site) summarize(ctx context.Context, name string, h *snapshot.History) (summary, error) {
	cached, _ := s.summaries.Load(name)
	sum, _ := cached.(summary)
	if sum.Head == h.Head() && sum.live == h.Live {
		return sum, nil
	}
	state, err := h.StateAt(ctx, snapshot.Point{})
	if err != nil {
		return summary{}, err
	}
	sum = summary{Stack: name, Head: h.Head(), Resources: map[resource.Status]int{}, LastRun: state.LastRun(), live: h.Live}
	sum.Releases = state.Releases()
	sum.Condition, err = h.Condition(ctx, state)
	if err != nil {
		return summary{}, err
	}
	now, err := situationOf(ctx, h, state, sum.Condition)
	if err != nil {
		return summary{}, err
	}
	now.address = s.address(name)
	sum.Next = now.advise()
	for _, r := range state.Resources() {
		sum.Resources[r.Status]++
	}
	if sum.LastRun.Result == journal.Running && !h.Live {
		sum.LastRun = sum.LastRun.Closed()
	}
	s.summaries.Store(name, sum)
	return sum, nil
}
