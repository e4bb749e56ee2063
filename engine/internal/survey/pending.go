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
			if folder := s.MissingFolder(query); folder != "" {
				query.Answer.Presence = runtimes.CannotTell
				query.Answer.Detail = "only a machine with the folder " + folder + " can look"
				break
			}
			asked = append(asked, query)
		}
		ofOps = append(ofOps, query)
	}
	for _, w := range watched {
		query := &gateway.Query{}
		switch {
		case !planner.Watchable(s.state, w):
		case w.Object.Identity == "":
			query = s.lookForLateCreate(ctx, w)
		default:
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

// MissingFolder returns the folder for want of which a query cannot be asked here, or "".
func (s *Surveyor) MissingFolder(query *gateway.Query) string {
	if !s.options.MayBeElsewhere {
		return ""
	}
	return s.gateway.MissingFolder(query.Runtime, query.Probe.Instance)
}

// lookForLateCreate asks at once about an object with no name. The credentials that it was
// begun with may have left the stack since, and that must not stop every later run.
func (s *Surveyor) lookForLateCreate(ctx context.Context, w snapshot.Watched) *gateway.Query {
	query, err := s.QueryRecorded(ctx, w.Object, runtimes.Begun)
	if err == nil {
		query.Probe.Watched = true
		err = s.gateway.Observe(ctx, query)
	}
	if err != nil {
		query.Answer.Presence = runtimes.CannotTell
	}
	return query
}

func (s *Surveyor) queryPending(ctx context.Context, op snapshot.Op) (*gateway.Query, error) {
	intended, err := s.Recorded(ctx, op.Object)
	if err != nil {
		return nil, err
	}
	query, err := s.QueryAfter(op, intended)
	query.Probe.LateID = s.lateID(op.Object)
	return query, err
}

// lateID returns the id that the input declares for an object which was begun without one.
func (s *Surveyor) lateID(o resource.Object) string {
	for _, r := range s.input {
		if r.Key == o.Key && r.Runtime == o.Runtime && r.Type == o.Type && o.Rules.DeclaredID == "" {
			return r.Rules.DeclaredID
		}
	}
	return ""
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
