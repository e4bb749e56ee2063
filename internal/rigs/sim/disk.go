package sim

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/snapshot"
)

// Disk holds a journal across the deaths of the processes that write it.
type Disk interface {
	// Boot opens the journal as a new process finds it.
	Boot() (journal.Log, error)
	// Tear starts to append frames, and dies before that is known to be durable.
	Tear(ctx context.Context, frames []journal.Frame, rng *rand.Rand)
	// Halt ends a process, and loses whatever it has not synced.
	Halt() error
}

// Memory is a disk on which a torn write keeps some of its leading frames.
type Memory struct{ log memlog.Log }

// Boot implements [Disk].
func (m *Memory) Boot() (journal.Log, error) { return &m.log, nil }

// Tear implements [Disk].
func (m *Memory) Tear(ctx context.Context, frames []journal.Frame, rng *rand.Rand) {
	_ = m.log.Append(ctx, frames[:rng.IntN(len(frames)+1)])
}

// Halt implements [Disk].
func (*Memory) Halt() error { return nil }

// mortalLog is a log whose process can die, or whose disk can fill, at any write.
type mortalLog struct {
	journal.Log
	world *world
	disk  Disk
}

func (l mortalLog) Append(ctx context.Context, frames []journal.Frame) error {
	w := l.world
	w.mu.Lock()
	defer w.mu.Unlock()
	rng := w.dice("append")
	ctx = context.WithoutCancel(ctx)
	if w.pause(rng); w.dead {
		return errDead
	}
	if !w.point() || chance(rng, w.faults/8) {
		l.disk.Tear(ctx, frames, rng)
		return errors.New("no space left on device")
	}
	if err := l.Log.Append(ctx, frames); err != nil {
		w.judge.failf("the log refused a write", "%v", err)
		return err
	}
	for _, f := range frames {
		w.judge.stored(f)
	}
	if !w.point() {
		return errDead
	}
	return nil
}

// shelf keeps one checkpoint, in its encoded form.
type shelf struct{ saved []byte }

func (s *shelf) Latest(context.Context) (*snapshot.State, error) {
	if s.saved == nil {
		return nil, nil
	}
	state := snapshot.New()
	return state, state.UnmarshalBinary(s.saved)
}

func (s *shelf) Save(_ context.Context, state *snapshot.State) (err error) {
	s.saved, err = state.MarshalBinary()
	return err
}
