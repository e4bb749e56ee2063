// Package expr evaluates CEL over resource bodies, for policies and queries.
// An expression can reach nothing but its variables, and has a limit on its cost.
package expr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
)

// Fields gives the type of each field of a record, or of each variable.
type Fields map[string]*cel.Type

// NewEnv declares variables, and the records that their types name. A record is
// a map when it is evaluated, but a misspelt field is caught when it is compiled.
func NewEnv(variables Fields, records map[string]Fields) (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Math(), ext.Encoders(), ext.Bindings(), ext.TwoVarComprehensions(),
	}
	for name, t := range variables {
		options = append(options, cel.Variable(name, t))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	return env.Extend(cel.CustomTypeProvider(provider{env.CELTypeProvider(), records}))
}

// provider adds the records to the types that CEL knows.
type provider struct {
	types.Provider
	records map[string]Fields
}

func (p provider) FindStructType(name string) (*types.Type, bool) {
	if _, ok := p.records[name]; ok {
		return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
	}
	return p.Provider.FindStructType(name)
}

func (p provider) FindStructFieldNames(name string) ([]string, bool) {
	if fields, ok := p.records[name]; ok {
		return slices.Sorted(maps.Keys(fields)), true
	}
	return p.Provider.FindStructFieldNames(name)
}

func (p provider) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if t, ok := p.records[name][field]; ok {
		return &types.FieldType{Type: t}, true
	}
	return p.Provider.FindStructFieldType(name, field)
}

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	// Type is the type of its result.
	Type *cel.Type

	program cel.Program
	limit   uint64
}

// Compile checks text. Unless want is nil, the result must be able to have that type.
func Compile(env *cel.Env, text string, want *cel.Type, costLimit uint64) (*Program, error) {
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, errors.New(tidy.Replace(issues.String()))
	}
	got := ast.OutputType()
	mayFit := want == nil || got.IsExactType(want) || got.IsExactType(cel.DynType)
	if !mayFit {
		return nil, fmt.Errorf("it gives %s, and must give %s", got, want)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(1000), cel.EvalOptions(cel.OptOptimize))
	return &Program{Type: ast.OutputType(), program: program, limit: costLimit}, err
}

// tidy takes out of CEL's messages what means nothing to a user.
var tidy = strings.NewReplacer("ERROR: <input>:", "at ", " (in container '')", "")

// ErrCost says that an evaluation was stopped at its limit.
var ErrCost = errors.New("it costs more than the limit")

// Eval returns the result, which is a CEL error if the evaluation failed, and a
// CEL unknown if it depends on a value that is not known yet.
func (p *Program) Eval(ctx context.Context, variables map[string]any) ref.Val {
	result, _, err := p.program.ContextEval(ctx, variables)
	stopped, ok := errors.AsType[interpreter.EvalCancelledError](err)
	if ok && stopped.Cause == interpreter.CostLimitExceeded {
		err = fmt.Errorf("%w of %d operations", ErrCost, p.limit)
	}
	if err != nil {
		return types.WrapErr(err)
	}
	return result
}

// Err returns the error that v stands for, if it is one.
func Err(v ref.Val) error {
	if err, ok := v.(*types.Err); ok {
		return err.Unwrap()
	}
	return nil
}
