package snapshot

import (
	"errors"
	"fmt"
	"maps"

	"github.com/reckon/reckon/journal/resource"
)

// Check tests every invariant from scratch, and that the indexes and body counts
// which the fold keeps up step by step are what they should be.
func (s *State) Check() error {
	x, err := s.derive()
	switch {
	case err != nil:
	case !maps.Equal(x.identities, s.identities):
		err = errors.New("the index of identities does not match the objects")
	case !maps.Equal(x.busy, s.busy):
		err = errors.New("the index of busy objects does not match the pending calls")
	case !maps.EqualFunc(x.refs, s.bodies, func(refs int, b body) bool { return refs == b.refs }):
		err = errors.New("the bodies are miscounted")
	}
	if err != nil {
		return fmt.Errorf("the state at entry %d is unsound: %w", s.head.Position.Seq, err)
	}
	return nil
}

// derived is what follows from the stored maps of a state.
type derived struct {
	identities map[identity]resource.OID
	busy       map[resource.OID]bool
	refs       map[resource.Digest]int
}

// derive works out the indexes, and fails if an invariant is broken.
func (s *State) derive() (derived, error) {
	x := derived{map[identity]resource.OID{}, map[resource.OID]bool{}, s.references()}
	for oid, o := range s.objects {
		// An object's OID is the number of its Begin, so its inputs were set after that.
		changed := s.changed[oid]
		changedInRange := changed > uint64(oid) && changed <= s.head.Position.Seq
		if o.OID != oid || oid == 0 || !changedInRange {
			return x, fmt.Errorf("%s is object %d, which no Begin made", o.Key, oid)
		}
		if o.Identity == "" {
			continue
		}
		if other, taken := x.identities[identity{o.Runtime, o.Identity}]; taken {
			return x, fmt.Errorf("%s and %s are both %s", o.Key, s.objects[other].Key, o.Identity)
		}
		x.identities[identity{o.Runtime, o.Identity}] = oid
	}
	for key, oid := range s.current {
		o, ok := s.objects[oid]
		if !ok || o.Key != key {
			return x, fmt.Errorf("%s stands for object %d, which does not exist or has another key", key, oid)
		}
	}
	for seq, op := range s.pending {
		oid := op.Object.OID
		_, exists := s.objects[oid]
		isCreate := uint64(oid) == seq
		if !exists && !isCreate {
			return x, fmt.Errorf("%s has a call pending on object %d, which does not exist", op.Step.Key, oid)
		}
		if x.busy[oid] {
			return x, fmt.Errorf("%s has two calls pending", op.Step.Key)
		}
		x.busy[oid] = true
	}
	for d := range x.refs {
		if _, held := s.bodies[d]; !held {
			return x, fmt.Errorf("body %s is missing", d)
		}
	}
	extra := len(s.bodies) - len(x.refs)
	if extra > 0 {
		return x, fmt.Errorf("it holds %d bodies that nothing refers to", extra)
	}
	return x, nil
}

// references counts how often each body is referred to.
func (s *State) references() map[resource.Digest]int {
	refs := make(map[resource.Digest]int, len(s.bodies))
	count := func(digests ...resource.Digest) {
		for _, d := range digests {
			refs[d]++
		}
	}
	for _, o := range s.objects {
		count(o.Bodies()...)
	}
	for _, op := range s.pending {
		count(op.Object.Bodies()...)
	}
	for _, w := range s.watched {
		count(w.Object.Bodies()...)
	}
	for _, d := range s.input {
		count(d.Inputs, d.Config)
	}
	for _, d := range s.settings {
		count(d)
	}
	delete(refs, resource.Digest{})
	return refs
}
