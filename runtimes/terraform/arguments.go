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

// providersOwn are attributes that older providers call optional, and then refuse or ignore.
var providersOwn = []string{"id", "arn", "tags_all"}

// argumentsFor searches for arguments that the provider accepts and plans nothing
// for. A state does not say which of its values were given, so the search starts
// with those that are not empty or deprecated, drops one that the provider objects
// to, and puts back one that it misses. With an error, the arguments are the last
// ones tried. parts is as in [record].
func (k kind) argumentsFor(ctx context.Context, state plugin.State, parts [][]string) (search, error) {
	values := schema.Body(k.withoutStamp(state.Value))
	for name, f := range k.Fields {
		notTheUsers := slices.Contains(providersOwn, name) || managedByParts(values[name], parts)
		if f.Computed && notTheUsers {
			delete(values, name)
		}
	}
	s := search{
		block: k.Block, possible: k.Arguments(values, false), arguments: k.Arguments(values, true),
		dropped: map[string]bool{}, restored: map[string]bool{},
	}
	s.arguments = k.withoutDefaults(ctx, s.arguments)
	for {
		plan, err := k.try(ctx, state, s.arguments)
		if objections, ok := errors.AsType[plugin.Diagnostics](err); ok && s.meet(objections) {
			continue
		}
		if err != nil || plan.Idle() {
			return s, err
		}
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(k.Fields)), func(name string) bool {
			return schema.Same(plan.Prior.GetAttr(name), plan.Planned.Value.GetAttr(name))
		})
		if !slices.ContainsFunc(changed, s.restore) {
			return s, fmt.Errorf("%w %v", errStillDiffers, changed)
		}
	}
}

// managedByParts reports whether a list of an object is filled by other resources, as the
// routes of a table may be. Stating it too would have the two fight over it.
func managedByParts(value any, parts [][]string) bool {
	elements, _ := value.([]any)
	return slices.ContainsFunc(elements, func(element any) bool {
		_, isObject := element.(resource.Body)
		texts := textsIn(element)
		describes := func(part []string) bool {
			return !slices.ContainsFunc(texts, func(text string) bool { return !slices.Contains(part, text) })
		}
		return isObject && len(texts) > 0 && slices.ContainsFunc(parts, describes)
	})
}

// textsIn lists the strings in a value that are not empty.
func textsIn(value any) (texts []string) {
	resource.Walk(resource.Reveal(value), func(leaf any) {
		if text, _ := leaf.(string); text != "" {
			texts = append(texts, text)
		}
	})
	return texts
}

// withoutDefaults leaves out each plain argument that the provider would fill in by itself
// if it made the object anew, such as its region.
func (k kind) withoutDefaults(ctx context.Context, arguments resource.Body) resource.Body {
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		f := k.Fields[name]
		if f.Required || !f.Type.IsPrimitiveType() {
			continue
		}
		fewer := maps.Clone(arguments)
		delete(fewer, name)
		config, err := k.Decode(fewer)
		if err != nil {
			continue
		}
		plan, err := k.process.Plan(ctx, k.Type, plugin.State{Value: k.Null()}, config)
		if err != nil {
			continue
		}
		filled := schema.Body(plan.Planned.Value)[name]
		isZero := arguments[name] == false || arguments[name] == int64(0)
		if resource.Equal(filled, arguments[name]) || filled == nil && isZero {
			arguments = fewer
		}
	}
	return arguments
}

func (k kind) try(ctx context.Context, state plugin.State, arguments resource.Body) (plugin.Plan, error) {
	config, err := k.Decode(arguments)
	if err != nil {
		return plugin.Plan{}, plugin.Diagnostics{{Summary: err.Error()}}
	}
	if err := k.process.Validate(ctx, k.Type, config); err != nil {
		return plugin.Plan{}, err
	}
	return k.process.Plan(ctx, k.Type, state, k.withStamp(config, k.stampOn(state.Value)))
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

// lost returns the lists and maps that the state has, and that the provider would not take
// as arguments. A single value that it refuses is most often another's twin.
func (s *search) lost() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.possible)) {
		isCollection := !s.block.Fields[name].Type.IsPrimitiveType()
		if s.dropped[name] && isCollection && s.arguments[name] == nil {
			names = append(names, name)
		}
	}
	return names
}
