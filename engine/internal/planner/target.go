package planner

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/internal/keys"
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
	return (s.include == nil || s.include[key]) && !s.exclude[key]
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
	var all []resource.Key
	followers := map[resource.Key][]resource.Key{}
	add := func(key, parent resource.Key, needs []resource.Key) {
		all, followers[parent] = append(all, key), append(followers[parent], key)
		for _, need := range needs {
			if t.Dependents {
				followers[need] = append(followers[need], key)
			}
		}
	}
	for _, r := range resources {
		add(r.Key, r.Rules.Parent, NewItem(r).Needs)
	}
	objects := state.Objects()
	for _, op := range state.Pending() {
		objects = append(objects, op.Object)
	}
	for _, o := range objects {
		var needs []resource.Key
		for _, e := range o.Edges {
			if needed, ok := state.Follow(e); ok {
				needs = append(needs, needed.Key)
			}
		}
		add(o.Key, o.Rules.Parent, needs)
	}

	var errs []error
	if t.Missed == nil {
		t.Missed = func(err error) { errs = append(errs, err) }
	}
	match := func(flag string, patterns []string, followers map[resource.Key][]resource.Key) map[resource.Key]bool {
		if len(patterns) == 0 {
			return nil
		}
		var queue []resource.Key
		for _, pattern := range patterns {
			found, err := keys.Match(pattern, all)
			if queue = append(queue, found...); err != nil {
				t.Missed(fmt.Errorf("%s%w", flag, err))
			}
		}
		set := map[resource.Key]bool{}
		for ; len(queue) > 0; queue = queue[1:] {
			if key := queue[0]; !set[key] {
				set[key], queue = true, append(queue, followers[key]...)
			}
		}
		return set
	}
	s := Selection{exclude: match("--exclude ", t.Exclude, followers), replace: match("--replace ", t.Replace, nil)}
	flag := "--target "
	if t.Positional {
		flag = ""
	}
	s.include = match(flag, t.Include, followers)
	return s, errors.Join(errs...)
}
