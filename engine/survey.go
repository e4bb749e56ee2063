package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// survey decides the action of every wanted resource, a wave at a time, so that
// each sees the planned values of those that it refers to.
func (v *view) survey(ctx context.Context, items []*planner.Item, series int) error {
	v.deposed = map[resource.Key]resource.OID{}
	for _, o := range v.state.Objects() {
		if v.state.Deposed(o) {
			v.deposed[o.Key] = o.OID
		}
	}
	byKey := make(map[resource.Key]*planner.Item, len(items))
	for _, it := range items {
		byKey[it.Key] = it
	}
	for _, it := range items {
		for _, key := range it.Want.Refers {
			if source := byKey[key]; source != nil {
				source.Referenced = true
			}
		}
	}
	values := func(p resource.Part) (any, error) { return v.plannedValue(byKey[p.Key], p) }
	changing := func(n resource.Need) bool {
		dep := byKey[n.Key]
		return dep != nil && (dep.Action.Changes() && !dep.Rewrites() || dep.Deferred)
	}
	matcher := planner.NewMatcher(v.state, items)
	for _, wave := range planner.Waves(items) {
		var problems spec.Problems
		for _, it := range wave {
			if err := v.resolve(it, values); err != nil && !it.Excluded && !it.Idle {
				problems = append(problems, it.Problem(err.Error()))
			}
			if it.Want.Rules.ReadOnly && slices.ContainsFunc(it.Want.Needs, changing) {
				it.Deferred = true
			}
		}
		if problems = append(problems, matcher.Match(wave)...); len(problems) > 0 {
			return problems
		}
		if err := v.surveyWave(ctx, wave, series); err != nil {
			return err
		}
	}
	return nil
}

func (v *view) surveyWave(ctx context.Context, wave []*planner.Item, series int) error {
	looks := make([]*look, len(wave))
	if err := cmp.Or(parallel.Each(len(wave), runtime.GOMAXPROCS(0), func(i int) (err error) {
		wave[i].Seed = v.seed(v.state, wave[i], series)
		looks[i], err = v.lookFor(v.state, wave[i])
		return err
	})...); err != nil {
		return err
	}
	var asked []*look
	for i, it := range wave {
		if looks[i] != nil && !v.trusts(it) {
			asked = append(asked, looks[i])
		}
	}
	if err := v.observe(ctx, asked...); err != nil {
		return err
	}
	for i, it := range wave {
		v.take(it, looks[i])
	}
	var problems spec.Problems
	for i, err := range parallel.Each(len(wave), v.options.parallel(), func(i int) error { return v.judge(ctx, wave[i]) }) {
		if err != nil {
			problems = append(problems, wave[i].Problem(err.Error()))
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return problems.Err()
}

// plannedValue returns what a reference will see once its source's step is done.
func (v *view) plannedValue(source *planner.Item, p resource.Part) (any, error) {
	if source == nil { // a hook, run without the rest of its input
		return v.currentValue(v.state, &v.values, p)
	}
	recorded, err := v.values.of(v.state, source.Object)
	if err != nil {
		return nil, err
	}
	if value, ok := planner.Planned(source, p.Path, recorded); ok || source.Excluded && source.Object.OID == 0 {
		return value, nil
	}
	return nil, noSuchField(p)
}

func (s *session) currentValue(state *snapshot.State, cache *valueCache, p resource.Part) (any, error) {
	o, ok := state.Current(p.Key)
	if !ok {
		return nil, fmt.Errorf("refers to %s, which does not exist", p.Key)
	}
	bodies, err := cache.of(state, o)
	if err != nil {
		return nil, err
	}
	if value, ok := planner.First(bodies, p.Path); ok {
		return value, nil
	}
	return nil, noSuchField(p)
}

// resolve fills in what the item is wanted to be, as far as values tell.
func (s *session) resolve(it *planner.Item, values link.Values) (err error) {
	w := it.Want
	it.New = runtimes.Instance{Key: w.Key, Type: w.Type, Inputs: w.Body, Config: w.ConfigBody, Rules: w.Rules}
	it.Digest, it.Deferred = w.Inputs, false
	if len(w.Refers) > 0 {
		if it.New.Config, err = link.Resolve(w.ConfigBody, values); err != nil {
			return err
		}
		if it.New.Inputs, err = link.Resolve(w.Body, values); err != nil {
			return err
		}
		if it.Digest, err = s.sum(it.New.Inputs); err != nil {
			return err
		}
		s.redactor.Learn(it.New.Config)
		it.Deferred = resource.Contains[resource.Unknown]([]any{it.New.Inputs, it.New.Config})
	}
	if identifier, ok := offers[runtimes.Identifier](s, w.Runtime); ok {
		it.New.Identity = identifier.Identify(it.New)
	}
	return nil
}

// lookFor returns the question to ask about an item, or nil if there is none yet.
func (s *session) lookFor(state *snapshot.State, it *planner.Item) (*look, error) {
	readOnly := it.Want.Rules.ReadOnly
	if it.Excluded || it.Idle || len(it.Doubts) > 0 || it.Deferred && (readOnly || resource.Contains[resource.Unknown](it.New.Config)) {
		return nil, nil
	}
	l := &look{runtime: it.Runtime, probe: runtimes.Probe{Instance: it.New, Why: runtimes.Wanted}}
	if it.Object.OID == 0 || readOnly && !s.options.Offline {
		return l, nil
	}
	old, err := s.instanceFor(state, it.Object, it)
	l.probe, l.also = runtimes.Probe{Instance: old, Why: runtimes.Recorded}, []resource.Body{it.New.Inputs}
	return l, err
}

// trusts reports whether the state is taken at its word for this item.
func (s *session) trusts(it *planner.Item) bool {
	return s.options.Offline || s.options.NoRefresh && it.Object.OID != 0 && !it.Want.Rules.ReadOnly && !it.IsHook()
}

// take notes the answer to an item's question.
func (s *session) take(it *planner.Item, l *look) {
	it.Looked, it.Seen, it.Existing = l != nil, planner.Sighting{}, nil
	if l == nil {
		return
	}
	if it.Seen = l.seen; it.Object.OID != 0 && (s.trusts(it) || l.seen.Presence == runtimes.CannotTell) {
		it.Seen.Presence, it.Seen.Version = runtimes.Present, it.Object.Version
	} else if l.seen.Presence == runtimes.CannotTell {
		it.Seen = planner.Sighting{}
	}
	if !it.Exists() {
		return
	}
	existing := l.probe.Instance
	if it.Adopting() {
		existing = it.New
		existing.Inputs = nil
	}
	existing = latest(existing, it.Seen)
	existing.Key = it.Key
	it.Existing, it.New.Stamp = &existing, existing.Stamp
}

// judge asks the runtime what the planner needs to know of an item, and lets the
// planner decide. It reads nothing but the item.
func (s *session) judge(ctx context.Context, it *planner.Item) (err error) {
	if err := planner.Conflict(it, s.options.choices()); err != nil {
		return err
	}
	it.Change, it.Fresh = runtimes.Verdict{}, runtimes.Verdict{}
	changed := it.Object.Inputs != it.Digest
	switch {
	case it.Existing == nil || it.IsHook() || it.Want.Rules.ReadOnly || planner.Satisfied(it):
	case s.options.Offline || planner.MustReplace(it) != "":
		if changed {
			it.Change.Action = runtimes.Write
		}
	case changed || !s.trusts(it) || it.Object.Unverified:
		if it.Change, err = s.verdict(ctx, it.Runtime, runtimes.Change{Old: it.Existing, New: it.New, Seed: it.Seed}); err != nil {
			return err
		}
	}
	planner.Decide(it, s.options.choices())
	defer it.Shed()
	if it.Action != plan.Create && it.Action != plan.Replace {
		return nil
	}
	if it.Looked && !s.options.Offline {
		c := runtimes.Change{New: it.New, Seed: it.Seed, Thorough: s.options.Thorough && it.Action == plan.Create && s.run.Load() == 0}
		c.New.Stamp = ""
		if it.Fresh, err = s.verdict(ctx, it.Runtime, c); err != nil {
			return err
		}
	}
	if it.Action == plan.Replace {
		return planner.DecideOrder(it)
	}
	if it.Note == "" {
		it.Note = it.Fresh.Note
	}
	return nil
}

// seed tells one create from another, and is the same for every try at it.
func (s *session) seed(state *snapshot.State, it *planner.Item, series int) string {
	current, _ := state.Current(it.Key)
	sum := sha256.Sum256(fmt.Appendf(it.Digest[:len(it.Digest):len(it.Digest)], "%s %s %d %d %d %s", s.stack.id, it.Key, series, current.OID, s.deposed[it.Key], it.Trigger))
	return fmt.Sprintf("%x", sum[:16])
}
