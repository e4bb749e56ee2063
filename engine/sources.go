package engine

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// ChartChange is a source whose chart a plan adds, removes or moves to another version.
type ChartChange struct {
	Source string `json:"source"`
	// Before is nil for a chart that the stack has no record of, and After for one that goes.
	Before *resource.Chart `json:"before,omitempty"`
	After  *resource.Chart `json:"after,omitempty"`
}

// ChartChanges lists the sources whose charts differ in name, version or app version.
func ChartChanges(before, after []snapshot.Release) (changes []ChartChange) {
	bySource := map[string]ChartChange{}
	for _, release := range before {
		bySource[release.Source] = ChartChange{Source: release.Source, Before: &release.Chart}
	}
	for _, release := range after {
		bySource[release.Source] = ChartChange{Source: release.Source, Before: bySource[release.Source].Before, After: &release.Chart}
	}
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		c := bySource[source]
		inBoth := c.Before != nil && c.After != nil
		if !inBoth || c.Before.Name != c.After.Name || c.Before.Version != c.After.Version || c.Before.AppVersion != c.After.AppVersion {
			changes = append(changes, c)
		}
	}
	return changes
}

// outlineOf returns the parts of a source. One that does not describe them has none.
func outlineOf(ctx context.Context, source spec.Source) (spec.Outline, error) {
	if outliner, ok := source.(spec.Outliner); ok {
		return outliner.Outline(ctx)
	}
	return spec.Outline{}, nil
}

// recordsOf returns what the journal keeps of the input of each part.
func (s *session) recordsOf(parts []spec.Part) map[string]journal.Source {
	records := map[string]journal.Source{}
	for _, part := range parts {
		record := journal.Source{Fingerprint: s.keyedDigest(part.Fingerprint), Shared: s.keyedDigest(part.Shared)}
		if part.Chart != (resource.Chart{}) {
			record.Chart = &part.Chart
		}
		records[part.Name] = record
	}
	return records
}

func (s *session) keyedDigest(fingerprint []byte) string {
	return hex.EncodeToString(s.stack.ring.MAC(fingerprint))
}

// narrowed returns the fingerprint of a rollout that covers only some sources.
func narrowed(fingerprint string, sources []string) string {
	return strings.Join(append([]string{fingerprint}, sources...), " ")
}

// checkSources refuses a source in the options that none of the states knows.
func (s *session) checkSources(states ...*snapshot.State) error {
	known := map[string]bool{}
	for _, state := range states {
		rollout, _ := state.Rollout()
		for _, name := range rollout.Only {
			known[name] = true
		}
		for _, d := range state.Input() {
			known[d.Rules.Source] = known[d.Rules.Source] || !spec.Serves(string(d.Key), d.Rules)
		}
		for _, o := range state.Objects() {
			known[o.Rules.Source] = known[o.Rules.Source] || !spec.Serves(string(o.Key), o.Rules)
		}
	}
	maps.DeleteFunc(known, func(name string, isRelease bool) bool { return name == "" || !isRelease })
	names := slices.Sorted(maps.Keys(known))

	for _, wanted := range s.options.Sources {
		if slices.ContainsFunc(names, func(name string) bool { return spec.Within(name, []string{wanted}) }) {
			continue
		}
		if len(names) == 0 {
			return fmt.Errorf("stack %s has no source %q, nor any other", s.stack.config.Name, wanted)
		}
		return fmt.Errorf("stack %s has no source %q; choose from %s", s.stack.config.Name, wanted, strings.Join(names, ", "))
	}
	return nil
}

// withOtherSources returns the resources of the sources that a rollout covers, and those
// of every other source as the stack has them. What serves the sources, such as a
// lookup, is taken from resources if it is there.
func (s *session) withOtherSources(rollout *planner.Rollout, resources []*link.Resource) ([]*link.Resource, error) {
	if len(rollout.Only) == 0 {
		return resources, nil
	}
	state := s.stack.state
	serves := func(d resource.Declaration) bool { return spec.Serves(string(d.Key), d.Rules) }
	resources = slices.DeleteFunc(resources, func(r *link.Resource) bool {
		return !rollout.Covers(r.Rules.Source) && !serves(r.Declaration)
	})
	given := map[resource.Key]*link.Resource{}
	for _, r := range resources {
		given[r.Key] = r
	}

	var others []resource.Declaration
	for _, d := range deployedInput(state) {
		r := given[d.Key]
		switch {
		case rollout.Covers(d.Rules.Source):
		case r == nil:
			others = append(others, d)
		case !serves(d) && r.Inputs != d.Inputs:
			return nil, fmt.Errorf("%s now belongs to the source %q; choose that source too", d.Key, d.Rules.Source)
		case !serves(d):
			// Two sources may declare one object alike, and it stays with the one that has it.
			r.Declaration = d
			s.reporter.Warn(d.Key, fmt.Sprintf("stays with the source %q, and is deleted if that drops it in a run of its own; to move it, choose both sources", d.Rules.Source))
		}
	}
	kept, err := s.codec.Resources(state, others)
	if err != nil {
		return nil, err
	}
	resources = append(resources, kept...)
	return resources, checkNeeds(rollout, resources)
}

// checkNeeds refuses a resource of the covered sources that needs one which no source
// brings. That is so if another source has it in its files, and has not applied it.
func checkNeeds(rollout *planner.Rollout, resources []*link.Resource) error {
	declared := map[resource.Key]bool{}
	for _, r := range resources {
		declared[r.Key] = true
	}
	for _, r := range resources {
		for _, need := range r.Needs {
			if rollout.Covers(r.Rules.Source) && !need.Inferred && !declared[need.Key] {
				return fmt.Errorf("%s needs %s, which is not in the stack; choose its source too", r.Key, need.Key)
			}
		}
	}
	return nil
}

// checkNoneMovedIn refuses a rollback of some sources that would delete an object which
// the stack did have in past, in another source.
func (s *session) checkNoneMovedIn(past *snapshot.State, rollout *planner.Rollout) error {
	for _, then := range past.Input() {
		now, declared := s.stack.state.Declared(then.Key)
		movedIn := declared && rollout.Covers(now.Rules.Source) && !rollout.Covers(then.Rules.Source)
		if movedIn && now.Rules.Hook == nil && !spec.Serves(string(then.Key), then.Rules) {
			return fmt.Errorf("%s belonged to the source %q in run %d, so this would delete it; choose that source too",
				then.Key, then.Rules.Source, past.LastRun().Number)
		}
	}
	return nil
}

// deployedInput returns a state's input without what a destroy has left in it, which
// is the delete hooks of sources that are gone.
func deployedInput(state *snapshot.State) []resource.Declaration {
	rollout, _ := state.Rollout()
	return slices.DeleteFunc(state.Input(), func(d resource.Declaration) bool {
		_, deployed := rollout.Releases[d.Rules.Source]
		return d.Rules.Hook != nil && !deployed
	})
}

// planDestroySources works out how to remove the sources that the options name.
func (s *session) planDestroySources(ctx context.Context) (*Plan, error) {
	rollout, resources, err := s.withoutSources()
	if err != nil {
		return nil, err
	}
	hooks, err := s.hooksOn(resource.Delete)
	if err != nil {
		return nil, err
	}
	return s.converge(ctx, goal{command: journal.DestroyRun, rollout: &rollout, resources: append(resources, hooks...)})
}

// withoutSources returns a rollout that drops the sources which the options name, and
// the input that is left.
func (s *session) withoutSources() (planner.Rollout, []*link.Resource, error) {
	state := s.stack.state
	before, _ := state.Rollout()
	fingerprint := narrowed(destroyed, s.options.Sources)
	rollout := planner.NextRollout(state, fingerprint, before.Fingerprint == fingerprint)
	rollout.Only = s.options.Sources
	rollout.Bindings = withBindingsOf(rollout.Only, nil, before.Bindings)

	resources, err := s.withOtherSources(&rollout, nil)
	if err != nil {
		return rollout, nil, err
	}
	// The outputs go with any source that they are made from.
	resources = slices.DeleteFunc(resources, func(r *link.Resource) bool {
		return spec.Serves(string(r.Key), r.Rules) && slices.ContainsFunc(r.Refers, func(key resource.Key) bool {
			d, _ := state.Declared(key)
			return rollout.Covers(d.Rules.Source)
		})
	})
	rollout.Enter(resources, nil)
	return rollout, resources, nil
}

// covers reports whether the session's options take in a source.
func (s *session) covers(source string) bool {
	return len(s.options.Sources) == 0 || spec.Within(source, s.options.Sources)
}

// hasDestroyed reports whether the stack's latest rollout has removed this source alone.
func (s *session) hasDestroyed(source string) bool {
	rollout, converged := s.stack.state.Rollout()
	return converged && rollout.Fingerprint == narrowed(destroyed, rollout.Only) && spec.Within(source, rollout.Only)
}

// restoring returns the goal of a rollback to past, within the sources of the options.
func (s *session) restoring(past *snapshot.State, rollout *planner.Rollout) (g goal, err error) {
	then, _ := past.Rollout()
	rollout.Only = s.options.Sources
	if err := s.checkNoneMovedIn(past, rollout); err != nil {
		return goal{}, err
	}
	rollout.Config = then.Config
	rollout.Restore(past, s.stack.state)
	if len(rollout.Only) == 0 {
		rollout.Bindings = then.Bindings
	} else {
		rollout.Bindings = withBindingsOf(rollout.Only, then.Bindings, rollout.Bindings)
	}

	// What serves the sources is brought back only if the stack has lost it since.
	declarations := slices.DeleteFunc(deployedInput(past), func(d resource.Declaration) bool {
		_, stillDeclared := s.stack.state.Declared(d.Key)
		lost := spec.Serves(string(d.Key), d.Rules) && !stillDeclared && d.Rules.Source != spec.OutputsSource
		return !rollout.Covers(d.Rules.Source) && !lost
	})
	g = goal{command: journal.RollbackRun, rollout: rollout}
	g.resources, err = s.codec.Resources(past, declarations)
	if err != nil {
		return g, err
	}
	g.resources, err = s.withOtherSources(rollout, g.resources)
	if err != nil {
		return g, err
	}
	rollout.Enter(g.resources, nil)
	g.values, err = s.valuesIn(past)
	return g, err
}

// withBindingsOf returns bindings in which those of some sources are taken from others.
// The binding of one source is named as in "namespace/web".
func withBindingsOf(sources []string, others, bindings map[string]string) map[string]string {
	ofSources := func(name, _ string) bool {
		_, source, ofOneSource := strings.Cut(name, "/")
		return ofOneSource && spec.Within(source, sources)
	}
	merged := map[string]string{}
	maps.Copy(merged, bindings)
	maps.DeleteFunc(merged, ofSources)
	for name, value := range others {
		if ofSources(name, value) {
			merged[name] = value
		}
	}
	return merged
}
