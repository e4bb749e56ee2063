package manifest

import (
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/journal/resource"
)

// Flatten returns the manifests of a document: itself, or the items of a list.
func Flatten(n document.Node) (manifests []document.Node) {
	b, _ := n.Value.(resource.Body)
	items, hasItems := b["items"]
	_, isList := items.([]any)
	kind, named := strings.CutSuffix(Text(b, "kind"), "List")
	// An empty list has null items. Only the plain kind List may leave them out.
	isEmptyList := named && items == nil && (hasItems || kind == "")
	if !isList && !isEmptyList {
		return []document.Node{n}
	}
	for _, item := range n.Get("items").Items() {
		// The API server leaves the type out of the items of a typed list.
		if body, ok := item.Value.(resource.Body); ok && body["kind"] == nil && body["apiVersion"] == nil && kind != "" {
			item = item.With(Set(Set(body, kind, "kind"), b["apiVersion"], "apiVersion"))
		}
		manifests = append(manifests, Flatten(item)...)
	}
	return manifests
}

// Check reports what keeps a value from being a manifest.
func Check(n document.Node) (problems spec.Problems) {
	b, ok := n.Value.(resource.Body)
	if !ok {
		return spec.Problems{n.Mismatch("a Kubernetes object (a map with apiVersion and kind)")}
	}
	if b["apiVersion"] == nil && b["kind"] == nil {
		near := misspelt(b, "resources")
		if near != "" {
			problems.Addf(n.Get(near).Pos(), "", `unknown field %q; did you mean "resources"?`, near)
		} else {
			problems.Addf(n.Pos(), "", `this is neither a Kubernetes object, which has "apiVersion" and "kind", nor a Spec, which has "resources"; add them, or leave the file out`)
		}
		return problems
	}
	expect := func(required bool, keys ...string) {
		switch v := Get(b, keys...); v.(type) {
		case nil, string:
			if required && (v == nil || v == "") {
				problems = append(problems, missing(n, keys))
			}
		default:
			problems = append(problems, n.Get(keys...).Mismatch("text"))
		}
	}
	expect(true, "apiVersion")
	expect(true, "kind")
	expect(Text(b, "metadata", "generateName") == "", "metadata", "name")
	expect(false, "metadata", "namespace")
	for _, field := range []string{"labels", "annotations"} {
		v := Get(b, "metadata", field)
		if v != nil && Map(v) == nil {
			problems = append(problems, n.Get("metadata", field).Mismatch("a map"))
		}
		for key := range Map(b, "metadata", field) {
			expect(false, "metadata", field, key)
		}
	}
	slices.SortFunc(problems, func(a, b spec.Problem) int { return a.Pos.Line - b.Pos.Line })
	return problems
}

func missing(n document.Node, keys []string) spec.Problem {
	p := spec.Problem{Pos: n.Get(keys...).Pos(), Message: "the object has no " + strings.Join(keys, ".")}
	last := len(keys) - 1
	near := misspelt(Map(n.Value, keys[:last]...), keys[last])
	if near != "" {
		p.Message += `; is "` + near + `" a misspelling of it?`
	} else {
		p.Message += "; add it"
	}
	return p
}

func misspelt(b resource.Body, key string) string {
	return document.Nearest(key, slices.DeleteFunc(slices.Sorted(maps.Keys(b)), func(k string) bool { return k == key }))
}

// Objects returns an object for each manifest of a document. They have no ids yet,
// and have not been checked.
func Objects(doc document.Node) (objects []*Object) {
	for _, n := range Flatten(doc) {
		objects = append(objects, &Object{Node: n, Resource: spec.Resource{Runtime: spec.Kubernetes, Inputs: Map(n.Value), Pos: n.Pos()}})
	}
	return objects
}
