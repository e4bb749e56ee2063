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
	rechecks, err = s.survivorsOfOneKind(ctx, items)
	if err != nil {
		return nil, err
	}
	return rechecks, s.noteHeirs(items)
}

// survivorsOfOneKind is the part of [Surveyor.Survivors] that goes by aliases.
func (s *Surveyor) survivorsOfOneKind(ctx context.Context, items []*planner.Item) (rechecks []*planner.Item, err error) {
	atRisk := map[planner.Kind]bool{}
	var removers []*planner.Item
	for _, it := range items {
		removal := it.Removal
		if removal != nil && planner.MayShare(removal.Object) && !removal.Gone && !removal.Facts.Wanted.Retained {
			atRisk[planner.KindOf(removal.Object)] = true
			removers = append(removers, it)
		}
	}
	if len(removers) == 0 || s.options.Offline {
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
	staying, err := s.staying(ctx, rechecks)
	if err != nil {
		return nil, err
	}
	retained, err := s.retained(ctx, items, atRisk)
	if err != nil {
		return nil, err
	}
	if len(rechecks) == 0 && len(retained) == 0 {
		return nil, nil
	}
	return rechecks, s.noteSameness(ctx, removers, append(staying, retained...))
}

// survivor is an object that exists and stays.
type survivor struct {
	key      resource.Key
	oid      resource.OID
	config   resource.Body
	aliases  []planner.Alias
	adopting bool
}

// staying returns the objects of those items that have one and keep it.
func (s *Surveyor) staying(ctx context.Context, items []*planner.Item) ([]survivor, error) {
	var survivors []survivor
	for _, it := range items {
		if it.Existing == nil || it.Action == plan.Replace {
			continue
		}
		aliases, err := s.gateway.Aliases(ctx, it.Runtime, *it.Existing)
		if err != nil {
			return nil, err
		}
		survivors = append(survivors, survivor{it.Key, it.Object.OID, it.Existing.Config, aliases, it.Adopting()})
	}
	return survivors, nil
}

// retained returns the objects of the given kinds that the run lets go of by their rules.
// They stay too, so no other record of them may be deleted.
func (s *Surveyor) retained(ctx context.Context, items []*planner.Item, kinds map[planner.Kind]bool) ([]survivor, error) {
	var survivors []survivor
	for _, it := range items {
		if it.Removal == nil || !it.Removal.Facts.Wanted.Retained {
			continue
		}
		o := it.Removal.Object
		if !kinds[planner.KindOf(o)] || !planner.MayShare(o) {
			continue
		}
		var aliases []planner.Alias
		instance, err := s.Recorded(ctx, o)
		if err == nil {
			aliases, err = s.gateway.Aliases(ctx, o.Runtime, instance)
		}
		// Letting go of an object must work even if its settings no longer do.
		if err == nil {
			survivors = append(survivors, survivor{key: o.Key, oid: o.OID, config: instance.Config, aliases: aliases})
		}
	}
	return survivors, context.Cause(ctx)
}

// noteSameness tells the removal of each item which survivor it is the same thing as.
func (s *Surveyor) noteSameness(ctx context.Context, removers []*planner.Item, survivors []survivor) (err error) {
	index := planner.Survivors{}
	byName := map[planner.Alias][]survivor{}
	for _, stays := range survivors {
		if stays.adopting {
			index.AddAdopted(stays.key, stays.aliases)
		} else {
			index.Add(stays.key, stays.aliases)
		}
		for _, alias := range stays.aliases {
			alias.Address = ""
			byName[alias] = append(byName[alias], stays)
		}
	}
	for _, it := range removers {
		removal := it.Removal
		removal.Aliases, err = s.gateway.Aliases(ctx, removal.Object.Runtime, removal.Instance)
		if err != nil {
			return err
		}
		removal.Facts.SameAs = index.Find(removal.Aliases)
		if removal.Facts.SameAs != "" || it.Want != nil {
			continue
		}
		removal.Facts.SameAs, err = s.presumedTwin(ctx, removal, byName)
		if err != nil {
			return err
		}
		removal.Facts.Presumed = removal.Facts.SameAs != ""
	}
	return nil
}

// presumedTwin returns the key of a survivor that has a name of the removed object, on
// what may be the same server under another host name. If the later of the two was made
// by a create, they are two things. If it was taken over, nothing shows that they are.
func (s *Surveyor) presumedTwin(ctx context.Context, removal *planner.Removal, byName map[planner.Alias][]survivor) (resource.Key, error) {
	layout := s.gateway.Layout(removal.Object.Runtime)
	if layout == nil {
		return "", nil
	}
	for _, alias := range removal.Aliases {
		alias.Address = ""
		for _, stays := range byName[alias] {
			if layout.Apart(removal.Instance.Config, stays.config) {
				continue
			}
			takenOver, err := s.options.TakenOver(ctx, max(removal.Object.OID, stays.oid))
			if err != nil || takenOver {
				return stays.key, err
			}
		}
	}
	return "", nil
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
