package workspace

import (
	"context"
	"errors"
	"slices"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal"
)

// keyFor returns the key to open a stack with. It is nil for a reader who has none.
func (o Options) keyFor(ctx context.Context, stored *store.Stack) (*age.X25519Identity, error) {
	if o.Key != nil {
		return o.Key, nil
	}
	key, madeIn, err := stored.Identity(ctx)
	if madeIn != "" {
		o.Notify(KeyMade{Path: madeIn})
	}
	return key, err
}

// settingsKey returns the key that opens the project's secret settings.
func (o Options) settingsKey() (*age.X25519Identity, error) {
	if o.Key != nil {
		return o.Key, nil
	}
	return store.FindKey()
}

// EnsureKey makes a key for a stack if there is none, as its first run would. Only
// then does it take the stack's lock.
func (w *Workspace) EnsureKey(ctx context.Context, name string) error {
	stored, err := w.store.Read(ctx, name)
	if err != nil {
		return err
	}
	key, err := w.options.keyFor(ctx, stored)
	err = errors.Join(err, stored.Close())
	if err != nil || key != nil {
		return err
	}
	stack, err := w.Stack(ctx, name, Access{Write: true, Create: true})
	if err != nil {
		return err
	}
	return stack.Close()
}

// KeyChange is a change to who can read a stack's secrets.
type KeyChange struct {
	// Add and Remove hold age public keys. A removed key can still open the secrets
	// that were stored before.
	Add, Remove []string
	// Rotate seals future secrets with a new data key. Removing a key always does.
	Rotate bool
}

func (c KeyChange) rotates() bool { return c.Rotate || len(c.Remove) > 0 }

// Keys says who can read a stack's secrets.
type Keys struct {
	// Recipients are age public keys, in order. Own is that of the key in use, if there is one.
	Recipients []string
	Own        string
	// Generation counts the stack's data keys.
	Generation int
}

// Keys returns who can read the stack's secrets now.
func (s *Stack) Keys() Keys {
	stored := s.State().Keys()
	present := Keys{Recipients: slices.Clone(stored.Recipients), Generation: stored.Generation}
	if s.key != nil {
		present.Own = s.key.Recipient().String()
	}
	return present
}

// PlanKeys returns the keys that a change would leave. It refuses to remove the key
// in use with a [LockOutError], and one that the stack lacks with a [NotRecipientError].
func (s *Stack) PlanKeys(change KeyChange) (Keys, error) {
	if _, err := s.engine.Keyring(); err != nil {
		return Keys{}, err
	}
	present := s.Keys()
	for _, recipient := range change.Remove {
		if !slices.Contains(present.Recipients, recipient) {
			return Keys{}, &NotRecipientError{Recipient: recipient}
		}
		if recipient == present.Own {
			return Keys{}, &LockOutError{Recipient: recipient}
		}
	}

	recipients := slices.Concat(present.Recipients, change.Add)
	recipients = slices.DeleteFunc(recipients, func(recipient string) bool { return slices.Contains(change.Remove, recipient) })
	slices.Sort(recipients)
	planned := Keys{Recipients: slices.Compact(recipients), Own: present.Own, Generation: present.Generation}
	if change.rotates() {
		planned.Generation++
	}
	return planned, nil
}

// ChangeKeys records the keys that [Stack.PlanKeys] returns for a change.
func (s *Stack) ChangeKeys(ctx context.Context, change KeyChange) (engine.Result, error) {
	planned, err := s.PlanKeys(change)
	if err != nil {
		return engine.Result{}, err
	}
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.SetKeys(ctx, planned.Recipients, change.rotates(), s.actor(journal.Actor{}))
	})
}
