package engine

import (
	"context"
	"fmt"
	"slices"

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
		return Result{}, fmt.Errorf("stack %s requires no policy pack %q; 'reckon policy list' shows those that it does", s.config.Name, name)
	}
	return s.set(ctx, policy.SettingName(name), nil, actor)
}

func noteOf(v Violation) journal.Note {
	return journal.Note{Topic: journal.Policy, Key: v.Key, Message: v.Message, Violation: &v.Violation}
}

func forbids(violations []Violation) bool {
	return slices.ContainsFunc(violations, func(v Violation) bool { return v.Mandatory })
}

func (s *session) check(ctx context.Context, steps []plan.Step, whole bool) (violations []Violation, _ error) {
	if whole {
		required, err := policy.Required(s.stack.state)
		if err != nil {
			return nil, err
		}
		s.checkers = []Checker{policy.NewReview(s.stack.config.Name, append(required, s.options.Policies...)...)}
		if s.options.Checker != nil {
			s.checkers = append(s.checkers, s.options.Checker)
		}
	}
	for _, checker := range s.checkers {
		found, err := checker.Check(ctx, steps, whole)
		if err != nil {
			return nil, err
		}
		for _, v := range found {
			v.Message = s.redactor.Redact(v.Message)
			violations = append(violations, v)
		}
	}
	return violations, nil
}

// reported says whether the plan already had this violation.
func (p *Plan) reported(v Violation) bool { return slices.Contains(p.Violations, v) }
