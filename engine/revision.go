package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// rendering is an input that has been loaded and compiled.
type rendering struct {
	input *spec.Input
	// fresh is what the load gave. steady is the same, except that in an unchanged
	// source each value that does not follow from the input is the recorded one.
	fresh, steady []*link.Resource
}

const onlyGeneratedValuesDiffer = "the source %q differs only in generated values, but its earlier input was not recorded, " +
	"so they are made anew and its hooks run. If it has not changed, first apply the whole input as it was last deployed"

// renderRevisions loads a source, and finds out which of the parts that are presumed
// unchanged are so. The others get a new revision, and are rendered for it.
func (s *session) renderRevisions(ctx context.Context, source spec.Source, rollout *planner.Rollout, presumed []string) (rendering, error) {
	result, err := s.render(ctx, source, rollout)
	changed := presumed
	if err == nil {
		changed = slices.DeleteFunc(presumed, func(name string) bool {
			if rollout.InputWasRecorded(name) {
				return s.isAsRecorded(name, result.steady)
			}
			// An unsteady value may be all that shows of a change to an unknown input.
			unchanged := s.isAsRecorded(name, result.fresh)
			if !unchanged && s.isAsRecorded(name, result.steady) {
				s.reporter.Warn("", fmt.Sprintf(onlyGeneratedValuesDiffer, name))
			}
			return unchanged
		})
	}
	if len(changed) == 0 {
		return result, err
	}
	rollout.Revise(changed...)
	return s.render(ctx, source, rollout)
}

// isAsRecorded reports whether a source's resources have the content that the journal has.
func (s *session) isAsRecorded(source string, resources []*link.Resource) bool {
	recorded := map[resource.Key]resource.Digest{}
	for _, d := range s.stack.state.Input() {
		if d.Rules.Source == source && !spec.Serves(string(d.Key), d.Rules) {
			recorded[d.Key] = d.Inputs
		}
	}
	for _, r := range resources {
		if r.Rules.Source != source || spec.Serves(string(r.Key), r.Rules) {
			continue
		}
		if recorded[r.Key] != r.Inputs {
			return false
		}
		delete(recorded, r.Key)
	}
	return len(recorded) == 0
}

// render loads and compiles a source. If an unchanged part of it is unsteady, it does so
// a second time, to learn which values have to be taken from the journal.
func (s *session) render(ctx context.Context, source spec.Source, rollout *planner.Rollout) (rendering, error) {
	env := s.sourceEnv(*rollout)
	input, fresh, err := s.loadAndCompile(ctx, source, env)
	if err != nil {
		return rendering{}, err
	}
	result := rendering{input: input, fresh: fresh, steady: fresh}
	unsteady := slices.DeleteFunc(slices.Clone(env.Unchanged), func(name string) bool { return !slices.Contains(input.Unsteady, name) })
	if len(unsteady) == 0 {
		return result, nil
	}

	env.Contrast = true
	_, contrast, err := s.loadAndCompile(ctx, source, env)
	if err != nil {
		return rendering{}, err
	}
	for _, name := range unsteady {
		result.steady, err = s.steadied(name, result.steady, contrast)
		if err != nil {
			return rendering{}, err
		}
	}
	return result, nil
}

func (s *session) loadAndCompile(ctx context.Context, source spec.Source, env spec.Env) (*spec.Input, []*link.Resource, error) {
	input, err := source.Load(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	if len(input.Resources) == 0 {
		return nil, nil, ErrEmptyInput
	}
	resources, err := s.compile(ctx, input.Resources)
	return input, resources, err
}

// steadied returns resources with those of one source made steady.
func (s *session) steadied(source string, resources, contrast []*link.Resource) ([]*link.Resource, error) {
	state := s.stack.state
	recorded, err := s.codec.Resources(state, slices.DeleteFunc(state.Input(), func(d resource.Declaration) bool { return d.Rules.Source != source }))
	if err != nil {
		return nil, err
	}
	ofSource := func(all []*link.Resource) []*link.Resource {
		return slices.DeleteFunc(slices.Clone(all), func(r *link.Resource) bool { return r.Rules.Source != source })
	}
	steady := planner.Steady(ofSource(resources), ofSource(contrast), recorded)
	for _, r := range steady {
		if err := s.setDigests(r); err != nil {
			return nil, err
		}
	}
	rest := slices.DeleteFunc(slices.Clone(resources), func(r *link.Resource) bool { return r.Rules.Source == source })
	return append(rest, steady...), nil
}
