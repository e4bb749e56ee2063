package survey

import (
	"context"

	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/runtimes"
)

// CheckSuccessors looks up the declared id of each replacement, if that is not the old
// object's. Recovery takes whatever has a declared id for the result of the create, so
// it must be known beforehand that nothing has it.
func (s *Surveyor) CheckSuccessors(ctx context.Context, items []*planner.Item) error {
	var problems spec.Problems
	for _, it := range items {
		replacesExisting := it.Action == plan.Replace && it.Existing != nil
		if !replacesExisting || s.options.Offline {
			continue
		}
		if err := s.checkSuccessor(ctx, it); err != nil {
			problems = append(problems, spec.ProblemOf(it.Want.Pos, string(it.Key), err))
		}
	}
	return problems.Err()
}

func (s *Surveyor) checkSuccessor(ctx context.Context, it *planner.Item) error {
	id := it.Want.Rules.DeclaredID
	if id == "" || id == it.Existing.ID || id == it.Object.Rules.DeclaredID {
		return nil
	}
	query := gateway.NewQuery(it.Runtime, it.New, runtimes.Wanted)
	if err := s.gateway.Observe(ctx, query); err != nil {
		return err
	}
	// A declared id may be another spelling of the id that the old object has.
	if query.Answer.ID == it.Existing.ID {
		return nil
	}
	successor := planner.NewItem(it.Want)
	successor.Observed = query.Answer
	return planner.Conflict(successor, s.options.Choices)
}
