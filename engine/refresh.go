package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// PlanRefresh compares every recorded object with its target. Applying the plan
// records what was seen, and changes no target.
func (s *Stack) PlanRefresh(ctx context.Context, options Options) (*Plan, error) {
	if options.Offline {
		return nil, errors.New("a refresh cannot be planned offline")
	}
	if options.Signers != nil {
		if err := s.checkLatestSignature(ctx, options.Signers); err != nil {
			return nil, err
		}
	}
	return s.plan(options, func(sess *session) (*Plan, error) { return sess.planRefresh(ctx) })
}

// RecordRefresh applies a refresh that was planned without the stack's lock, and does not
// look at the targets again. The stack goes on with the Log, Checkpoints, Exclusive and
// Observe of locked. If the journal has moved since the plan, the error is [ErrStale].
func (s *Stack) RecordRefresh(ctx context.Context, p *Plan, locked Config) (Result, error) {
	if p.Command != journal.RefreshRun {
		return Result{}, fmt.Errorf("a plan to %s has to be made under the stack's lock", p.Command)
	}
	var head journal.Position
	for entry, err := range journal.Entries(ctx, locked.Log, journal.Position{Seq: max(p.at.Seq, 1) - 1}) {
		if err != nil {
			return Result{}, err
		}
		head = entry.Position()
	}
	if head != p.at {
		return Result{}, fmt.Errorf("%w, since the stack has had another run; make a new one", ErrStale)
	}
	// A runtime of the plan may be sending an event.
	s.observing.Lock()
	s.config.Observe = locked.Observe
	s.observing.Unlock()
	s.config.Log = locked.Log
	s.config.Checkpoints = locked.Checkpoints
	s.config.Exclusive = locked.Exclusive
	if err := s.checkSignKey(); err != nil {
		return Result{}, err
	}
	return s.Apply(ctx, p)
}

func (s *session) planRefresh(ctx context.Context) (*Plan, error) {
	selection, err := s.selection(journal.RefreshRun, nil)
	if err != nil {
		return nil, err
	}
	p := &Plan{goal: goal{command: journal.RefreshRun}}
	surveyor, err := s.recover(ctx, p)
	if err != nil {
		return nil, err
	}
	var objects []resource.Object
	var queries []*gateway.Query
	for _, o := range planner.Refreshable(surveyor.State(), selection) {
		query, err := surveyor.QueryRecorded(ctx, o, runtimes.Refreshed)
		if err != nil {
			return nil, err
		}
		if surveyor.MissingFolder(query) == "" {
			objects = append(objects, o)
			queries = append(queries, query)
		}
	}
	if err := s.gateway.Observe(ctx, queries...); err != nil {
		return nil, err
	}
	for i, o := range objects {
		step, entry := planner.Refresh(o, queries[i].Probe.Outputs, queries[i].Answer)
		p.Steps = append(p.Steps, step)
		if entry != nil {
			p.findings = append(p.findings, finding{entry, bodies.Observed(queries[i].Answer)})
		}
	}
	return p, nil
}
