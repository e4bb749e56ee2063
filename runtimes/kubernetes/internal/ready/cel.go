package ready

import (
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// costLimit bounds one evaluation, at the figure that an API server allows a rule.
const costLimit = 1_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("self", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings())
})

// compiled holds expressions by their text, since many objects share one rule.
var compiled sync.Map

// expression is a CEL test of an object. The nil expression never holds.
type expression struct{ program cel.Program }

func compile(text string) (*expression, error) {
	if text == "" {
		return nil, nil
	}
	cached, _ := compiled.Load(text)
	if e, ok := cached.(*expression); ok {
		return e, nil
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, fmt.Errorf("the readiness rule %q is not valid CEL over self: %s", text, issues.Errors()[0].Message)
	}
	t := ast.OutputType()
	if !t.IsExactType(cel.BoolType) && !t.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the readiness rule %q gives %s; it must give true or false", text, t)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit))
	if err != nil {
		return nil, err
	}
	compiled.Store(text, &expression{program})
	return &expression{program}, nil
}

func (e *expression) holds(o object.Object) (bool, error) {
	if e == nil {
		return false, nil
	}
	value, _, err := e.program.Eval(map[string]any{"self": o})
	if err != nil {
		return false, err
	}
	result, ok := value.Value().(bool)
	if !ok {
		return false, errors.New("it gives neither true nor false")
	}
	return result, nil
}
