package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/journal"
)

// What the error of a run that did not succeed wraps.
var (
	ErrFailed    = errors.New("failed")
	ErrInDoubt   = errors.New("has steps in doubt")
	ErrCancelled = errors.New("was cancelled")
	// ErrHandedOver is that of a run that was stopped under [Options.HandOver].
	ErrHandedOver = errors.New("was left for another process to finish")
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

// Err returns the error of a run with this result, or nil.
func (r Result) Err() error {
	switch r.Result {
	case journal.Succeeded, journal.Detached:
		return nil
	case journal.Interrupted:
		return fmt.Errorf("run %d %w", r.Run, ErrHandedOver)
	case journal.InDoubt:
		return fmt.Errorf("run %d %w", r.Run, ErrInDoubt)
	case journal.Cancelled:
		return fmt.Errorf("run %d %w; the same command will finish it", r.Run, ErrCancelled)
	default:
		// The step's own event has the rest of a long error.
		headline, _, _ := strings.Cut(r.Error, "\n")
		return fmt.Errorf("run %d %w: %s", r.Run, ErrFailed, strings.TrimSuffix(headline, ":"))
	}
}

// Apply carries out a plan. Its error is nil only if the run succeeded; otherwise
// the result still says how far it got.
func (s *Stack) Apply(ctx context.Context, p *Plan) (Result, error) {
	latest := p.session != nil && p.session == s.session
	stackUnchanged := p.at == s.state.Position() && s.broken == nil
	switch {
	case !latest || !stackUnchanged:
		return Result{}, fmt.Errorf("%w, since the stack has planned or run again; make a new one", ErrStale)
	case p.session.options.Offline:
		return Result{}, errors.New("an offline plan cannot be applied; plan again with access to the targets")
	case p.at.Seq == 0 && len(p.Steps) == 0:
		return Result{Command: p.Command, Result: journal.Succeeded}, nil
	}
	result, err := p.run(ctx)
	if p.session.options.RollbackOnFailure && !p.detached {
		return s.undoAfter(ctx, p, result, err)
	}
	return result, err
}
