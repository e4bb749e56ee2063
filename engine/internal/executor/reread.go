package executor

import (
	"context"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// rereadEntangled records what the run's writes have done to the objects that they depend
// on. A read that fails only leaves that to a later run.
func rereadEntangled(ctx context.Context, run *Run) {
	var objects []resource.Object
	var queries []*gateway.Query
	for _, it := range planner.BuiltUpon(run.Items) {
		o, exists := run.State.Current(it.Key)
		if !exists || o.Inputs != it.Digest || !run.Gateway.Entangled(it.Runtime, it.New) {
			continue
		}
		instance, err := run.Codec.InstanceFor(run.State, o, it)
		if err == nil {
			objects = append(objects, o)
			queries = append(queries, gateway.NewQuery(it.Runtime, instance, runtimes.Refreshed))
		}
	}
	if run.Gateway.Observe(ctx, queries...) != nil {
		return
	}
	for i, o := range objects {
		observed := queries[i].Answer
		if observed.Presence == runtimes.Present && observed.Onto(o).Outputs != o.Outputs {
			run.Recorder.Put(observed.Onto(o), "", bodies.Observed(observed))
		}
	}
}
