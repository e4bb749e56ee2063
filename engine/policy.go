package engine

import (
	"context"
	"slices"

	"github.com/reckon/reckon/engine/internal/executor"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/policy"
	"github.com/reckon/reckon/journal"
)

// Checker checks steps against policy. It is called with the whole plan before
// the first write, and again with each step that is planned anew during the run,
// from several goroutines at once.
type Checker interface {
	Check(ctx context.Context, steps []plan.Step, whole bool) ([]Violation, error)
}

// Violation is a rule that a plan breaks. A mandatory one stops the run.
type Violation = policy.Violation

// RequirePolicy keeps a pack, with its settings, in the journal, in place of any
// of the same name. Every later plan is checked against it, whoever makes it.
func (s *Stack) RequirePolicy(ctx context.Context, pack *policy.Pack, actor journal.Actor) (Result, error) {
	return s.set(ctx, policy.SettingName(pack.Name), pack.Body(), actor)
}

// RemovePolicy records that the stack no longer requires the named pack.
func (s *Stack) RemovePolicy(ctx context.Context, name string, actor journal.Actor) (Result, error) {
	if _, ok := s.state.Settings()[policy.SettingName(name)]; !ok {
		return Result{}, &NoPolicyError{Stack: s.config.Name, Pack: name}
	}
	return s.set(ctx, policy.SettingName(name), nil, actor)
}

func noteOf(v Violation) journal.Note {
	return journal.Note{Topic: journal.Policy, Key: v.Key, Message: v.Message, Violation: &v.Violation}
}

func forbids(violations []Violation) bool {
	return slices.ContainsFunc(violations, func(v Violation) bool { return v.Mandatory })
}

// checkPolicy checks the whole plan, against the packs that the stack requires and
// those of the options.
func (p *Plan) checkPolicy(ctx context.Context, sess *session) error {
	required, err := policy.Required(sess.stack.state)
	if err != nil {
		return err
	}
	packs := slices.Concat(required, sess.options.Policies)
	sess.checkers = []Checker{policy.NewReview(sess.stack.config.Name, packs...)}
	if sess.options.Checker != nil {
		sess.checkers = append(sess.checkers, sess.options.Checker)
	}
	p.Violations, err = sess.check(ctx, p.Steps, true)
	return err
}

// review checks one step that the run has planned again.
func (p *Plan) review(ctx context.Context, step plan.Step) (executor.Review, error) {
	violations, err := p.session.check(ctx, []plan.Step{step}, false)
	review := executor.Review{Forbidden: forbids(violations)}
	for _, violation := range violations {
		if !slices.Contains(p.Violations, violation) {
			review.Notes = append(review.Notes, noteOf(violation))
		}
	}
	return review, err
}

func (s *session) check(ctx context.Context, steps []plan.Step, whole bool) ([]Violation, error) {
	var violations []Violation
	for _, checker := range s.checkers {
		found, err := checker.Check(ctx, steps, whole)
		if err != nil {
			return nil, err
		}
		for _, violation := range found {
			violation.Message = s.reporter.Redact(violation.Message)
			violations = append(violations, violation)
		}
	}
	return violations, nil
}
