package schema

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reckon/reckon/journal/resource"
)

// Arguments returns the part of a state, with no secret marked, that the input
// could have given. With tidy, it leaves out what is deprecated or empty.
func (b *Block) Arguments(state resource.Body, tidy bool) resource.Body {
	out := resource.Body{}
	for name, v := range state {
		f := b.Fields[name]
		switch {
		case f == nil || v == nil || !f.Settable():
		case tidy && f.dispensable(v):
		case f.Nested != nil:
			out[name] = f.eachObject(v, func(object resource.Body) resource.Body { return f.Nested.Arguments(object, tidy) })
		case tidy && listsMaps(f.Type) && f.Type.ElementType().IsObjectType():
			out[name] = f.eachObject(v, withoutBlanks)
		default:
			out[name] = v
		}
	}
	return out
}

// withoutBlanks returns an object without what an older provider has filled in for the
// fields that were left out. It would refuse those as arguments.
func withoutBlanks(object resource.Body) resource.Body {
	object = maps.Clone(object)
	maps.DeleteFunc(object, func(_ string, v any) bool { return v == nil || empty(v) })
	return object
}

func empty(v any) bool {
	switch t := v.(type) {
	case []any:
		return len(t) == 0
	case map[string]any:
		return len(t) == 0
	}
	return v == ""
}

// Overlay returns v with what from has at path, or without that if from has
// nothing there. v is unchanged if it has no place for the path to end in.
func Overlay(v, from any, path resource.Path) any {
	if len(path) == 0 {
		return from
	}
	inner, _ := resource.Lookup(from, path[:1])
	switch t := v.(type) {
	case nil:
		if _, isMap := from.(map[string]any); isMap && inner != nil {
			return Overlay(map[string]any{}, from, path)
		}
	case map[string]any:
		out := maps.Clone(t)
		out[path[0]] = Overlay(t[path[0]], inner, path[1:])
		if out[path[0]] == nil {
			delete(out, path[0])
		}
		return out
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(t) {
			out := slices.Clone(t)
			out[i] = Overlay(t[i], inner, path[1:])
			return out
		}
	}
	return v
}

// dispensable reports whether a configuration may leave out the field, whose value is v.
func (f *Field) dispensable(v any) bool {
	mandatory := f.Required || f.MinItems != 0
	return !mandatory && (f.Deprecated || empty(v))
}
