package planner

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// cohort is a set of resources that the input orders alike, and that ranks therefore may.
type cohort struct {
	runtime, source string
	stage           resource.Stage
	weight          int
	// rules are the rules that order its applies against groups, as text.
	rules string
}

func cohortOf(it *Item) cohort {
	rules := it.Want.Rules
	onApply := slices.DeleteFunc(slices.Clone(rules.Order), func(rule resource.OrderRule) bool { return rule.OnDelete })
	return cohort{it.Runtime, rules.Source, rules.Stage, rules.Weight, fmt.Sprint(onApply)}
}

// ranked reports whether the item is a write that has a rank.
func (it *Item) ranked() bool {
	if it.Rank.Tier <= 0 || !it.Active() || it.IsHook() {
		return false
	}
	return it.Action == plan.Create || it.Action == plan.Replace || it.Writes()
}

// byRanks starts the writes of each tier once those of the tiers below have been made.
// It waits for nothing to be ready, and a write that fails holds nothing back.
func (o *orderer) byRanks() {
	var cohorts []cohort
	tiers := map[cohort]map[int][]*itemNodes{}
	for _, n := range o.all {
		if !n.item.ranked() {
			continue
		}
		c := cohortOf(n.item)
		if tiers[c] == nil {
			tiers[c] = map[int][]*itemNodes{}
			cohorts = append(cohorts, c)
		}
		tiers[c][n.item.Rank.Tier] = append(tiers[c][n.item.Rank.Tier], n)
	}
	awaited := map[*Item]int{}
	for _, c := range cohorts {
		o.chainTiers(tiers[c], awaited)
	}
}

// chainTiers puts a barrier between each tier of a cohort and the next.
func (o *orderer) chainTiers(tiers map[int][]*itemNodes, awaited map[*Item]int) {
	order := slices.Sorted(maps.Keys(tiers))
	previous := none
	for i := 1; i < len(order); i++ {
		start := o.barrier("the start of tier %d", order[i])
		o.earlier(previous, start, graph.Inferred)
		for _, n := range tiers[order[i-1]] {
			// A write that may itself be waiting for a later tier must not hold that back.
			if o.latestAwaited(n.item, awaited) <= order[i-1] {
				o.earlier(n.apply, start, graph.Inferred)
			}
		}
		for _, n := range tiers[order[i]] {
			if !n.item.Want.Rules.Early {
				o.earlier(start, n.apply, graph.Inferred)
			}
		}
		previous = start
	}
}

// anyTier is what is awaited by a step that waits for something to become ready. Nothing
// says what that takes: a workload may mount a Secret that a custom object has made.
const anyTier = math.MaxInt

// latestAwaited returns the highest tier that an item waits for, directly or not. known
// holds the answers so far.
func (o *orderer) latestAwaited(it *Item, known map[*Item]int) int {
	if tier, ok := known[it]; ok || it.Want == nil {
		return tier
	}
	known[it] = 0 // This ends a cycle, which is reported elsewhere.
	latest := 0
	for _, need := range it.Want.Needs {
		n := o.byKey[need.Key]
		if n == nil {
			continue
		}
		dependency := n.item
		latest = max(latest, o.latestAwaited(dependency, known))
		switch {
		case dependency.Rank.Tier == 0 || dependency.Action == plan.Unchanged:
		case need.Present && !dependency.IsHook(), dependency.Rank.SelfSufficient:
			latest = max(latest, dependency.Rank.Tier)
		default:
			latest = anyTier
		}
	}
	known[it] = latest
	return latest
}
