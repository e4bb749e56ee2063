// Package seal encrypts secret values.
//
// Each stack has a [Ring]: one MAC key, which never changes, and a list of data
// keys, of which the last seals new values. The ring is stored in the journal,
// encrypted with age for the stack's recipients.
//
// A value is encrypted with XChaCha20-Poly1305. Its nonce is its MAC, so equal
// values seal alike and no nonce meets two different values. A reader with no
// key therefore learns a secret's length and whether it equals another secret of
// the same stack, and nothing else.
package seal

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"filippo.io/age"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/reckon/reckon/journal/resource"
)

const keySize = chacha20poly1305.KeySize

// ErrWrongKey is returned when no given identity is a recipient of the ring.
var ErrWrongKey = errors.New("the key does not open this stack's secrets")

// Ring holds a stack's keys. It does not change, and is safe for concurrent use.
type Ring struct {
	// keys is the MAC key followed by each data key, oldest first.
	keys []byte
}

// NewRing makes the keys of a new stack.
func NewRing() *Ring {
	withMACKey := (&Ring{}).Rotate()
	return withMACKey.Rotate()
}

// Rotate returns a ring that seals with a new data key and opens all that r does.
func (r *Ring) Rotate() *Ring {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // it never fails
	return &Ring{slices.Concat(r.keys, key)}
}

// Generation numbers the data key that seals new values, from 1.
func (r *Ring) Generation() int { return len(r.keys)/keySize - 1 }

// Format keeps the keys out of any printed value.
func (*Ring) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, resource.SecretMask) }

// MAC returns a keyed digest of plain that rotation does not change.
func (r *Ring) MAC(plain []byte) []byte {
	h := hmac.New(sha256.New, r.keys[:keySize])
	h.Write(plain)
	return h.Sum(nil)[:chacha20poly1305.NonceSizeX]
}

// Seal encrypts plain with the newest data key.
func (r *Ring) Seal(plain []byte) resource.Sealed {
	n := r.Generation()
	mac := r.MAC(plain)
	aead, _ := chacha20poly1305.NewX(r.key(n)) // it fails only on a key's length

	return resource.Sealed{Key: uint32(n), MAC: mac, Box: aead.Seal(nil, mac, plain, nil)} //nolint:gosec // a small count
}

// Open decrypts s.
func (r *Ring) Open(s resource.Sealed) ([]byte, error) {
	n := int(s.Key)
	if n < 1 || n > r.Generation() || len(s.MAC) != chacha20poly1305.NonceSizeX {
		return nil, fmt.Errorf("open a secret sealed with data key %d: %w", n, ErrWrongKey)
	}
	aead, _ := chacha20poly1305.NewX(r.key(n))
	plain, err := aead.Open(nil, s.MAC, s.Box, nil)
	if err != nil {
		return nil, fmt.Errorf("open a secret sealed with data key %d: %w", n, err)
	}
	return plain, nil
}

// key returns the data key with the number n.
func (r *Ring) key(n int) []byte { return r.keys[n*keySize : (n+1)*keySize] }

// Wrap encrypts the ring for age recipients, given in their text form.
func (r *Ring) Wrap(recipients []string) ([]byte, error) {
	var to []age.Recipient
	for _, text := range recipients {
		recipient, err := age.ParseX25519Recipient(text)
		if err != nil {
			// The text is left out: it might be a private key given by mistake.
			return nil, errors.New("a recipient is not an age public key; one starts with age1")
		}
		to = append(to, recipient)
	}
	var buf bytes.Buffer
	w, err := age.Encrypt(&buf, to...)
	if err != nil {
		return nil, fmt.Errorf("wrap the stack's keys: %w", err)
	}
	if _, err := w.Write(r.keys); err != nil {
		return nil, fmt.Errorf("wrap the stack's keys: %w", err)
	}
	err = w.Close()
	return buf.Bytes(), err
}

// Unwrap opens what [Ring.Wrap] made.
func Unwrap(wrapped []byte, identity *age.X25519Identity) (*Ring, error) {
	r, err := age.Decrypt(bytes.NewReader(wrapped), identity)
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return nil, ErrWrongKey
	}
	if err != nil {
		return nil, fmt.Errorf("unwrap the stack's keys: %w", err)
	}
	keys, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("unwrap the stack's keys: %w", err)
	}
	if len(keys) < 2*keySize || len(keys)%keySize != 0 {
		return nil, fmt.Errorf("unwrap the stack's keys: %d bytes are no key ring", len(keys))
	}
	return &Ring{keys}, nil
}
