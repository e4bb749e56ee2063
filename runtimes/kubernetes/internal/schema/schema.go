// Package schema finds unknown fields and wrong types in a manifest without sending it.
// It does no I/O. Where a schema leaves any doubt, the manifest passes, since the server
// has the last word.
package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// IsBuiltinGroup reports whether an API group is part of Kubernetes itself.
func IsBuiltinGroup(group string) bool { return scheme.Scheme.IsGroupRegistered(group) }

// CheckBuiltin lists the faults of a manifest by the Go type of its kind, and reports
// whether there is such a type. A newer cluster may know more fields than the type has.
func CheckBuiltin(manifest object.Object) (faults []string, known bool) {
	typed, err := scheme.Scheme.New(object.Type(manifest))
	if err != nil {
		return nil, false
	}
	return decode(manifest, typed), true
}

func decode(value, into any) []string {
	data, err := json.Marshal(value)
	if err != nil {
		return []string{err.Error()}
	}
	unknown, err := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	if err != nil {
		return []string{err.Error()}
	}
	var faults []string
	for _, fault := range unknown {
		faults = append(faults, fault.Error())
	}
	return faults
}

// Schema is the OpenAPI schema of one version of a kind. The zero Schema passes everything.
type Schema struct {
	root object.Object
	// components holds what references lead to, by name.
	components object.Object
}

// FromCRD returns the schema that a CustomResourceDefinition gives one of its versions.
func FromCRD(crd object.Object, version string) Schema {
	for _, v := range object.List(crd, "spec", "versions") {
		if object.String(v, "name") == version {
			return Schema{root: object.Map(v, "schema", "openAPIV3Schema")}
		}
	}
	return Schema{}
}

// FromOpenAPI returns the schema of a kind from the OpenAPI 3 document of its API version.
func FromOpenAPI(document, manifest object.Object) Schema {
	wanted := object.Type(manifest)
	components := object.Map(document, "components", "schemas")
	for _, component := range components {
		for _, t := range object.List(component, "x-kubernetes-group-version-kind") {
			if object.String(t, "kind") == wanted.Kind && object.String(t, "group") == wanted.Group {
				return Schema{root: object.Map(component), components: components}
			}
		}
	}
	return Schema{}
}

// Check lists the faults of a manifest. It quotes no value, since any may be a secret.
func (s Schema) Check(manifest object.Object) []string {
	if s.root == nil {
		return nil
	}
	var faults []string
	for _, fault := range decode(manifest["metadata"], &metav1.ObjectMeta{}) {
		faults = append(faults, "metadata: "+fault)
	}
	return append(faults, s.check(s.root, object.Without(manifest, nil, headFields...), nil)...)
}

// headFields are the fields that every object has, whether or not its schema lists them.
var headFields = []string{"apiVersion", "kind", "metadata"}

func (s Schema) check(node object.Object, value any, at resource.Path) (faults []string) {
	node = s.resolve(node)
	wanted := object.String(node, "type")
	found := typeOf(value)
	untyped := wanted == "" || found == ""
	integerAsNumber := wanted == "number" && found == "integer"
	fits := untyped || found == wanted || integerAsNumber
	if !fits {
		return []string{fmt.Sprintf("%s: expected %s, got %s", at, wanted, found)}
	}
	for i, element := range object.List(value) {
		faults = append(faults, s.check(object.Map(node, "items"), element, append(slices.Clip(at), strconv.Itoa(i)))...)
	}

	fields := object.Map(value)
	if object.Bool(node, "x-kubernetes-embedded-resource") {
		fields = object.Without(fields, nil, headFields...)
	}
	properties := object.Map(node, "properties")
	open := len(properties) == 0 || node["additionalProperties"] != nil || object.Bool(node, "x-kubernetes-preserve-unknown-fields")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		path := append(slices.Clip(at), name)
		switch {
		case properties[name] != nil:
			faults = append(faults, s.check(object.Map(properties, name), fields[name], path)...)
		case open:
			faults = append(faults, s.check(object.Map(node, "additionalProperties"), fields[name], path)...)
		default:
			faults = append(faults, path.String()+": field not declared in schema")
		}
	}
	return faults
}

// resolve follows a reference, which a server wraps in allOf when it adds a description.
func (s Schema) resolve(node object.Object) object.Object {
	reference := object.String(node, "$ref")
	all := object.List(node, "allOf")
	if reference == "" && len(all) == 1 {
		reference = object.String(all[0], "$ref")
	}
	if name, ok := strings.CutPrefix(reference, "#/components/schemas/"); ok {
		return object.Map(s.components, name)
	}
	return node
}

// typeOf returns the OpenAPI type of a value, or "" for one that fits anywhere.
func typeOf(value any) string {
	switch v := value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		if v == math.Trunc(v) {
			return "integer"
		}
		return "number"
	}
	return ""
}
