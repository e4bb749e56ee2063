package policy

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/google/cel-go/common/types"

	"github.com/reckon/reckon/engine/internal/expr"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Violation is a rule that a plan breaks. A mandatory one stops the run.
type Violation struct {
	journal.Violation
	// Key is empty for a rule about the whole plan.
	Key     resource.Key `json:"key,omitempty"`
	Message string       `json:"message"`
}

// unevaluable starts the message of a rule that gave an error.
const unevaluable = "the rule could not be evaluated: "

// Review follows one plan through its run. It is safe for concurrent use.
type Review struct {
	stack string
	rules []packRule

	mu    sync.Mutex
	steps []plan.Step
	// undecided holds the rules over the whole plan that wait for a value.
	undecided []packRule
}

type packRule struct {
	pack *Pack
	Rule
}

// NewReview returns a review of one plan of the named stack.
func NewReview(stack string, packs ...*Pack) *Review {
	r := &Review{stack: stack}
	for _, p := range packs {
		for _, rule := range p.Rules {
			if rule.Level != Disabled {
				r.rules = append(r.rules, packRule{p, rule})
			}
		}
	}
	return r
}

// Check returns the rules that steps break. It is called with the whole plan
// first, and then with each step that is planned again because its values have
// become known. Its only error is that of ctx.
func (r *Review) Check(ctx context.Context, steps []plan.Step, whole bool) ([]Violation, error) {
	if len(r.rules) == 0 {
		return nil, nil
	}
	var found findings
	for _, s := range steps {
		v := stepView(s)
		for _, rule := range r.rules {
			if rule.logic.covers(s) && ctx.Err() == nil {
				r.judge(ctx, rule, v, &found)
			}
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if whole {
		r.steps = slices.Clone(steps)
		r.undecided = slices.DeleteFunc(slices.Clone(r.rules), func(rule packRule) bool { return rule.logic.scope != planScope })
	} else if len(r.undecided) > 0 {
		r.revise(steps)
	}
	v := planView(r.steps)
	r.undecided = slices.DeleteFunc(r.undecided, func(rule packRule) bool { return r.judge(ctx, rule, v, &found) })
	return found.list, ctx.Err()
}

// revise puts steps in the place of what was planned for them before.
func (r *Review) revise(steps []plan.Step) {
	for _, s := range steps {
		i := slices.IndexFunc(r.steps, func(old plan.Step) bool { return old.Key == s.Key && old.Hook == s.Hook && old.Inputs != nil })
		if i >= 0 {
			r.steps[i] = s
		}
	}
}

// judge adds to found if the rule is broken, and reports whether its answer is final.
func (r *Review) judge(ctx context.Context, rule packRule, v view, found *findings) (final bool) {
	variables := func(subject any) map[string]any {
		return map[string]any{"stack": r.stack, "settings": rule.pack.Settings, v.variable: subject}
	}
	result := rule.logic.holds(ctx, variables(v.revealed()))
	var message string
	err := expr.Err(result)
	switch {
	case result == types.True:
		// CEL's == passes over an unknown inside a list or a map, so a pass is provisional.
		return !rule.logic.readsInputs || !v.hasUnknowns()
	case result == types.False:
		message = rule.explain(ctx, variables(v.masked()))
	case errors.Is(err, expr.ErrCost):
		message = unevaluable + err.Error()
	case v.hasUnknowns():
		return false
	case err == nil:
		message = unevaluable + "it depends on a value that will not be known"
	case v.hasSecrets() && !sameError(err, expr.Err(rule.logic.holds(ctx, variables(v.masked())))):
		message = unevaluable + "the error may quote a secret, so it is not shown"
	default:
		message = unevaluable + err.Error()
	}
	found.add(Violation{
		Violation: journal.Violation{Pack: rule.pack.Name, Version: rule.pack.Version, Rule: rule.Name, Mandatory: rule.Level == Mandatory},
		Key:       v.key, Message: message,
	})
	return true
}

func sameError(a, b error) bool { return b != nil && a.Error() == b.Error() }

// findings lists violations once each: a hook has a step for each of its moments,
// and a pack can be both given and required.
type findings struct {
	list []Violation
	seen map[Violation]bool
}

func (f *findings) add(v Violation) {
	if f.seen == nil {
		f.seen = map[Violation]bool{}
	}
	if !f.seen[v] {
		f.seen[v] = true
		f.list = append(f.list, v)
	}
}
