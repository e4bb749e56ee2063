package engine

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// bodies holds what an entry may have to bring into the journal.
type bodies map[resource.Digest]resource.Body

func (b bodies) withSeen(seen planner.Sighting) bodies {
	b[seen.OutputsDigest], b[seen.PrivateDigest] = seen.Outputs, seen.Private
	return b
}

// bodiesOf returns every body that a step on it can refer to.
func bodiesOf(it *planner.Item) bodies {
	return bodies{it.Digest: it.New.Inputs, it.Want.Config: it.Want.ConfigBody}.withSeen(it.Seen)
}

// blobs is where stored bodies are found: a state, or a saved plan.
type blobs interface {
	Blob(d resource.Digest) ([]byte, bool)
}

// open decodes stored bodies, and learns their secrets.
func (s *session) open(from blobs, digests ...resource.Digest) ([]resource.Body, error) {
	opened := make([]resource.Body, len(digests))
	for i, d := range digests {
		if d.IsZero() {
			continue
		}
		data, ok := from.Blob(d)
		if !ok {
			return nil, fmt.Errorf("body %s is not stored", d)
		}
		var err error
		if opened[i], err = resource.Decode(data, s.stack.ring); err != nil {
			return nil, err
		}
		s.redactor.Learn(opened[i])
	}
	return opened, nil
}

// sum returns the digest of a body, and learns its secrets.
func (s *session) sum(b resource.Body) (resource.Digest, error) {
	s.redactor.Learn(b)
	return resource.Sum(b, s.stack.ring)
}

func (s *session) stamp(oid resource.OID) string { return fmt.Sprintf("%s/%d", s.stack.id, oid) }

// instance opens an object, whose target is reached with config. inputs spares
// decoding them, if the caller has them at hand.
func (s *session) instance(state *snapshot.State, o resource.Object, config, inputs resource.Body) (runtimes.Instance, error) {
	if inputs != nil {
		o.Inputs = resource.Digest{}
	}
	b, err := s.open(state, o.Inputs, o.Outputs, o.Private)
	if err != nil {
		return runtimes.Instance{}, fmt.Errorf("%s: %w", o.Key, err)
	}
	if inputs == nil {
		inputs = b[0]
	}
	return runtimes.Instance{
		Key: o.Key, Type: o.Type, ID: o.ID, Identity: o.Identity, Location: o.Location, Version: o.Version, Stamp: s.stamp(o.OID),
		Config: config, Inputs: inputs, Outputs: b[1], Private: b[2], Rules: o.Rules, Status: o.Status,
	}, nil
}

// instanceFor opens an object of a wanted resource.
func (s *session) instanceFor(state *snapshot.State, o resource.Object, it *planner.Item) (runtimes.Instance, error) {
	var inputs resource.Body
	if o.Inputs == it.Digest {
		inputs = it.New.Inputs
	}
	return s.instance(state, o, it.New.Config, inputs)
}

// sight makes what a target showed fit for the journal. Whatever is secret in the
// given bodies, from which it was derived, is secret in it too.
func (s *session) sight(live runtimes.Live, sources ...resource.Body) (seen planner.Sighting, err error) {
	seen.Live = live
	if live.Outputs != nil {
		seen.Outputs = resource.Conceal(live.Outputs, sources...)
	}
	var errOutputs, errPrivate error
	seen.OutputsDigest, errOutputs = s.sum(seen.Outputs)
	seen.PrivateDigest, errPrivate = s.sum(seen.Private)
	seen.Detail = s.redactor.Redact(seen.Detail)
	return seen, errors.Join(errOutputs, errPrivate)
}

// sourcesOf returns the bodies from which the result of a change may derive. A
// target can keep a secret that the input dropped long ago, so the old outputs are
// among them. They are moved aside: their secrets count by content, and not by place.
func sourcesOf(c runtimes.Change) []resource.Body {
	if c.Old == nil {
		return []resource.Body{c.New.Inputs}
	}
	return []resource.Body{c.New.Inputs, c.Old.Inputs, {"(old outputs)": c.Old.Outputs}}
}

// latest returns o with what was seen of it.
func latest(o runtimes.Instance, seen planner.Sighting) runtimes.Instance {
	names := seen.Onto(resource.Object{ID: o.ID, Identity: o.Identity, Location: o.Location})
	o.ID, o.Identity, o.Location, o.Version = names.ID, names.Identity, names.Location, seen.Version
	if seen.Outputs != nil {
		o.Outputs = seen.Outputs
	}
	if seen.Private != nil {
		o.Private = seen.Private
	}
	return o
}

// resourcesOf opens the declarations of a stored input.
func (s *session) resourcesOf(from blobs, declarations []resource.Declaration) ([]*link.Resource, error) {
	resources := make([]*link.Resource, len(declarations))
	for i, d := range declarations {
		b, err := s.open(from, d.Inputs, d.Config)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.Key, err)
		}
		resources[i] = &link.Resource{Declaration: d, Body: b[0], ConfigBody: b[1], Refers: link.Referenced(b...)}
	}
	return resources, nil
}

// valueCache opens the outputs and inputs of objects that references lead to.
type valueCache struct {
	*session
	opened map[[2]resource.Digest][]resource.Body
}

func (c *valueCache) of(state *snapshot.State, o resource.Object) (b []resource.Body, err error) {
	key := [2]resource.Digest{o.Outputs, o.Inputs}
	if b = c.opened[key]; b != nil {
		return b, nil
	}
	if c.opened == nil {
		c.opened = map[[2]resource.Digest][]resource.Body{}
	}
	c.opened[key], err = c.open(state, key[:]...)
	return c.opened[key], err
}

func noSuchField(p resource.Part) error {
	return fmt.Errorf("refers to %s of %s, which has no such field; 'reckon show %[2]s' lists those that it has", p.Path, p.Key)
}
