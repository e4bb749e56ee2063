package workspace

import (
	"context"
	"errors"

	"github.com/reckon/reckon/engine/store"
)

// WatchOptions say which stacks are watched, and with whom the work is shared. A nil
// Warn means the workspace's own.
type WatchOptions = store.WatchOptions

// Watch calls visit with the status of each stack that needs a look, until ctx ends:
// at first with every stack, and then with each whose journal has grown. Nobody holds the
// stack at that moment, so its last run has ended, or is interrupted. It needs no key.
//
// [store.Store.Watch] says how visits are shared and repeated.
func (w *Workspace) Watch(ctx context.Context, options WatchOptions, visit func(context.Context, *Status) error) error {
	if options.Warn == nil {
		options.Warn = w.options.Warn
	}
	return w.store.Watch(ctx, options, func(ctx context.Context, name string) error {
		stored, err := w.store.Read(ctx, name)
		if err != nil {
			return err
		}
		status, err := w.statusIn(ctx, stored)
		err = errors.Join(err, stored.Close())
		switch {
		case err != nil:
			return err
		case status.Holder != nil:
			return &store.LockedError{Stack: name, Holder: *status.Holder}
		case status.Head.Seq == 0:
			return nil
		}
		return visit(ctx, status)
	})
}
