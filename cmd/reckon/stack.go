package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// access says how a command opens its stack. The zero access reads one that exists.
type access struct {
	// locked opens it for writing.
	locked bool
	// creates accepts a stack with no history, and mayBeGone accepts one but never
	// makes it.
	creates, mayBeGone bool
}

// stackName returns the name of the stack to work on. There is no default, since
// a wrong guess would prune.
func (a *app) stackName() (string, error) {
	if a.stack == "" {
		return "", errors.New("no stack is named; pass -s NAME or set RECKON_STACK")
	}
	return a.stack, nil
}

// openStore opens the place that holds every stack.
func (a *app) openStore() (*store.Store, error) { return a.openStoreAt(a.state) }

func (a *app) openStoreAt(state string) (*store.Store, error) {
	o := store.Options{State: state, NATS: a.natsOptions(state)}
	if store.IsURL(state) {
		o.Replicas = a.stateReplicas
	}
	o.Warn = func(err error) { a.warnf("%v", err) }
	return store.Open(o)
}

// storedStack is a stack's journal, none of which has been read yet.
type storedStack struct {
	*store.Stack
	store *store.Store
}

// openStored opens the journal of the stack to work on.
func (a *app) openStored(ctx context.Context, how access) (*storedStack, error) {
	name, err := a.stackName()
	if err != nil {
		return nil, err
	}
	st, err := a.openStore()
	if err != nil {
		return nil, err
	}
	stack, err := a.openIn(ctx, st, name, how)
	if err != nil {
		st.Close()
		return nil, err
	}
	return &storedStack{stack, st}, nil
}

func (a *app) openIn(ctx context.Context, st *store.Store, name string, how access) (*store.Stack, error) {
	if !how.creates {
		switch found, err := exists(ctx, st, name); {
		case err != nil:
			return nil, err
		case !found && !how.mayBeGone:
			return nil, noSuchStack(ctx, st, name)
		case !found:
			a.warnf("%v", noSuchStack(ctx, st, name))
			how.locked = false
		}
	}
	if !how.locked {
		return st.Read(ctx, name)
	}
	return st.Write(ctx, name, a.writeOptions(ctx, name))
}

func (a *app) writeOptions(ctx context.Context, name string) store.WriteOptions {
	return store.WriteOptions{
		Operator: a.actor(ctx).Operator, Wait: a.lockTimeout,
		Waiting: func(h store.Holder) { a.notice("waiting", "", fmt.Sprintf("stack %s is held by %s", name, h)) },
	}
}

// exists reports whether a stack has a history, or a first run under way.
func exists(ctx context.Context, st *store.Store, name string) (bool, error) {
	if holder, err := st.Holder(ctx, name); holder != nil || err != nil {
		return holder != nil, err
	}
	stack, err := st.Read(ctx, name)
	if err != nil {
		return false, err
	}
	_, last, err := stack.Log.Bounds(ctx)
	return last > 0, errors.Join(err, stack.Close())
}

func noSuchStack(ctx context.Context, st *store.Store, name string) error {
	names, _ := st.List(ctx) // only for a hint
	among := make([]resource.Key, len(names))
	for i, other := range names {
		among[i] = resource.Key(other)
	}
	return fmt.Errorf("there is no stack %s in %s%s", name, st, keys.Suggest(name, among))
}

func (s *storedStack) Close() error {
	defer s.store.Close()
	return s.Stack.Close()
}

// history returns the stack's past, which knows whether its last run is live.
func (s *storedStack) history(ctx context.Context) (*snapshot.History, error) {
	holder, err := s.store.Holder(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	h, err := snapshot.OpenHistory(ctx, s.Log, s.Checkpoints)
	if err != nil {
		return nil, err
	}
	if _, last := h.Span(); last > 0 && holder != nil && !s.Exclusive {
		var run snapshot.Run
		run, err = h.Run(ctx, last)
		h.Live = isAtWork(holder, run)
	}
	return h, err
}

// isAtWork reports whether the stack's holder, if it has one, is the process that
// makes run. One that came after the run began is planning the next.
func isAtWork(holder *store.Holder, run snapshot.Run) bool {
	return holder != nil && !holder.Since.After(run.Started)
}

// openStack is a stack with an engine, which has read its state.
type openStack struct {
	*engine.Stack
	name   string
	stored *storedStack
	// closers run in reverse order.
	closers []func() error
}

// open opens the stack to work on, with its key, runtimes and observers.
func (a *app) open(ctx context.Context, how access) (_ *openStack, err error) {
	stored, err := a.openStored(ctx, how)
	if err != nil {
		return nil, err
	}
	s := &openStack{name: stored.Name, stored: stored, closers: []func() error{stored.Close}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	config := engine.Config{
		Name: stored.Name, Log: stored.Log, Checkpoints: stored.Checkpoints, Exclusive: stored.Exclusive, Dir: stored.Dir,
		Runtimes: a.runtimes(ctx, s), Logger: a.logger(), Version: buildVersion().Version,
	}
	var made string
	if config.Identity, made, err = stored.Identity(ctx); err != nil {
		return nil, err
	} else if made != "" {
		a.noteNewKey(made)
	}
	if config.Observe, err = a.observe(ctx, s); err != nil {
		return nil, err
	}
	if s.Stack, err = engine.Open(ctx, config); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, s.Stack.Close)
	if _, inCI := ciJob(os.Getenv); inCI && stored.Exclusive && !stored.store.Shared() && s.State().Position().Seq == 0 {
		a.warnf("stack %s is new, and its state in %s will vanish with this CI runner; keep that folder, or set --state to a nats:// URL", s.name, stored.store)
	}
	return s, nil
}

// Close ends the runtimes, then the observers, and then lets the stack go.
func (s *openStack) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}
