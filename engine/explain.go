package engine

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// explain adds to the steps what only a reader needs: which changes undo drift, and
// how each hook differs from its last run. Nothing that a run does depends on it.
func (s *session) explain(state *snapshot.State, items []*planner.Item) error {
	var pastHooks []resource.Declaration
	if slices.ContainsFunc(items, func(it *planner.Item) bool { return it.StartsHook }) {
		pastHooks = hooksThatRan(state)
	}
	for _, it := range items {
		var err error
		switch {
		case it.StartsHook:
			err = s.compareWithLastRun(state, it, pastHooks, items)
		case len(it.Diff) > 0 && it.Existing != nil && !it.Adopting():
			err = s.markDrift(state, it)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) markDrift(state *snapshot.State, it *planner.Item) error {
	mayHaveDrifted := it.Object.Unverified || it.Observed.Onto(it.Object).Outputs != it.Object.Outputs
	if !mayHaveDrifted || it.Action == plan.Record {
		return nil
	}
	recorded, err := s.codec.Decode(state, it.Object.Outputs)
	if err != nil {
		return err
	}
	it.Drifted = planner.Drifted(it, recorded[0])
	return nil
}

// hooksThatRan lists the hooks of the stack's latest input that are known to have run
// in just that form.
func hooksThatRan(state *snapshot.State) []resource.Declaration {
	rollout, converged := state.Rollout()
	return slices.DeleteFunc(state.Input(), func(d resource.Declaration) bool {
		if d.Rules.Hook == nil {
			return true
		}
		source := d.Rules.Source
		wasDue := slices.ContainsFunc(d.Rules.Hook.Moments, func(m resource.Moment) bool { return m.Occasion == rollout.Releases[source].Occasion })
		finished := converged || rollout.Sources[source].Finished
		return !wasDue || !finished
	})
}

// compareWithLastRun looks for a hook's last run in what that left behind, and else in
// the stack's latest input. It finds nothing for a hook that has never run.
func (s *session) compareWithLastRun(state *snapshot.State, it *planner.Item, pastHooks []resource.Declaration, items []*planner.Item) error {
	var before, after resource.Body
	past, declared := pastFormOf(it, pastHooks, items)
	leftBehind := it.Object.Trigger != "" && it.Object.Rules.Hook != nil && it.Object.Rules.Hook.Variant == it.Want.Rules.Hook.Variant
	switch {
	case leftBehind:
		bodies, err := s.codec.Decode(state, it.Object.Inputs)
		if err != nil {
			return err
		}
		before = bodies[0]
		after = it.New.Inputs
	case declared && len(it.Want.Refers) == 0:
		resources, err := s.codec.Resources(state, []resource.Declaration{past})
		if err != nil {
			return err
		}
		before = link.Text(resources[0].Body)
		after = link.Text(it.Want.Body)
	default:
		return nil
	}
	it.Repeats = true
	it.SinceLastRun = resource.Diff(resource.Conceal(before, before, after), resource.Conceal(after, before, after))
	return nil
}

// pastFormOf returns the past hook that an item continues. Many charts put the revision
// or a random suffix in a hook's name, so failing its own key it takes the likest among
// those of its source and type that have left the input.
func pastFormOf(it *planner.Item, pastHooks []resource.Declaration, items []*planner.Item) (past resource.Declaration, found bool) {
	rules := it.Want.Rules
	longest := 0
	for _, d := range pastHooks {
		if link.ObjectKey(d) == it.Key && d.Rules.Hook.Variant == rules.Hook.Variant {
			return d, true
		}
		alike := d.Rules.Source == rules.Source && d.Type == it.Type && slices.Equal(d.Rules.Hook.Moments, rules.Hook.Moments)
		shared := sharedStart(d.Key, it.Key)
		if !alike || shared <= longest {
			continue
		}
		stillWanted := slices.ContainsFunc(items, func(other *planner.Item) bool { return other.Want != nil && other.Key == link.ObjectKey(d) })
		if !stillWanted {
			past = d
			longest = shared
		}
	}
	return past, longest > 0
}

// sharedStart counts the bytes with which two keys both begin.
func sharedStart(a, b resource.Key) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
