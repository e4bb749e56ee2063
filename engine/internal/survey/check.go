package survey

import (
	"context"
	"slices"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// CheckCreates has the runtimes check each object that the run would make, so that a
// faulty one stops it before its first write. The target itself is asked for a preview,
// and for a run that would leave more behind than new objects if it stopped half way.
func (s *Surveyor) CheckCreates(ctx context.Context, items []*planner.Item) error {
	if s.options.Offline {
		return nil
	}
	muchAtStake := slices.ContainsFunc(items, leavesAMark)
	changing := map[resource.Key]bool{}
	var creates []*planner.Item
	for _, it := range items {
		changing[it.Key] = changing[it.Key] || it.MayChangeTarget()
		makesObject := it.Action == plan.Create || it.Action == plan.Replace || it.StartsHook
		if makesObject && it.Probed && s.gateway.ChecksCreates(it.Runtime) {
			creates = append(creates, it)
		}
	}

	errs := parallel.Each(len(creates), s.options.Parallel, func(i int) error {
		it := creates[i]
		// What the input says must come first may be what lets the target accept this.
		prepared := slices.ContainsFunc(it.Want.Needs, func(need resource.Need) bool { return !need.Inferred && changing[need.Key] })
		previewed := s.options.Thorough && it.Action == plan.Create
		change := runtimes.Change{New: it.New, Seed: it.Seed, Thorough: previewed || muchAtStake && !prepared}
		change.New.Stamp = ""
		note, err := s.gateway.CheckCreate(ctx, it.Runtime, change)
		if it.Note == "" {
			it.Note = note
		}
		return err
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var problems spec.Problems
	for i, err := range errs {
		if err != nil {
			problems = append(problems, creates[i].ProblemOf(err))
		}
	}
	return slices.Compact(problems).Err() // A hook has an item for each of its moments.
}

// leavesAMark reports whether a step does more than add an object that could be deleted again.
func leavesAMark(it *planner.Item) bool {
	switch it.Action {
	case plan.Run, plan.Replace, plan.Delete:
		return true
	case plan.Create:
		return it.Want.Rules.Irreversible
	}
	return it.Writes()
}
