package survey

import (
	"context"
	"maps"
	"slices"

	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Removals decodes each object that is to go, and sees whether it still can.
func (s *Surveyor) Removals(ctx context.Context, items []*planner.Item) error {
	var queries []*gateway.Query
	var asked []*planner.Removal
	for _, it := range items {
		removal := it.Removal
		if removal == nil {
			continue
		}
		if it.Existing != nil {
			removal.Instance = *it.Existing
			continue
		}
		called := !planner.Retained(removal.Object) && !s.options.Offline
		var err error
		if called {
			removal.Instance, err = s.Recorded(ctx, removal.Object)
		} else {
			removal.Instance, err = s.codec.Instance(s.state, removal.Object, nil)
		}
		if err != nil {
			return err
		}
		it.Old = removal.Instance.Inputs
		if it.Want != nil {
			it.Diff = resource.Diff(resource.Conceal(it.Old, it.Inputs), resource.Conceal(it.Inputs, it.Old))
		}
		if called && !s.options.NoRefresh {
			queries = append(queries, gateway.NewQuery(removal.Object.Runtime, removal.Instance, runtimes.Recorded))
			asked = append(asked, removal)
		}
	}
	if err := s.gateway.Observe(ctx, queries...); err != nil {
		return err
	}
	for i, removal := range asked {
		answer := queries[i].Answer
		if answer.Ours() {
			removal.Instance = answer.OntoInstance(removal.Instance)
		} else {
			removal.Gone = answer.Presence != runtimes.CannotTell
		}
	}
	if s.options.Offline {
		return nil
	}
	return s.checkDeletes(ctx, items)
}

// checkDeletes asks each runtime whether its deletes would take anything else along.
func (s *Surveyor) checkDeletes(ctx context.Context, items []*planner.Item) error {
	if !slices.ContainsFunc(items, func(it *planner.Item) bool { return it.Removal != nil }) {
		return nil
	}
	deleted := map[string][]runtimes.Instance{}
	kept := map[string][]runtimes.Instance{}
	covered := map[resource.OID]bool{}
	for _, it := range items {
		if removal := it.Removal; removal != nil && !planner.Retained(removal.Object) {
			covered[removal.Object.OID] = true
			if !removal.Gone {
				deleted[removal.Object.Runtime] = append(deleted[removal.Object.Runtime], removal.Instance)
			}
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
