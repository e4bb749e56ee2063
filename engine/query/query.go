// Package query answers a CEL expression about a snapshot. It needs no key and
// reads no secret: each one is the text "(secret)".
package query

import (
	"context"
	"fmt"

	"github.com/google/cel-go/cel"

	"github.com/reckon/reckon/engine/internal/expr"
	"github.com/reckon/reckon/snapshot"
)

// costLimit is what an expression may cost, in CEL's operations.
const costLimit = 10_000_000

var (
	resourceType = cel.ObjectType("reckon.Resource")
	runType      = cel.ObjectType("reckon.Run")
	bodyType     = cel.MapType(cel.StringType, cel.DynType)

	variables = expr.Fields{
		"resources": cel.ListType(resourceType), "byKey": cel.MapType(cel.StringType, resourceType), "run": runType,
	}
	records = map[string]expr.Fields{
		resourceType.TypeName(): {
			"key": cel.StringType, "runtime": cel.StringType, "type": cel.StringType, "id": cel.StringType,
			"status": cel.StringType, "needs": cel.ListType(cel.StringType), "inputs": bodyType, "outputs": bodyType,
		},
		runType.TypeName(): {
			"number": cel.IntType, "command": cel.StringType, "result": cel.StringType,
			"operator": cel.StringType, "revision": cel.StringType, "started": cel.TimestampType,
		},
	}
)

// Query is a compiled expression.
type Query struct{ program *expr.Program }

// Compile checks an expression over these variables:
//
//	resources  every object, as {key, runtime, type, id, status, needs, inputs, outputs}
//	byKey      the same by key, without those that await deletion
//	run        the latest run, as {number, command, result, operator, revision, started}
func Compile(text string) (*Query, error) {
	env, err := expr.NewEnv(variables, records)
	if err != nil {
		return nil, err
	}
	program, err := expr.Compile(env, text, nil, costLimit)
	if err != nil {
		return nil, fmt.Errorf("the expression is not valid: %w", err)
	}
	return &Query{program}, nil
}

// Eval returns the answer as maps, lists and scalars that can be written as JSON.
func (q *Query) Eval(ctx context.Context, state *snapshot.State) (any, error) {
	all := []any{}
	byKey := map[string]any{}
	for _, r := range state.Resources() {
		r, err := state.Detail(r, nil)
		if err != nil {
			return nil, err
		}
		needs := make([]string, len(r.Needs))
		for i, key := range r.Needs {
			needs[i] = string(key)
		}
		record := map[string]any{
			"key": string(r.Key), "runtime": r.Runtime, "type": r.Type, "id": r.ID, "status": string(r.Status),
			"needs": needs, "inputs": expr.Masked(r.Inputs), "outputs": expr.Masked(r.Outputs),
		}
		all = append(all, record)
		if r.Status != "deposed" {
			byKey[string(r.Key)] = record
		}
	}
	run := state.LastRun()
	answer, err := expr.Plain(q.program.Eval(ctx, map[string]any{"resources": all, "byKey": byKey, "run": map[string]any{
		"number": run.Number, "command": string(run.Command), "result": string(run.Result),
		"operator": run.Actor.Operator, "revision": run.Actor.Revision, "started": run.Started,
	}}))
	if err != nil {
		return nil, fmt.Errorf("the expression failed: %w", err)
	}
	return answer, nil
}
