package terraform

import (
	"context"
	"errors"
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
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
	defer k.release()
	var state plugin.State
	if o.Outputs == nil {
		state, err = k.findID(ctx, o.ID)
	} else {
		state, err = k.recorded(ctx, o)
		if err == nil {
			state, err = k.process.Read(ctx, k.Type, state)
		}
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
	rec, _ := readRecord(o.Private)
	if rec.Tainted {
		live.Status = resource.Tainted
	}
	// The trials' warnings are about arguments that the user never wrote.
	found, err := k.argumentsFor(plugin.WithWarnings(ctx, func(plugin.Diagnostic) {}), state, rec.Parts)
	if lost := found.lost(); len(lost) > 0 {
		r.env.Warn(o.Key, "the provider refuses what it has for "+strings.Join(lost, ", ")+", which is left out; add it by hand if you had set it")
	}
	if errors.Is(err, errStillDiffers) || answered(err) {
		r.env.Warn(o.Key, r.secrets.Redact("its arguments need editing before a plan is empty: "+err.Error()))
	} else if err != nil {
		return runtimes.Imported{}, err
	}
	return runtimes.Imported{Live: live, Inputs: resource.Conceal(k.MarkSensitive(found.arguments), live.Outputs)}, nil
}
