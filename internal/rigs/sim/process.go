package sim

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
)

var errDead = errors.New("the process is dead")

// life is the state of a process.
type life int

const (
	running life = iota
	// stalled is frozen, as by SIGSTOP or a paused machine.
	stalled
	// usurped runs again after a stall, and another process has its journal now.
	usurped
	dead
)

// process is one attempt at one command. Its methods are called with the world locked.
type process struct {
	world *world
	stack *stack
	wish  *wish

	try    Try
	faults int
	seed   uint64
	// attempts counts how often the dice were thrown for each call.
	attempts map[string]int

	life   life
	points int
	// tore says that a write of its was torn. What is left of that is known only once
	// the process has ended, so from then on a stall is played as a crash.
	tore bool
	kill context.CancelFunc
	// stop is closed by an interrupt, froze by a stall, thaw at its end, and done
	// once the command has returned err.
	stop, froze, thaw, done chan struct{}
	err                     error
	// sleeper is a stalled process, which wakes while this one runs.
	sleeper *process

	// These are what the person at the keyboard has been shown.
	shown  []plan.Step
	events []events.Event
	// entries are those that it has made durable, and begun holds its open calls by stamp.
	entries []journal.Entry
	begun   map[string]journal.Step
	// undoing says that it has announced an automatic rollback, and ended that its
	// last run has succeeded, whether or not it lived to say so.
	undoing, ended bool
	// detaches has it journal its plan and make no call. held says that its resume
	// left steps out.
	detaches, held bool

	// met is what the world has put in its way.
	met struct {
		refusedLogin bool
		takenNames   []*thing
		broken       []*thing
	}
	// landingsBefore is the world's count when it started.
	landingsBefore int
}

func newProcess(w *world, s *stack, wish *wish) *process {
	return &process{
		world: w, stack: s, wish: wish, attempts: map[string]int{}, begun: map[string]journal.Step{}, landingsBefore: w.landings,
		stop: make(chan struct{}), froze: make(chan struct{}), thaw: make(chan struct{}), done: make(chan struct{}),
	}
}

// overtaken reports whether a late request has changed the world since the process started.
func (p *process) overtaken() bool { return p.world.landings > p.landingsBefore }

// dice returns the randomness of one call. It depends on the call alone, and not on
// which calls happen to run beside it.
func (p *process) dice(call string) *rand.Rand {
	p.attempts[call]++
	h := fnv.New64a()
	_, _ = fmt.Fprint(h, call, p.attempts[call])
	return rand.New(rand.NewPCG(p.seed, h.Sum64()))
}

// pause lets time pass with the world unlocked, and reports whether the process
// still lives. No two pauses end together, so the dice decide the order of calls.
func (p *process) pause(rng *rand.Rand) bool {
	p.unlocked(func() { time.Sleep(time.Duration(2 + rng.Int64N(int64(time.Millisecond)))) })
	if p.life == stalled {
		p.unlocked(func() { <-p.thaw })
		return p.pause(rng)
	}
	return p.life != dead
}

func (p *process) unlocked(wait func()) {
	p.world.mu.Unlock()
	defer p.world.mu.Lock()
	wait()
}

// point passes a moment at which the process can die, and reports whether it lives.
func (p *process) point(rng *rand.Rand) bool {
	if p.life != running {
		return p.life != dead
	}
	p.points++
	if p.sleeper != nil && len(p.entries) > 0 && chance(rng, 25) {
		p.sleeper.wake(usurped)
	}
	_, shared := p.stack.disk.(SharedDisk)
	switch {
	case p.points == p.try.Stall && shared && !p.ended && !p.tore && p.sleeper == nil:
		p.world.trace("    *** stall")
		p.life = stalled
		close(p.froze)
	case p.points == p.try.Crash || p.points == p.try.Stall:
		p.world.trace("    *** crash")
		p.life = dead
		p.kill()
	case p.points == p.try.Interrupt:
		p.world.trace("    *** interrupt")
		close(p.stop)
	default:
		return true
	}
	return p.pause(rng) // The engine hears of it before the caller goes on.
}

// wake ends a stall, if there is one.
func (p *process) wake(as life) {
	if p.life != stalled {
		return
	}
	p.life = as
	if as == dead {
		p.kill()
	} else {
		p.world.trace("    *** the stalled process wakes")
	}
	close(p.thaw)
}
