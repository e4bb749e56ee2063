package engine

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// compile has each runtime prepare its share of the input, and links the whole.
func (s *session) compile(ctx context.Context, loaded []spec.Resource) ([]*link.Resource, error) {
	if err := s.checkVariables(ctx, loaded); err != nil {
		return nil, err
	}
	drafts, err := s.prepare(ctx, loaded)
	if err != nil {
		return nil, err
	}
	resources, err := link.Link(loaded, drafts)
	if err != nil {
		return nil, err
	}
	errs := parallel.Each(len(resources), runtime.GOMAXPROCS(0), func(i int) error { return s.setDigests(resources[i]) })
	var problems spec.Problems
	for i, err := range errs {
		if err != nil {
			problems.Addf(resources[i].Pos, string(resources[i].Key), "%v", err)
		}
	}
	return resources, problems.Err()
}

// checkVariables reports the environment variables that the input reads and that are not
// set. Planning would find them too, but only after it had started every provider.
func (s *session) checkVariables(ctx context.Context, loaded []spec.Resource) error {
	usesProviders := slices.ContainsFunc(loaded, func(r spec.Resource) bool { return r.Runtime == spec.Terraform })
	readsAll := !s.options.Offline && len(s.options.Targets)+len(s.options.Exclude) == 0
	if !usesProviders || !readsAll {
		return nil
	}
	var problems spec.Problems
	for _, r := range loaded {
		_, inEnvironment := resource.Lookup(r.Config, resource.Path{"store", "env"})
		ref, _ := resource.Reveal(r.Inputs["ref"]).(string)
		if r.Runtime != spec.Lookup || !inEnvironment || strings.Contains(ref, "${reckon:") {
			continue
		}
		wanted := runtimes.Instance{Key: resource.Key(r.ID), Type: r.Type, Inputs: r.Inputs, Config: r.Config, Rules: r.Rules}
		if err := s.gateway.Observe(ctx, gateway.NewQuery(r.Runtime, wanted, runtimes.Wanted)); err != nil {
			problems.Addf(r.Pos, "", "%v", err)
		}
	}
	return problems.Err()
}

func (s *session) setDigests(r *link.Resource) error {
	var errInputs, errConfig error
	r.Inputs, errInputs = s.codec.Digest(r.Body)
	r.Config, errConfig = s.codec.Digest(r.ConfigBody)
	return errors.Join(errInputs, errConfig)
}

// prepare returns a draft for each loaded resource, checked and completed by its runtime.
func (s *session) prepare(ctx context.Context, loaded []spec.Resource) ([]*runtimes.Draft, error) {
	drafts := make([]*runtimes.Draft, len(loaded))
	byRuntime := map[string][]*runtimes.Draft{}
	for i, r := range loaded {
		draft := &runtimes.Draft{Key: resource.Key(r.ID), Type: r.Type, Inputs: r.Inputs, Config: r.Config, Rules: r.Rules}
		if draft.Inputs == nil {
			draft.Inputs = resource.Body{}
		}
		s.codec.Learn(draft.Inputs, draft.Config)
		drafts[i] = draft
		byRuntime[r.Runtime] = append(byRuntime[r.Runtime], draft)
	}
	for _, name := range slices.Sorted(maps.Keys(byRuntime)) {
		share := byRuntime[name]
		if err := s.gateway.Check(name); err != nil {
			share[0].Problem = err
			continue
		}
		if err := s.gateway.Prepare(ctx, name, share); err != nil {
			return nil, err
		}
		for _, draft := range share {
			// A problem may quote a secret that the runtime has only now marked.
			if draft.Problem != nil {
				s.codec.Learn(draft.Inputs)
			}
		}
	}
	return drafts, nil
}
