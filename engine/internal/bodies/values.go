package bodies

import (
	"fmt"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Values answers references from the objects of one state, and decodes each object
// only once. It is not safe for concurrent use.
type Values struct {
	codec   *Codec
	state   *snapshot.State
	decoded map[[2]resource.Digest][]resource.Body
}

// Values returns the values of a state, which may go on changing.
func (c *Codec) Values(state *snapshot.State) *Values {
	return &Values{codec: c, state: state, decoded: map[[2]resource.Digest][]resource.Body{}}
}

// Of returns an object's outputs and then its inputs, which is the order in which a
// reference searches them.
func (v *Values) Of(o resource.Object) ([]resource.Body, error) {
	digests := [2]resource.Digest{o.Outputs, o.Inputs}
	known := v.decoded[digests]
	if known != nil {
		return known, nil
	}
	decoded, err := v.codec.Decode(v.state, digests[:]...)
	v.decoded[digests] = decoded
	return decoded, err
}

// Body returns any body that the state holds.
func (v *Values) Body(digest resource.Digest) (resource.Body, error) {
	decoded, err := v.Of(resource.Object{Outputs: digest})
	if err != nil {
		return nil, err
	}
	return decoded[0], nil
}

// Current returns the value that one part of a reference has in the state.
func (v *Values) Current(part resource.Part) (any, error) {
	o, ok := v.state.Current(part.Key)
	if !ok {
		return nil, fmt.Errorf("refers to %s, which does not exist", part.Key)
	}
	decoded, err := v.Of(o)
	if err != nil {
		return nil, err
	}
	return Field(decoded, part)
}

// Field returns the value that part names, from the first of the bodies that has it.
func Field(bodies []resource.Body, part resource.Part) (any, error) {
	value, ok := planner.First(bodies, part.Path)
	if !ok {
		return nil, NoSuchField(part)
	}
	return value, nil
}

// NoSuchField is the error of a reference to a field that its resource lacks.
func NoSuchField(part resource.Part) error {
	return refusal.About(string(part.Key), refusal.ErrNoSuchField, "refers to %s of %s, which has no such field", part.Path, part.Key)
}
