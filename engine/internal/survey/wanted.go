package survey

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Wanted decides the action of every wanted resource, a wave at a time, so that each
// sees the planned values of those that it refers to.
func (s *Surveyor) Wanted(ctx context.Context, items []*planner.Item, matcher *planner.Matcher, seeds planner.Seeds) error {
	byKey := make(map[resource.Key]*planner.Item, len(items))
	for _, it := range items {
		byKey[it.Key] = it
	}
	for _, it := range items {
		for _, key := range it.Want.Refers {
			source := byKey[key]
			if source != nil {
				source.Referenced = true
			}
		}
	}
	for _, wave := range planner.Waves(items) {
		problems := s.resolveWave(wave, byKey)
		problems = append(problems, matcher.Match(wave)...)
		if len(problems) > 0 {
			return problems
		}
		if err := s.noteLeaders(ctx, wave, byKey); err != nil {
			return err
		}
		if err := s.observeWave(ctx, wave, seeds); err != nil {
			return err
		}
		if err := s.decideWave(ctx, wave); err != nil {
			return err
		}
	}
	return nil
}

func (s *Surveyor) resolveWave(wave []*planner.Item, byKey map[resource.Key]*planner.Item) (problems spec.Problems) {
	values := func(part resource.Part) (any, error) { return s.plannedValue(byKey[part.Key], part) }
	willChange := func(need resource.Need) bool {
		dependency := byKey[need.Key]
		return dependency != nil && dependency.MayChangeTarget()
	}
	for _, it := range wave {
		err := s.Resolve(it, values)
		if err != nil && it.Active() {
			problems = append(problems, it.ProblemOf(err))
		}
		// What is only read is read after the changes that it depends on.
		if it.Want.Rules.ReadOnly && slices.ContainsFunc(it.Want.Needs, willChange) {
			it.Deferred = true
		}
	}
	return problems
}

// plannedValue returns what a reference will see once its source's step is done.
func (s *Surveyor) plannedValue(source *planner.Item, part resource.Part) (any, error) {
	if source == nil { // A hook is being run without the rest of its input.
		return s.values.Current(part)
	}
	recorded, err := s.values.Of(source.Object)
	if err != nil {
		return nil, err
	}
	value, ok := planner.Planned(source, part.Path, recorded)
	neverMade := source.Excluded && source.Object.OID == 0 // Pruning reports that, more clearly.
	if !ok && !neverMade {
		return nil, bodies.NoSuchField(part)
	}
	return value, nil
}

// Resolve fills in what an item is wanted to be, as far as values tell.
func (s *Surveyor) Resolve(it *planner.Item, values link.Values) (err error) {
	want := it.Want
	it.New = runtimes.Instance{Key: want.Key, Type: want.Type, Inputs: want.Body, Config: want.ConfigBody, Rules: want.Rules}
	it.Digest = want.Inputs
	it.Deferred = false
	it.Pinned = nil
	if len(want.Refers) > 0 {
		if err := s.resolveReferences(it, values); err != nil {
			return err
		}
	}
	it.Rank = s.gateway.Rank(want.Runtime, it.New)
	it.New.Identity, err = s.gateway.Identify(want.Runtime, it.New)
	return err
}

func (s *Surveyor) resolveReferences(it *planner.Item, values link.Values) (err error) {
	it.New.Config, err = link.Resolve(it.Want.ConfigBody, values)
	if err != nil {
		return err
	}
	it.New.Inputs, err = link.Resolve(it.Want.Body, values)
	if err != nil {
		return err
	}
	it.Digest, err = s.codec.Digest(it.New.Inputs)
	if err != nil {
		return err
	}
	s.codec.Learn(it.New.Config)
	it.Deferred = resource.Contains[resource.Unknown]([]any{it.New.Inputs, it.New.Config})
	return s.pin(it)
}

// observeWave asks about a whole wave at once, so that each runtime can batch its reads.
func (s *Surveyor) observeWave(ctx context.Context, wave []*planner.Item, seeds planner.Seeds) error {
	for _, it := range wave {
		if err := s.CompareSettings(it); err != nil {
			return err
		}
	}
	queries := make([]*gateway.Query, len(wave))
	errs := parallel.Each(len(wave), runtime.GOMAXPROCS(0), func(i int) (err error) {
		wave[i].Seed = seeds.For(s.state, wave[i])
		queries[i], err = s.QueryFor(wave[i])
		return err
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	var asked []*gateway.Query
	for i, it := range wave {
		if queries[i] != nil && !s.trusts(it) {
			asked = append(asked, queries[i])
		}
	}
	if err := s.gateway.Observe(ctx, asked...); err != nil {
		return err
	}
	for i, it := range wave {
		s.noteAnswer(it, queries[i])
	}
	excuseNewCredentials(wave)
	return nil
}

func (s *Surveyor) decideWave(ctx context.Context, wave []*planner.Item) error {
	errs := parallel.Each(len(wave), s.options.Parallel, func(i int) error { return s.decide(ctx, wave[i]) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var problems spec.Problems
	for i, err := range errs {
		if err != nil {
			problems = append(problems, wave[i].ProblemOf(err))
		}
	}
	return problems.Err()
}
