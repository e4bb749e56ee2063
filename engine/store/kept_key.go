package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"filippo.io/age"

	"github.com/reckon/reckon/snapshot"
)

// keyKeeper is a backend that keeps a key beside its stacks, for those who bring none.
type keyKeeper interface {
	// keyLocation says where the key is kept.
	keyLocation() string
	loadKey(ctx context.Context) (text []byte, found bool, err error)
	// offerKey stores a key unless there is one.
	offerKey(ctx context.Context, text []byte) (taken bool, err error)
}

// keyIsNamed reports whether the user has said which key to use. The key that lies
// in the default file was not chosen for this state, and other runners lack it.
func keyIsNamed() bool { return os.Getenv("RECKON_KEY") != "" || os.Getenv("RECKON_KEY_FILE") != "" }

// keptIdentity is [Stack.Identity] for a state that keeps a key. own is the user's
// key, which was not named, and may be nil. With no key to be had, it returns nil.
func (s *Stack) keptIdentity(ctx context.Context, own *age.X25519Identity) (key *age.X25519Identity, made string, err error) {
	kept, err := loadKeptKey(ctx, s.keeper)
	if err != nil {
		return nil, "", err
	}
	if kept != nil && own != nil {
		key, err = s.chooseKey(ctx, kept, own)
		return key, "", err
	}
	if kept != nil {
		return kept, "", nil
	}
	_, last, err := s.Log.Bounds(ctx)
	if err != nil || last > 0 {
		return own, "", err
	}
	// A reader of a new stack gets no key, as the stack's first run will make its own.
	if !s.Exclusive {
		return nil, "", nil
	}
	return makeKeptKey(ctx, s.keeper)
}

// chooseKey returns the kept key, unless the stack is sealed for the user's own and
// not for that one, as it is when it was restored from the user's folder.
func (s *Stack) chooseKey(ctx context.Context, kept, own *age.X25519Identity) (*age.X25519Identity, error) {
	state, err := snapshot.Load(ctx, s.Log, s.Checkpoints)
	if err != nil {
		return nil, err
	}
	opens := func(key *age.X25519Identity) bool {
		return slices.Contains(state.Keys().Recipients, key.Recipient().String())
	}
	if opens(own) && !opens(kept) {
		return own, nil
	}
	return kept, nil
}

// loadKeptKey returns nil if the state keeps no key yet.
func loadKeptKey(ctx context.Context, keeper keyKeeper) (*age.X25519Identity, error) {
	text, found, err := keeper.loadKey(ctx)
	if !found {
		return nil, err
	}
	return parseKey(keeper.keyLocation(), bytes.NewReader(text))
}

// makeKeptKey offers a new key and returns whichever was stored, since the first
// runs of several stacks may race.
func makeKeptKey(ctx context.Context, keeper keyKeeper) (key *age.X25519Identity, made string, err error) {
	offered, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, "", err
	}
	taken, err := keeper.offerKey(ctx, keyText(offered))
	if err != nil {
		return nil, "", fmt.Errorf("store a new key: %w", err)
	}
	if taken {
		return offered, keeper.keyLocation(), nil
	}
	key, err = loadKeptKey(ctx, keeper)
	switch {
	case err != nil:
		return nil, "", err
	case key == nil:
		return nil, "", errors.New(keeper.keyLocation() + " was removed as soon as it was made")
	case key.String() == offered.String(): // It was taken, and the reply was lost.
		made = keeper.keyLocation()
	}
	return key, made, nil
}
