// Package sign makes and checks the signatures of journal entries. They are SSH signatures,
// as ssh-keygen -Y makes them, in the namespace "reckon" and over the hexadecimal text of a
// hash. Who may sign is said by a list in the allowed_signers format that git uses.
package sign

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// Namespace keeps a signature that was made for something else, such as a commit, from
// passing for one of an entry.
const Namespace = "reckon"

// Key is a key that can sign.
type Key struct{ signer ssh.Signer }

// NewKey returns the key of any SSH signer.
func NewKey(signer ssh.Signer) *Key { return &Key{signer} }

// Public returns the key's public half.
func (k *Key) Public() ssh.PublicKey { return k.signer.PublicKey() }

// Sign returns the signature of a hash, in its binary form.
func (k *Key) Sign(hash [32]byte) ([]byte, error) {
	signature, err := sshsig.Sign(messageOf(hash), k.signer, sshsig.HashSHA512, Namespace)
	if err != nil {
		return nil, fmt.Errorf("sign with the key %s: %w", Fingerprint(k.Public()), err)
	}
	return signature.Marshal(), nil
}

// Check returns the key that made a signature of a hash, or an error if none did.
func Check(signature []byte, hash [32]byte) (ssh.PublicKey, error) {
	parsed, err := sshsig.ParseSignature(signature)
	if err != nil {
		return nil, err
	}
	return parsed.PublicKey, sshsig.Verify(messageOf(hash), parsed, parsed.PublicKey, parsed.HashAlgorithm, Namespace)
}

func messageOf(hash [32]byte) *strings.Reader { return strings.NewReader(hex.EncodeToString(hash[:])) }

// Fingerprint names a key as ssh-keygen -l does. A certificate goes by the key in it.
func Fingerprint(key ssh.PublicKey) string {
	if certificate, ok := key.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	return ssh.FingerprintSHA256(key)
}
