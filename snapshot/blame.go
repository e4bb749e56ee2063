package snapshot

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Origin says which run gave a field of a resource's inputs its value.
type Origin struct {
	Path  string `json:"path"`
	Value any    `json:"value"`
	// Run is zero, as is what follows, if that was compacted away.
	Run   int           `json:"run,omitempty"`
	Seq   uint64        `json:"seq,omitempty"`
	Time  time.Time     `json:"time,omitzero"`
	Actor journal.Actor `json:"actor,omitzero"`
	// Drift is set if a refresh has since found another value in the target. An element that
	// has joined a set there is listed too, with the run that saw it and no actor.
	Drift *resource.FieldChange `json:"drift,omitempty"`
}

// version is the fields of an object before an entry changed them.
type version struct {
	before map[string]any
	by     Origin
}

// Blame gives the origin of each field that key has in s, a state of this
// history. A replacement sets every field. Secrets are masked, unless reveal is
// not nil. It replays only the stretches in which the object changed.
func (h *History) Blame(ctx context.Context, s *State, key resource.Key, reveal resource.Keyring) ([]Origin, error) {
	o, ok := s.Current(key)
	if !ok {
		return nil, fmt.Errorf("%s is %w at entry %d", key, ErrNotInHistory, s.Position().Seq)
	}
	body, err := s.Body(o.Inputs, nil)
	if err != nil {
		return nil, err
	}
	shown, err := s.Body(o.Inputs, reveal)
	if err != nil {
		return nil, err
	}
	// It goes back through the object's changes until every field is accounted for.
	unexplained := valuesByName(body, o.Shape)
	found := map[string]Origin{}
	seq := s.changed[o.OID]
	for len(unexplained) > 0 && seq >= max(h.first, 1) {
		var versions []version
		versions, seq, err = h.versions(ctx, o.OID, o.Shape, seq)
		if err != nil {
			return nil, err
		}
		for _, v := range slices.Backward(versions) {
			for path, value := range unexplained {
				was, had := v.before[path]
				if !had || !resource.Equal(was, value) {
					found[path] = v.by
					delete(unexplained, path)
				}
			}
		}
	}
	drift, err := h.driftOf(ctx, s, o)
	if err != nil {
		return nil, err
	}
	drifted, joined := placeDrift(drift.Diff, body, o.Shape)
	origins := []Origin{}
	shownFields := fieldsIn(shown, o.Shape)
	for i, f := range fieldsIn(body, o.Shape) {
		origin := found[f.name]
		origin.Path = f.path.String()
		origin.Value = resource.Reveal(shownFields[i].value)
		origin.Drift = changeAt(drifted, origin.Path)
		origins = append(origins, origin)
	}
	for _, change := range joined {
		origin := Origin{Path: change.Path, Run: drift.Run, Seq: drift.Seq, Time: drift.Time, Drift: &change}
		_ = json.Unmarshal(change.After, &origin.Value) // One that has left has no value.
		origins = append(origins, origin)
	}
	return origins, nil
}

// driftOf returns what a refresh found changed in o.
func (h *History) driftOf(ctx context.Context, s *State, o resource.Object) (Drift, error) {
	if !o.Unverified {
		return Drift{}, nil
	}
	drifts, err := h.Drift(ctx, s)
	for _, drift := range drifts {
		if drift.Key == o.Key {
			return drift, nil
		}
	}
	return Drift{}, err
}

// versions replays the stretch that ends with the change at seq. It returns the
// changes to the object in it, and the entry of the change before those, if any.
func (h *History) versions(ctx context.Context, oid resource.OID, shape resource.Shape, seq uint64) (versions []version, earlier uint64, err error) {
	s, err := h.before(ctx, seq-1)
	if err != nil {
		return nil, 0, err
	}
	fields := func() (map[string]any, error) {
		o, _ := s.Object(oid)
		body, err := s.Body(o.Inputs, nil)
		return valuesByName(body, shape), err
	}
	before, err := fields()
	if err != nil {
		return nil, 0, err
	}
	earlier = s.changed[oid]
	// intent is the latest Begin of a call on the object.
	var intent Origin
	for _, op := range s.pending {
		if op.Object.OID == oid {
			intent = Origin{Run: op.Run, Seq: op.Seq, Time: op.Time}
		}
	}
	err = h.replay(ctx, s, seq, func(e journal.Entry) (err error) {
		op, began := s.pending[e.Seq]
		if began && op.Object.OID == oid {
			intent = Origin{Run: e.Run, Seq: e.Seq, Time: e.Time}
		}
		if s.changed[oid] == e.Seq {
			// A call belongs to the run that began it, whichever found out how it ended.
			by := intent
			if _, seen := e.Payload.(journal.Outputs); seen {
				by = Origin{Run: e.Run, Seq: e.Seq, Time: e.Time}
			}
			versions = append(versions, version{before, by})
			before, err = fields()
		}
		return err
	})
	for i := 0; i < len(versions) && err == nil; i++ {
		by := &versions[i].by
		if by.Run >= h.firstRun {
			err = h.loadRun(ctx, by.Run, by.Run, by.Run)
			by.Actor = h.known[by.Run].Actor
		}
	}
	return versions, earlier, err
}
