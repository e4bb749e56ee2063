// Package schema describes a provider's types, and moves values between resource
// bodies and the provider's type system. Everything here is pure.
package schema

import (
	"github.com/zclconf/go-cty/cty"
)

// Provider is everything that a provider declares.
type Provider struct {
	Settings               *Block
	Resources, DataSources Types
	// Meta is the type of the module metadata that some providers expect to be
	// sent, or nil.
	Meta *Block
	// PlansDeletes says that the provider wants to plan a delete before it runs.
	PlansDeletes bool
	// Cacheable says that the provider works without having been asked for all this.
	Cacheable bool
}

// Block is an object: a resource, or something nested in one.
type Block struct {
	// Version is the schema version of a resource type.
	Version int64
	Fields  map[string]*Field
	Type    cty.Type
	// Identity is the type by which a provider tells its objects apart, or nil.
	Identity *Block
	// List holds the arguments by which a resource type's objects are listed, or is
	// nil if they cannot be.
	List *Block
}

// Nesting says how the objects of a nested field are held.
type Nesting int

// The nestings, numbered as in the plugin protocol.
const (
	Single Nesting = iota + 1
	List
	Set
	Map
	Group // like Single, but never null
)

// Field is an attribute or a nested block.
type Field struct {
	// Type is worked out by [NewBlock] for a field with Nested.
	Type    cty.Type
	Nested  *Block
	Nesting Nesting
	// IsBlock marks a nested block, which is empty rather than null when left out.
	IsBlock            bool
	MinItems, MaxItems int

	Required, Optional, Computed     bool
	Sensitive, WriteOnly, Deprecated bool
}

// NewBlock returns a block of these fields, with its type and theirs worked out.
func NewBlock(fields map[string]*Field) *Block {
	types := make(map[string]cty.Type, len(fields))
	for name, f := range fields {
		if f.Nested != nil {
			f.Type = f.nestedType()
		}
		types[name] = f.Type
	}
	return &Block{Fields: fields, Type: cty.Object(types)}
}

func (f *Field) nestedType() cty.Type {
	element := f.Nested.Type
	switch {
	case f.Nesting == Set:
		return cty.Set(element)
	case f.Nesting != List && f.Nesting != Map:
		return element
	case f.IsBlock && element.HasDynamicTypes():
		return cty.DynamicPseudoType // its elements may differ in type
	case f.Nesting == List:
		return cty.List(element)
	}
	return cty.Map(element)
}

// Settable reports whether the input may give the field a value.
func (f *Field) Settable() bool { return f.IsBlock || f.Required || f.Optional }

// Null is the state of an object that does not exist.
func (b *Block) Null() cty.Value { return cty.NullVal(b.Type) }

// omitted is the value of a field that the input leaves out.
func (f *Field) omitted() cty.Value {
	switch {
	case !f.IsBlock || f.Nesting == Single:
		return cty.NullVal(f.Type)
	case f.Nesting == Group:
		values := map[string]cty.Value{}
		for name, inner := range f.Nested.Fields {
			values[name] = inner.omitted()
		}
		return cty.ObjectVal(values)
	case f.Nesting == Map:
		return f.mapOf(nil)
	}
	return f.sequenceOf(nil)
}

// sequenceOf gathers the objects of a List or Set field.
func (f *Field) sequenceOf(elements []cty.Value) cty.Value {
	switch {
	case f.Type == cty.DynamicPseudoType || !cty.CanListVal(elements):
		return cty.TupleVal(elements)
	case f.Nesting == Set && len(elements) == 0:
		return cty.SetValEmpty(f.Nested.Type)
	case f.Nesting == Set:
		return cty.SetVal(elements)
	case len(elements) == 0:
		return cty.ListValEmpty(f.Nested.Type)
	}
	return cty.ListVal(elements)
}

// mapOf gathers the objects of a Map field.
func (f *Field) mapOf(elements map[string]cty.Value) cty.Value {
	switch {
	case f.Type == cty.DynamicPseudoType || !cty.CanMapVal(elements):
		return cty.ObjectVal(elements)
	case len(elements) == 0:
		return cty.MapValEmpty(f.Nested.Type)
	}
	return cty.MapVal(elements)
}

// eachObject returns v, the body form of a nested field, with every object in it
// replaced by what change gives. Anything of another shape is left as it is.
func (f *Field) eachObject(v any, change func(map[string]any) map[string]any) any {
	one := func(element any) any {
		if object, ok := element.(map[string]any); ok {
			return change(object)
		}
		return element
	}
	switch t := v.(type) {
	case []any:
		out := make([]any, len(t))
		for i, element := range t {
			out[i] = one(element)
		}
		return out
	case map[string]any:
		if f.Nesting != Map {
			return change(t)
		}
		out := make(map[string]any, len(t))
		for k, element := range t {
			out[k] = one(element)
		}
		return out
	}
	return v
}
