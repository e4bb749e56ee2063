package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/json"

	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

func (p *Process) readSchema(ctx context.Context) (*schema.Provider, error) {
	reply, err := p.call(ctx, "GetProviderSchema", nil)
	if err != nil {
		return nil, err
	}
	var r schemaReader
	s := &schema.Provider{
		Settings:     r.schema(reply.child("provider")),
		Resources:    map[string]*schema.Block{},
		DataSources:  map[string]*schema.Block{},
		PlansDeletes: reply.child("server_capabilities").get("plan_destroy").Bool(),
	}
	if reply.has("provider_meta") {
		s.Meta = r.schema(reply.child("provider_meta"))
	}
	for name, m := range reply.entries("resource_schemas") {
		s.Resources[name] = r.schema(m)
	}
	for name, m := range reply.entries("data_source_schemas") {
		s.DataSources[name] = r.schema(m)
	}
	// A provider from before identities lacks the call, and one that joins several
	// answers with an error if any of them does.
	identities, err := p.call(ctx, "GetResourceIdentitySchemas", nil)
	if _, refused := errors.AsType[Diagnostics](err); refused || errors.Is(err, errUnimplemented) {
		return s, r.err
	} else if err != nil {
		return nil, err
	}
	for name, m := range identities.entries("identity_schemas") {
		b := s.Resources[name]
		if b != nil {
			b.Identity = r.identity(m)
		}
	}
	return s, r.err
}

type schemaReader struct{ err error }

func (r *schemaReader) schema(m message) *schema.Block {
	b := r.block(m.child("block"))
	b.Version = m.get("version").Int()
	return b
}

func (r *schemaReader) identity(m message) *schema.Block {
	fields := map[string]*schema.Field{}
	for a := range m.list("identity_attributes") {
		fields[a.get("name").String()] = &schema.Field{Type: r.typeOf(a)}
	}
	b := schema.NewBlock(fields)
	b.Version = m.get("version").Int()
	return b
}

func (r *schemaReader) typeOf(attribute message) cty.Type {
	t, err := json.UnmarshalType(attribute.get("type").Bytes())
	if err != nil {
		r.err = errors.Join(r.err, fmt.Errorf("the provider's schema gives %s no valid type: %w", attribute.get("name"), err))
		return cty.DynamicPseudoType
	}
	return t
}

func (r *schemaReader) block(m message) *schema.Block {
	fields := r.attributes(m)
	for nested := range m.list("block_types") {
		fields[nested.get("type_name").String()] = &schema.Field{
			IsBlock:    true,
			Nested:     r.block(nested.child("block")),
			Nesting:    schema.Nesting(nested.get("nesting").Enum()),
			MinItems:   int(nested.get("min_items").Int()),
			MaxItems:   int(nested.get("max_items").Int()),
			Deprecated: nested.child("block").get("deprecated").Bool(),
		}
	}
	return schema.NewBlock(fields)
}

func (r *schemaReader) attributes(m message) map[string]*schema.Field {
	fields := map[string]*schema.Field{}
	for a := range m.list("attributes") {
		name := a.get("name").String()
		f := &schema.Field{
			Required: a.get("required").Bool(), Optional: a.get("optional").Bool(), Computed: a.get("computed").Bool(),
			Sensitive: a.get("sensitive").Bool(), WriteOnly: a.get("write_only").Bool(), Deprecated: a.get("deprecated").Bool(),
		}
		if a.has("nested_type") {
			nested := a.child("nested_type")
			f.Nested = schema.NewBlock(r.attributes(nested))
			f.Nesting = schema.Nesting(nested.get("nesting").Enum())
		} else {
			f.Type = r.typeOf(a)
		}
		fields[name] = f
	}
	return fields
}
