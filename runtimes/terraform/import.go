package terraform

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// Import finds an object by its id, or by a state from [ReadState], and works out
// arguments that leave it as it is.
func (r *runtime) Import(ctx context.Context, o runtimes.Instance) (_ runtimes.Imported, err error) {
	ctx, done := r.about(ctx, o.Key)
	defer done(&err)
	k, err := r.kindOf(ctx, o)
	if err != nil {
		return runtimes.Imported{}, err
	}
	var state plugin.State
	if o.Outputs == nil {
		state, err = k.find(ctx, o.ID)
	} else if state, err = k.recorded(ctx, o); err == nil {
		state, err = k.process.Read(ctx, k.Type, state)
	}
	if err != nil {
		return runtimes.Imported{}, err
	}
	if state.Value.IsNull() && o.Outputs != nil {
		return runtimes.Imported{}, errors.New("the provider no longer finds it; check the provider's settings, or refresh the state with the tool that wrote it")
	}
	live, err := k.live(state, o.Inputs, o.Outputs)
	if err != nil || live.Presence == runtimes.Absent {
		return runtimes.Imported{Live: live}, err
	}
	if rec, _ := readRecord(o.Private); rec.Tainted {
		live.Status = resource.Tainted
	}
	// The trials' warnings are about arguments that the user never wrote.
	arguments, err := k.argumentsFor(plugin.WithWarnings(ctx, func(plugin.Diagnostic) {}), state)
	if errors.Is(err, errStillDiffers) || answered(err) {
		r.env.Warn(o.Key, r.secrets.Redact("its arguments need editing before a plan is empty: "+err.Error()))
	} else if err != nil {
		return runtimes.Imported{}, err
	}
	return runtimes.Imported{Live: live, Inputs: resource.Conceal(k.MarkSensitive(arguments), live.Outputs)}, nil
}

var errStillDiffers = errors.New("the provider would change")

// argumentsFor searches for arguments that the provider accepts and plans nothing
// for. A state does not say which of its values were given, so the search starts
// with all that could have been, drops one that the provider objects to, and puts
// back one whose absence changes the plan. Each path is tried once, so it ends.
// With an error, the arguments are the last ones tried.
func (k kind) argumentsFor(ctx context.Context, state plugin.State) (resource.Body, error) {
	all, arguments := k.Arguments(schema.Body(state.Value), false), k.Arguments(schema.Body(state.Value), true)
	if id := k.Fields["id"]; id != nil && id.Computed {
		delete(all, "id") // older providers call it optional, and refuse it
		delete(arguments, "id")
	}
	dropped, restored := map[string]bool{}, map[string]bool{}
	for {
		var plan plugin.Plan
		config, err := k.Decode(arguments)
		if err != nil {
			return arguments, plugin.Diagnostics{{Summary: err.Error()}}
		}
		if err = k.process.Validate(ctx, k.Type, config); err == nil {
			plan, err = k.process.Plan(ctx, k.Type, state, config)
		}
		if objections, ok := errors.AsType[plugin.Diagnostics](err); ok {
			path := k.leastMissed(objections, arguments, dropped)
			if path == nil {
				return arguments, err
			}
			dropped[path.String()] = true
			arguments, _ = schema.Overlay(arguments, nil, path).(resource.Body)
			continue
		}
		if err != nil || plan.Idle() {
			return arguments, err
		}
		var changed []string
		progress := false
		for _, name := range slices.Sorted(maps.Keys(k.Fields)) {
			if schema.Same(plan.Prior.GetAttr(name), plan.Planned.Value.GetAttr(name)) {
				continue
			}
			changed = append(changed, name)
			if v, ok := all[name]; ok && !restored[name] && !resource.Equal(v, arguments[name]) {
				arguments[name], restored[name], progress = v, true, true
				delete(dropped, name)
			}
		}
		if !progress {
			return arguments, fmt.Errorf("%w %v", errStillDiffers, changed)
		}
	}
}

// leastMissed picks the argument to drop: one with a zero value if there is one,
// as older providers store that for whatever was left out.
func (k kind) leastMissed(objections plugin.Diagnostics, arguments resource.Body, dropped map[string]bool) (pick resource.Path) {
	slices.SortFunc(objections, func(a, b plugin.Diagnostic) int { return slices.Compare(a.Path, b.Path) })
	for _, d := range objections {
		v, given := resource.Lookup(arguments, d.Path)
		if len(d.Path) == 0 || !given || dropped[d.Path.String()] || len(d.Path) == 1 && k.Fields[d.Path[0]].Required {
			continue
		}
		if pick = d.Path; v == false || v == int64(0) || v == "" {
			break
		}
	}
	return pick
}
