package recorder

import (
	"context"
	"time"

	"github.com/reckon/reckon/engine/internal/loop"
)

// Sync makes every queued entry durable. It is for use outside a loop.
func (r *Recorder) Sync(ctx context.Context) error {
	r.sync(ctx, func(write func()) { write() })
	return r.Err()
}

// salvageLimit bounds the last write of a run that has been cancelled.
const salvageLimit = 1500 * time.Millisecond

// MarkForSalvage has [Recorder.Salvage] write what has been added.
func (r *Recorder) MarkForSalvage() { r.salvage = true }

// Salvage tries to write the entries of a cancelled run, if one of them was marked for
// that. If it fails, the cancellation is like a crash.
func (r *Recorder) Salvage(ctx context.Context) {
	if !r.salvage || r.err != nil || ctx.Err() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), salvageLimit)
	defer cancel()
	r.sync(ctx, func(write func()) { write() })
}

// AwaitSync parks a task until all that has been added so far is durable.
func (r *Recorder) AwaitSync(task *loop.Task) error {
	r.waiters = append(r.waiters, task)
	task.Park()
	return r.Err()
}

// StartSync syncs in a task of its own, and then wakes the tasks that were waiting
// for that. It does nothing if a sync is under way, or if none is needed.
func (r *Recorder) StartSync(ctx context.Context, l *loop.Loop) {
	needed := len(r.unsynced) > 0 && r.cancelled == nil || len(r.waiters) > 0
	if r.syncing || !needed {
		return
	}
	r.syncing = true
	l.Go(func(task *loop.Task) {
		served := r.waiters
		r.waiters = nil
		r.sync(ctx, task.Block)
		r.syncing = false
		for _, waiter := range served {
			waiter.Wake()
		}
	})
}

// sync writes the queued entries and publishes them. block is given the part that
// waits for the log, which touches nothing that the tasks of a loop share.
func (r *Recorder) sync(ctx context.Context, block func(write func())) {
	batch := r.unsynced
	if len(batch) == 0 {
		return
	}
	if ctx.Err() != nil {
		r.cancelled = context.Cause(ctx)
		return
	}
	r.unsynced = nil
	var err error
	block(func() { err = r.writer.Sync(ctx, batch[len(batch)-1].Seq) })
	if err != nil {
		if r.err == nil {
			r.err = err
		}
		return
	}
	for _, entry := range batch {
		r.config.Publish(entry)
	}
}
