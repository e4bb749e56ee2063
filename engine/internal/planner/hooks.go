package planner

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// HookEvents says which hooks a run is due.
type HookEvents struct {
	// Series numbers the runs within which a hook is run once.
	Series int
	// Of gives the occasion of a source, or "" if none of its hooks is due.
	Of func(source string) resource.Occasion
}

// Due lists the moments at which a hook runs on this occasion.
func (o HookEvents) Due(rules resource.Rules) (moments []resource.Moment) {
	for _, stage := range []resource.Stage{resource.Pre, resource.Main, resource.Post} {
		for _, m := range rules.Hook.Moments {
			if m.Stage == stage && m.Occasion == o.Of(rules.Source) {
				moments = append(moments, m)
				break
			}
		}
	}
	return moments
}

// Done names the mark that a finished hook leaves.
func Done(key resource.Key, trigger string) string { return trigger + " " + string(key) }

func momentOf(trigger string) string {
	_, moment, _ := strings.Cut(trigger, "/")
	return moment
}

// Hooks replaces each hook by an item for each moment at which it is due. One
// that is not due stays, idle, so that what it left behind is not pruned.
func Hooks(state *snapshot.State, items []*Item, occasion HookEvents) (out []*Item) {
	for _, it := range items {
		if !it.IsHook() || it.Action == plan.Doubt {
			out = append(out, it)
			continue
		}
		moments := occasion.Due(it.Want.Rules)
		if len(moments) == 0 || it.Excluded {
			it.NotDue, out = true, append(out, it)
			continue
		}
		for _, m := range moments {
			run := *it
			run.Moment, run.Hook, run.Trigger = m, m.String(), fmt.Sprintf("%d/%s", occasion.Series, m)
			decideHook(&run, state.Marked(Done(it.Key, run.Trigger)))
			out = append(out, &run)
		}
	}
	return out
}

func decideHook(it *Item, done bool) {
	o := it.Object
	begun := o.Trigger == it.Trigger && (o.Status == resource.Unready || o.Status == resource.InDoubt)
	switch {
	case done:
		it.Action, it.Note = plan.Unchanged, "it has run in this rollout"
	case begun && (it.Lost() || o.Status == resource.InDoubt):
		it.Action, it.Note = plan.Doubt, HookVanished
	case begun:
		it.Action, it.Note = plan.Run, "an earlier run started it, and it is followed to its end"
	default: // It starts by deleting whatever stands in its place.
		it.Action = plan.Run
		it.StartsHook = true
	}
}

// HookVanished explains a hook that is in doubt.
const HookVanished = "the hook was started, and vanished before its result was seen"

// NeedsCleanUp reports whether o is a hook that has done its work and is to be cleaned up.
func NeedsCleanUp(state *snapshot.State, o resource.Object, always bool) bool {
	if o.Trigger == "" || o.Rules.Hook == nil {
		return false
	}
	done := o.Status == resource.Ready || state.Marked(Done(o.Key, o.Trigger))
	return done && (always || o.Rules.Hook.DeleteOnSuccess)
}
