package sim

import (
	"context"
	"fmt"

	"github.com/reckon/reckon/engine"
)

// answerAll answers for every step in doubt, and reports whether there was one.
// Each answer is killed with the given chance.
func (pl *player) answerAll(ctx context.Context, s *stack, c command, crashPercent int) bool {
	doubts := engine.Doubts(s.durable)
	for _, d := range doubts {
		pl.report.Doubts++
		c.wish.accepted = false
		made := pl.madeBy(s, d)
		answer := engine.Answer{Absent: true}
		switch {
		case made == nil:
		case c.answers == Denial:
			pl.deny(s, c.wish, made)
		case made.kind == Command:
			answer = engine.Answer{Done: true}
		default:
			answer = engine.Answer{ID: providerID(made)}
		}
		hookVanished := d.Run == 0
		if hookVanished && chance(pl.rng, 50) {
			answer = engine.Answer{Done: true}
		}
		if c.answers == WrongID && d.NeedsID {
			pl.answerWrongly(ctx, s, d)
		}
		if c.answers == ForcedID && made != nil && made.kind.onServer() {
			answer = pl.forcedAnswer(s, c.wish, made)
		}
		var try Try
		if chance(pl.rng, crashPercent) {
			try.Crash = 1 + pl.rng.IntN(2)
		}
		p := pl.answer(ctx, s, d, answer, try)
		if p.err != nil && p.life == running && p.met.refusedLogin && s.hasLiteralPassword {
			pl.world.lenient = true
			p = pl.answer(ctx, s, d, answer, Try{})
		}
		if p.err != nil && p.life == running {
			pl.world.judge.failf(answerRefused, "%v", p.err)
		}
	}
	return len(doubts) > 0
}

// madeBy returns what the step in doubt really made, or nil.
func (pl *player) madeBy(s *stack, d engine.Doubt) *thing {
	for _, op := range s.durable.Pending() {
		if op.Object.Key == d.Key {
			return pl.world.byStamp(fmt.Sprint(s.durable.Journal(), "/", op.Object.OID))
		}
	}
	return nil
}

// deny notes that the stack is told that it never made t. It may then make it again,
// and leave this one behind.
func (pl *player) deny(s *stack, w *wish, t *thing) {
	for _, c := range s.ledger.on(t) {
		c.sure = false
		c.protected = false
		c.retained = false
	}
	w.disturbed[t.key] = true
}

// forcedAnswer insists on someone else's thing in place of the one that was made. It
// is then the stack's to replace.
func (pl *player) forcedAnswer(s *stack, w *wish, made *thing) engine.Answer {
	pl.deny(s, w, made)
	other := Resource{Kind: made.kind, Server: made.server, Name: fmt.Sprint("billing", pl.report.Doubts), Shape: "theirs"}
	t := pl.world.makeByHand(other.fitted())
	for _, c := range s.ledger.on(made) {
		forced := s.ledger.allow(t, c.ids...)
		forced.madeFor = c.madeFor
		forced.mayBeProtected = c.mayBeProtected
		forced.mayBeRetained = c.mayBeRetained
	}
	return engine.Answer{ID: providerID(t), Force: true}
}

// answerWrongly names someone else's thing, which the next plan would replace.
func (pl *player) answerWrongly(ctx context.Context, s *stack, d engine.Doubt) {
	for server := range ports {
		other := Resource{Kind: Kind(d.Type), Server: server, Name: "billing", Shape: "theirs"}.fitted()
		t := pl.world.describedBy(other)
		if t == nil {
			t = pl.world.makeByHand(other)
		}
		p := pl.answer(ctx, s, d, engine.Answer{ID: providerID(t)}, Try{})
		if p.err == nil {
			pl.world.judge.failf(answerBelieved, "%s is now %v", d.Key, t)
			return
		}
	}
}

func (pl *player) answer(ctx context.Context, s *stack, d engine.Doubt, answer engine.Answer, try Try) *process {
	pl.world.trace("  resolve %s %+v", d.Key, answer)
	c := command{wish: newWish(resolve, Flags{})}
	c.run = func(ctx context.Context, _ *process, stack *engine.Stack, o engine.Options) error {
		_, err := stack.Resolve(ctx, string(d.Key), answer, o)
		return err
	}
	return pl.attempt(ctx, s, c, try, 0)
}
