package survey

import (
	"context"
	"slices"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Namesakes compares an object that is to be imported with withID, those of the stack that have its id.
// An id alone tells little: it may repeat on another server, or even on the same one.
func (s *Surveyor) Namesakes(ctx context.Context, o resource.Object, found runtimes.Instance, withID []resource.Object) (planner.Namesakes, error) {
	var namesakes planner.Namesakes
	if o.Identity != "" || o.ID == "" {
		return namesakes, nil
	}
	layout := s.gateway.Layout(o.Runtime)
	for _, other := range withID {
		if planner.KindOf(other) != planner.KindOf(o) || other.Rules.ReadOnly {
			continue
		}
		recorded, err := s.Recorded(ctx, other)
		if err != nil {
			return namesakes, err
		}
		if other.Key == o.Key {
			namesakes.KeyIsElsewhere = layout.Apart(recorded.Config, found.Config)
			continue
		}
		same, err := s.shareAnAlias(ctx, o.Runtime, recorded, found)
		if err != nil {
			return namesakes, err
		}
		if same {
			namesakes.Same = other.Key
		}
	}
	return namesakes, nil
}

func (s *Surveyor) shareAnAlias(ctx context.Context, runtime string, a, b runtimes.Instance) (bool, error) {
	first, err := s.gateway.Aliases(ctx, runtime, a)
	if err != nil {
		return false, err
	}
	second, err := s.gateway.Aliases(ctx, runtime, b)
	return slices.ContainsFunc(first, func(alias planner.Alias) bool { return slices.Contains(second, alias) }), err
}
