package web

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/reckon/reckon/snapshot"
)

// The number of runs or entries in one answer.
const (
	defaultLimit = 50
	maxLimit     = 1000
)

// query is the parameters of a request.
type query struct{ url.Values }

// number reads a parameter that is zero if it is left out.
func (q query) number(name string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(q.Get(name), "0"))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%w: %s must be a whole number", errBadRequest, name)
	}
	return n, nil
}

// page reads the parameters that pick a page of a list, going back in time.
func (q query) page() (before, limit int, err error) {
	before, err = q.number("before")
	if err != nil {
		return 0, 0, err
	}
	limit, err = q.number("limit")
	return before, min(cmp.Or(limit, defaultLimit), maxLimit), err
}

// point reads a point in the history. A time that names no zone is in that of the
// parameter "zone", or else in the server's.
func (q query) point(name string) (snapshot.Point, error) {
	now := time.Now()
	zone := q.Get("zone")
	if zone != "" {
		offset, err := time.Parse("Z07:00", zone)
		if err != nil {
			return snapshot.Point{}, fmt.Errorf("%w: zone must be an offset from UTC, such as +01:00", errBadRequest)
		}
		_, seconds := offset.Zone()
		now = now.In(time.FixedZone("", seconds))
	}
	p, err := snapshot.ParsePoint(cmp.Or(q.Get(name), "latest"), now)
	if err != nil {
		return snapshot.Point{}, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return p, nil
}

// state returns the state at the point that a parameter names.
func (q query) state(ctx context.Context, h *snapshot.History, name string) (*snapshot.State, error) {
	p, err := q.point(name)
	if err != nil {
		return nil, err
	}
	return h.StateAt(ctx, p)
}

// momentOf starts a document about a state with where it stands in the history, and its charts.
func momentOf(s *snapshot.State) document {
	doc := document{"at": s.Position(), "run": s.LastRun().Number}
	if s.Position().Seq > 0 {
		doc["time"] = s.LastRun().Ended
	}
	releases := s.Releases()
	if len(releases) > 0 {
		doc["releases"] = releases
	}
	return doc
}

// point says which entry and run a point stands for.
func point(ctx context.Context, h *snapshot.History, q query) (document, error) {
	s, err := q.state(ctx, h, "at")
	if err != nil {
		return nil, err
	}
	return momentOf(s), nil
}
