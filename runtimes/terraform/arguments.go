package terraform

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

var errStillDiffers = errors.New("the provider would change")

// argumentsFor searches for arguments that the provider accepts and plans nothing
// for. A state does not say which of its values were given, so the search starts
// with those that are not empty or deprecated, drops one that the provider objects
// to, and puts back one that it misses. With an error, the arguments are the last
// ones tried.
func (k kind) argumentsFor(ctx context.Context, state plugin.State) (resource.Body, error) {
	values := schema.Body(state.Value)
	id := k.Fields["id"]
	if id != nil && id.Computed {
		delete(values, "id") // older providers call it optional, and refuse it
	}
	s := search{
		block: k.Block, possible: k.Arguments(values, false), arguments: k.Arguments(values, true),
		dropped: map[string]bool{}, restored: map[string]bool{},
	}
	for {
		plan, err := k.try(ctx, state, s.arguments)
		if objections, ok := errors.AsType[plugin.Diagnostics](err); ok && s.meet(objections) {
			continue
		}
		if err != nil || plan.Idle() {
			return s.arguments, err
		}
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(k.Fields)), func(name string) bool {
			return schema.Same(plan.Prior.GetAttr(name), plan.Planned.Value.GetAttr(name))
		})
		if !slices.ContainsFunc(changed, s.restore) {
			return s.arguments, fmt.Errorf("%w %v", errStillDiffers, changed)
		}
	}
}

func (k kind) try(ctx context.Context, state plugin.State, arguments resource.Body) (plugin.Plan, error) {
	config, err := k.Decode(arguments)
	if err != nil {
		return plugin.Plan{}, plugin.Diagnostics{{Summary: err.Error()}}
	}
	if err := k.process.Validate(ctx, k.Type, config); err != nil {
		return plugin.Plan{}, err
	}
	return k.process.Plan(ctx, k.Type, state, config)
}

// search holds the arguments being tried. A path is dropped once at most, and an
// attribute restored once at most, so the search ends.
type search struct {
	block               *schema.Block
	possible, arguments resource.Body
	dropped, restored   map[string]bool
}

// meet changes one argument that the provider named, and reports whether it could.
// It would rather drop a zero value, which older providers store for whatever was
// left out.
func (s *search) meet(objections plugin.Diagnostics) bool {
	slices.SortFunc(objections, func(a, b plugin.Diagnostic) int { return slices.Compare(a.Path, b.Path) })
	var drop resource.Path
	var named []string
	for _, d := range objections {
		if len(d.Path) == 0 || s.block.Fields[d.Path[0]] == nil {
			continue
		}
		named = append(named, d.Path[0])
		v, given := resource.Lookup(s.arguments, d.Path)
		if !given || s.dropped[d.Path.String()] {
			continue
		}
		required := len(d.Path) == 1 && s.block.Fields[d.Path[0]].Required
		if required {
			continue
		}
		drop = d.Path
		if v == false || v == int64(0) || v == "" {
			break
		}
	}
	if drop == nil {
		return slices.ContainsFunc(named, s.restore)
	}
	s.dropped[drop.String()] = true
	s.arguments, _ = schema.Overlay(s.arguments, nil, drop).(resource.Body)
	return true
}

// restore gives an attribute all that the state has for it, and reports whether
// that is a change.
func (s *search) restore(name string) bool {
	v, ok := s.possible[name]
	if !ok || s.restored[name] || resource.Equal(v, s.arguments[name]) {
		return false
	}
	s.arguments[name] = v
	s.restored[name] = true
	return true
}
