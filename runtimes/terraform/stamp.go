package terraform

import (
	"maps"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
)

// This file keeps the stamp among an object's tags, and out of all that the user sees. It
// is in the provider's state and in each configuration that the provider is sent. It is
// not in the outputs, so no diff shows it, and no reference copies it to another object.

// stampTag is the name of the tag. Some clouds refuse a slash in a tag's name or value.
const stampTag = "reckon-stamp"

// tagAttributes are the attributes of a state that may repeat the tag.
var tagAttributes = []string{"tags", "tags_all"}

func tagValue(stamp string) string { return strings.ReplaceAll(stamp, "/", "-") }

// takesTags reports whether the type has a map of tags that the input may set.
func (k kind) takesTags() bool {
	tags := k.Fields["tags"]
	return !k.Data && tags != nil && tags.Settable() && tags.Type.Equals(cty.Map(cty.String))
}

// tagsOf returns the tags that one attribute of an object holds, as far as they are known.
func tagsOf(object cty.Value, attribute string) map[string]cty.Value {
	if object.IsNull() || !object.IsKnown() || !object.Type().HasAttribute(attribute) {
		return nil
	}
	tags := object.GetAttr(attribute)
	if tags.IsNull() || !tags.IsKnown() || !tags.Type().Equals(cty.Map(cty.String)) {
		return nil
	}
	return tags.AsValueMap()
}

// stampOn returns the value of an object's stamp tag, or "".
func (k kind) stampOn(object cty.Value) string {
	tag, tagged := tagsOf(object, "tags")[stampTag]
	if !k.takesTags() || !tagged || tag.IsNull() || !tag.IsKnown() {
		return ""
	}
	return tag.AsString()
}

// withStamp returns a configuration with the stamp tag among its tags, unless value is "".
func (k kind) withStamp(config cty.Value, value string) cty.Value {
	if value == "" || !config.GetAttr("tags").IsKnown() {
		return config
	}
	tags := map[string]cty.Value{stampTag: cty.StringVal(value)}
	maps.Copy(tags, tagsOf(config, "tags"))
	attributes := config.AsValueMap()
	attributes["tags"] = cty.MapVal(tags)
	return cty.ObjectVal(attributes)
}

// withoutStamp returns a state as the user sees it.
func (k kind) withoutStamp(state cty.Value) cty.Value {
	if k.stampOn(state) == "" {
		return state
	}
	attributes := state.AsValueMap()
	for _, name := range tagAttributes {
		tags := tagsOf(state, name)
		if _, tagged := tags[stampTag]; !tagged {
			continue
		}
		delete(tags, stampTag)
		attributes[name] = cty.MapValEmpty(cty.String)
		if len(tags) > 0 {
			attributes[name] = cty.MapVal(tags)
		}
	}
	return cty.ObjectVal(attributes)
}

// outputs returns a state as the engine keeps it: without the stamp, and with its secrets marked.
func (k kind) outputs(state cty.Value, inputs, earlier resource.Body) resource.Body {
	return k.Outputs(k.withoutStamp(state), inputs, earlier)
}
