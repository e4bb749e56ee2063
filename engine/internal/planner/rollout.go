package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Rollout is the rollout that a run belongs to.
type Rollout struct {
	journal.Rollout
	// Continued says that an earlier run began it; Converged, that one finished it.
	Continued, Converged bool

	before journal.Rollout
	// progress is how far each source had got before this run, and inputs what it is
	// given now. unchanged holds the sources for which that is nothing new.
	progress, inputs map[string]journal.Source
	unchanged        map[string]bool
	// damaged holds the sources whose objects were not in place before this run.
	damaged map[string]bool
}

// NextRollout continues the stack's rollout if same is true, or starts another.
func NextRollout(state *snapshot.State, fingerprint string, same bool) Rollout {
	before, converged := state.Rollout()
	r := Rollout{before: before, progress: ProgressOf(state), damaged: damagedSources(state)}
	if same && before.Number != 0 {
		r.Rollout = before
		r.Continued = true
		r.Converged = converged
		r.Saved = ""
		return r
	}
	r.Rollout = journal.Rollout{Number: state.LastRun().Number + 1, Fingerprint: fingerprint, Bindings: before.Bindings}
	r.StampTags = before.StampTags || before.Number == 0
	return r
}

// Resumed reports whether the run takes up unfinished work on the same input.
func (r Rollout) Resumed() bool { return r.Continued && !r.Converged }

// Force notes the patterns of a forced replacement. If the run before was given
// the same and did not succeed, what it has replaced is not replaced again.
func (r *Rollout) Force(patterns []string, at uint64) {
	r.Replace = patterns
	r.ReplaceSince = r.before.ReplaceSince
	if !slices.Equal(patterns, r.before.Replace) {
		r.ReplaceSince = at
	}
}

// Input returns resources as a change to the state's input.
func (r Rollout) Input(state *snapshot.State, resources []*link.Resource) *journal.Input {
	in := &journal.Input{Rollout: r.Rollout}
	wanted := make(map[resource.Key]bool, len(resources))
	for _, res := range resources {
		wanted[res.Key] = true
		if before, ok := state.Declared(res.Key); !ok || !before.Equal(res.Declaration) {
			in.Set = append(in.Set, res.Declaration)
		}
	}
	for _, d := range state.Input() {
		if !wanted[d.Key] {
			in.Remove = append(in.Remove, d.Key)
		}
	}
	return in
}

// HasReplaced reports whether an earlier try at the rollout's forced replacements has
// already made key's object. A nil Rollout has forced none.
func (r *Rollout) HasReplaced(state *snapshot.State, key resource.Key) bool {
	current, exists := state.Current(key)
	if r == nil {
		return exists
	}
	return uint64(current.OID) > r.ReplaceSince
}
