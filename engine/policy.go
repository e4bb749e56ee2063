package engine

import (
	"context"
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Checker checks steps against policy. It is called with the whole plan before
// the first write, and again with each step that is planned anew during the run.
type Checker interface {
	Check(ctx context.Context, steps []plan.Step, whole bool) ([]Violation, error)
}

// Violation is a rule that a plan breaks. A mandatory one stops the run.
type Violation struct {
	journal.Violation
	// Key is empty for a rule about the whole plan.
	Key     resource.Key `json:"key,omitempty"`
	Message string       `json:"message"`
}

func (v Violation) note() journal.Note {
	return journal.Note{Topic: journal.Policy, Key: v.Key, Message: v.Message, Violation: &v.Violation}
}

func forbids(violations []Violation) bool {
	return slices.ContainsFunc(violations, func(v Violation) bool { return v.Mandatory })
}

func (s *session) check(ctx context.Context, steps []plan.Step, whole bool) ([]Violation, error) {
	if s.options.Checker == nil {
		return nil, nil
	}
	violations, err := s.options.Checker.Check(ctx, steps, whole)
	for i := range violations {
		violations[i].Message = s.redactor.Redact(violations[i].Message)
	}
	return violations, err
}

// reported says whether the plan already had this violation.
func (p *Plan) reported(v Violation) bool { return slices.Contains(p.Violations, v) }
