package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// HookEvents says which hooks a run is due.
type HookEvents struct {
	// Series numbers the runs within which a hook is run once, unless its source's
	// revision began earlier.
	Series int
	// Of gives the occasion of a source, or "" if none of its hooks is due.
	Of func(source string) resource.Occasion

	rollout journal.Rollout
}

// HookEventsOf returns the events of an unfinished rollout that deploys an input.
func HookEventsOf(rollout journal.Rollout) HookEvents {
	return HookEvents{Series: rollout.Number, rollout: rollout, Of: func(source string) resource.Occasion {
		if rollout.Sources[source].Finished {
			return ""
		}
		return rollout.Releases[source].Occasion
	}}
}

// Always returns the events with one occasion for every source.
func (e HookEvents) Always(occasion resource.Occasion) HookEvents {
	e.Of = func(string) resource.Occasion { return occasion }
	return e
}

// Due lists the moments at which a hook runs on this occasion.
func (e HookEvents) Due(rules resource.Rules) (moments []resource.Moment) {
	for _, stage := range []resource.Stage{resource.Pre, resource.Main, resource.Post} {
		moment := resource.Moment{Stage: stage, Occasion: e.Of(rules.Source)}
		if slices.Contains(rules.Hook.Moments, moment) {
			moments = append(moments, moment)
		}
	}
	return moments
}

// Trigger names the one run that a hook gets at a moment, as in "7/pre-upgrade".
func (e HookEvents) Trigger(rules resource.Rules, moment resource.Moment) string {
	series := cmp.Or(e.rollout.Sources[rules.Source].Since, e.Series)
	if rules.Hook.Variant != 0 {
		return fmt.Sprintf("%d#%d/%s", series, rules.Hook.Variant, moment)
	}
	return fmt.Sprintf("%d/%s", series, moment)
}

// HasRun reports whether a hook has left its mark, in this rollout or in an earlier one
// that worked on the same revision of its source.
func (e HookEvents) HasRun(state *snapshot.State, source, mark string) bool {
	return state.Marked(mark) || slices.Contains(e.rollout.Sources[source].Done, mark)
}

// Done names the mark that a finished hook leaves.
func Done(key resource.Key, trigger string) string { return trigger + " " + string(key) }

func momentOf(trigger string) string {
	_, moment, _ := strings.Cut(trigger, "/")
	return moment
}

// Hooks replaces each hook by an item for each moment at which it is due. One
// that is not due stays, idle, so that what it left behind is not pruned.
func Hooks(state *snapshot.State, items []*Item, events HookEvents) (out []*Item) {
	for _, it := range items {
		if !it.IsHook() || it.Action == plan.Doubt {
			out = append(out, it)
			continue
		}
		rules := it.Want.Rules
		moments := events.Due(rules)
		if len(moments) == 0 || it.Excluded {
			it.NotDue = true
			out = append(out, it)
			continue
		}
		for _, moment := range moments {
			run := *it
			run.Moment = moment
			run.Hook = moment.String()
			run.Trigger = events.Trigger(rules, moment)
			decideHook(&run, events.HasRun(state, rules.Source, Done(it.Key, run.Trigger)))
			out = append(out, &run)
		}
	}
	remakePassiveHooks(out)
	releaseStrayObjects(out)
	return out
}

// SpareAdopted leaves out of an undo each hook that would begin by deleting an object of its
// name which the failed apply only adopted. It returns those hooks.
func SpareAdopted(items []*Item, adopted func(Name) bool) (left []*Item) {
	for _, it := range items {
		if it.IsHook() && it.Object.Rules.Hook == nil && it.Exists() && adopted(Name{it.Runtime, it.New.Identity}) {
			it.Excluded = true
			it.releaseObject()
			left = append(left, it)
		}
	}
	return left
}

// releaseStrayObjects takes from each hook that has nothing left to run an object which
// none of its moments made, such as one whose create landed late under the same name. No
// step of the hook would delete that, so it is left to be pruned.
func releaseStrayObjects(items []*Item) {
	hasWork := map[resource.Key]bool{}
	moments := map[string]bool{}
	for _, it := range items {
		if it.Trigger != "" {
			moments[Done(it.Key, it.Trigger)] = true
		}
		finishedHook := it.IsHook() && it.Action == plan.Unchanged
		if !finishedHook {
			hasWork[it.Key] = true
		}
	}
	for _, it := range items {
		if it.Trigger == "" || it.Object.OID == 0 || hasWork[it.Key] {
			continue
		}
		ofAnotherMoment := it.Object.Status != resource.Ready && !moments[Done(it.Key, it.Object.Trigger)]
		if it.Object.Rules.Hook == nil || ofAnotherMoment {
			it.releaseObject()
		}
	}
}

func decideHook(it *Item, done bool) {
	o := it.Object
	begun := o.Trigger == it.Trigger && (o.Status == resource.Unready || o.Status == resource.InDoubt)
	switch {
	case done:
		it.Action = plan.Unchanged
		it.Note = "it has run in this rollout"
	case begun && (it.Lost() || o.Status == resource.InDoubt):
		it.Action = plan.Doubt
		it.Note = HookVanished
	case begun:
		it.Action = plan.Run
		it.Note = "an earlier run started it, and it is followed to its end"
	default: // It starts by deleting whatever stands in its place.
		it.Action = plan.Run
		it.StartsHook = true
	}
}

// HookVanished explains a hook that is in doubt.
const HookVanished = "the hook was started, and vanished before its result was seen"

// stage is the hooks of one source that run at one moment.
type stage struct {
	source string
	moment resource.Moment
}

func stageOf(hook *Item) stage { return stage{hook.Want.Rules.Source, hook.Moment} }

// remakePassiveHooks brings back what was cleaned up after a failure, such as a hook's
// ServiceAccount, for as long as a hook of its stage is still to run.
func remakePassiveHooks(items []*Item) {
	unfinished := map[stage]bool{}
	for _, it := range items {
		if it.Trigger != "" && it.Action == plan.Run {
			unfinished[stageOf(it)] = true
		}
	}
	for _, it := range items {
		if it.Trigger == "" || it.Action != plan.Unchanged || it.Exists() {
			continue
		}
		hook := it.Want.Rules.Hook
		if hook.Passive && hook.DeleteOnSuccess && unfinished[stageOf(it)] {
			it.Action = plan.Run
			it.StartsHook = true
			it.Note = "it was cleaned up, and the hooks that are still to run may need it"
		}
	}
}

// NeedsCleanUp reports whether o is a hook that has done its work and is to be cleaned up.
func NeedsCleanUp(state *snapshot.State, o resource.Object, always bool) bool {
	if o.Trigger == "" || o.Rules.Hook == nil {
		return false
	}
	done := o.Status == resource.Ready || state.Marked(Done(o.Key, o.Trigger))
	return done && (always || o.Rules.Hook.DeleteOnSuccess)
}

// CleanUpsAfter returns a schedule that cleans up the stages in which hooks have failed.
// It passes over a hook whose last call has no known outcome, which is for recovery.
func CleanUpsAfter(state *snapshot.State, failed, items []*Item) *Schedule {
	busy := map[resource.Key]bool{}
	for _, op := range state.Pending() {
		busy[op.Object.Key] = true
	}
	var nodes []Node
	for _, it := range items {
		inStage := func(hook *Item) bool { return stageOf(hook) == stageOf(it) }
		if it.Trigger != "" && !busy[it.Key] && !slices.Contains(failed, it) && slices.ContainsFunc(failed, inStage) {
			nodes = append(nodes, Node{Phase: CleanUp, Item: it})
		}
	}
	unordered, _ := graph.New(len(nodes), nil)
	return &Schedule{Nodes: nodes, Graph: unordered}
}
