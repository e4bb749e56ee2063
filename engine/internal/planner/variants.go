package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Variants holds the hooks that share their object with another resource, by the
// object's key. Only one resource of each object is matched and surveyed, and the items
// of the others are made from its item.
type Variants map[resource.Key][]*link.Resource

// SplitVariants returns one resource for each object, and the hooks that were set aside.
func SplitVariants(state *snapshot.State, resources []*link.Resource, events HookEvents) ([]*link.Resource, Variants) {
	if !slices.ContainsFunc(resources, func(r *link.Resource) bool { return link.IsVariant(r.Rules) }) {
		return resources, nil
	}
	var keys []resource.Key
	groups := map[resource.Key][]*link.Resource{}
	for _, declared := range resources {
		r := *declared
		r.Key = link.ObjectKey(declared.Declaration)
		if groups[r.Key] == nil {
			keys = append(keys, r.Key)
		}
		groups[r.Key] = append(groups[r.Key], &r)
	}

	var leaders []*link.Resource
	variants := Variants{}
	for _, key := range keys {
		leader := leaderOf(state, groups[key], events)
		leaders = append(leaders, leader)
		for _, r := range groups[key] {
			if r != leader && r.Rules.Hook != nil && len(events.Due(r.Rules)) > 0 {
				variants[key] = append(variants[key], r)
			}
		}
	}
	return leaders, variants
}

// leaderOf picks the resource that stands for an object. That is the ordinary one, until
// a hook after it has had the last word. Among hooks it is one that is due.
func leaderOf(state *snapshot.State, group []*link.Resource, events HookEvents) *link.Resource {
	preferences := []func(r *link.Resource) bool{
		func(r *link.Resource) bool { return r.Rules.Hook != nil && hadLastWord(state, r, events) },
		func(r *link.Resource) bool { return r.Rules.Hook == nil },
		func(r *link.Resource) bool { return len(events.Due(r.Rules)) > 0 },
	}
	for _, preferred := range preferences {
		i := slices.IndexFunc(group, preferred)
		if i >= 0 {
			return group[i]
		}
	}
	return group[0]
}

// hadLastWord reports whether a hook has replaced its object after the main stage of the
// source's revision, or has replaced it and been cleaned up.
func hadLastWord(state *snapshot.State, hook *link.Resource, events HookEvents) bool {
	source := hook.Rules.Source
	moment := resource.Moment{Stage: resource.Post, Occasion: events.rollout.Releases[source].Occasion}
	if !slices.Contains(hook.Rules.Hook.Moments, moment) {
		return false
	}
	trigger := events.Trigger(hook.Rules, moment)
	if o, exists := state.Current(hook.Key); exists {
		return o.Trigger == trigger
	}
	ran := events.Of(source) == "" || events.HasRun(state, source, Done(hook.Key, trigger))
	return ran && hook.Rules.Hook.DeleteOnSuccess
}

// Join adds an item for each variant, straight after the item of its object.
func (v Variants) Join(state *snapshot.State, items []*Item, events HookEvents) (joined []*Item) {
	if len(v) == 0 {
		return items
	}
	for _, leader := range items {
		joined = append(joined, leader)
		if leader.Excluded || leader.Action == plan.Doubt {
			continue
		}
		for _, hook := range v[leader.Key] {
			joined = append(joined, variantItem(leader, hook))
			if !leader.IsHook() && runsFirst(state, leader, hook, events) {
				deferAfterHook(leader)
			}
		}
	}
	return joined
}

func variantItem(leader *Item, hook *link.Resource) *Item {
	it := NewItem(hook)
	it.Object = leader.Object
	it.Observed = leader.Observed
	it.Probed = leader.Probed
	it.Existing = leader.Existing
	it.New = leader.New
	it.New.Inputs = hook.Body
	it.New.Rules = hook.Rules
	it.Digest = hook.Inputs
	it.Inputs = hook.Body
	it.Action = plan.Unchanged
	it.Deferred = len(hook.Refers) > 0
	return it
}

// runsFirst reports whether a hook will replace or clean up an ordinary resource's
// object before that resource's own step.
func runsFirst(state *snapshot.State, ordinary *Item, hook *link.Resource, events HookEvents) bool {
	return slices.ContainsFunc(events.Due(hook.Rules), func(moment resource.Moment) bool {
		trigger := events.Trigger(hook.Rules, moment)
		toCome := !events.HasRun(state, hook.Rules.Source, Done(hook.Key, trigger))
		return moment.Stage == resource.Pre && (toCome || ordinary.Object.Trigger == trigger)
	})
}

// deferAfterHook has a step planned again once the hook before it has run.
func deferAfterHook(it *Item) {
	it.Deferred = true
	it.Note = "a hook of the same name runs first"
	if it.Action != plan.Create && it.Action != plan.Adopt {
		it.Action = plan.Update
	}
}
