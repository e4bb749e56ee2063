package fleet

import (
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Verdict is what the work on one stack means for the others.
type Verdict int

const (
	// Proceed lets all go on.
	Proceed Verdict = iota
	// Failed holds back the stacks that read this one's outputs, and every later wave.
	Failed
	// Halt lets no other stack start, as after an interrupt.
	Halt
)

// Walk calls work for each arranged member, for at most atOnce of them at a time. It
// returns why each of the members that it left out was not started, by name.
func Walk(members []Member, atOnce int, work func(Member) Verdict) map[string]string {
	w := walker{turns: map[string]*turn{}, work: work}
	for _, member := range members {
		w.turns[member.Name] = &turn{done: make(chan struct{})}
	}
	var failedWave int
	for _, wave := range splitWaves(members) {
		var running errgroup.Group
		running.SetLimit(atOnce)
		// Members start in order, so one that waits for another never holds the last place.
		for _, member := range wave {
			running.Go(func() error {
				w.take(member, failedWave)
				return nil
			})
		}
		_ = running.Wait() // No function of the group returns an error.
		if failedWave == 0 && w.failed.Load() {
			failedWave = wave[0].Wave
		}
	}
	held := map[string]string{}
	for name, t := range w.turns {
		if t.heldBecause != "" {
			held[name] = t.heldBecause
		}
	}
	return held
}

type walker struct {
	turns  map[string]*turn
	work   func(Member) Verdict
	failed atomic.Bool
	halted atomic.Bool
}

// turn is one member's. Its other fields may be read once done is closed.
type turn struct {
	done        chan struct{}
	succeeded   bool
	heldBecause string
}

func (w *walker) take(member Member, failedWave int) {
	t := w.turns[member.Name]
	defer close(t.done)
	t.heldBecause = w.reasonToHold(member, failedWave)
	if t.heldBecause != "" {
		return
	}
	switch w.work(member) {
	case Proceed:
		t.succeeded = true
	case Failed:
		w.failed.Store(true)
	case Halt:
		w.halted.Store(true)
	}
}

// reasonToHold waits for what a member needs, and returns "" if the member may start.
func (w *walker) reasonToHold(member Member, failedWave int) string {
	for _, name := range member.Needs {
		needed := w.turns[name]
		<-needed.done
		if !needed.succeeded {
			return fmt.Sprintf("it reads the outputs of %s, which did not succeed", name)
		}
	}
	switch {
	case failedWave != 0:
		return fmt.Sprintf("wave %d did not succeed", failedWave)
	case w.halted.Load():
		return "the command was stopped"
	}
	return ""
}

func splitWaves(members []Member) [][]Member {
	var waves [][]Member
	for _, member := range members {
		if member.Wave > len(waves) {
			waves = append(waves, nil)
		}
		waves[member.Wave-1] = append(waves[member.Wave-1], member)
	}
	return waves
}
