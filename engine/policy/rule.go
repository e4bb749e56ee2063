package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"go.yaml.in/yaml/v3"

	"github.com/reckon/reckon/engine/internal/expr"
	"github.com/reckon/reckon/engine/plan"
)

// What one expression may cost, in CEL's operations, by its rule's scope.
var costLimits = map[string]uint64{resourceScope: 1_000_000, planScope: 10_000_000}

type ruleText struct {
	Name        text          `yaml:"name"`
	Description string        `yaml:"description"`
	Level       Level         `yaml:"level"`
	Scope       string        `yaml:"scope"`
	Types       []string      `yaml:"types"`
	Actions     []plan.Action `yaml:"actions"`
	Let         yaml.Node     `yaml:"let"`
	When        text          `yaml:"when"`
	Require     text          `yaml:"require"`
	Message     text          `yaml:"message"`
}

// logic is a rule, compiled. when and message may be nil.
type logic struct {
	scope   string
	types   []string
	actions []plan.Action

	lets                   []binding
	when, require, message *expr.Program
	// readsInputs is false for a rule that no unknown value can affect.
	readsInputs bool
}

type binding struct {
	name  string
	value *expr.Program
}

func (f *file) rule(t ruleText, envs map[string]*cel.Env) Rule {
	l := &logic{scope: cmp.Or(t.Scope, resourceScope), types: t.Types, actions: t.Actions}
	r := Rule{Name: t.Name.value, Description: t.Description, Level: cmp.Or(t.Level, Mandatory), logic: l}
	for _, err := range t.faults() {
		f.addf(cmp.Or(t.Name.line, t.Require.line), r.Name, "%v", err)
	}
	env := envs[l.scope]
	if env == nil {
		return r
	}
	compile := func(field string, source text, want *cel.Type) *expr.Program {
		if f.tagged(source) {
			f.addf(source.line, "", needsQuotes)
			return &expr.Program{Type: cel.DynType}
		}
		l.readsInputs = l.readsInputs || strings.Contains(source.value, "inputs")
		if source.value == "" && want != nil {
			return nil
		}
		program, err := expr.Compile(env, source.value, want, costLimits[l.scope])
		if err != nil {
			f.addf(source.line, r.Name, "%s: %v", field, err)
			return &expr.Program{Type: cel.DynType}
		}
		return program
	}
	for pair := range slices.Chunk(t.Let.Content, 2) {
		var source text
		if t.Let.Kind != yaml.MappingNode || pair[1].Decode(&source) != nil {
			f.addf(pair[0].Line, r.Name, "let must map names to expressions; put an expression in quotes if YAML reads it otherwise")
			return r
		}
		b := binding{pair[0].Value, compile(pair[0].Value, source, nil)}
		var err error
		env, err = env.Extend(cel.Variable(b.name, b.value.Type))
		if err != nil {
			f.addf(source.line, r.Name, "%s: %v", b.name, err)
			return r
		}
		l.lets = append(l.lets, b)
	}
	l.when = compile("when", t.When, cel.BoolType)
	l.require = compile("require", t.Require, cel.BoolType)
	l.message = compile("message", t.Message, cel.StringType)
	return r
}

func (t ruleText) faults() (faults []error) {
	if !validName.MatchString(t.Name.value) {
		faults = append(faults, errors.New("a rule "+nameRule))
	}
	if t.Require.value == "" || t.Description == "" {
		faults = append(faults, errors.New("a rule needs a description, and a condition under require"))
	}
	if err := cmp.Or(t.Level, Mandatory).check(); err != nil {
		faults = append(faults, err)
	}
	if _, ok := scopes[cmp.Or(t.Scope, resourceScope)]; !ok {
		faults = append(faults, fmt.Errorf("there is no scope %q; use resource or plan", t.Scope))
	}
	if t.Scope == planScope && len(t.Types)+len(t.Actions) > 0 {
		faults = append(faults, errors.New("a rule over the plan has no types or actions; filter steps in its expression"))
	}
	for _, action := range t.Actions {
		if err := checkAction(action); err != nil {
			faults = append(faults, err)
		}
	}
	return faults
}

func checkAction(action plan.Action) error {
	if !slices.Contains(plan.Actions(), action) {
		return fmt.Errorf("there is no action %q; the actions are %v", action, plan.Actions())
	}
	return nil
}

// covers reports whether a rule over one resource applies to a step. Unless it
// names actions, it applies to whatever the stack is to hold.
func (l *logic) covers(s plan.Step) bool {
	switch {
	case l.scope != resourceScope, len(l.types) > 0 && !slices.Contains(l.types, s.Type):
		return false
	case len(l.actions) > 0:
		return slices.Contains(l.actions, s.Action)
	}
	return s.Inputs != nil && s.Action != plan.Delete && s.Action != plan.Forget && s.Action != plan.Read
}

// bind returns the variables with the rule's own added.
func (l *logic) bind(ctx context.Context, variables map[string]any) map[string]any {
	variables = maps.Clone(variables)
	for _, b := range l.lets {
		variables[b.name] = b.value.Eval(ctx, variables)
	}
	return variables
}

// holds returns true, false, an unknown or an error.
func (l *logic) holds(ctx context.Context, variables map[string]any) ref.Val {
	variables = l.bind(ctx, variables)
	if l.when != nil {
		applies := condition(ctx, l.when, variables)
		switch applies {
		case types.True:
		case types.False:
			return types.True
		default:
			return applies
		}
	}
	return condition(ctx, l.require, variables)
}

func condition(ctx context.Context, p *expr.Program, variables map[string]any) ref.Val {
	result := p.Eval(ctx, variables)
	if result.Type() != types.BoolType && !types.IsUnknownOrError(result) {
		return types.NewErr("it gives %s, and must give bool", result.Type().TypeName())
	}
	return result
}

// explain returns the message of a broken rule, from masked variables.
func (r Rule) explain(ctx context.Context, masked map[string]any) string {
	l := r.logic
	if l.message != nil {
		if message, ok := l.message.Eval(ctx, l.bind(ctx, masked)).(types.String); ok && message != "" {
			return string(message)
		}
	}
	return r.Description
}
