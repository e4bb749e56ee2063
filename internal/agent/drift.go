package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/journal"
)

// watchDrift checks one stack after another, and then pauses, until ctx ends.
func (a *Agent) watchDrift(ctx context.Context, wanted func(stack string) bool) {
	for {
		names, err := a.workspace.Names(ctx)
		a.warnUnlessStopped(ctx, err)
		for _, name := range names {
			if wanted(name) && ctx.Err() == nil {
				a.countDriftCheck(ctx, name, a.checkDrift(ctx, name))
			}
		}
		if pause.For(ctx, a.options.DriftEvery) != nil {
			return
		}
	}
}

func (a *Agent) countDriftCheck(ctx context.Context, name string, err error) {
	_, held := errors.AsType[*store.LockedError](err)
	switch {
	case held || errors.Is(err, engine.ErrStale):
		a.monitor.driftChecks.WithLabelValues("skipped").Inc()
	case err != nil:
		a.monitor.driftChecks.WithLabelValues("failed").Inc()
		a.warnUnlessStopped(ctx, fmt.Errorf("check stack %s for drift: %w", name, err))
	default:
		a.monitor.driftChecks.WithLabelValues("done").Inc()
	}
}

func (a *Agent) warnUnlessStopped(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		a.options.Warn(err)
	}
}

// checkDrift looks at a stack's targets without its lock, and records only what is new.
func (a *Agent) checkDrift(ctx context.Context, name string) (err error) {
	signers, err := a.signers()
	if err != nil {
		return err
	}
	stack, err := a.workspace.Stack(ctx, name, workspace.Access{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Close()) }()
	// What a run has left open is for a resume to look into, and for a person to answer.
	if stack.State().LastRun().Result == journal.Running || len(stack.State().Pending()) > 0 {
		return engine.ErrStale
	}
	p, err := stack.PlanRefresh(ctx, engine.Options{Signers: signers, Elsewhere: true})
	if err != nil {
		return err
	}
	if p.Changes() {
		if _, err := stack.RecordRefresh(ctx, p); err != nil {
			return err
		}
	}
	drifts, err := stack.Drift(ctx)
	if err == nil {
		a.monitor.drifted.WithLabelValues(name).Set(float64(len(drifts)))
	}
	return err
}
