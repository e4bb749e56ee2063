package store

import (
	"context"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// Stack is an open stack. Its fields are those of an engine's Config.
type Stack struct {
	Name        string
	Log         journal.Log
	Checkpoints snapshot.Checkpoints
	// Exclusive says that the stack is open for writing.
	Exclusive bool
	// Dir is a folder on this machine for the runtimes' own files. For a reader it
	// may not exist.
	Dir string

	// root is the state folder; it is empty for a shared stack.
	root string
	// keeper is nil unless the state keeps a key.
	keeper keyKeeper
	// held ends when the lease on a shared stack is lost, and its cause says why.
	held    context.Context
	feed    *feed
	release func() error
}

// Guard returns a context for a run. It ends with ctx, or when another run takes
// the stack over, which [context.Cause] then tells.
func (s *Stack) Guard(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if s.held == nil {
		return ctx, func() { cancel(nil) }
	}
	stop := context.AfterFunc(s.held, func() { cancel(context.Cause(s.held)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Close lets the stack go. Closing it again does nothing.
func (s *Stack) Close() error {
	s.feed.close()
	return s.release()
}
