package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"filippo.io/age"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/journal/seal"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Config is what a stack is opened with. Name and Log are required.
type Config struct {
	Name string
	Log  journal.Log
	// Checkpoints spares opening the stack a full replay.
	Checkpoints snapshot.Checkpoints
	// Exclusive says that the caller holds the stack's lock, which any write needs.
	Exclusive bool
	// Dir is as in [runtimes.Env].
	Dir string
	// Identity opens the stack's secrets. A new stack is sealed for it.
	Identity *age.X25519Identity
	// SignKey, if it is not nil, signs the start and the end of each run.
	SignKey *sign.Key
	// Runtimes holds a factory for each runtime that the input may name.
	Runtimes map[string]runtimes.Factory
	// Observe is given each event, one at a time and in order, a stored one only
	// once it is durable. The run waits for it, so it should be quick.
	Observe func(events.Event)
	// Logger takes debugging detail, with secrets masked.
	Logger *slog.Logger
	// Version is recorded with each run.
	Version string
}

// Stack is a journal that is open for planning and running.
type Stack struct {
	config Config
	state  *snapshot.State
	// id and ring are made up for a new stack, and stored by its first run.
	id   string
	ring *seal.Ring
	// session holds the runtimes of the latest plan.
	session *session
	// replaysPast keeps checkpoints out of the reading of earlier states.
	replaysPast bool
	// broken is set once the state may be ahead of the journal.
	broken error

	observing sync.Mutex
}

// Open reads a stack's state. The log stays the caller's to close.
func Open(ctx context.Context, c Config) (*Stack, error) {
	if c.Name == "" || c.Log == nil {
		return nil, errors.New("a stack needs a name and a log")
	}
	state, err := snapshot.Load(ctx, c.Log, c.Checkpoints)
	if err != nil {
		return nil, err
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return &Stack{config: c, state: state, id: cmp.Or(state.Journal(), strings.ToLower(rand.Text()[:16]))}, nil
}

// Close ends the runtimes of the latest plan.
func (s *Stack) Close() error {
	if s.session == nil {
		return nil
	}
	err := s.session.close()
	s.session = nil
	return err
}

// State returns the stack's state, which the next run changes in place.
func (s *Stack) State() *snapshot.State { return s.state }

// Keyring returns what opens the stack's secrets, past ones too.
func (s *Stack) Keyring() (resource.Keyring, error) {
	if err := s.unlock(); err != nil {
		return nil, err
	}
	return s.ring, nil
}

// unlock opens the stack's key ring, or makes one for a new stack.
func (s *Stack) unlock() (err error) {
	keys := s.state.Keys()
	switch {
	case s.ring != nil:
	case keys.Wrapped == nil:
		s.ring = seal.NewRing()
	default:
		s.ring, err = s.unwrap(keys)
	}
	return err
}

func (s *Stack) unwrap(keys journal.Keys) (ring *seal.Ring, err error) {
	err = resource.ErrNoKey
	if s.config.Identity != nil {
		ring, err = seal.Unwrap(keys.Wrapped, s.config.Identity)
	}
	if err == nil {
		return ring, nil
	}
	return nil, fmt.Errorf("stack %s: %w; set RECKON_KEY_FILE or RECKON_KEY to the identity of %s",
		s.config.Name, err, strings.Join(keys.Recipients, " or "))
}

// keys returns the stack's wrapped ring, wrapping that of a new stack for its identity.
func (s *Stack) keys() (journal.Keys, error) {
	keys := s.state.Keys()
	if keys.Wrapped != nil {
		return keys, nil
	}
	if s.config.Identity == nil {
		return journal.Keys{}, fmt.Errorf("stack %s is new, and %w", s.config.Name, ErrNoIdentity)
	}
	return wrap(s.ring, []string{s.config.Identity.Recipient().String()})
}

func wrap(ring *seal.Ring, recipients []string) (journal.Keys, error) {
	wrapped, err := ring.Wrap(recipients)
	return journal.Keys{Recipients: recipients, Generation: ring.Generation(), Wrapped: wrapped}, err
}

func (s *Stack) observe(e events.Event) {
	s.observing.Lock()
	defer s.observing.Unlock()
	if s.config.Observe != nil {
		s.config.Observe(e)
	}
}
