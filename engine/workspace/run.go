package workspace

import (
	"context"
	"fmt"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/policy"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/sign"
)

// Apply carries out a plan that nobody has reviewed. If the plan can lose data, it
// changes nothing and returns a [DataLossError], unless the plan was made with
// [engine.Options.AllowDelete]. Otherwise it is like [engine.Stack.Apply].
func (s *Stack) Apply(ctx context.Context, p *engine.Plan) (engine.Result, error) {
	if err := s.checkLatest(p); err != nil {
		return engine.Result{}, err
	}
	if s.missingConsent != nil {
		return engine.Result{}, s.refuse(p.Command, s.plannedBy, s.missingConsent)
	}
	return s.ApplyReviewed(ctx, p)
}

// ApplyReviewed carries out a plan that a person has seen and accepted, with
// whatever it loses.
func (s *Stack) ApplyReviewed(ctx context.Context, p *engine.Plan) (engine.Result, error) {
	if err := s.checkLatest(p); err != nil {
		return engine.Result{}, err
	}
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		if err := s.beforeApplying(ctx, p); err != nil {
			return engine.Result{}, err
		}
		return s.engine.Apply(ctx, p)
	})
}

// CheckUnreviewed returns the error with which [Stack.Apply] would refuse the plan for
// want of a review, or because it is not the stack's latest. Otherwise it returns nil.
func (s *Stack) CheckUnreviewed(p *engine.Plan) error {
	if err := s.checkLatest(p); err != nil {
		return err
	}
	return s.missingConsent
}

// checkLatest refuses any plan but the one that the stack was last asked for.
func (s *Stack) checkLatest(p *engine.Plan) error {
	if p == nil || p != s.latestPlan {
		return fmt.Errorf("%w, since the stack has planned or run again; make a new one", engine.ErrStale)
	}
	return nil
}

// Resolve answers for the step in doubt whose key matches pattern.
func (s *Stack) Resolve(ctx context.Context, pattern string, answer engine.Answer, options engine.Options) (engine.Result, error) {
	return s.ResolveAll(ctx, []engine.Resolution{{Pattern: pattern, Answer: answer}}, options)
}

// ResolveAll records several answers in one run. If one is refused, none is recorded.
func (s *Stack) ResolveAll(ctx context.Context, resolutions []engine.Resolution, options engine.Options) (engine.Result, error) {
	options = s.complete(options)
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.ResolveAll(ctx, resolutions, options)
	})
}

// RequirePolicy keeps a pack in the journal, so that every later plan is checked
// against it, whoever makes that plan.
func (s *Stack) RequirePolicy(ctx context.Context, pack *policy.Pack) (engine.Result, error) {
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.RequirePolicy(ctx, pack, s.actor(journal.Actor{}))
	})
}

// RemovePolicy records that the stack no longer requires the named pack.
func (s *Stack) RemovePolicy(ctx context.Context, name string) (engine.Result, error) {
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.RemovePolicy(ctx, name, s.actor(journal.Actor{}))
	})
}

// run makes a run under the lease guard: the run's context ends as soon as another
// process takes the stack over. Every write to the journal is made through it.
func (s *Stack) run(ctx context.Context, makeRun func(context.Context) (engine.Result, error)) (engine.Result, error) {
	ctx, cancel := s.stored.Guard(ctx)
	defer cancel()
	return makeRun(ctx)
}

// RequireSignature keeps a list of signers in the journal, one of whom must sign this run
// and every later one.
func (s *Stack) RequireSignature(ctx context.Context, signers *sign.Signers) (engine.Result, error) {
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.RequireSignature(ctx, signers, s.actor(journal.Actor{}))
	})
}

// AllowUnsigned records that the stack no longer requires a signature.
func (s *Stack) AllowUnsigned(ctx context.Context) (engine.Result, error) {
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.AllowUnsigned(ctx, s.actor(journal.Actor{}))
	})
}
