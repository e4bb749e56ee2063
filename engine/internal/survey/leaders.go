package survey

import (
	"context"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
)

// noteLeaders tells each item of a wave which of the resources that it is replaced with
// have, or are about to have, another object than the one that it was made with.
func (s *Surveyor) noteLeaders(ctx context.Context, wave []*planner.Item, byKey map[resource.Key]*planner.Item) error {
	for _, it := range wave {
		if it.Object.OID == 0 || !it.Active() {
			continue
		}
		for _, key := range it.Want.Rules.ReplaceWith {
			leader := planner.LeaderOf(s.state, key, byKey[key])
			madeWith := leader.MadeWith(it.Object)
			replaced, err := s.replacedSince(ctx, leader, madeWith)
			if err != nil {
				return err
			}
			if replaced {
				it.Follows = append(it.Follows, resource.Edge{Key: key, OID: madeWith})
			}
		}
	}
	return nil
}

// replacedSince reports whether a leader has left the given object behind. One that was
// forgotten and then imported or adopted has a new record, and is no new thing.
func (s *Surveyor) replacedSince(ctx context.Context, leader planner.Leader, old resource.OID) (bool, error) {
	switch {
	case old == 0:
		return false, nil
	case leader.Remade:
		return true, nil
	case leader.Object == 0 || leader.Object == old:
		return false, nil
	}
	takenOver, err := s.options.TakenOver(ctx, leader.Object)
	return !takenOver, err
}
