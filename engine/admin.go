package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/journal/seal"
	"github.com/reckon/reckon/snapshot"
)

// SetKeys makes recipients the only ones who can open the stack's key ring from
// now on. With rotate, new secrets are sealed with a new data key.
func (s *Stack) SetKeys(ctx context.Context, recipients []string, rotate bool, actor journal.Actor) (Result, error) {
	if len(recipients) == 0 {
		return Result{}, errors.New("a stack needs at least one recipient, or nobody could deploy it")
	}
	var ring *seal.Ring
	result, err := s.record(ctx, journal.KeysRun, actor, func(*session) (finding, error) {
		ring = s.ring
		if rotate {
			ring = ring.Rotate()
		}
		keys, err := wrap(ring, slices.Compact(slices.Sorted(slices.Values(recipients))))
		return finding{payload: keys}, err
	})
	// The new ring is used only now, so that nothing is sealed with a key that is not durable.
	if err == nil {
		s.ring = ring
	}
	return result, err
}

// set stores a value that binds every later run. A nil value removes it.
func (s *Stack) set(ctx context.Context, name string, value resource.Body, actor journal.Actor) (Result, error) {
	return s.record(ctx, journal.PolicyRun, actor, func(sess *session) (finding, error) {
		digest, err := sess.codec.Digest(value)
		return finding{journal.Setting{Name: name, Value: digest}, bodies.Set{digest: value}}, err
	})
}

// ErrForeignBase refuses to compact onto a state that is not in the stack's history.
var ErrForeignBase = errors.New("the base is no earlier state of this stack")

// Compact drops the journal's entries up to those that base reflects, after storing
// base in their place. They cannot be brought back. Package workspace first makes
// sure that nothing still needs them.
func (s *Stack) Compact(ctx context.Context, base *snapshot.State, actor journal.Actor) (Result, error) {
	if err := s.checkBase(ctx, base); err != nil {
		return Result{}, err
	}
	through := base.Position()
	result, err := s.record(ctx, journal.CompactRun, actor, func(*session) (finding, error) {
		state, err := base.MarshalBinary()
		return finding{payload: journal.Base{Through: through, State: state}}, err
	})
	if err != nil {
		return result, err
	}
	return result, s.config.Log.Trim(ctx, through.Seq)
}

// checkBase returns [ErrForeignBase] unless the journal passes through base. The
// journal's id does not settle that: a copy of a stack has the same id, and may have
// had other runs since.
func (s *Stack) checkBase(ctx context.Context, base *snapshot.State) error {
	at := base.Position()
	if base.Journal() != s.state.Journal() || at.Seq == 0 {
		return ErrForeignBase
	}
	if at == s.state.Position() {
		return nil
	}
	for frame, err := range s.config.Log.Read(ctx, at.Seq) {
		if err != nil {
			return err
		}
		next, err := journal.Decode(frame)
		if err != nil {
			return err
		}
		if next.Seq == at.Seq+1 && next.Prev == at.Hash {
			return nil
		}
		break
	}
	return ErrForeignBase
}

// record makes a run of one entry.
func (s *Stack) record(ctx context.Context, command journal.RunKind, actor journal.Actor, build func(*session) (finding, error)) (Result, error) {
	p, err := s.plan(Options{Actor: actor}, func(sess *session) (*Plan, error) {
		f, err := build(sess)
		return &Plan{goal: goal{command: command}, findings: []finding{f}}, err
	})
	if err != nil {
		return Result{}, err
	}
	return p.run(ctx)
}
