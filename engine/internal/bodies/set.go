package bodies

import (
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
)

// Set holds the bodies that an entry may have to bring into the journal.
type Set map[resource.Digest]resource.Body

// Observed returns the bodies of an observation.
func Observed(observed planner.Observation) Set {
	return Set{
		observed.OutputsDigest: observed.Outputs,
		observed.PrivateDigest: observed.Private,
	}
}

// Of returns every body that a step on a wanted resource can refer to.
func Of(it *planner.Item) Set {
	set := Observed(it.Observed)
	set[it.Digest] = it.New.Inputs
	set[it.Want.Config] = it.Want.ConfigBody
	return set
}
