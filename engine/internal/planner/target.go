package planner

import (
	"errors"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Targets narrows a run, by patterns of keys.
type Targets struct {
	Include, Exclude, Replace []string
	// Dependents extends Include and Exclude to whatever depends on them.
	Dependents bool
	// Positional says that Include was given as arguments, so errors name no flag.
	Positional bool
	// Missed, if not nil, is told of a pattern that matches nothing, which is then
	// no error.
	Missed func(error)
}

// Selection is the keys that a run covers. The zero Selection covers all.
type Selection struct {
	include, exclude, replace map[resource.Key]bool
}

// Covers reports whether the run may touch key.
func (s Selection) Covers(key resource.Key) bool {
	included := s.include == nil || s.include[key]
	return included && !s.exclude[key]
}

// Forces reports whether key is to be replaced whatever its state.
func (s Selection) Forces(key resource.Key) bool { return s.replace[key] && s.Covers(key) }

// Partial reports whether some keys may be left out.
func (s Selection) Partial() bool { return s.include != nil || s.exclude != nil }

// Select resolves targets against the input and the state. A group's members go
// with it.
func Select(t Targets, state *snapshot.State, resources []*link.Resource) (Selection, error) {
	if len(t.Include)+len(t.Exclude)+len(t.Replace) == 0 {
		return Selection{}, nil
	}
	s := selector{targets: t, followers: map[resource.Key][]resource.Key{}}
	for _, r := range resources {
		s.add(r.Key, r.Rules.Parent, NewItem(r).Needs)
	}
	for _, o := range state.Objects() {
		s.addObject(state, o)
	}
	for _, op := range state.Pending() {
		s.addObject(state, op.Object)
	}
	for _, w := range state.Watched() {
		s.addObject(state, w.Object)
	}

	includeLabel := "target"
	if t.Positional {
		includeLabel = ""
	}
	selection := Selection{
		exclude: s.match("exclude", t.Exclude, s.followers),
		replace: s.match("replace", t.Replace, nil),
		include: s.match(includeLabel, t.Include, s.followers),
	}
	return selection, errors.Join(s.misses...)
}

type selector struct {
	targets Targets
	keys    []resource.Key
	// followers lists, for each key, the keys that are selected along with it.
	followers map[resource.Key][]resource.Key
	misses    []error
}

func (s *selector) add(key, parent resource.Key, needs []resource.Key) {
	s.keys = append(s.keys, key)
	s.followers[parent] = append(s.followers[parent], key)
	if !s.targets.Dependents {
		return
	}
	for _, need := range needs {
		s.followers[need] = append(s.followers[need], key)
	}
}

func (s *selector) addObject(state *snapshot.State, o resource.Object) {
	var needs []resource.Key
	for _, edge := range o.Edges {
		if needed, ok := state.Follow(edge); ok {
			needs = append(needs, needed.Key)
		}
	}
	s.add(o.Key, o.Rules.Parent, needs)
}

// match returns the keys that match the patterns, and all that follow those. It
// returns nil for no patterns. label names the option that gave them, for errors.
func (s *selector) match(label string, patterns []string, followers map[resource.Key][]resource.Key) map[resource.Key]bool {
	if len(patterns) == 0 {
		return nil
	}
	var queue []resource.Key
	for _, pattern := range patterns {
		found, err := keys.Match(pattern, s.keys)
		if err != nil {
			s.miss(refusal.About(label, refusal.ErrNoMatch, "%w", err))
		}
		queue = append(queue, found...)
	}
	matched := map[resource.Key]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if !matched[key] {
			matched[key] = true
			queue = append(queue, followers[key]...)
		}
	}
	return matched
}

func (s *selector) miss(err error) {
	if s.targets.Missed != nil {
		// The warning is recorded as text, so it holds the words of the command line.
		s.targets.Missed(errors.New(refusal.Explain(err)))
	} else {
		s.misses = append(s.misses, err)
	}
}
