package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"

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

// SharedDisk is a disk that two processes can have open at once. On any other, a
// stall is played as a crash.
type SharedDisk interface {
	Disk
	// Detach leaves the log of the latest Boot open for a stalled process, so that
	// another can boot. It returns what closes that log.
	Detach() (halt func() error)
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

// Detach implements [SharedDisk].
func (m *Memory) Detach() func() error { return m.Halt }

// mortalLog is a log whose process can die, or whose disk can fill, at any write.
type mortalLog struct {
	journal.Log
	process *process
}

func (l mortalLog) Append(ctx context.Context, frames []journal.Frame) error {
	p, judge := l.process, l.process.world.judge
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	rng := p.dice("append")
	ctx = context.WithoutCancel(ctx)
	if !p.pause(rng) {
		return errDead
	}
	lives := p.point(rng)
	switch {
	case p.life == usurped:
		err := l.Log.Append(ctx, frames)
		judge.fenced(err)
		return err
	case !lives && p.hasStalled():
		return errDead
	case !lives || chance(rng, p.faults/8):
		p.tore = true
		p.stack.disk.Tear(ctx, frames, rng)
		return errors.New("no space left on device")
	}
	if err := l.Log.Append(ctx, frames); err != nil {
		judge.failf(lostJournal, "the log refused a write: %v", err)
		return err
	}
	for _, f := range frames {
		judge.stored(p, f)
	}
	if !p.point(rng) {
		return errDead
	}
	return nil
}

func (p *process) hasStalled() bool {
	select {
	case <-p.froze:
		return true
	default:
		return false
	}
}

// shelf keeps one checkpoint, in its encoded form.
type shelf struct {
	mu    sync.Mutex
	saved []byte
}

func (s *shelf) Latest(context.Context) (*snapshot.State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saved == nil {
		return nil, nil
	}
	state := snapshot.New()
	return state, state.UnmarshalBinary(s.saved)
}

func (s *shelf) Save(_ context.Context, state *snapshot.State) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved, err = state.MarshalBinary()
	return err
}

func (s *shelf) lose() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved = nil
}
