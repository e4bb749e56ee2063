// Package survey looks at the targets on the planner's behalf. It asks the runtimes
// what the planner's passes need to know, and writes their answers into the items.
// It changes no target, and journals nothing.
package survey

import (
	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/snapshot"
)

// Options are those of the engine's options that bear on looking at the targets.
type Options struct {
	Choices planner.Choices
	// Offline contacts no target, and NoRefresh trusts the state for what it records.
	Offline, NoRefresh bool
	// Thorough has the targets check creates too.
	Thorough bool
	// Parallel bounds the calls in flight.
	Parallel int
}

// Surveyor surveys against one state. Only [Surveyor.Decide] may be called from
// several goroutines at once.
type Surveyor struct {
	state   *snapshot.State
	gateway *gateway.Gateway
	codec   *bodies.Codec
	values  *bodies.Values
	options Options
	configs configs
}

// New returns a surveyor of a state, which may go on changing between its calls.
func New(state *snapshot.State, g *gateway.Gateway, codec *bodies.Codec, options Options) *Surveyor {
	return &Surveyor{
		state:   state,
		gateway: g,
		codec:   codec,
		values:  codec.Values(state),
		options: options,
		configs: newConfigs(),
	}
}

// State returns the state that is being surveyed.
func (s *Surveyor) State() *snapshot.State { return s.state }
