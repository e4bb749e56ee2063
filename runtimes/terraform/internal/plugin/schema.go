package plugin

import (
	"errors"
	"fmt"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/json"

	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// The calls in which a provider declares its types.
const (
	getSchemas    = "GetProviderSchema"
	getIdentities = "GetResourceIdentitySchemas"
)

// decode reads the provider's settings now, and each type when it is asked for.
func (d declaration) decode(p *protocol) (*schema.Provider, error) {
	head, err := p.answer(getSchemas, d.Schemas.Head)
	if err != nil {
		return nil, err
	}
	var r schemaReader
	can := head.child("server_capabilities")
	s := &schema.Provider{
		Settings:     r.schema(head.child("provider")),
		Resources:    d.types(p, resourceSchemas),
		DataSources:  d.types(p, "data_source_schemas"),
		PlansDeletes: can.get("plan_destroy").Bool(),
		Cacheable:    can.get("get_provider_schema_optional").Bool(),
	}
	if head.has("provider_meta") {
		s.Meta = r.schema(head.child("provider_meta"))
	}
	return s, r.err
}

// The fields of the two answers that describe resource types.
const (
	resourceSchemas = "resource_schemas"
	listSchemas     = "list_resource_schemas"
	identitySchemas = "identity_schemas"
)

func (d declaration) types(p *protocol, field string) schema.Types {
	types := schema.Types{}
	for name := range d.Schemas.Entries[field] {
		types[name] = sync.OnceValues(func() (*schema.Block, error) {
			b, err := d.block(p, field, name)
			if err != nil {
				return nil, fmt.Errorf("read the provider's schema of %s: %w", name, err)
			}
			return b, nil
		})
	}
	return types
}

func (d declaration) block(p *protocol, field, name string) (*schema.Block, error) {
	m, err := d.Schemas.entry(p, getSchemas, field, name)
	if err != nil {
		return nil, err
	}
	var r schemaReader
	b := r.schema(m)
	if field != resourceSchemas {
		return b, r.err
	}
	if d.Schemas.Entries[listSchemas][name] != nil {
		b.List, err = d.block(p, listSchemas, name)
		if err != nil {
			return nil, err
		}
	}
	if d.Identities.Entries[identitySchemas][name] != nil {
		m, err = d.Identities.entry(p, getIdentities, identitySchemas, name)
		if err != nil {
			return nil, err
		}
		b.Identity = r.identity(m)
	}
	return b, r.err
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
		fields[a.get("name").String()] = &schema.Field{
			Type:     r.typeOf(a),
			Required: a.get("required_for_import").Bool(),
			Optional: a.get("optional_for_import").Bool(),
		}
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
