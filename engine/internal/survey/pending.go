package survey

import (
	"context"

	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Pending asks the targets what became of pending ops and of creates that may land
// late. It returns a query for each, in order. One that need not or may not be asked
// has the zero answer.
func (s *Surveyor) Pending(ctx context.Context, ops []snapshot.Op, watched []snapshot.Watched) (ofOps, ofWatched []*gateway.Query, err error) {
	var asked []*gateway.Query
	for _, op := range ops {
		query := &gateway.Query{}
		switch {
		case !planner.Calls(op.Step.Verb):
		case s.options.Offline:
			query.Answer.Presence = runtimes.CannotTell
			query.Answer.Detail = "an offline plan cannot look"
		default:
			query, err = s.queryPending(ctx, op)
			if err != nil {
				return nil, nil, err
			}
			asked = append(asked, query)
		}
		ofOps = append(ofOps, query)
	}
	for _, w := range watched {
		query := &gateway.Query{}
		if planner.Watchable(s.state, w) {
			query, err = s.QueryRecorded(ctx, w.Object, runtimes.Begun)
			if err != nil {
				return nil, nil, err
			}
			asked = append(asked, query)
		}
		ofWatched = append(ofWatched, query)
	}
	return ofOps, ofWatched, s.gateway.Observe(ctx, asked...)
}

func (s *Surveyor) queryPending(ctx context.Context, op snapshot.Op) (*gateway.Query, error) {
	intended, err := s.Recorded(ctx, op.Object)
	if err != nil {
		return nil, err
	}
	return s.QueryAfter(op, intended)
}

// QueryAfter returns the query that tells what became of op, which intended the given
// instance.
func (s *Surveyor) QueryAfter(op snapshot.Op, intended runtimes.Instance) (*gateway.Query, error) {
	recorded, existed := s.state.Object(op.Object.OID)
	if !existed {
		return gateway.NewQuery(op.Object.Runtime, intended, runtimes.Begun), nil
	}
	old, err := s.codec.Instance(s.state, recorded, intended.Config)
	query := gateway.NewQuery(op.Object.Runtime, old, runtimes.Touched)
	query.Sources = []resource.Body{intended.Inputs}
	return query, err
}
