package workspace

import (
	"context"
	"errors"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/snapshot"
)

// RecordRefresh journals what a refresh found, for a stack that was opened without its
// lock. So no run has to wait while the targets are looked at, and one that comes during
// the recording waits for it and is not refused. Close the stack straight afterwards.
//
// If another run came first, nothing is recorded, and the error is a [store.LockedError]
// or [engine.ErrStale].
func (s *Stack) RecordRefresh(ctx context.Context, p *engine.Plan) (engine.Result, error) {
	if err := s.checkLatest(p); err != nil {
		return engine.Result{}, err
	}
	if s.stored.Exclusive {
		return engine.Result{}, errors.New("the stack's lock is taken already, so apply the plan")
	}
	options := s.workspace.writeOptions(s.Name())
	options.Brief = true
	options.Wait = 0
	options.Waiting = nil
	locked, err := s.workspace.store.Write(ctx, s.Name(), options)
	if err != nil {
		return engine.Result{}, err
	}
	_ = s.stored.Close() // A reader has nothing to lose.
	s.stored = locked
	config := engineConfig(locked, s.key)
	config.Observe, err = s.startObservers(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.RecordRefresh(ctx, p, config)
	})
}

// Drift lists, by key, what refreshes have found in the stack and no run has put right.
func (s *Stack) Drift(ctx context.Context) ([]snapshot.Drift, error) {
	history, err := snapshot.OpenHistory(ctx, s.stored.Log, s.stored.Checkpoints)
	if err != nil {
		return nil, err
	}
	return history.Drift(ctx, s.State())
}
