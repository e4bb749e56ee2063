package journal

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/journal/sign"
)

// Signature vouches for an entry, and through its Prev for every entry before it.
type Signature struct {
	// State is the digest of the stack's state: before the start of a run, or after its end.
	// It is signed with the rest of the entry, so that no checkpoint can stand in for history.
	State Hash
	// Covers is the hash that is signed, which is that of the frame without SSH.
	Covers Hash
	// SSH is the signature in its binary form.
	SSH []byte
}

// ErrUnsigned is the error of an entry that has no signature.
var ErrUnsigned = errors.New("unsigned")

// Signer returns the fingerprint of the key that signed e. It is empty unless e has a
// signature that fits it. Whose key that is, only a list of signers can say.
func (e Entry) Signer() string {
	if e.Signature == nil {
		return ""
	}
	key, err := sign.Check(e.Signature.SSH, e.Signature.Covers)
	if err != nil {
		return ""
	}
	return sign.Fingerprint(key)
}

// SignedBy returns the name of the listed signer who signed e. Its error goes on from "is".
func (e Entry) SignedBy(signers *sign.Signers) (string, error) {
	if e.Signature == nil {
		return "", ErrUnsigned
	}
	key, err := sign.Check(e.Signature.SSH, e.Signature.Covers)
	if err != nil {
		return "", errors.New("altered, since its signature does not fit it and the entries before it")
	}
	name, err := signers.Find(key, e.Time)
	if err != nil {
		return "", fmt.Errorf("signed with %w", err)
	}
	return name, nil
}

// Format returns the format that e is written in.
func (e Entry) Format() int {
	if e.Signature != nil {
		return 3
	}
	return FormatOf(e.Payload)
}

// complete signs a frame that was encoded with only the State of s, and returns it with the
// signature at its end.
func (s *Signature) complete(f Frame, key *sign.Key) (_ Frame, err error) {
	s.Covers = f.Hash()
	s.SSH, err = key.Sign(s.Covers)
	f.Data = withHash(append(f.Data, s.SSH...))
	return f, err
}
