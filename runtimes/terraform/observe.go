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
		return r.findBegun(ctx, probe)
	case probe.Why == runtimes.Wanted && probe.Rules.DeclaredID == "":
		return runtimes.Live{Presence: runtimes.Absent}, nil
	}
	k, err := r.kindOf(ctx, probe.Instance)
	if err != nil {
		return runtimes.Live{}, err
	}
	defer k.release()
	if probe.Why != runtimes.Wanted {
		return k.refreshed(ctx, probe.Instance)
	}
	state, err := k.findID(ctx, probe.Rules.DeclaredID)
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
	defer k.release()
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

// Entangled implements [runtimes.Entangler].
func (r *runtime) Entangled(o runtimes.Instance) bool {
	p, err := r.provider(o.Config)
	return err == nil && !p.stateOnly() && !o.Rules.ReadOnly
}
