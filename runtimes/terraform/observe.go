package terraform

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// Observe reads objects and data sources from their providers.
func (r *runtime) Observe(ctx context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	if err := r.quiet(); err != nil {
		return nil, err
	}
	seen := make([]runtimes.Live, len(probes))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(parallelLooks)
	for i, probe := range probes {
		calls.Go(func() (err error) {
			seen[i], err = r.observe(ctx, probe)
			if err != nil {
				return fmt.Errorf("%s: %w", probe.Key, err)
			}
			return nil
		})
	}
	return seen, calls.Wait()
}

func (r *runtime) observe(ctx context.Context, probe runtimes.Probe) (_ runtimes.Live, err error) {
	ctx, done := r.about(ctx, probe.Key)
	defer done(&err)
	if probe.Why == runtimes.Begun || probe.Why == runtimes.Touched {
		if live, settled := r.abandoned(ctx, probe); settled {
			return live, nil
		}
	}
	switch {
	case probe.Rules.ReadOnly:
		return r.readData(ctx, probe.Instance)
	case probe.Why == runtimes.Begun:
		return r.findBegun(ctx, probe.Instance)
	case probe.Why == runtimes.Wanted && probe.Rules.DeclaredID == "":
		return runtimes.Live{Presence: runtimes.Absent}, nil
	}
	k, err := r.kindOf(ctx, probe.Instance)
	if err != nil {
		return runtimes.Live{}, err
	}
	if probe.Why != runtimes.Wanted {
		return k.refreshed(ctx, probe.Instance)
	}
	state, err := k.find(ctx, probe.Rules.DeclaredID)
	if err != nil {
		return runtimes.Live{}, err
	}
	live, err := k.live(state, probe.Inputs, nil)
	if live.Presence == runtimes.Present {
		live.Presence = runtimes.Foreign
		live.Detail = "it has the declared id"
	}
	return live, err
}

func (r *runtime) readData(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	if resource.Contains[resource.Unknown](o.Inputs) {
		return runtimes.Live{Presence: runtimes.Absent}, nil
	}
	k, err := r.kindOf(ctx, o)
	if err != nil {
		return runtimes.Live{}, err
	}
	config, err := k.configuration(ctx, o.Inputs)
	if err != nil {
		return runtimes.Live{}, err
	}
	state, err := k.process.ReadData(ctx, k.Type, config)
	if err != nil {
		return runtimes.Live{}, err
	}
	return k.live(plugin.State{Value: state}, o.Inputs, nil)
}

// findBegun settles a create whose outcome was not seen, as the package comment says.
func (r *runtime) findBegun(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	p, err := r.provider(o.Config)
	switch {
	case err != nil:
		return runtimes.Live{}, err
	case p.stateOnly(), o.Rules.DeclaredID == "" && o.Rules.Repeatable:
		return runtimes.Live{Presence: runtimes.Absent}, nil
	case o.Rules.DeclaredID == "":
		return cannotTell("the provider may have made it, and cannot find it without its id"), nil
	}
	k, err := r.kindOf(ctx, o)
	if err != nil {
		return runtimes.Live{}, err
	}
	state, err := k.find(ctx, o.Rules.DeclaredID)
	if answered(err) {
		return cannotTell(r.secrets.Redact(err.Error())), nil
	} else if err != nil {
		return runtimes.Live{}, err
	}
	if o.Rules.Retain && !state.Value.IsNull() {
		// This may be the object that the create was to replace, which was left standing.
		if plan, err := k.plan(ctx, state, o); err != nil || plan.Forces != nil {
			return cannotTell("the object with its declared id is not the one that was being made"), nil
		}
	}
	return k.live(state, o.Inputs, nil)
}

func cannotTell(why string) runtimes.Live {
	return runtimes.Live{Presence: runtimes.CannotTell, Detail: why}
}

// find returns the state of the object with this id, which is null if there is none.
func (k kind) find(ctx context.Context, id string) (plugin.State, error) {
	state, err := k.process.Import(ctx, k.Type, id)
	if err == nil && !state.Value.IsNull() {
		state, err = k.process.Read(ctx, k.Type, state)
	}
	if err != nil {
		return state, fmt.Errorf("look for the %s with the id %q: %w", k.Name, id, err)
	}
	return state, nil
}
