package policy

import (
	"slices"
	"sync"

	"github.com/google/cel-go/cel"

	"github.com/reckon/reckon/engine/internal/expr"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

const (
	resourceScope = "resource"
	planScope     = "plan"
)

var (
	stepType     = cel.ObjectType("reckon.Step")
	settingsType = cel.ObjectType("reckon.Settings")
	bodyType     = cel.MapType(cel.StringType, cel.DynType)
	textsType    = cel.ListType(cel.StringType)
)

// scopes gives the variables of a rule, by its scope.
var scopes = map[string]expr.Fields{
	resourceScope: {"stack": cel.StringType, "settings": settingsType, "resource": stepType},
	planScope:     {"stack": cel.StringType, "settings": settingsType, "steps": cel.ListType(stepType)},
}

func records(settings expr.Fields) map[string]expr.Fields {
	return map[string]expr.Fields{
		settingsType.TypeName(): settings,
		stepType.TypeName(): {
			"key": cel.StringType, "runtime": cel.StringType, "type": cel.StringType, "parent": cel.StringType,
			"action": cel.StringType, "hook": cel.StringType, "precious": cel.BoolType,
			"changed": textsType, "forces": textsType, "needs": textsType, "inputs": bodyType, "old": bodyType,
		},
	}
}

func record(s plan.Step, body func(resource.Body) any) map[string]any {
	changed := make([]string, len(s.Diff))
	needs := make([]string, len(s.Needs))
	for i, change := range s.Diff {
		changed[i] = change.Path
	}
	for i, key := range s.Needs {
		needs[i] = string(key)
	}
	return map[string]any{
		"key": string(s.Key), "runtime": s.Runtime, "type": s.Type, "parent": string(s.Parent),
		"action": string(s.Action), "hook": s.Hook, "precious": s.Precious,
		"changed": changed, "forces": s.Forces, "needs": needs, "inputs": body(s.Inputs), "old": body(s.Old),
	}
}

// view is what a rule looks at: one step, or all of them.
type view struct {
	key              resource.Key
	steps            []plan.Step
	variable         string
	revealed, masked func() any
}

func stepView(s plan.Step) view {
	of := func(body func(resource.Body) any) func() any {
		return sync.OnceValue(func() any { return record(s, body) })
	}
	return view{s.Key, []plan.Step{s}, "resource", of(expr.Revealed), of(expr.Masked)}
}

func planView(steps []plan.Step) view {
	of := func(body func(resource.Body) any) func() any {
		return sync.OnceValue(func() any {
			all := make([]any, len(steps))
			for i, s := range steps {
				all[i] = record(s, body)
			}
			return all
		})
	}
	return view{"", steps, "steps", of(expr.Revealed), of(expr.Masked)}
}

func (v view) hasSecrets() bool {
	return slices.ContainsFunc(v.steps, func(s plan.Step) bool { return resource.Contains[resource.Secret]([]any{s.Inputs, s.Old}) })
}

func (v view) hasUnknowns() bool {
	return slices.ContainsFunc(v.steps, func(s plan.Step) bool { return resource.Contains[resource.Unknown](s.Inputs) })
}
