package terraform

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// Apply creates or updates an object, or reads a data source.
func (r *runtime) Apply(ctx context.Context, c runtimes.Change) (_ runtimes.Live, err error) {
	ctx, done := r.about(ctx, c.New.Key)
	defer done(&err)
	if c.New.Rules.ReadOnly {
		live, err := r.readData(ctx, c.New)
		return live, refused(err)
	}
	k, err := r.kindOf(ctx, c.New)
	if err != nil {
		return runtimes.Live{}, refused(err)
	}
	defer k.release()
	plan, err := k.planFor(ctx, c)
	r.plans.take(c.New.Key)
	if err == nil && c.Old == nil && readTrail(c.New.Private).stamps() {
		plan, err = k.process.Plan(ctx, k.Type, plugin.State{Value: k.Null()}, k.withStamp(plan.Config, tagValue(c.New.Stamp)))
	}
	if err != nil {
		return runtimes.Live{}, refused(err)
	}
	switch {
	case !plan.Config.IsWhollyKnown():
		return runtimes.Live{}, refused(errors.New("an argument is not known yet"))
	case plan.Forces != nil:
		return runtimes.Live{}, refused(fmt.Errorf("%s can no longer be changed in place; plan again", plan.Forces[0]))
	case plan.Idle():
		return k.live(plan.Planned, c.New.Inputs, c.Old.Outputs)
	}
	return k.write(ctx, c.New.Key, func(ctx context.Context) (runtimes.Live, error) { return k.apply(ctx, c, plan) })
}

func (k kind) apply(ctx context.Context, c runtimes.Change, plan plugin.Plan) (runtimes.Live, error) {
	state, failure := k.process.Apply(ctx, k.Type, plan)
	switch {
	case failure != nil && !answered(failure):
		return runtimes.Live{}, failure
	case failure == nil && state.Value.IsNull():
		return runtimes.Live{}, errors.New("the provider reported success and returned no object")
	}
	var earlier resource.Body
	if c.Old != nil {
		earlier = c.Old.Outputs
	} else if !state.Value.IsNull() {
		k.disown(k.nameOf(state))
		k.claim(state, c.New.Stamp)
	}
	live, err := k.live(state, c.New.Inputs, earlier)
	switch {
	case err != nil:
		return runtimes.Live{}, errors.Join(failure, err)
	case failure != nil && c.Old == nil && live.Presence == runtimes.Present:
		live.Status = resource.Tainted
	}
	return live, refused(failure)
}

// Delete has the provider destroy an object.
func (r *runtime) Delete(ctx context.Context, old runtimes.Instance) (err error) {
	ctx, done := r.about(ctx, old.Key)
	defer done(&err)
	k, err := r.kindOf(ctx, old)
	if err != nil {
		return refused(err)
	}
	defer k.release()
	prior, err := k.recorded(ctx, old)
	if err != nil {
		return refused(err)
	}
	plan := plugin.Plan{Prior: prior.Value, Config: k.Null(), Planned: plugin.State{Value: k.Null(), Private: prior.Private, Identity: prior.Identity}}
	if k.process.Schema.PlansDeletes && !k.provider.stateOnly() {
		plan, err = k.process.Plan(ctx, k.Type, prior, k.Null())
		if err != nil {
			return refused(err)
		}
	}
	_, err = k.write(ctx, old.Key, func(ctx context.Context) (runtimes.Live, error) {
		left, err := k.process.Apply(ctx, k.Type, plan)
		if answered(err) { // some providers fail on an object that is already gone
			if now, unread := k.process.Read(ctx, k.Type, prior); unread == nil && now.Value.IsNull() {
				err = nil
			}
		} else if err == nil && !left.Value.IsNull() {
			err = errors.New("the provider reported success and kept the object")
		}
		return runtimes.Live{}, err
	})
	if err == nil {
		k.disown(old.ID)
	}
	return err
}
