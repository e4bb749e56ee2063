// Package survey looks at the targets on the planner's behalf. It asks the runtimes
// what the planner's passes need to know, and writes their answers into the items.
// It changes no target, and journals nothing.
package survey

import (
	"context"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Options are those of the engine's options that bear on looking at the targets.
type Options struct {
	Choices planner.Choices
	// Offline contacts no target, and NoRefresh trusts the state for what it records.
	Offline, NoRefresh bool
	// MayBeElsewhere says that the run was begun on a machine with other folders.
	MayBeElsewhere bool
	// Thorough has the targets check creates too.
	Thorough bool
	// Parallel bounds the calls in flight.
	Parallel int
	// Setting gives the present value of a setting of the project. It may be nil.
	Setting func(key string) (any, error)
	// TakenOver reports whether an object was adopted or imported, and not made.
	TakenOver func(context.Context, resource.OID) (bool, error)
}

// Surveyor surveys against one state. Only [Surveyor.Decide] may be called from
// several goroutines at once.
type Surveyor struct {
	state   *snapshot.State
	gateway *gateway.Gateway
	codec   *bodies.Codec
	values  *bodies.Values
	options Options

	// input is the input that is being planned, if there is one.
	input []*link.Resource
	// superseded maps a recorded Config to the one that the input has in its place.
	superseded map[resource.Digest]resource.Body
	// working holds, for each recorded Config, the one whose credentials are accepted.
	working map[Connection]resource.Body
	// reread holds the values that read-only objects have now.
	reread map[resource.OID]resource.Body
}

// New returns a surveyor of a state, which may go on changing between its calls.
func New(state *snapshot.State, g *gateway.Gateway, codec *bodies.Codec, options Options) *Surveyor {
	return &Surveyor{
		state:      state,
		gateway:    g,
		codec:      codec,
		values:     codec.Values(state),
		options:    options,
		superseded: map[resource.Digest]resource.Body{},
		working:    map[Connection]resource.Body{},
		reread:     map[resource.OID]resource.Body{},
	}
}

// State returns the state that is being surveyed.
func (s *Surveyor) State() *snapshot.State { return s.state }
