package snapshot

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/reckon/reckon/journal"
)

// signedHead is the part of the header that a later run acts on. The rest only describes
// runs, and may gain fields without changing a digest.
type signedHead struct {
	Journal   string          `msgpack:"journal"`
	Keys      journal.Keys    `msgpack:"keys"`
	Rollout   journal.Rollout `msgpack:"rollout"`
	Converged bool            `msgpack:"converged"`
	LastGood  int             `msgpack:"lastGood"`
	Tables    journal.Hash    `msgpack:"tables"`
}

// Digest sums up all that a run would take from s. A signed entry carries it.
func (s *State) Digest() (journal.Hash, error) { return s.digestWith(s.head) }

// DigestAfter returns the digest that s will have once its open run has ended.
func (s *State) DigestAfter(end journal.RunFinished) (journal.Hash, error) {
	head := s.head
	head.finish(end)
	return s.digestWith(head)
}

func (s *State) digestWith(head header) (journal.Hash, error) {
	if s.tablesSum == nil {
		rows, err := s.rows()
		if err != nil {
			return journal.Hash{}, err
		}
		sum := sumOfTables(rows)
		s.tablesSum = &sum
	}
	w := newRowWriter()
	data := w.encode(w.generic(&signedHead{head.Journal, head.Keys, head.Rollout, head.Converged, head.LastGood, *s.tablesSum}))
	return sha256.Sum256(data), w.err
}

func sumOfTables(rows []row) (sum journal.Hash) {
	hash := sha256.New()
	var sizes []byte
	for _, r := range rows {
		if r.key[0] == headTable {
			continue
		}
		sizes = binary.AppendUvarint(binary.AppendUvarint(sizes[:0], uint64(len(r.key))), uint64(len(r.value)))
		hash.Write(sizes)
		hash.Write(r.key)
		hash.Write(r.value)
	}
	hash.Sum(sum[:0])
	return sum
}

// ErrNotTheSignedState says that a state differs from the one that an entry's signer had.
var ErrNotTheSignedState = errors.New("altered, since the state is not the one that was signed")

// CheckSigned returns [ErrNotTheSignedState] unless s, into which the signed entry e is
// about to be folded, is the state that its signer had.
func (s *State) CheckSigned(e journal.Entry) error {
	head := s.head
	if end, ends := e.Payload.(journal.RunFinished); ends {
		head.finish(end)
	}
	digest, err := s.digestWith(head)
	if err == nil && digest != e.Signature.State {
		return ErrNotTheSignedState
	}
	return err
}
