package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Each source is a release. A new rollout begins a new revision only of the sources
// whose own input has changed. The others go on with the revision that they have: if
// that is finished none of their hooks is due, and otherwise those that have not run.

// ProgressOf returns how far each source of the stack's latest rollout has got.
func ProgressOf(state *snapshot.State) map[string]journal.Source {
	rollout, converged := state.Rollout()
	progress := map[string]journal.Source{}
	for name := range rollout.Releases {
		source := rollout.Sources[name]
		source.Since = cmp.Or(source.Since, rollout.Number)
		if !converged && !source.Finished {
			source.Done, source.Finished = unfinishedProgress(state, rollout, name)
		}
		if converged || source.Finished {
			source.Finished = true
			source.Done = nil
		}
		progress[name] = source
	}
	return progress
}

// unfinishedProgress returns the marks of the hooks that a source's revision has run, and whether
// all of the revision is in place although its rollout is not.
func unfinishedProgress(state *snapshot.State, rollout journal.Rollout, source string) (done []string, finished bool) {
	events := HookEventsOf(rollout)
	finished = true
	for _, d := range state.Input() {
		if d.Rules.Source != source {
			continue
		}
		if d.Rules.Hook == nil {
			finished = finished && inPlace(state, d)
			continue
		}
		for _, moment := range events.Due(d.Rules) {
			mark := Done(link.ObjectKey(d), events.Trigger(d.Rules, moment))
			if events.HasRun(state, source, mark) {
				done = append(done, mark)
			} else {
				finished = false
			}
		}
	}
	for _, o := range state.Objects() {
		_, declared := state.Declared(o.Key)
		if o.Rules.Source == source && !declared {
			finished = false
		}
	}
	return done, finished
}

// inPlace reports whether the journal shows a resource to be ready, as it is declared.
func inPlace(state *snapshot.State, d resource.Declaration) bool {
	o, exists := state.Current(d.Key)
	if !exists {
		return d.Rules.SkipCreate
	}
	mayDiffer := d.Rules.SkipUpdate || d.Rules.SkipReplace || o.Trigger != ""
	return o.Status == resource.Ready && (o.Inputs == d.Inputs || mayDiffer || mayBeResolved(state, o, d))
}

// mayBeResolved reports whether an object's inputs could be those that are declared, with
// their references filled in. Of secrets that cannot be told without the key.
func mayBeResolved(state *snapshot.State, o resource.Object, d resource.Declaration) bool {
	if !slices.ContainsFunc(d.Needs, func(need resource.Need) bool { return !need.Inferred }) {
		return false
	}
	inputs, errInputs := state.Body(o.Inputs, nil)
	template, errTemplate := state.Body(d.Inputs, nil)
	if errInputs != nil || errTemplate != nil {
		return false
	}
	return link.Fits(inputs, template) || resource.Contains[resource.Sealed](inputs)
}

// damagedSources returns the sources that the runs since the last good one have left out
// of place. A repair that fails, or is killed, does that to a revision which is finished,
// and whose hooks are therefore not due again.
func damagedSources(state *snapshot.State) map[string]bool {
	last := state.LastRun()
	_, converged := state.Rollout()
	// What a refresh finds is drift, which the stack's health reports as such.
	onlyDrifted := converged && last.Command == journal.RefreshRun
	if last.Number == state.LastGoodRun() || onlyDrifted {
		return nil
	}
	damaged := map[string]bool{}
	for _, d := range state.Input() {
		if d.Rules.Hook == nil && !inPlace(state, d) {
			damaged[d.Rules.Source] = true
		}
	}
	for _, op := range state.Pending() {
		if op.Object.Rules.Hook == nil {
			damaged[op.Object.Rules.Source] = true
		}
	}
	return damaged
}

// Covers reports whether the rollout works on a source.
func (r Rollout) Covers(source string) bool {
	return len(r.Only) == 0 || spec.Within(source, r.Only)
}

// LeavesUnfinished reports whether a source that the rollout leaves out is not in place.
func (r Rollout) LeavesUnfinished() bool {
	for name, source := range r.Sources {
		unfinished := !source.Finished || r.damaged[name]
		if !r.Covers(name) && unfinished && name != spec.OutputsSource && name != spec.ExternalSource {
			return true
		}
	}
	return false
}

// Compare tells the rollout the input of each source, and has those that are as they
// were go on with their revisions.
//
// Of some sources that cannot be told before they are rendered: what all share has
// changed, or their earlier input was not recorded. They count as unchanged, and are
// returned so that the caller can check them, and [Rollout.Revise] those that differ.
func (r *Rollout) Compare(inputs map[string]journal.Source) (presumed []string) {
	r.inputs = inputs
	r.unchanged = map[string]bool{}
	if r.Continued || r.Rerun {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		before, known := r.progress[name]
		now := inputs[name]
		if !known || before.Fingerprint != "" && before.Fingerprint != now.Fingerprint {
			continue
		}
		r.unchanged[name] = true
		if before.Fingerprint == "" || before.Shared != now.Shared {
			presumed = append(presumed, name)
		}
	}
	return presumed
}

// Restore is like [Rollout.Compare] for a rollback, whose input is that of past.
func (r *Rollout) Restore(past, now *snapshot.State) {
	then, _ := past.Rollout()
	r.inputs = then.Sources
	r.unchanged = map[string]bool{}
	for name := range then.Releases {
		r.unchanged[name] = past.SameInput(now, func(source string) bool { return source == name })
	}
}

// Revise gives sources a new revision after all.
func (r *Rollout) Revise(sources ...string) {
	for _, name := range sources {
		delete(r.unchanged, name)
	}
}

// InputWasRecorded reports whether the stack knows the input of a source's latest revision.
func (r Rollout) InputWasRecorded(source string) bool { return r.progress[source].Fingerprint != "" }

// keepsRevision reports whether a source goes on with a revision that the stack has.
func (r Rollout) keepsRevision(source string) bool {
	_, known := r.progress[source]
	if !known {
		return false
	}
	return r.Continued || r.unchanged[source] || !r.Covers(source)
}

// Unchanged lists the sources that go on with a revision that the stack has.
func (r Rollout) Unchanged() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.progress)), func(name string) bool { return !r.keepsRevision(name) })
}

// Idle lists the unchanged sources whose revisions an earlier rollout finished.
func (r Rollout) Idle() []string {
	return slices.DeleteFunc(r.Unchanged(), func(name string) bool { return !r.sourceAtStart(name).Finished })
}

// Release returns where a source stands in this rollout, and whether the stack
// has had it before. A source whose install never succeeded is installed again.
func (r Rollout) Release(source string) (resource.Release, bool) {
	before, known := r.before.Releases[source]
	switch {
	case !known:
		return resource.Release{Revision: 1, Occasion: resource.Install}, false
	case r.keepsRevision(source):
		return before, true
	case r.Restores != 0:
		return resource.Release{Revision: before.Revision + 1, Occasion: resource.Rollback}, true
	case before.Occasion == resource.Install && !r.progress[source].Finished:
		return resource.Release{Revision: before.Revision + 1, Occasion: resource.Install}, true
	}
	return resource.Release{Revision: before.Revision + 1, Occasion: resource.Upgrade}, true
}

// Enter settles where the source of each resource stands. chosen holds what the
// loaders decided, which counts only for a new revision.
func (r *Rollout) Enter(resources []*link.Resource, chosen map[string]resource.Release) {
	releases := map[string]resource.Release{}
	sources := map[string]journal.Source{}
	for _, res := range resources {
		name := res.Rules.Source
		if _, entered := sources[name]; entered {
			continue
		}
		releases[name], _ = r.Release(name)
		if override, ok := chosen[name]; ok && !r.keepsRevision(name) {
			releases[name] = override
		}
		sources[name] = r.sourceAtStart(name)
	}
	r.Releases = releases
	r.Sources = sources
}

// sourceAtStart returns the record of a source as this rollout's runs journal it.
func (r Rollout) sourceAtStart(name string) journal.Source {
	source := journal.Source{Since: r.Number}
	switch {
	case r.Continued && r.Covers(name):
		source = r.before.Sources[name]
		source.Since = cmp.Or(source.Since, r.Number)
	case r.keepsRevision(name):
		source = r.progress[name]
	case !r.Covers(name):
		source.Finished = true // it only serves the sources that are covered
	}
	if input, ok := r.inputs[name]; ok && r.Covers(name) {
		source.Fingerprint = input.Fingerprint
		source.Shared = input.Shared
		source.Chart = input.Chart
	}
	return source
}

// Revises reports whether the rollout gives a source a new revision, or removes it.
func (r Rollout) Revises(source string) bool {
	record, stays := r.Sources[source]
	return r.Covers(source) && (!stays || record.Since == r.Number)
}
