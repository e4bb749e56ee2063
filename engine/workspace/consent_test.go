package workspace_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// keeper is a runtime whose objects hold data. It has no target but a set of keys.
type keeper struct{ held *sync.Map }

func (k keeper) Observe(_ context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	lives := make([]runtimes.Live, len(probes))
	for i, probe := range probes {
		if _, exists := k.held.Load(probe.Key); exists {
			lives[i].Presence = runtimes.Present
		}
	}
	return lives, nil
}

func (keeper) Plan(_ context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	if c.Old == nil {
		return runtimes.Verdict{Action: runtimes.Write}, nil
	}
	return runtimes.Verdict{Action: runtimes.None}, nil
}

func (k keeper) Apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	k.held.Store(c.New.Key, true)
	return runtimes.Live{Presence: runtimes.Present}, nil
}

func (k keeper) Delete(_ context.Context, old runtimes.Instance) error {
	k.held.Delete(old.Key)
	return nil
}

func volumes(ids ...string) *spec.Input {
	input := &spec.Input{}
	for _, id := range ids {
		input.Resources = append(input.Resources, spec.Resource{ID: id, Runtime: "keeper", Type: "Volume", Rules: resource.Rules{Precious: true}})
	}
	return input
}

func TestLosingDataNeedsAReviewOrLeave(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                       string
		options                    engine.Options
		reviewed, destroy, refused bool
	}{
		{name: "unasked", refused: true},
		{name: "with leave", options: engine.Options{AllowDelete: true}},
		{name: "reviewed", reviewed: true},
		{name: "by a destroy", destroy: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx := t.Context()
			target := keeper{&sync.Map{}}
			r := newRig(t)
			r.options.Runtimes = map[string]runtimes.Factory{"keeper": func(runtimes.Env) (runtimes.Runtime, error) { return target, nil }}
			stack := r.open("shop", creating)
			// The leave that an earlier plan had must not carry over.
			p, err := stack.Plan(ctx, volumes("orders", "logs"), engine.Options{AllowDelete: true})
			must(t, err)
			_, err = stack.Apply(ctx, p)
			must(t, err)

			if c.destroy {
				p, err = stack.PlanDestroy(ctx, c.options)
			} else {
				p, err = stack.Plan(ctx, volumes("logs"), c.options)
			}
			must(t, err)
			apply := stack.Apply
			if c.reviewed {
				apply = stack.ApplyReviewed
			}
			_, err = apply(ctx, p)

			if _, kept := target.held.Load(resource.Key("orders")); kept != c.refused {
				t.Errorf("the volume is kept: %t", kept)
			}
			if !c.refused {
				must(t, err)
				return
			}
			loss := refusal[*workspace.DataLossError](t, err)
			if len(loss.Steps) != 1 || loss.Steps[0].Key != "orders" || stack.State().LastRun().Number != 1 {
				t.Errorf("the refusal names %v, and the last run is %d", loss.Steps, stack.State().LastRun().Number)
			}
		})
	}
}

func TestConsentIsDecidedWhenThePlanIsMade(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	target := keeper{&sync.Map{}}
	r := newRig(t)
	r.options.Runtimes = map[string]runtimes.Factory{"keeper": func(runtimes.Env) (runtimes.Runtime, error) { return target, nil }}
	stack := r.open("shop", creating)
	p, err := stack.Plan(ctx, volumes("orders", "logs"), engine.Options{})
	must(t, err)
	_, err = stack.Apply(ctx, p)
	must(t, err)

	p, err = stack.Plan(ctx, volumes("logs"), engine.Options{})
	must(t, err)
	steps := p.Steps
	p.Steps = nil
	_, err = stack.Apply(ctx, p)
	if _, refused := errors.AsType[*workspace.DataLossError](err); !refused {
		t.Fatalf("a plan whose steps were filtered gave %v", err)
	}

	p.Steps = steps
	_, err = stack.LoadPlan(ctx, []byte("no plan"), engine.Options{AllowDelete: true})
	if !errors.Is(err, engine.ErrNotAPlan) {
		t.Fatalf("loading gave %v", err)
	}
	_, err = stack.Apply(ctx, p)
	if !errors.Is(err, engine.ErrStale) {
		t.Errorf("after a failed plan that had leave, the earlier one gave %v", err)
	}
	if _, exists := target.held.Load(resource.Key("orders")); !exists {
		t.Error("the volume was deleted")
	}
}
