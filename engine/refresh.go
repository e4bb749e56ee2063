package engine

import (
	"context"
	"errors"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/runtimes"
)

// PlanRefresh compares every recorded object with its target. Applying the plan
// records what was seen, and changes no target.
func (s *Stack) PlanRefresh(ctx context.Context, options Options) (*Plan, error) {
	if options.Offline {
		return nil, errors.New("a refresh cannot be planned offline")
	}
	return s.plan(options, func(sess *session) (*Plan, error) { return sess.planRefresh(ctx) })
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
	objects := planner.Refreshable(surveyor.State(), selection)
	queries := make([]*gateway.Query, len(objects))
	for i, o := range objects {
		queries[i], err = surveyor.QueryRecorded(ctx, o, runtimes.Refreshed)
		if err != nil {
			return nil, err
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
