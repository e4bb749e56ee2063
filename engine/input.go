package engine

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// ErrEmptyInput refuses an input with no resources, which is more often a wrong
// path or a failed generator than a wish to delete everything.
var ErrEmptyInput = errors.New("the input has no resources; check what was given with -f, or use 'reckon destroy' to remove everything")

// Render loads source as the next run would, and does nothing else.
func (s *Stack) Render(ctx context.Context, source spec.Source) (*spec.Input, error) {
	sess, err := s.begin(Options{Offline: true})
	if err != nil {
		return nil, err
	}
	rollout, err := sess.rolloutFor(ctx, source)
	if err != nil {
		return nil, err
	}
	return source.Load(ctx, sess.sourceEnv(rollout))
}

func (s *session) rolloutFor(ctx context.Context, source spec.Source) (planner.Rollout, error) {
	raw, err := source.Fingerprint(ctx)
	if err != nil {
		return planner.Rollout{}, err
	}
	fingerprint := hex.EncodeToString(s.stack.ring.MAC(raw))
	before, converged := s.stack.state.Rollout()
	// --run-hooks repeated after a crash goes on with the rollout that it began.
	again := s.options.RunHooks && (converged || !before.Rerun)
	rollout := planner.NextRollout(s.stack.state, fingerprint, before.Fingerprint == fingerprint && !again)
	rollout.Rerun = rollout.Rerun || s.options.RunHooks
	return rollout, nil
}

func (s *session) sourceEnv(rollout planner.Rollout) spec.Env {
	state := s.stack.state
	previous := func() (out []spec.Resource, err error) {
		resources, err := s.resourcesOf(state, state.Input())
		for _, r := range resources {
			loaded := spec.Resource{
				ID: string(r.Key), Runtime: r.Runtime, Type: r.Type, Rules: r.Rules, Rendered: r.Rendered,
				Inputs: link.Text(r.Body), Config: link.Text(r.ConfigBody),
			}
			for _, need := range r.Needs {
				if !need.Inferred {
					loaded.DependsOn = append(loaded.DependsOn, spec.Dependency{ID: string(need.Key), Present: need.Present})
				}
			}
			out = append(out, loaded)
		}
		return out, err
	}
	return spec.Env{Stack: s.stack.config.Name, Now: time.Now(), Release: rollout.Release, Previous: previous}
}

// load turns a source into the goal of a run. A resumed rollout keeps what its
// first run rendered.
func (s *session) load(ctx context.Context, source spec.Source, g *goal) error {
	in, err := source.Load(ctx, s.sourceEnv(*g.rollout))
	switch {
	case err != nil:
		return err
	case len(in.Resources) == 0:
		return ErrEmptyInput
	}
	if err := s.bind(g.rollout, in.Bindings); err != nil {
		return err
	}
	if g.resources, err = s.compile(ctx, in.Resources); err != nil {
		return err
	}
	if g.rollout.Resumed() {
		state := s.stack.state
		rendered, err := s.resourcesOf(state, slices.DeleteFunc(state.Input(), func(d resource.Declaration) bool { return !d.Rendered }))
		if err != nil {
			return err
		}
		g.resources = append(slices.DeleteFunc(g.resources, func(r *link.Resource) bool { return r.Rendered }), rendered...)
	}
	g.rollout.Enter(g.resources, in.Releases)
	g.warnings, g.notes = in.Warnings, s.redactor.Redact(in.Notes)
	return nil
}

// bind refuses bindings other than those under which the stack's objects were made.
func (s *session) bind(rollout *planner.Rollout, bindings map[string]string) error {
	state := s.stack.state
	merged := map[string]string{}
	maps.Copy(merged, rollout.Bindings)
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		was, is := merged[name], bindings[name]
		if was != "" && was != is && !s.options.Move && len(state.Objects())+len(state.Pending()) > 0 {
			return fmt.Errorf("stack %s was deployed with the %s %q, not %q; use that one, or pass --move to change it", s.stack.config.Name, name, was, is)
		}
		merged[name] = is
	}
	rollout.Bindings = merged
	return nil
}

// compile has each runtime prepare its share, and links the whole.
func (s *session) compile(ctx context.Context, loaded []spec.Resource) ([]*link.Resource, error) {
	drafts, err := s.prepare(ctx, loaded)
	if err != nil {
		return nil, err
	}
	resources, err := link.Link(loaded, drafts)
	if err != nil {
		return nil, err
	}
	var problems spec.Problems
	for i, err := range parallel.Each(len(resources), runtime.GOMAXPROCS(0), func(i int) error { return s.digest(resources[i]) }) {
		if err != nil {
			problems.Addf(resources[i].Pos, string(resources[i].Key), "%v", err)
		}
	}
	return resources, problems.Err()
}

func (s *session) digest(r *link.Resource) error {
	var errInputs, errConfig error
	r.Inputs, errInputs = s.sum(r.Body)
	r.Config, errConfig = s.sum(r.ConfigBody)
	return errors.Join(errInputs, errConfig)
}

func (s *session) prepare(ctx context.Context, loaded []spec.Resource) ([]*runtimes.Draft, error) {
	drafts := make([]*runtimes.Draft, len(loaded))
	shares := map[string][]*runtimes.Draft{}
	for i, r := range loaded {
		d := &runtimes.Draft{Key: resource.Key(r.ID), Type: r.Type, Inputs: r.Inputs, Config: r.Config, Rules: r.Rules}
		if d.Inputs == nil {
			d.Inputs = resource.Body{}
		}
		s.redactor.Learn([]any{d.Inputs, d.Config})
		drafts[i], shares[r.Runtime] = d, append(shares[r.Runtime], d)
	}
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		share := shares[name]
		rt, err := s.runtime(name)
		if err != nil {
			share[0].Problem = err
		}
		if preparer, ok := rt.(runtimes.Preparer); ok {
			if err := preparer.Prepare(ctx, share); err != nil {
				return nil, err
			}
		}
		for _, d := range share {
			if d.Problem != nil { // it may quote a secret that Prepare has only now marked
				s.redactor.Learn(d.Inputs)
			}
		}
	}
	return drafts, nil
}
