package seal_test

import (
	"errors"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/journal/seal"
)

func TestOnlyARecipientOpensTheRing(t *testing.T) {
	ours, _ := age.GenerateX25519Identity()
	theirs, _ := age.GenerateX25519Identity()
	ring := seal.NewRing()
	wrapped, err := ring.Wrap([]string{ours.Recipient().String()})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := seal.Unwrap(wrapped, theirs); !errors.Is(err, seal.ErrWrongKey) {
		t.Errorf("another key gives %v", err)
	}
	opened, err := seal.Unwrap(wrapped, ours)
	if err != nil {
		t.Fatal(err)
	}
	if plain, err := opened.Open(ring.Seal([]byte("value"))); err != nil || string(plain) != "value" {
		t.Errorf("opened %q, %v", plain, err)
	}
}

func TestARingFromBeforeRotationOpensNothingNew(t *testing.T) {
	old := seal.NewRing()
	rotated := old.Rotate()
	if _, err := old.Open(rotated.Seal([]byte("new"))); !errors.Is(err, seal.ErrWrongKey) {
		t.Errorf("the old ring gives %v", err)
	}
	if plain, err := rotated.Open(old.Seal([]byte("old"))); err != nil || string(plain) != "old" {
		t.Errorf("the new ring opens %q, %v", plain, err)
	}
}

func TestAnAlteredSecretDoesNotOpen(t *testing.T) {
	ring := seal.NewRing()
	sealed := ring.Seal([]byte("value"))
	sealed.Box[0] ^= 1
	if plain, err := ring.Open(sealed); err == nil {
		t.Errorf("it opens as %q", plain)
	}
}

func TestAPrivateKeyGivenAsARecipientIsNotEchoed(t *testing.T) {
	id, _ := age.GenerateX25519Identity()
	if _, err := seal.NewRing().Wrap([]string{id.String()}); err == nil || strings.Contains(err.Error(), id.String()) {
		t.Errorf("got %v", err)
	}
}
