package planner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/journal/resource"
)

// span is the first and last node of some work.
type span struct{ first, last int }

// level is a place in the order of one source.
type level struct {
	source string
	stage  resource.Stage
	weight int
}

// afterAll is the weight at which a stage cleans up after its hooks.
const afterAll = math.MaxInt

func (l level) String() string {
	stage := map[resource.Stage]string{resource.Pre: "the pre stage", resource.Main: "the main stage", resource.Post: "the post stage"}[l.stage]
	if l.weight == afterAll {
		return "the clean-up of " + stage
	}
	return fmt.Sprintf("weight %d of %s", l.weight, stage)
}

// byStages runs each source's stages and weights from low to high, and its
// deletes from high to low.
func (o *orderer) byStages() {
	forward := map[level][]span{}
	backward := map[level][]span{}
	var early []int
	add := func(levels map[level][]span, l level, s span) { levels[l] = append(levels[l], s) }
	for _, p := range o.all {
		if p.pruned() && !p.item.Removal.Object.Rules.Early {
			r := p.item.Removal.Object.Rules
			add(backward, level{r.Source, -r.Stage, -r.Weight}, span{p.remove, p.remove})
			if o.options.Destroying {
				add(forward, level{r.Source, resource.Main, 0}, span{p.remove, p.remove})
			}
		}
		if p.item.Want == nil || p.apply == none {
			continue
		}
		r := p.item.Want.Rules
		switch {
		case p.item.IsHook():
			stage := stageOfHook(p.item)
			add(forward, level{r.Source, stage, r.Weight}, span{p.apply, p.done})
			if p.cleanUp != none {
				add(forward, level{r.Source, stage, afterAll}, span{p.cleanUp, p.cleanUp})
			}
		case r.Early:
			early = append(early, p.done)
		default:
			add(forward, level{r.Source, r.Stage, r.Weight}, span{p.first(), p.done})
		}
	}
	o.chain(forward, graph.Hard)
	o.chain(backward, graph.Inferred)

	start := o.barrier("the start of the stages")
	for _, n := range early {
		o.before(n, start, graph.Inferred)
	}
	for _, l := range sortedLevels(forward) {
		for _, s := range forward[l] {
			if l.stage == resource.Pre {
				o.before(start, s.first, graph.Hard)
			}
		}
	}
}

// stageOfHook returns the stage in which a hook runs. For one in doubt no moment was
// looked at, so that is its earliest, which holds back the most.
func stageOfHook(it *Item) resource.Stage {
	if it.Trigger != "" {
		return it.Moment.Stage
	}
	stage := resource.Post
	for _, m := range it.Want.Rules.Hook.Moments {
		stage = min(stage, m.Stage)
	}
	return stage
}

func sortedLevels(levels map[level][]span) []level {
	return slices.SortedFunc(maps.Keys(levels), func(a, b level) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.stage, b.stage), cmp.Compare(a.weight, b.weight))
	})
}

// chain puts a barrier between each level of a source and the next.
func (o *orderer) chain(levels map[level][]span, strength graph.Strength) {
	sorted := sortedLevels(levels)
	previous := none
	for i := 1; i < len(sorted); i++ {
		if sorted[i-1].source != sorted[i].source {
			previous = none
			continue
		}
		b := o.barrier("the start of %s", sorted[i])
		o.before(previous, b, strength)
		for _, s := range levels[sorted[i-1]] {
			o.before(s.last, b, strength)
		}
		for _, s := range levels[sorted[i]] {
			o.before(b, s.first, strength)
		}
		previous = b
	}
}
