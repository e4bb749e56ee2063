package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Report says what one scenario did.
type Report struct {
	Runs, Crashes, Doubts, Entries int
	// Err is the first broken promise.
	Err error
}

type scenario struct {
	Report
	rng      *rand.Rand
	world    *world
	judge    *judge
	model    model
	disk     Disk
	shelf    shelf
	identity *age.X25519Identity
	// good holds states that a rollback can go back to.
	good []*snapshot.State
}

// Run plays the scenario of a seed. trace, if not nil, is told each thing that happens.
func Run(ctx context.Context, seed uint64, disk Disk, identity *age.X25519Identity, trace func(format string, args ...any)) Report {
	s := &scenario{rng: rand.New(rand.NewPCG(seed, 0)), world: newWorld(seed), disk: disk, identity: identity}
	s.judge = &judge{world: s.world, durable: snapshot.New(), made: map[string]int{}, upsets: map[string]bool{}}
	if s.world.judge = s.judge; trace != nil {
		s.world.trace = trace
	}
	for range 1 + s.rng.IntN(5) {
		s.model.add(s.rng)
	}
	for range 2 + s.rng.IntN(4) {
		s.persist(ctx, s.draw())
		s.between()
	}
	s.conclude(ctx)
	s.Entries, s.Err = len(s.judge.entries), s.judge.verdict
	return s.Report
}

// between changes the input and the world between two commands.
func (s *scenario) between() {
	for range s.rng.IntN(4) {
		s.model.mutate(s.rng)
	}
	for chance(s.rng, 25) {
		s.world.meddle(s.rng)
	}
}

// persist types one command again and again, as a person would, and may give up.
func (s *scenario) persist(ctx context.Context, c order) {
	clear(s.judge.made)
	s.world.trace("== %s", c.name)
	faults := pick(s.rng, 0, 0, 10, 30)
	for tries := 1 + s.rng.IntN(24); tries > 0 && s.judge.verdict == nil; tries-- {
		stopAt := 0
		if chance(s.rng, 10) {
			stopAt = 1 + s.rng.IntN(20)
		}
		before := s.judge.durable.LastRun().Number
		err := s.process(ctx, c, faults, 1+s.rng.IntN(pick(s.rng, 4, 8, 12, 40)), stopAt)
		if last := s.judge.durable.LastRun(); err == nil || last.Number > before && last.Result == journal.Succeeded {
			if s.judge.durable.LastGoodRun() == last.Number && last.Command == journal.ApplyRun {
				s.good = append(s.good, s.judge.durable.Clone())
			}
			return
		}
		if s.world.land(s.rng, 20); chance(s.rng, 5) {
			s.shelf.saved = nil
		}
		if chance(s.rng, 60) {
			s.answer(ctx, 15)
		}
		if !s.world.dead && s.judge.durable.LastRun().Number == before && faults == 0 {
			return // refused, and it would be again
		}
	}
}

// process is the life of one process, which carries out one command.
func (s *scenario) process(ctx context.Context, c order, faults, crashAt, stopAt int) error {
	w, j := s.world, s.judge
	running, kill := context.WithCancel(ctx)
	defer kill()
	w.boot(kill, faults, crashAt, stopAt)
	log, err := s.disk.Boot()
	if err != nil {
		j.failf("the journal does not open", "%v", err)
		return err
	}
	var seen []events.Event
	stack, err := engine.Open(running, engine.Config{
		Name: "sim", Log: mortalLog{log, w, s.disk}, Checkpoints: &s.shelf, Exclusive: true, Identity: s.identity,
		Runtimes: map[string]runtimes.Factory{"sim": w.factory},
		Observe:  func(e events.Event) { seen = append(seen, e) },
	})
	if err != nil {
		j.failf("the stack does not open", "%v", err)
		return errors.Join(err, s.disk.Halt())
	}
	s.compare(stack.State())
	from := len(j.entries)
	options := c.options
	options.Stop, options.RetryFor = w.stop, 250*time.Millisecond
	if faults > 0 { // only then can a wait hang; on a real clock, a busy machine could time out any other
		options.ResourceTimeout = 50 * time.Millisecond
	}
	j.forgetting = c.forgets
	err = c.do(running, stack, options)
	w.trace("  -> %v", err)

	if s.Runs++; w.dead {
		s.Crashes++
	}
	if _, broken := errors.AsType[*snapshot.InvariantError](err); broken {
		j.failf("an invariant is broken", "%v", err)
	}
	if err != nil && strings.Contains(err.Error(), password) {
		j.failf("a secret is shown in clear", "%v", err)
	}
	s.compareEvents(seen, j.entries[from:], err == nil)
	s.halt(ctx, err != nil)
	return err
}

// halt ends the process, and learns what of a torn write has stayed on the disk.
func (s *scenario) halt(ctx context.Context, torn bool) {
	err := s.disk.Halt()
	if err == nil && torn {
		var log journal.Log
		if log, err = s.disk.Boot(); err == nil {
			for f, readErr := range log.Read(ctx, s.judge.durable.Position().Seq) {
				if err = readErr; err == nil {
					s.judge.stored(f)
				}
			}
			err = errors.Join(err, s.disk.Halt())
		}
	}
	if err != nil {
		s.judge.failf("the journal does not survive a crash", "%v", err)
	}
}

// compare checks a checkpoint plus its tail against the fold of every entry.
func (s *scenario) compare(opened *snapshot.State) {
	same := opened.Position() == s.judge.durable.Position()
	if same && s.shelf.saved != nil && chance(s.rng, 20) { // encoding a state costs as much as a run
		a, errA := opened.MarshalBinary()
		b, errB := s.judge.durable.MarshalBinary()
		same = errA == nil && errB == nil && bytes.Equal(a, b)
	}
	if !same {
		s.judge.failf("checkpoint and tail differ from a full replay", "opened at entry %d of %d", opened.Position().Seq, s.judge.durable.Position().Seq)
	}
}

// compareEvents checks that a process told of its durable entries in order, and of no others.
func (s *scenario) compareEvents(seen []events.Event, entries []journal.Entry, whole bool) {
	n := 0
	for _, e := range seen {
		if e.Seq == 0 {
			if text, _ := json.Marshal(e.Data); bytes.Contains(text, []byte(password)) {
				s.judge.failf("a secret is shown in clear", "%s", text)
			}
			continue
		}
		if n >= len(entries) || e.Hash != entries[n].Hash || reflect.TypeOf(e.Data) != reflect.TypeOf(events.FromEntry("sim", entries[n]).Data) {
			s.judge.failf("events differ from the journal", "event %d is no durable entry", e.Seq)
			return
		}
		n++
	}
	if whole && n != len(entries) {
		s.judge.failf("events differ from the journal", "%d events for %d entries", n, len(entries))
	}
}

// answer tells the truth about every step in doubt.
func (s *scenario) answer(ctx context.Context, crashPercent int) {
	for _, d := range engine.Doubts(s.judge.durable) {
		answer := engine.Answer{Absent: true}
		for _, op := range s.judge.durable.Pending() {
			stamp := fmt.Sprint(s.judge.durable.Journal(), "/", op.Object.OID)
			if t := s.world.find(func(t *thing) bool { return t.stamp == stamp }); op.Object.Key == d.Key && t != nil {
				answer = engine.Answer{ID: t.id}
			} else if op.Object.Key == d.Key && s.world.ran[stamp] {
				answer = engine.Answer{Done: true}
			}
		}
		if d.Run == 0 && chance(s.rng, 50) { // a hook that vanished
			answer = engine.Answer{Done: true}
		}
		crashAt := 0
		if s.Doubts++; chance(s.rng, crashPercent) {
			crashAt = 1 + s.rng.IntN(2)
		}
		s.world.trace("  resolve %s %+v", d.Key, answer)
		err := s.process(ctx, order{do: func(ctx context.Context, stack *engine.Stack, o engine.Options) error {
			_, err := stack.Resolve(ctx, string(d.Key), answer, o)
			return err
		}}, 0, crashAt, 0)
		if err != nil && !s.world.dead {
			s.judge.failf("a doubt cannot be answered", "%v", err)
		}
	}
}

// conclude lets the world calm down, and checks that one clean apply puts all in
// place and one destroy takes all away.
func (s *scenario) conclude(ctx context.Context) {
	s.world.land(s.rng, 100)
	for i := range s.model.resources {
		rules := &s.model.resources[i].rules
		rules.Protect, rules.Retain, rules.NoWait = false, false, false
	}
	for id, t := range s.world.things {
		if t.broken = false; t.terminating && t.released { // nobody waits for it, and still it goes
			delete(s.world.things, id)
		}
	}
	input := s.model.input()
	s.cleanly(ctx, applying(input, engine.Options{Adopt: true}))
	s.judge.settled()
	_ = s.process(ctx, order{do: func(ctx context.Context, stack *engine.Stack, o engine.Options) error {
		p, err := stack.Plan(ctx, input, o)
		if err != nil || p.Changes() {
			s.judge.failf("the plan after a clean apply is not empty", "%v %+v", err, p)
		}
		return nil
	}}, 0, 0, 0)
	s.checkContent(input)
	s.cleanly(ctx, destroying(engine.Options{Adopt: true}))
	if s.judge.settled(); len(s.judge.durable.Objects()) > 0 {
		s.judge.failf("leaked", "%s is recorded after a destroy", s.judge.durable.Objects()[0].Key)
	}
}

// cleanly runs a command with no faults. It may only stop to ask for a person's
// decision, which it then gets.
func (s *scenario) cleanly(ctx context.Context, c order) {
	clear(s.judge.made)
	s.world.trace("== cleanly: %s", c.name)
	var err error
	for tries := 0; tries < 20 && s.judge.verdict == nil; tries++ {
		if err = s.process(ctx, c, 0, 0, 0); err == nil {
			return
		}
		problems, _ := errors.AsType[spec.Problems](err)
		switch {
		case errors.Is(err, engine.ErrInDoubt):
			s.answer(ctx, 0)
		case strings.Contains(err.Error(), "apply again to"): // a value, once known, changed the plan
		case len(problems) > 0 && strings.Contains(problems[0].Message, "is protected"):
			_ = s.process(ctx, forgetting(problems[0].Resource), 0, 0, 0)
		default:
			tries = 20
		}
	}
	s.judge.failf("a clean run does not finish", "%v", err)
}

// checkContent checks that each thing holds what the input asks for.
func (s *scenario) checkContent(input *spec.Input) {
	for _, r := range input.Resources {
		o, ok := s.judge.durable.Current(resource.Key(r.ID))
		if r.Rules.Hook != nil || ok && (r.Type == data || r.Type == command) {
			continue
		}
		t := s.world.things[o.ID]
		if t == nil {
			s.judge.failf("lost", "%s is wanted and does not exist", r.ID)
			return
		}
		for field, want := range resource.RevealBody(r.Inputs) {
			text := want.(string)
			for _, other := range input.Resources {
				id := fmt.Sprint("read", s.world.reading)
				if source, _ := s.judge.durable.Current(resource.Key(other.ID)); other.Type != data {
					id = source.ID
				}
				text = strings.ReplaceAll(text, "${reckon:"+other.ID+".id}", id)
			}
			if t.inputs[field] != text {
				s.judge.failf("wrong content", "%s has %s %v, not %s", r.ID, field, t.inputs[field], text)
			}
		}
	}
}
