package planner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Importer decides whether objects that were found can be taken into a stack.
type Importer struct {
	state *snapshot.State
	// keys and names hold what the earlier objects of the same import have taken.
	keys  map[resource.Key]bool
	names map[Name]bool
}

// NewImporter starts one import into a state.
func NewImporter(state *snapshot.State) *Importer {
	return &Importer{state: state, keys: map[resource.Key]bool{}, names: map[Name]bool{}}
}

// Namesakes is what is known of the stack's objects that have the id of one which is imported.
type Namesakes struct {
	// Same is another key that stands for the same thing, if there is one.
	Same resource.Key
	// KeyIsElsewhere says that the object under its own key is in another target.
	KeyIsElsewhere bool
}

// Step returns the step that imports o, which is unchanged if the stack has o already.
func (im *Importer) Step(o resource.Object, namesakes Namesakes) (plan.Step, error) {
	step := ItemOf(o, plan.Import).Step
	nameTwice := o.Identity != "" && im.names[NameOf(o)]
	if im.keys[o.Key] || nameTwice {
		return step, errors.New("is imported twice; name it once")
	}
	im.keys[o.Key] = true
	im.names[NameOf(o)] = true

	current, keyTaken := im.state.Current(o.Key)
	keyInDoubt := slices.ContainsFunc(im.state.Pending(), func(op snapshot.Op) bool { return op.Object.Key == o.Key })
	holder, nameTaken := im.state.Holder(o.Runtime, o.Identity)
	switch {
	case keyTaken && NameOf(current) == NameOf(o) && current.ID == o.ID && !namesakes.KeyIsElsewhere:
		step.Action = plan.Unchanged
		step.Note = "the stack has it already"
	case keyTaken || keyInDoubt:
		return step, refusal.New(refusal.ErrKeyTaken, "already stands for another object")
	case nameTaken:
		return step, fmt.Errorf("is already in the stack as %s", holder.Key)
	case namesakes.Same != "":
		step.Note = fmt.Sprintf("it is the same thing as %s; keep only one of the two in the input", namesakes.Same)
	}
	return step, nil
}
