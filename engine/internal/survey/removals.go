package survey

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Removals decodes each object that is to go, and gathers the facts that the gate needs.
func (s *Surveyor) Removals(ctx context.Context, items []*planner.Item) error {
	var queries []*gateway.Query
	var asked []*planner.Removal
	for _, it := range items {
		removal := it.Removal
		if removal == nil {
			continue
		}
		called := !removal.Facts.Wanted.Retained && !s.options.Offline
		if it.RemovesExisting() {
			removal.Instance = *it.Existing
		} else if err := s.decodeRemoval(ctx, it, called); err != nil {
			return err
		}
		if called && s.readsBeforeRemoving(it) {
			queries = append(queries, gateway.NewQuery(removal.Object.Runtime, removal.Instance, runtimes.Recorded))
			asked = append(asked, removal)
		}
	}
	if err := s.gateway.Observe(ctx, queries...); err != nil {
		return err
	}
	for i, removal := range asked {
		removal.Observe(queries[i].Answer)
	}
	return s.Data(items)
}

// readsBeforeRemoving reports whether the object that an item removes is still to be read.
func (s *Surveyor) readsBeforeRemoving(it *planner.Item) bool {
	// An object with no unique name is read even without a refresh. If it has gone, a
	// create of this run may get its id, and the delete would strike that one.
	o := it.Removal.Object
	if s.options.NoRefresh && o.OID != 0 && planner.MayShare(o) {
		return true
	}
	// The state cannot be trusted to say that an object is in a target which has changed.
	return !it.RemovesExisting() && (!s.options.NoRefresh || s.options.Choices.Move)
}

// decodeRemoval fills in the instance of a removal, with a way to its target if it is
// to be called.
func (s *Surveyor) decodeRemoval(ctx context.Context, it *planner.Item, called bool) (err error) {
	removal := it.Removal
	if called {
		removal.Instance, err = s.Recorded(ctx, removal.Object)
	} else {
		removal.Instance, err = s.codec.Instance(s.state, removal.Object, nil)
	}
	if err != nil || it.Existing != nil {
		return err
	}
	it.Old = removal.Instance.Inputs
	if it.Want != nil {
		it.Diff = it.Object.Shape.Diff(resource.Conceal(it.Old, it.Inputs), resource.Conceal(it.Inputs, it.Old))
		it.NoteMove()
	}
	return nil
}

// Data asks the runtimes what data each removal would lose, and each hook that starts
// by deleting what stands in its place. A runtime may know more after CheckDeletes.
func (s *Surveyor) Data(items []*planner.Item) (err error) {
	for _, it := range items {
		removal := it.Removal
		switch {
		case removal != nil && !removal.Gone && !removal.Facts.Wanted.Retained:
			removal.Facts.Data, err = s.dataIn(it, removal.Object, removal.Instance)
		case it.StartsHook && it.Existing != nil, it.ChangesAddress():
			it.Data, err = s.dataIn(it, it.Object, *it.Existing)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Surveyor) dataIn(it *planner.Item, o resource.Object, instance runtimes.Instance) (runtimes.Data, error) {
	reported, err := s.gateway.DataIn(cmp.Or(o.Runtime, it.Runtime), instance)
	if it.Want != nil {
		return planner.DataIn(reported, o.Rules, it.Want.Rules), err
	}
	return planner.DataIn(reported, o.Rules), err
}

// CheckDeletes asks each runtime whether its deletes would take anything else along.
func (s *Surveyor) CheckDeletes(ctx context.Context, items []*planner.Item) error {
	deletes := slices.ContainsFunc(items, func(it *planner.Item) bool { return it.Removal.Deletes() })
	if !deletes || s.options.Offline {
		return nil
	}
	deleted := map[string][]runtimes.Instance{}
	kept := map[string][]runtimes.Instance{}
	covered := map[resource.OID]bool{}
	for _, it := range items {
		removal := it.Removal
		if removal.Deletes() {
			deleted[removal.Object.Runtime] = append(deleted[removal.Object.Runtime], removal.Instance)
		}
		// What is only retained still has to survive the deletes around it.
		if removal != nil && removal.Ruling.Rule != planner.IsRetained {
			covered[removal.Object.OID] = true
		}
		if it.Want == nil {
			continue
		}
		covered[it.Object.OID] = true
		if !it.IsHook() && it.Action != plan.Replace {
			kept[it.Runtime] = append(kept[it.Runtime], it.New)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(deleted)) {
		if !s.gateway.ChecksDeletes(name) {
			continue
		}
		for _, o := range s.state.Objects() {
			if o.Runtime != name || covered[o.OID] {
				continue
			}
			instance, err := s.Recorded(ctx, o)
			if err != nil {
				return err
			}
			kept[name] = append(kept[name], instance)
		}
		if err := s.gateway.CheckDeletes(ctx, name, deleted[name], kept[name]); err != nil {
			return err
		}
	}
	return nil
}
