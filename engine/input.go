package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// ErrEmptyInput refuses an input with no resources, which is more often a wrong
// path or a failed generator than a wish to delete everything.
var ErrEmptyInput = errors.New("the input has no resources")

// Render loads source as the next run would, and does nothing else.
func (s *Stack) Render(ctx context.Context, source spec.Source) (*spec.Input, error) {
	sess, err := s.newSession(Options{Offline: true})
	if err != nil {
		return nil, err
	}
	rollout, outline, err := sess.rolloutFor(ctx, source)
	if err != nil {
		return nil, err
	}
	// Only a run can tell whether these are unchanged.
	rollout.Revise(rollout.Compare(sess.recordsOf(outline.Parts))...)
	input, err := source.Load(ctx, sess.sourceEnv(rollout))
	if err != nil || len(rollout.Only) == 0 {
		return input, err
	}
	// What the chosen sources look up belongs to none of them, and stays.
	input.Resources = slices.DeleteFunc(input.Resources, func(r spec.Resource) bool {
		return r.Runtime != spec.Lookup && !rollout.Covers(r.Rules.Source)
	})
	return input, nil
}

// rolloutFor returns the rollout that a run of source belongs to, and the source's parts.
func (s *session) rolloutFor(ctx context.Context, source spec.Source) (planner.Rollout, spec.Outline, error) {
	raw, err := source.Fingerprint(ctx)
	if err != nil {
		return planner.Rollout{}, spec.Outline{}, err
	}
	outline, err := outlineOf(ctx, source)
	if err != nil {
		return planner.Rollout{}, spec.Outline{}, err
	}
	if len(outline.Chosen) > 0 {
		s.options.Sources = outline.Chosen
	}
	fingerprint := narrowed(s.keyedDigest(raw), s.options.Sources)
	before, converged := s.stack.state.Rollout()
	// Asking for hooks starts a new rollout, unless that is the command which a crash
	// cut short. It then goes on with the rollout that it began.
	resumesRerun := before.Rerun && !converged
	startsRerun := s.options.RunHooks && !resumesRerun
	same := before.Fingerprint == fingerprint && !startsRerun
	rollout := planner.NextRollout(s.stack.state, fingerprint, same)
	rollout.Rerun = rollout.Rerun || s.options.RunHooks
	rollout.Only = s.options.Sources
	rollout.Config = nil
	for key, value := range outline.Config {
		if rollout.Config == nil {
			rollout.Config = map[string]string{}
		}
		rollout.Config[key] = fmt.Sprint(value)
	}
	return rollout, outline, nil
}

func (s *session) sourceEnv(rollout planner.Rollout) spec.Env {
	return spec.Env{
		Stack:     s.stack.config.Name,
		Now:       time.Now(),
		Release:   rollout.Release,
		Previous:  s.previousInput,
		Unchanged: rollout.Unchanged(),
		Idle:      rollout.Idle(),
	}
}

// previousInput returns the stack's latest input as a loader would have given it.
func (s *session) previousInput() ([]spec.Resource, error) {
	resources, err := s.codec.Resources(s.stack.state, s.stack.state.Input())
	var previous []spec.Resource
	for _, r := range resources {
		if link.IsVariant(r.Rules) {
			continue
		}
		loaded := spec.Resource{
			ID:       string(r.Key),
			Runtime:  r.Runtime,
			Type:     r.Type,
			Rules:    r.Rules,
			Rendered: r.Rendered,
			Inputs:   link.Text(r.Body),
			Config:   link.Text(r.ConfigBody),
		}
		for _, need := range r.Needs {
			if !need.Inferred {
				loaded.DependsOn = append(loaded.DependsOn, spec.Dependency{ID: string(need.Key), Present: need.Present})
			}
		}
		previous = append(previous, loaded)
	}
	return previous, err
}

// load turns a source into the goal of a run. A resumed rollout keeps what its
// first run rendered.
func (s *session) load(ctx context.Context, source spec.Source, parts []spec.Part, g *goal) error {
	presumed := g.rollout.Compare(s.recordsOf(parts))
	rendered, err := s.renderRevisions(ctx, source, g.rollout, presumed)
	if err != nil {
		return err
	}
	in := rendered.input
	if err := s.bind(g.rollout, in.Bindings); err != nil {
		return err
	}
	g.resources = rendered.steady
	if g.rollout.Resumed() {
		g.resources, err = s.withFirstRender(g.resources)
		if err != nil {
			return err
		}
	}
	g.resources, err = s.withOtherSources(g.rollout, g.resources)
	if err != nil {
		return err
	}
	g.rollout.Enter(g.resources, in.Releases)
	g.values = s.valuesOf(parts)
	g.warnings = in.Warnings
	g.notes = s.reporter.Redact(in.Notes)
	return nil
}

// withFirstRender replaces the rendered resources by those that the journal holds.
func (s *session) withFirstRender(resources []*link.Resource) ([]*link.Resource, error) {
	state := s.stack.state
	declarations := slices.DeleteFunc(state.Input(), func(d resource.Declaration) bool { return !d.Rendered })
	rendered, err := s.codec.Resources(state, declarations)
	plain := slices.DeleteFunc(resources, func(r *link.Resource) bool { return r.Rendered })
	return append(plain, rendered...), err
}

// bind refuses bindings other than those under which the stack's objects were made.
func (s *session) bind(rollout *planner.Rollout, bindings map[string]string) error {
	state := s.stack.state
	merged := map[string]string{}
	maps.Copy(merged, rollout.Bindings)
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		was := merged[name]
		is := bindings[name]
		changed := was != "" && was != is
		if changed && !s.options.Move && !isEmpty(state) {
			return &BindingError{Stack: s.stack.config.Name, Name: name, Recorded: was, Wanted: is}
		}
		merged[name] = is
	}
	rollout.Bindings = merged
	return nil
}

func isEmpty(state *snapshot.State) bool {
	return len(state.Objects()) == 0 && len(state.Pending()) == 0
}
