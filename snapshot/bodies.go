package snapshot

import (
	"fmt"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// admit takes in the bodies that an entry brings, and retains all that it names.
func (s *State) admit(blobs []journal.Blob, named []resource.Digest) error {
	for _, b := range blobs {
		if _, held := s.bodies[b.Digest]; !held {
			s.bodies[b.Digest] = body{data: b.Data}
		}
	}
	for _, d := range named {
		_, held := s.bodies[d]
		if !held && !d.IsZero() {
			return fmt.Errorf("body %s is missing", d)
		}
	}
	s.retain(named...)
	for _, b := range blobs {
		if s.bodies[b.Digest].refs == 0 {
			return fmt.Errorf("nothing refers to body %s", b.Digest)
		}
	}
	return nil
}

// retain and release count the references to bodies. One that has none left is dropped.
func (s *State) retain(digests ...resource.Digest) { s.count(digests, 1) }

func (s *State) release(digests ...resource.Digest) { s.count(digests, -1) }

func (s *State) count(digests []resource.Digest, by int) {
	for _, d := range digests {
		if d.IsZero() {
			continue
		}
		b := s.bodies[d]
		b.refs += by
		if b.refs > 0 {
			s.bodies[d] = b
		} else {
			delete(s.bodies, d)
		}
	}
}
