package survey

import (
	"cmp"
	"context"

	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// QueryFor returns the question to ask about a wanted resource, or nil if there is
// none to ask yet.
func (s *Surveyor) QueryFor(it *planner.Item) (*gateway.Query, error) {
	readOnly := it.Want.Rules.ReadOnly
	tooEarly := it.Deferred && (readOnly || resource.Contains[resource.Unknown](it.New.Config))
	if !it.Active() || len(it.Doubts) > 0 || it.Held != "" || tooEarly {
		return nil, nil
	}
	readAfresh := readOnly && !s.options.Offline
	if it.Object.OID == 0 || readAfresh {
		return gateway.NewQuery(it.Runtime, it.New, runtimes.Wanted), nil
	}
	old, err := s.codec.InstanceFor(s.state, it.Object, it)
	query := gateway.NewQuery(it.Runtime, old, runtimes.Recorded)
	query.Sources = []resource.Body{it.New.Inputs}
	return query, err
}

// Decide asks an item's query, and decides its action. It reads nothing but the item
// and the query, so a run may call it away from its loop.
func (s *Surveyor) Decide(ctx context.Context, it *planner.Item, query *gateway.Query) error {
	if query != nil && !s.trusts(it) {
		if err := s.gateway.Observe(ctx, query); err != nil {
			return err
		}
	}
	s.noteAnswer(it, query)
	err := s.decide(ctx, it)
	return cmp.Or(err, it.Conflict)
}

// trusts reports whether the state is taken at its word for this item.
func (s *Surveyor) trusts(it *planner.Item) bool {
	if s.options.Offline {
		return true
	}
	recorded := it.Object.OID != 0 && !it.Want.Rules.ReadOnly && !it.IsHook()
	return s.options.NoRefresh && recorded && len(it.Settings) == 0 && it.ShakenBy == ""
}

// noteAnswer writes the answer to an item's query into the item.
func (s *Surveyor) noteAnswer(it *planner.Item, query *gateway.Query) {
	it.Probed = query != nil
	it.Observed = planner.Observation{}
	it.Existing = nil
	if query == nil {
		return
	}
	cannotTell := query.Answer.Presence == runtimes.CannotTell
	// Until a resource's name is known, someone else's object under its old name is not
	// one that it could want to adopt.
	nameUnknown := it.Deferred && it.New.Identity == "" && it.Object.Identity != ""
	switch {
	case nameUnknown && query.Answer.Presence == runtimes.Foreign:
	case it.Object.OID != 0 && (s.trusts(it) || cannotTell):
		it.Observed = query.Answer
		it.Observed.Presence = runtimes.Present
		it.Observed.Version = it.Object.Version
	case !cannotTell:
		it.Observed = query.Answer
	}
	if !it.Exists() {
		return
	}
	existing := query.Probe.Instance
	if it.Adopting() {
		existing = it.New
		existing.Inputs = nil
	}
	existing = it.Observed.OntoInstance(existing)
	existing.Key = it.Key
	it.Existing = &existing
	it.New.Stamp = existing.Stamp
}

// decide gets the runtime's verdicts on an item, and lets the planner decide.
func (s *Surveyor) decide(ctx context.Context, it *planner.Item) (err error) {
	if err := planner.Conflict(it, s.options.Choices); err != nil {
		return err
	}
	it.CreateVerdict = runtimes.Verdict{}
	it.Conflict = nil
	it.UpdateVerdict, err = s.updateVerdict(ctx, it)
	if runtimes.IsConflict(err) {
		it.Conflict = err
	} else if err != nil {
		return err
	}
	planner.Decide(it, s.options.Choices)
	defer it.DropVerdictBodies()
	if it.Action != plan.Create && it.Action != plan.Replace {
		return nil
	}
	if it.Probed && !s.options.Offline {
		thorough := s.options.Thorough && it.Action == plan.Create && !s.gateway.ChecksCreates(it.Runtime)
		change := runtimes.Change{New: it.New, Seed: it.Seed, Thorough: thorough}
		change.New.Stamp = ""
		it.CreateVerdict, err = s.gateway.Plan(ctx, it.Runtime, change)
		if err != nil {
			return err
		}
	}
	if it.Action == plan.Replace {
		return planner.DecideOrder(it)
	}
	it.Adds = it.CreateVerdict.Adds
	it.Note = cmp.Or(it.Note, it.CreateVerdict.Note)
	return nil
}

// updateVerdict returns what it takes to bring the existing object to what is wanted.
// The runtime is asked only if the journal cannot tell.
func (s *Surveyor) updateVerdict(ctx context.Context, it *planner.Item) (runtimes.Verdict, error) {
	neverUpdated := it.Existing == nil || it.IsHook() || it.Want.Rules.ReadOnly
	if neverUpdated || planner.Satisfied(it) {
		return runtimes.Verdict{}, nil
	}
	inputsChanged := it.Object.Inputs != it.Digest
	if s.options.Offline || planner.MustReplace(it) != "" {
		if inputsChanged {
			return runtimes.Verdict{Action: runtimes.Write}, nil
		}
		return runtimes.Verdict{}, nil
	}
	if s.trusts(it) && !inputsChanged && !it.Object.Unverified {
		return runtimes.Verdict{}, nil
	}
	return s.gateway.Plan(ctx, it.Runtime, runtimes.Change{Old: it.Existing, New: it.New, Seed: it.Seed})
}
