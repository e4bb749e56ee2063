package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/recorder"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Recovery says what had become of a call that an earlier run left open.
type Recovery struct {
	Key     resource.Key `json:"key"`
	Verb    journal.Verb `json:"verb"`
	Finding string       `json:"finding"`
}

// finding is an entry that a plan has already decided on.
type finding struct {
	payload journal.Payload
	bodies  bodies.Set
}

// recover finds out what became of the calls that earlier runs left open, and notes
// in p the entries that will say so. It returns a surveyor of the state after those
// entries. That state is a copy, so planning still changes nothing.
func (s *session) recover(ctx context.Context, p *Plan) (*survey.Surveyor, error) {
	state := s.stack.state
	pending := state.Pending()
	var watched []snapshot.Watched
	if !s.options.Offline {
		watched = state.Watched()
	}
	leftOpen := len(pending) > 0 || len(watched) > 0
	if leftOpen {
		state = state.Clone()
	}
	surveyor := s.newSurveyor(state, p.goal.resources)
	if !leftOpen {
		return surveyor, nil
	}
	ofOps, ofWatched, err := surveyor.Pending(ctx, pending, watched)
	if err != nil {
		return nil, fmt.Errorf("find out what an earlier run left undone: %w", err)
	}

	dryRun := s.dryRun(state)
	note := func(payload journal.Payload, verb journal.Verb, key resource.Key, observed planner.Observation) {
		f := finding{payload, bodies.Observed(observed)}
		dryRun.Add(f.payload, f.bodies)
		p.findings = append(p.findings, f)
		p.Recovered = append(p.Recovered, Recovery{key, verb, findingOf(payload)})
	}
	for i, op := range pending {
		observed := ofOps[i].Answer
		stillInDoubt := op.InDoubt && observed.Presence == runtimes.CannotTell
		nothingNew := s.options.Offline || strings.HasSuffix(op.Error, observed.Detail)
		if stillInDoubt && nothingNew {
			continue
		}
		cause := cmp.Or(op.Error, fmt.Sprintf("run %d ended during its %s", op.Run, op.Step.Verb))
		if op.InDoubt {
			cause, _, _ = strings.Cut(cause, "; ") // The rest is the finding that this one replaces.
		}
		note(planner.Recover(state, op, observed, cause), op.Step.Verb, op.Step.Key, observed)
	}
	now := time.Now()
	for i, w := range watched {
		observed := ofWatched[i].Answer
		payload := planner.RecoverWatched(state, w, observed, now)
		if payload != nil {
			note(payload, journal.Create, w.Object.Key, observed)
		}
	}
	return surveyor, dryRun.Err()
}

func (s *session) newSurveyor(state *snapshot.State, input []*link.Resource) *survey.Surveyor {
	options := s.options.forSurvey()
	options.TakenOver = s.stack.takenOver
	options.MayBeElsewhere = s.resuming != nil || s.options.Elsewhere
	surveyor := survey.New(state, s.gateway, s.codec, options)
	surveyor.UseInput(input)
	return surveyor
}

// takenOver reports whether an object was adopted or imported. Its OID is the number of
// the entry that began it. If that has been compacted away, it may have been.
func (s *Stack) takenOver(ctx context.Context, oid resource.OID) (bool, error) {
	first, _, err := s.config.Log.Bounds(ctx)
	if err != nil || uint64(oid) < first {
		return true, err
	}
	for entry, err := range journal.Entries(ctx, s.config.Log, journal.Position{Seq: uint64(oid) - 1}) {
		begin, _ := entry.Payload.(journal.Begin)
		return begin.Step.Verb != journal.Create, err
	}
	return true, nil
}

// dryRun returns a recorder that folds entries into a copy of the state, and writes nothing.
func (s *session) dryRun(state *snapshot.State) *recorder.Recorder {
	return recorder.Start(recorder.Config{Journal: s.stack.id, State: state, Codec: s.codec}, journal.RunStarted{}, nil)
}

func findingOf(payload journal.Payload) string {
	switch p := payload.(type) {
	case journal.Failure:
		return p.Error
	case journal.Outputs:
		return p.Message
	case journal.Success:
		if p.Step.Verb == journal.Forget {
			return "it is no longer this stack's"
		}
	}
	return "it had taken effect"
}
