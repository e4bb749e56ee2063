package schema

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Propose returns the state that a plan starts from: the configuration, with the
// prior value of every computed attribute that the configuration leaves out.
func (b *Block) Propose(prior, config cty.Value) cty.Value {
	if !usable(prior) || !usable(config) {
		return config
	}
	values := make(map[string]cty.Value, len(b.Fields))
	for name, f := range b.Fields {
		values[name] = f.propose(prior.GetAttr(name), config.GetAttr(name))
	}
	return cty.ObjectVal(values)
}

func usable(v cty.Value) bool { return v.IsKnown() && !v.IsNull() }

func (f *Field) propose(prior, config cty.Value) cty.Value {
	switch {
	case f.Computed && config.IsNull() && !f.wasConfigured(prior):
		return prior
	case f.Nested == nil || !usable(prior) || !usable(config):
		return config
	case f.Nesting == Single || f.Nesting == Group:
		return f.Nested.Propose(prior, config)
	case f.Nesting == Map:
		elements := config.AsValueMap()
		before := prior.AsValueMap()
		for k, element := range elements {
			if old, ok := before[k]; ok {
				elements[k] = f.Nested.Propose(old, element)
			}
		}
		return f.mapOf(elements)
	}
	elements := config.AsValueSlice()
	before := prior.AsValueSlice()
	for i, element := range elements {
		if f.Nesting == List {
			if i < len(before) {
				elements[i] = f.Nested.Propose(before[i], element)
			}
			continue
		}
		// A set's element has no address. It continues the old one that it would
		// leave unchanged, and each old one is continued once.
		continues := func(old cty.Value) bool { return Same(f.Nested.Propose(old, element), old) }
		at := slices.IndexFunc(before, continues)
		if at >= 0 {
			elements[i] = before[at]
			before = slices.Delete(before, at, at+1)
		}
	}
	return f.sequenceOf(elements)
}

// wasConfigured reports whether the prior value of an optional nested attribute
// holds something that only the input can have set. Leaving the attribute out is
// then a removal, not a wish to keep what the provider chose.
func (f *Field) wasConfigured(prior cty.Value) bool {
	if !f.Optional || f.Nested == nil || !usable(prior) {
		return false
	}
	objects := []cty.Value{prior}
	if f.Nesting != Single {
		objects = prior.AsValueSlice()
	}
	for _, object := range objects {
		for name, inner := range f.Nested.Fields {
			if !usable(object) || object.GetAttr(name).IsNull() {
				continue
			}
			if !inner.Computed || inner.wasConfigured(object.GetAttr(name)) {
				return true
			}
		}
	}
	return false
}

// Normalize makes every null block in a state empty. Older providers use the two
// interchangeably, which would show as a change in every plan.
func (b *Block) Normalize(state cty.Value) cty.Value {
	if !usable(state) {
		return state
	}
	values := state.AsValueMap()
	for name, f := range b.Fields {
		v := values[name]
		switch {
		case !f.IsBlock || !v.IsKnown() || f.Nesting == Map:
		case v.IsNull():
			values[name] = f.omitted()
		case f.Nesting == Single || f.Nesting == Group:
			values[name] = f.Nested.Normalize(v)
		default:
			elements := v.AsValueSlice()
			for i, element := range elements {
				elements[i] = f.Nested.Normalize(element)
			}
			values[name] = f.sequenceOf(elements)
		}
	}
	return cty.ObjectVal(values)
}
