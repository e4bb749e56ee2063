package schema

import (
	"maps"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
)

// MarkSensitive returns arguments or a state with every sensitive or write-only
// attribute marked secret.
func (b *Block) MarkSensitive(body resource.Body) resource.Body {
	out := maps.Clone(body)
	for name, v := range body {
		f := b.Fields[name]
		switch {
		case f == nil || v == nil:
		case f.Sensitive || f.WriteOnly:
			out[name] = resource.NewSecret(v)
		case f.Nested != nil:
			out[name] = f.eachObject(v, f.Nested.MarkSensitive)
		}
	}
	return out
}

// Outputs returns a state as a body with all its secrets marked: what the schema
// calls sensitive, what came from a secret in inputs, what was secret in the
// earlier outputs, and any digest that the provider may have made of those.
func (b *Block) Outputs(state cty.Value, inputs, earlier resource.Body) resource.Body {
	out := b.MarkSensitive(Body(state))
	if !resource.Contains[resource.Secret]([]any{out, inputs, earlier}) {
		return out
	}
	for name, v := range out {
		if v != nil && resource.Contains[resource.Secret](inputs[name]) && b.Fields[name].reshapes(inputs[name]) {
			out[name] = resource.NewSecret(v)
		}
	}
	return b.markDigests(resource.Conceal(out, out, inputs, earlier), inputs)
}

// reshapes reports whether the parts of an argument may stand elsewhere in the
// state, so that a secret among them cannot be found by its place.
func (f *Field) reshapes(argument any) bool {
	return holdsSet(f.Type) || movesSecret(argument, f.Type)
}

// movesSecret reports whether decoding v as a t encodes a secret into JSON text, or
// puts a list around it or takes one away.
func movesSecret(v any, t cty.Type) bool {
	if !resource.Contains[resource.Secret](v) || t == cty.DynamicPseudoType {
		return false
	}
	switch given := v.(type) {
	case []any:
		return !t.IsListType() || slices.ContainsFunc(given, func(element any) bool { return movesSecret(element, t.ElementType()) })
	case map[string]any:
		for name, element := range given {
			inner, keptInPlace := typeOfKey(t, name)
			if !keptInPlace || movesSecret(element, inner) {
				return true
			}
		}
	}
	return false
}

// typeOfKey returns the type of what a value of type t has under a key, if it has keys.
func typeOfKey(t cty.Type, key string) (cty.Type, bool) {
	switch {
	case t.IsMapType():
		return t.ElementType(), true
	case t.IsObjectType() && t.HasAttribute(key):
		return t.AttributeType(key), true
	}
	return cty.NilType, false
}

func holdsSet(t cty.Type) bool {
	if t.IsObjectType() {
		for _, inner := range t.AttributeTypes() {
			if holdsSet(inner) {
				return true
			}
		}
	}
	return t.IsSetType() || t.IsCollectionType() && holdsSet(t.ElementType())
}

// No schema says what a computed value was computed from, and an unkeyed digest
// lets anyone test a guess at a secret. Digests are known by name or by shape: 128
// bits or more of hexadecimal, padded base64, or the crypt format.
var (
	digestName  = regexp.MustCompile(`hash|md5|sha\d|crc\d|checksum|digest|etag|base64`)
	digestShape = regexp.MustCompile(`[[:xdigit:]]{32}|^[\w+/-]{22,}={1,2}$|^\$\w+\$`)
)

func (b *Block) markDigests(state, inputs resource.Body) resource.Body {
	out := maps.Clone(state)
	for name, v := range state {
		f := b.Fields[name]
		switch {
		case v == nil:
		case f.Nested != nil:
			out[name] = f.eachObject(v, func(object resource.Body) resource.Body { return f.Nested.markDigests(object, nil) })
		case f.Computed && inputs[name] == nil:
			out[name], _ = resource.Rewrite(v, func(leaf any) (any, bool) {
				text, _ := leaf.(string)
				return resource.NewSecret(leaf), text != "" && (digestName.MatchString(name) || digestShape.MatchString(text))
			})
		}
	}
	return out
}
