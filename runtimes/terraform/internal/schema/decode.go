package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/journal/resource"
)

// Decode turns arguments into a configuration of the block's type. It reports
// every fault, each with its path, and never quotes a value.
func (b *Block) Decode(arguments resource.Body) (cty.Value, error) {
	var d decoder
	v := d.object(b, resource.RevealBody(arguments), nil)
	return v, errors.Join(d.faults...)
}

type decoder struct{ faults []error }

func (d *decoder) fail(path resource.Path, format string, args ...any) {
	d.faults = append(d.faults, fmt.Errorf("%s: %s", path, fmt.Sprintf(format, args...)))
}

func (d *decoder) object(b *Block, v any, path resource.Path) cty.Value {
	given, ok := v.(map[string]any)
	if !ok {
		if _, unknown := v.(resource.Unknown); !unknown {
			d.fail(path, "a map of arguments is required")
		}
		return cty.UnknownVal(b.Type)
	}
	d.refuseStrays(given, b.Type, path)
	values := make(map[string]cty.Value, len(b.Fields))
	for _, name := range slices.Sorted(maps.Keys(b.Fields)) {
		values[name] = d.field(b.Fields[name], given[name], append(path, name))
	}
	return cty.ObjectVal(values)
}

func (d *decoder) field(f *Field, v any, path resource.Path) cty.Value {
	_, unknown := v.(resource.Unknown)
	switch {
	case v == nil:
		if f.Required || f.MinItems > 0 {
			d.fail(path, "this argument is required")
		}
		return f.omitted()
	case !f.Settable():
		d.fail(path, "the provider sets this attribute; remove it")
		return f.omitted()
	case unknown:
		return cty.UnknownVal(f.Type)
	case f.Nested != nil:
		return d.nested(f, v, path)
	}
	value, err := literal(d.complete(v, f.Type, path))
	if err == nil {
		value, err = convert.Convert(value, f.Type)
	}
	if err != nil {
		d.fail(path, "%v", err)
		return cty.UnknownVal(f.Type)
	}
	return value
}

func (d *decoder) nested(f *Field, v any, path resource.Path) cty.Value {
	list, isList := v.([]any)
	switch f.Nesting {
	case Single, Group:
		if f.IsBlock && len(list) == 1 {
			v = list[0]
		}
		return d.object(f.Nested, v, path)
	case Map:
		given, ok := v.(map[string]any)
		if !ok {
			d.fail(path, "a map is required")
		}
		elements := make(map[string]cty.Value, len(given))
		for _, k := range slices.Sorted(maps.Keys(given)) {
			elements[k] = d.object(f.Nested, given[k], append(path, k))
		}
		return f.mapOf(elements)
	}
	if !isList {
		list = []any{v} // one block may be written without its list
	}
	if len(list) < f.MinItems {
		d.fail(path, "at least %d of these are required", f.MinItems)
	} else if f.MaxItems > 0 && len(list) > f.MaxItems {
		d.fail(path, "at most %d of these are allowed", f.MaxItems)
	}
	elements := make([]cty.Value, len(list))
	for i, element := range list {
		elements[i] = d.object(f.Nested, element, append(path, strconv.Itoa(i)))
	}
	return f.sequenceOf(elements)
}

// complete gives v the shape that the type t asks for. A map or a list that stands for
// a string becomes JSON. Older providers declare some blocks as lists of objects, so
// these are read as blocks are: one may be written without its list, and an attribute
// that is left out is null, although the type cannot say that it is optional.
func (d *decoder) complete(v any, t cty.Type, path resource.Path) any {
	list, isList := v.([]any)
	given, isMap := v.(map[string]any)
	out := map[string]any{}
	switch {
	case (isList || isMap) && t == cty.String:
		return d.encodeJSON(v, path)
	case isMap && listsMaps(t):
		return d.complete([]any{v}, t, path)
	case isList && (t.IsListType() || t.IsSetType()):
		list = slices.Clone(list)
		for i, element := range list {
			list[i] = d.complete(element, t.ElementType(), append(path, strconv.Itoa(i)))
		}
		return list
	case isMap && t.IsMapType():
		for _, k := range slices.Sorted(maps.Keys(given)) {
			out[k] = d.complete(given[k], t.ElementType(), append(path, k))
		}
	case isMap && t.IsObjectType():
		d.refuseStrays(given, t, path) // conversion would drop them silently
		for _, name := range slices.Sorted(maps.Keys(t.AttributeTypes())) {
			out[name] = d.complete(given[name], t.AttributeType(name), append(path, name))
		}
	default:
		return v
	}
	return out
}

// listsMaps reports whether t is a list or a set whose elements are written as maps.
func listsMaps(t cty.Type) bool {
	if !t.IsListType() && !t.IsSetType() {
		return false
	}
	return t.ElementType().IsObjectType() || t.ElementType().IsMapType()
}

// encodeJSON returns the same text as Terraform's jsonencode, so that an object which
// that tool made shows no change.
func (d *decoder) encodeJSON(v any, path resource.Path) any {
	if resource.Contains[resource.Unknown](v) {
		return resource.Unknown{}
	}
	text, err := json.Marshal(v)
	if err != nil {
		d.fail(path, "it cannot be encoded as JSON, which has only finite numbers")
		return resource.Unknown{}
	}
	return string(text)
}

func (d *decoder) refuseStrays(given map[string]any, object cty.Type, path resource.Path) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !object.HasAttribute(name) {
			d.fail(append(path, name), "there is no such argument%s", Suggest(name, slices.Sorted(maps.Keys(object.AttributeTypes()))))
		}
	}
}

// Suggest names the nearest of names, as a phrase to end a message with.
func Suggest(name string, names []string) string {
	among := make([]resource.Key, len(names))
	for i, n := range names {
		among[i] = resource.Key(n)
	}
	return keys.Suggest(name, among)
}
