package survey

import (
	"context"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Survivors tells each removal whether its object is the same real thing as one that
// stays. That cannot always be known, so it returns the survivors that could be, for
// the run to look at again after its deletes.
func (s *Surveyor) Survivors(ctx context.Context, items []*planner.Item) (rechecks []*planner.Item, err error) {
	atRisk := map[planner.Kind]bool{}
	var removals []*planner.Removal
	for _, it := range items {
		removal := it.Removal
		if removal != nil && planner.MayShare(removal.Object) && !removal.Gone && !removal.Facts.Wanted.Retained {
			atRisk[planner.KindOf(removal.Object)] = true
			removals = append(removals, removal)
		}
	}
	if len(removals) == 0 || s.options.Offline {
		return nil, nil
	}
	for _, it := range items {
		if it.Want != nil && !it.Excluded && it.Action != plan.Doubt && atRisk[it.Kind()] && it.MayShare() {
			rechecks = append(rechecks, it)
		}
	}
	bystanders, err := s.bystanders(ctx, items, atRisk)
	if err != nil {
		return nil, err
	}
	rechecks = append(rechecks, bystanders...)
	if len(rechecks) == 0 {
		return nil, nil
	}

	survivors, err := s.index(ctx, rechecks)
	if err != nil {
		return nil, err
	}
	for _, removal := range removals {
		removal.Aliases, err = s.gateway.Aliases(ctx, removal.Object.Runtime, removal.Instance)
		if err != nil {
			return nil, err
		}
		removal.Facts.SameAs = survivors.Find(removal.Aliases)
	}
	return rechecks, nil
}

// index returns those of the items whose objects exist and stay, by their aliases.
func (s *Surveyor) index(ctx context.Context, items []*planner.Item) (planner.Survivors, error) {
	survivors := planner.Survivors{}
	for _, it := range items {
		if it.Existing == nil || it.Action == plan.Replace {
			continue
		}
		aliases, err := s.gateway.Aliases(ctx, it.Runtime, *it.Existing)
		if err != nil {
			return nil, err
		}
		if it.Adopting() {
			survivors.AddAdopted(it.Key, aliases)
		} else {
			survivors.Add(it.Key, aliases)
		}
	}
	return survivors, nil
}

// bystanders returns an item for each object of the given kinds that the run does not
// work on and that its target still has. Such an item wants the object as it is recorded.
func (s *Surveyor) bystanders(ctx context.Context, items []*planner.Item, kinds map[planner.Kind]bool) ([]*planner.Item, error) {
	workedOn := map[resource.OID]bool{}
	for _, it := range items {
		if !it.Excluded {
			workedOn[it.Object.OID] = true
		}
		if it.Removal != nil {
			workedOn[it.Removal.Object.OID] = true
		}
	}
	for _, op := range s.state.Pending() {
		workedOn[op.Object.OID] = true
	}
	var bystanders []*planner.Item
	for _, o := range s.state.Objects() {
		if workedOn[o.OID] || !kinds[planner.KindOf(o)] || !planner.MayShare(o) || s.state.Deposed(o) {
			continue
		}
		query, err := s.QueryRecorded(ctx, o, runtimes.Recorded)
		if err == nil {
			err = s.gateway.Observe(ctx, query)
		}
		// A targeted run must not fail for want of a target that it leaves out. What it
		// cannot reach is not at the address of what it deletes.
		if err != nil || !query.Answer.Ours() {
			continue
		}
		want, err := s.codec.ResourceOf(s.state, o)
		if err != nil {
			return nil, err
		}
		existing := query.Answer.OntoInstance(query.Probe.Instance)
		it := planner.NewItem(want)
		it.Object = o
		it.Digest = o.Inputs
		it.Pinned = o.Pinned
		it.Existing = &existing
		it.New = runtimes.Instance{Key: o.Key, Type: o.Type, Inputs: want.Body, Config: existing.Config, Rules: o.Rules}
		bystanders = append(bystanders, it)
	}
	return bystanders, context.Cause(ctx)
}
