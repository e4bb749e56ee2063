package planner

import (
	"cmp"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Observation is what a target showed of an object, with the digests of its bodies.
type Observation struct {
	runtimes.Live
	OutputsDigest, PrivateDigest resource.Digest
}

// Ours reports whether the target holds an object of this stack.
func (obs Observation) Ours() bool {
	return obs.Presence == runtimes.Present || obs.Presence == runtimes.Terminating
}

// Onto returns the record o with what was observed. Version and Status are left to
// the caller, since what they may become depends on how the object was observed.
func (obs Observation) Onto(o resource.Object) resource.Object {
	o.ID = cmp.Or(obs.ID, o.ID)
	o.Location = cmp.Or(obs.Location, o.Location)
	if !o.Rules.ReadOnly {
		o.Identity = cmp.Or(obs.Identity, o.Identity)
	}
	if obs.Outputs != nil {
		o.Outputs = obs.OutputsDigest
		o.Shape = obs.Shape
	}
	if obs.Private != nil {
		o.Private = obs.PrivateDigest
	}
	return o
}

// OntoInstance returns the decoded object o with what was observed.
func (obs Observation) OntoInstance(o runtimes.Instance) runtimes.Instance {
	o.ID = cmp.Or(obs.ID, o.ID)
	o.Identity = cmp.Or(obs.Identity, o.Identity)
	o.Location = cmp.Or(obs.Location, o.Location)
	o.Version = obs.Version
	if obs.Outputs != nil {
		o.Outputs = obs.Outputs
	}
	if obs.Private != nil {
		o.Private = obs.Private
	}
	return o
}
