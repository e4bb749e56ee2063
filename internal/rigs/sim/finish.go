package sim

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/reckon/reckon/engine"
)

// maxRounds bounds a loop each of whose rounds must remove the reason for the next.
const maxRounds = 10

// finish types the same command with no faults. It has to end there, unless it asks
// a question or meets an obstacle. finish returns the obstacles that it was left at.
func (pl *player) finish(ctx context.Context, s *stack, c command) obstacles {
	var p *process
	for range maxRounds {
		accepted := c.wish.accepted
		p = pl.attempt(ctx, s, c, Try{}, 0)
		if p.err == nil || pl.failed() {
			return obstacles{}
		}
		c.wish.accepted = accepted && !p.overtaken()
		o := obstaclesTo(p)
		// A resume may hold a step only if something has changed since its run was approved.
		mayPass := passing(p) || p.held && !accepted
		inDoubt := len(engine.Doubts(s.durable)) > 0
		if c.wish.RollbackOnFailure && !mayPass && !inDoubt && !o.beyondBadValues() {
			pl.world.judge.checkUndone(p)
		}
		switch {
		case p.ended: // The automatic rollback is through.
			return o
		case inDoubt:
			pl.endSleeper(s, dead)
			pl.answerAll(ctx, s, c, 0)
		case mayPass:
			c.wish.accepted = false
		case o.any():
			return o
		default:
			pl.world.judge.failf(unfinished, "%v", p.err)
			return o
		}
	}
	pl.world.judge.failf(unfinished, "after %d runs: %v", maxRounds, p.err)
	return obstacles{}
}

// conclude lets the world calm down. Each stack's last input, mended and without
// its protection, must then go into place, and a destroy must take it all away.
func (pl *player) conclude(ctx context.Context) {
	pl.rng = rand.New(rand.NewPCG(0, 0))
	pl.world.land(pl.rng, 100)
	stacks := pl.world.judge.stacks
	for _, s := range stacks {
		step := Step{Run: Apply, Input: slices.Clone(s.lastApply.Input), Weighted: s.lastApply.Weighted}
		for i := range step.Input {
			r := &step.Input[i]
			r.Protect = false
			r.Retain = false
			r.NoWait = false
			if r.Value == badValue {
				r.Value = "mended"
			}
		}
		if pl.insist(ctx, s, step) {
			pl.expectEmptyPlan(ctx, s, step)
		}
	}
	for _, s := range stacks {
		pl.insist(ctx, s, Step{Run: Destroy})
	}
}

// insist types a command, and removes each obstacle that it meets, until it exits 0.
// It reports whether it did.
func (pl *player) insist(ctx context.Context, s *stack, step Step) bool {
	var o obstacles
	for range maxRounds {
		pl.world.finishTerminating()
		c, ok := pl.command(s, step)
		if !ok || pl.failed() {
			return false
		}
		pl.world.trace("== at last: %s %+v", step.Run, step.Flags)
		o = pl.finish(ctx, s, c)
		if !o.any() {
			return !pl.failed()
		}
		step.Adopt = step.Adopt || o.inTheWay
		step.Move = step.Move || o.moved
		pl.world.lenient = pl.world.lenient || o.lockedOut
		for _, t := range o.taken {
			pl.world.deleteByHand(t)
		}
		pl.letGoOfGuarded(ctx, s, o)
	}
	pl.world.judge.failf(unfinished, "it is still held up by %+v", o)
	return false
}

// letGoOfGuarded forgets what protection or retention keeps from being replaced or deleted.
func (pl *player) letGoOfGuarded(ctx context.Context, s *stack, o obstacles) {
	ids := o.protected
	for _, c := range s.ledger.claims {
		if o.retained && c.mayBeRetained {
			ids = append(ids, c.ids...)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		pl.play(ctx, Step{Run: Forget, Stack: s.name[len("sim"):], Flags: Flags{Target: id}})
	}
	// Each id that those things may have had is now forgotten.
	s.ledger.drop(func(c *claim) bool {
		return !slices.ContainsFunc(c.ids, func(id string) bool { return !slices.Contains(ids, id) })
	})
}

func (pl *player) expectEmptyPlan(ctx context.Context, s *stack, step Step) {
	in := outlined{pl.load(s, step), step.sourceTexts()}
	c := command{wish: newWish(preview, Flags{})}
	var planned *engine.Plan
	c.run = func(ctx context.Context, _ *process, stack *engine.Stack, o engine.Options) (err error) {
		planned, err = stack.Plan(ctx, in, o)
		return err
	}
	p := pl.attempt(ctx, s, c, Try{}, 0)
	switch {
	case p.err != nil:
		pl.world.judge.failf(planNotEmpty, "%v", p.err)
	case planned.Changes():
		pl.world.judge.failf(planNotEmpty, "%+v", planned.Steps)
	}
}
