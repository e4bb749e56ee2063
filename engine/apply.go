package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
)

// What the error of a run that did not succeed wraps.
var (
	ErrFailed    = errors.New("failed")
	ErrInDoubt   = errors.New("has steps in doubt")
	ErrCancelled = errors.New("was cancelled")
)

// ErrStale refuses a plan that no longer fits the stack or its targets.
var ErrStale = errors.New("the plan is stale")

// Result is how a run ended.
type Result struct {
	// Run is zero if there was nothing to record.
	Run     int             `json:"run"`
	Command journal.RunKind `json:"command"`
	Result  journal.Result  `json:"result"`
	// Error is the first failure, in full. The run's error has its first line.
	Error   string         `json:"error,omitempty"`
	Counts  journal.Counts `json:"counts"`
	Skipped []journal.Hold `json:"skipped,omitempty"`
	Doubts  []journal.Hold `json:"doubts,omitempty"`
	// Head is the run's last entry, which an auditor can keep.
	Head journal.Position `json:"head"`
	// Rollback is the run that followed a failure, if one was asked for.
	Rollback *Result `json:"rollback,omitempty"`
}

func (r Result) err() error {
	switch r.Result {
	case journal.Succeeded:
		return nil
	case journal.InDoubt:
		return fmt.Errorf("run %d %w; 'reckon status' says how to answer", r.Run, ErrInDoubt)
	case journal.Cancelled:
		return fmt.Errorf("run %d %w; the same command will finish it", r.Run, ErrCancelled)
	default:
		headline, _, _ := strings.Cut(r.Error, "\n") // the step's own event has the rest
		return fmt.Errorf("run %d %w: %s", r.Run, ErrFailed, strings.TrimSuffix(headline, ":"))
	}
}

// Apply carries out a plan. Its error is nil only if the run succeeded; otherwise
// the result still says how far it got.
func (s *Stack) Apply(ctx context.Context, p *Plan) (Result, error) {
	switch {
	case p.session == nil || p.session != s.session || p.at != s.state.Position() || s.broken != nil:
		return Result{}, fmt.Errorf("%w, since the stack has planned or run again; make a new one", ErrStale)
	case p.session.options.Offline:
		return Result{}, errors.New("an offline plan cannot be applied; plan again with access to the targets")
	case p.at.Seq == 0 && len(p.Steps) == 0:
		return Result{Command: p.Command, Result: journal.Succeeded}, nil
	}
	result, err := p.run(ctx)
	if p.session.options.RollbackOnFailure {
		return s.rollBackAfter(ctx, p, result, err)
	}
	return result, err
}

func (p *Plan) run(ctx context.Context) (Result, error) {
	started := journal.RunStarted{Command: p.Command, Planned: map[string]int{}}
	for action, n := range plan.Count(p.Steps) {
		started.Planned[string(action)] = n
	}
	input := bodies{}
	if g := p.goal; g.rollout != nil && !p.Forbidden() {
		started.Input = g.rollout.Input(p.session.stack.state, g.resources)
		for _, r := range g.resources {
			input[r.Inputs], input[r.Config] = r.Body, r.ConfigBody
		}
	}
	r, err := p.session.start(ctx, started, input)
	if err != nil {
		return Result{}, err
	}
	for _, f := range p.findings {
		r.add(f.payload, f.bodies)
	}
	for _, v := range p.Violations {
		r.add(noteOf(v), nil)
	}
	switch {
	case p.Forbidden():
		return r.finish(ctx, journal.RunFinished{Result: journal.Failed, Error: "the plan breaks a mandatory policy, so nothing was changed"})
	case p.schedule != nil:
		end := execute(ctx, r, p)
		p.items, p.schedule = nil, nil // saving the checkpoint takes memory of its own
		return r.finish(ctx, end)
	}
	p.direct(r)
	end := journal.RunFinished{Result: journal.Succeeded}
	for _, step := range p.Steps {
		count(&end.Counts, step.Action)
	}
	return r.finish(ctx, end)
}

// count adds a step that went as planned.
func count(c *journal.Counts, action plan.Action) {
	if action == plan.Unchanged {
		c.Unchanged++
		return
	}
	if c.Succeeded++; c.Actions == nil {
		c.Actions = map[string]int{}
	}
	c.Actions[string(action)]++
}
