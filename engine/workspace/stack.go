package workspace

import (
	"context"
	"errors"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/actor"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// Access says how a stack is opened. The zero Access reads one that exists.
type Access struct {
	// Write takes the stack's lock, which every run needs, and holds it until the
	// stack is closed. So nothing comes between a plan and its run.
	Write bool
	// Create accepts a stack that has no history. Its first run makes it.
	Create bool
	// MayBeGone accepts such a stack with a warning, and never makes it. It suits a
	// destroy, which has nothing to do then.
	MayBeGone bool
}

// Stack is a stack that is open for planning and running. It is not safe for
// concurrent use.
type Stack struct {
	workspace *Workspace
	stored    *store.Stack
	engine    *engine.Stack
	// key is nil for a reader who has none.
	key *age.X25519Identity
	// latestPlan is the only plan that can be applied. It may be nil.
	latestPlan *engine.Plan
	// plannedBy is who asked for that plan.
	plannedBy journal.Actor
	// missingConsent is why latestPlan needs a review, or nil.
	missingConsent error
	// resumed holds the runtimes' options of the run that the latest plan goes on with, if any.
	resumed map[string][]string
	// pendingHandBack is set if that plan gives charts to Helm.
	pendingHandBack handBack
	// observe is given the stack's events. It is nil unless the stack is open for writing.
	observe func(events.Event)
	// stopRelay is nil unless the stack's events are being sent to NATS.
	stopRelay func()
}

// Stack opens the stack with the given full name. In a project,
// [project.File.Stack] gives the full name for a short one. When the stack is
// closed, it waits for its last events to be stored only for as long as ctx lasts.
func (w *Workspace) Stack(ctx context.Context, name string, access Access) (*Stack, error) {
	if err := w.checkStateOf(name); err != nil {
		return nil, err
	}
	stored, err := w.openStored(ctx, name, access)
	if err != nil {
		return nil, err
	}
	s := &Stack{workspace: w, stored: stored}
	if err := s.openEngine(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	isBeingMade := stored.Exclusive && s.State().Position().Seq == 0
	if isBeingMade && !w.store.Shared() && actor.InCI() {
		w.options.Warn(&EphemeralStateError{Stack: name, State: w.String()})
	}
	return s, nil
}

func (w *Workspace) openStored(ctx context.Context, name string, access Access) (*store.Stack, error) {
	if !access.Create {
		stored, err := w.readExisting(ctx, name)
		_, isGone := errors.AsType[*NoStackError](err)
		if isGone && access.MayBeGone {
			w.options.Warn(err)
			return w.store.Read(ctx, name)
		}
		if err != nil || !access.Write {
			return stored, err
		}
		if err := stored.Close(); err != nil {
			return nil, err
		}
	}
	if access.Write {
		return w.store.Write(ctx, name, w.writeOptions(name))
	}
	return w.store.Read(ctx, name)
}

// openEngine finds the stack's key, starts its observers and reads its state.
func (s *Stack) openEngine(ctx context.Context) (err error) {
	s.key, err = s.workspace.options.keyFor(ctx, s.stored)
	if err != nil {
		return err
	}
	config := engineConfig(s.stored, s.key)
	config.Runtimes = s.runtimes()
	config.SignKey = s.workspace.options.SignKey
	config.Logger = s.workspace.options.Logger
	config.Version = s.workspace.options.Version
	if s.stored.Exclusive {
		s.observe, err = s.startObservers(ctx)
		if err != nil {
			return err
		}
		config.Observe = s.observe
	}
	s.engine, err = engine.Open(ctx, config)
	return err
}

// engineConfig returns what an engine needs to read a stored stack.
func engineConfig(stored *store.Stack, key *age.X25519Identity) engine.Config {
	return engine.Config{
		Name:        stored.Name,
		Log:         stored.Log,
		Checkpoints: stored.Checkpoints,
		Exclusive:   stored.Exclusive,
		Dir:         stored.Dir,
		Identity:    key,
	}
}

// Close ends the runtimes, sends the last events, and then lets the stack go.
func (s *Stack) Close() error {
	var err error
	if s.engine != nil {
		err = s.engine.Close()
	}
	if s.stopRelay != nil {
		s.stopRelay()
		s.stopRelay = nil
	}
	return errors.Join(err, s.stored.Close())
}

// Name returns the stack's full name.
func (s *Stack) Name() string { return s.stored.Name }

// State returns the stack's state, which the next run changes in place.
func (s *Stack) State() *snapshot.State { return s.engine.State() }
