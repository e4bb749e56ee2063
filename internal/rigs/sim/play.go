package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/snapshot"
)

// Setup is what a scenario is played on.
type Setup struct {
	// Disk holds the first stack's journal. A second stack's is in memory.
	Disk     Disk
	Identity *age.X25519Identity
	// Trace, if not nil, is told each thing that happens.
	Trace func(format string, args ...any)

	// These let the judge's own tests break the engine's surroundings, and give the
	// engine another command than the one that was typed.
	wire    func(*process, *engine.Config)
	mishear func(Step) Step
}

// Report says what one scenario did.
type Report struct {
	Runs, Crashes, Stalls, Doubts, Entries int
	// Err is the first broken promise, as a [*Fault].
	Err error
}

// Run plays the scenario of a seed.
func Run(ctx context.Context, seed uint64, disk Disk, identity *age.X25519Identity, trace func(format string, args ...any)) Report {
	return Play(ctx, Generate(seed), Setup{Disk: disk, Identity: identity, Trace: trace})
}

// Play plays a scenario up to its first fault.
func Play(ctx context.Context, s Scenario, setup Setup) Report {
	pl := &player{Setup: setup, world: newWorld(setup.Trace), vault: s.Vault, signed: s.Signed}
	pl.world.mu.Lock()
	defer pl.world.mu.Unlock()
	for _, step := range s.Steps {
		if !pl.failed() {
			pl.play(ctx, step)
		}
	}
	pl.conclude(ctx)
	if pl.failed() {
		pl.report.Err = pl.world.judge.fault
	}
	return pl.report
}

// stack is one stack, as it lasts from process to process.
type stack struct {
	name  string
	disk  Disk
	shelf shelf
	// durable is the fold of the entries that are safe on disk.
	durable *snapshot.State
	ledger  *ledger

	// wish is the command being typed, and lastApply the latest apply.
	wish      *wish
	lastApply Step
	// good holds the whole applies that a rollback can go back to.
	good []goodRun
	// sleeper is a process that has stalled, and haltSleeper closes its log.
	sleeper     *process
	haltSleeper func() error

	// These say how the stack has reached the servers, and which of them.
	vault, hasLiteralPassword bool
	servers                   [2]bool
}

type goodRun struct {
	state    *snapshot.State
	input    Input
	standing map[string]*claim
}

// player is the person at the keyboard. It holds the world's lock, except while it
// waits for a process.
type player struct {
	Setup
	world         *world
	vault, signed bool
	// rng is the dice of the step being played.
	rng    *rand.Rand
	report Report
}

func (pl *player) failed() bool { return pl.world.judge.fault != nil }

func (pl *player) stack(name string) *stack {
	j := pl.world.judge
	for _, s := range j.stacks {
		if s.name == "sim"+name {
			return s
		}
	}
	s := &stack{
		name: "sim" + name, disk: &Memory{}, durable: snapshot.New(), vault: pl.vault,
		ledger: &ledger{world: pl.world, children: map[string]bool{}, sources: map[string][]string{}, released: map[string]string{}},
	}
	if name == "" {
		s.disk = pl.Disk
	}
	j.stacks = append(j.stacks, s)
	return s
}

// play types one command again and again, as a person would.
func (pl *player) play(ctx context.Context, step Step) {
	pl.rng = rand.New(rand.NewPCG(step.Dice, 0))
	if pl.Trace != nil {
		pl.Trace("== %s", asYAML(step))
	}
	if step.Someone != "" {
		pl.world.act(step)
		return
	}
	s := pl.stack(step.Stack)
	c, ok := pl.command(s, step)
	if !ok {
		return
	}
	defer pl.endSleeper(s, dead)
	for _, try := range step.Tries {
		p := pl.attempt(ctx, s, c, try, step.Faults)
		if p.ended || p.life == running && p.err == nil || pl.failed() {
			return
		}
		refused := p.life == running && len(p.entries) == 0 && step.Faults == 0
		if refused {
			break // It would be refused again.
		}
		pl.between(ctx, s, c, try)
	}
	if !step.GiveUp {
		pl.finish(ctx, s, c)
	}
}

// between lets a little happen between two attempts.
func (pl *player) between(ctx context.Context, s *stack, c command, try Try) {
	before := pl.world.landings
	pl.world.land(pl.rng, 20)
	if pl.world.landings > before {
		c.wish.accepted = false
	}
	if chance(pl.rng, 5) {
		s.shelf.lose()
	}
	if try.Answer && s.sleeper == nil {
		pl.answerAll(ctx, s, c, 15)
	}
}

// attempt runs one process until it returns or stalls, and judges how it ended.
func (pl *player) attempt(ctx context.Context, s *stack, c command, try Try, faults int) *process {
	p := newProcess(pl.world, s, c.wish)
	p.try = try
	p.faults = faults
	p.seed = pl.rng.Uint64()
	p.sleeper = s.sleeper
	s.ledger.typed(c.wish, s.durable.Journal())
	pl.report.Runs++

	if err := pl.start(ctx, p, c); err != nil {
		pl.world.judge.failf(lostJournal, "the stack does not open: %v", err)
		p.err = err
		return p
	}
	p.unlocked(func() {
		select {
		case <-p.done:
		case <-p.froze:
		}
	})
	if p.life == stalled {
		pl.report.Stalls++
		s.sleeper = p
		s.haltSleeper = s.disk.(SharedDisk).Detach()
		return p
	}
	if p.life == dead {
		pl.report.Crashes++
	}
	pl.world.trace("  -> %v", p.err)
	pl.world.judge.returned(p)
	pl.halt(ctx, p)
	pl.report.Entries += len(p.entries)

	exitedZero := p.life == running && p.err == nil || p.life == dead && p.ended && !p.undoing
	if exitedZero && !pl.failed() {
		pl.succeeded(p)
	}
	onlyCrashed := faults == 0 && !p.overtaken() && (p.life == dead || errors.Is(p.err, engine.ErrCancelled))
	c.wish.accepted = onlyCrashed && (c.wish.accepted || len(p.entries) > 0)
	if len(p.entries) > 0 {
		pl.endSleeper(s, usurped)
	}
	return p
}

func (pl *player) succeeded(p *process) {
	s := p.stack
	standing := pl.world.judge.succeeded(p)
	wholeApply := p.wish.verb == Apply && !p.wish.partial()
	if wholeApply && standing != nil && len(p.entries) > 0 {
		s.good = append(s.good, goodRun{s.durable.Clone(), p.wish.input, standing})
	}
}

// start opens the stack as a new process would, and sets the command going.
func (pl *player) start(ctx context.Context, p *process, c command) error {
	s, w := p.stack, pl.world
	log, err := s.disk.Boot()
	if err != nil {
		return err
	}
	config := engine.Config{
		Name: s.name, Log: mortalLog{log, p}, Checkpoints: &s.shelf, Exclusive: true, Identity: pl.Identity, Runtimes: p.runtimes(),
		Observe: func(e events.Event) { p.events = append(p.events, e) },
	}
	if pl.signed {
		config.SignKey = signKey
	}
	if pl.wire != nil {
		pl.wire(p, &config)
	}
	opened, err := engine.Open(ctx, config)
	if err != nil {
		return errors.Join(err, s.disk.Halt())
	}
	w.judge.opened(s, opened.State(), p.seed%5 == 0)

	options := c.options
	options.Stop = p.stop
	options.RetryFor = 250 * time.Millisecond
	if p.faults > 0 { // Only then can a wait hang. On a real clock, a busy machine could time out any other.
		options.ResourceTimeout = 50 * time.Millisecond
	}
	ctx, p.kill = context.WithCancel(ctx)
	go func() {
		defer close(p.done)
		defer p.kill()
		err := c.run(ctx, p, opened, options)
		w.mu.Lock()
		defer w.mu.Unlock()
		p.err = err
	}()
	return nil
}

// halt ends a process, and learns what of a torn write has stayed on the disk.
func (pl *player) halt(ctx context.Context, p *process) {
	err := p.stack.disk.Halt()
	if err == nil && p.err != nil {
		err = pl.readTail(ctx, p)
	}
	if err != nil {
		pl.world.judge.failf(lostJournal, "%v", err)
	}
}

func (pl *player) readTail(ctx context.Context, p *process) error {
	s := p.stack
	log, err := s.disk.Boot()
	if err != nil {
		return err
	}
	for f, err := range log.Read(ctx, s.durable.Position().Seq) {
		if err != nil {
			return errors.Join(err, s.disk.Halt())
		}
		pl.world.judge.stored(p, f)
	}
	return s.disk.Halt()
}

// endSleeper wakes or kills the stack's stalled process, and waits until it has ended.
func (pl *player) endSleeper(s *stack, as life) {
	p := s.sleeper
	if p == nil {
		return
	}
	s.sleeper = nil
	p.wake(as)
	p.unlocked(func() { <-p.done })
	pl.world.trace("  the stalled process -> %v", p.err)
	pl.world.judge.returned(p)
	pl.report.Entries += len(p.entries)
	s.wish.accepted = false
	if err := s.haltSleeper(); err != nil {
		pl.world.judge.failf(lostJournal, "%v", err)
	}
}
