package terraform

import (
	"context"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// remembered is a plan whose arguments were all known, kept for the Apply of the
// same change. That saves a call, and applies exactly what was shown.
type remembered struct {
	provider *provider
	change   runtimes.Change
	plan     plugin.Plan
}

func (m remembered) covers(k kind, c runtimes.Change) bool {
	was := m.change
	if m.provider != k.provider || was.New.Type != c.New.Type || (was.Old == nil) != (c.Old == nil) || !resource.Equal(was.New.Inputs, c.New.Inputs) {
		return false
	}
	return c.Old == nil || resource.Equal(was.Old.Outputs, c.Old.Outputs) && resource.Equal(was.Old.Private, c.Old.Private)
}

// Plan has the provider plan a change.
func (r *runtime) Plan(ctx context.Context, c runtimes.Change) (_ runtimes.Verdict, err error) {
	ctx, done := r.about(ctx, c.New.Key)
	defer done(&err)
	if c.Old != nil && c.Old.Type != c.New.Type {
		return runtimes.Verdict{Action: runtimes.Replace, Note: "it was a " + c.Old.Type}, nil
	}
	k, err := r.kindOf(ctx, c.New)
	if err != nil {
		return runtimes.Verdict{}, err
	}
	defer k.release()
	plan, err := k.planChange(ctx, c)
	if err != nil {
		return runtimes.Verdict{}, err
	}
	r.plans.take(c.New.Key)
	v := k.verdict(c, plan)
	k.warnOfOtherRegion(c, plan)
	if v.Action == runtimes.Write && plan.Config.IsWhollyKnown() {
		r.plans.keep(c.New.Key, remembered{k.provider, c, plan})
	}
	return v, nil
}

// warnOfOtherRegion says so if an object stays in a region that its provider has left. Some
// providers remember the region of each object, and plan no change when their own changes.
func (k kind) warnOfOtherRegion(c runtimes.Change, plan plugin.Plan) {
	wanted, _ := k.provider.settings["region"].(string)
	planned, known := attributeOf(plan.Planned.Value, "region", cty.String)
	stays := c.Old != nil && plan.Forces == nil && c.New.Inputs["region"] == nil
	if stays && known && wanted != "" && planned.AsString() != wanted {
		k.provider.runtime.env.Warn(c.New.Key, fmt.Sprintf("it stays in %s, although its provider's region is %s; set its own region to either, to keep it or to move it",
			planned.AsString(), wanted))
	}
}

func (k kind) verdict(c runtimes.Change, plan plugin.Plan) runtimes.Verdict {
	if c.Old == nil {
		outputs := k.outputs(plan.Planned.Value, c.New.Inputs, nil)
		return runtimes.Verdict{Action: runtimes.Write, Outputs: outputs, Adds: schema.Added(outputs, c.New.Inputs), Traceable: k.needsTrail(c.New)}
	}
	v := runtimes.Verdict{Action: runtimes.None, Outputs: k.outputs(plan.Planned.Value, c.New.Inputs, c.Old.Outputs)}
	if plan.Idle() {
		return v
	}
	v.Action = runtimes.Write
	v.Before = k.outputs(plan.Prior, c.Old.Inputs, c.Old.Outputs)
	v.After = v.Outputs
	v.Shape = schema.ShapeOf(plan.Prior, plan.Planned.Value)
	for _, path := range plan.Forces {
		v.Action = runtimes.Replace
		v.Forces = append(v.Forces, path.String())
	}
	slices.Sort(v.Forces)
	v.Forces = slices.Compact(v.Forces)
	return v
}

// planFor returns the plan that was made for a change, or else a new one.
func (k kind) planFor(ctx context.Context, c runtimes.Change) (plugin.Plan, error) {
	if m, ok := k.provider.runtime.plans.get(c.New.Key); ok && m.covers(k, c) {
		return m.plan, nil
	}
	return k.planChange(ctx, c)
}

func (k kind) planChange(ctx context.Context, c runtimes.Change) (plan plugin.Plan, err error) {
	prior := plugin.State{Value: k.Null()}
	if c.Old != nil {
		k.provider.runtime.secrets.Learn(c.Old.Outputs)
		prior, err = k.recorded(ctx, *c.Old)
		if err != nil {
			return plan, err
		}
	}
	return k.plan(ctx, prior, c.New)
}

func (k kind) plan(ctx context.Context, prior plugin.State, wanted runtimes.Instance) (plugin.Plan, error) {
	config, err := k.configuration(ctx, wanted.Inputs)
	if err != nil {
		return plugin.Plan{}, err
	}
	ignored := slices.Concat(wanted.Rules.IgnoreFields, wanted.Rules.CreateOnlyFields)
	if len(ignored) > 0 && !prior.Value.IsNull() {
		// An ignored field is asked to be what it already is.
		var arguments any = k.Arguments(schema.Body(config), false)
		present := k.Arguments(schema.Body(prior.Value), false)
		for _, text := range ignored {
			path, err := resource.ParsePath(text)
			if err != nil {
				return plugin.Plan{}, err
			}
			arguments = schema.Overlay(arguments, present, path)
		}
		body, _ := arguments.(resource.Body)
		config, err = k.Decode(body)
		if err != nil {
			return plugin.Plan{}, err
		}
	}
	return k.process.Plan(ctx, k.Type, prior, k.withStamp(config, k.stampOn(prior.Value)))
}
