// Package object reads and rewrites Kubernetes objects held as trees of maps. It
// does no I/O, changes nothing in place, and reads through secret marks. A field
// of an unexpected type reads as missing, since custom resources come in any shape.
package object

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reckon/reckon/journal/resource"
)

// Object is a manifest or a live object.
type Object = resource.Body

// Get returns the value under a path of map keys, or nil.
func Get(v any, path ...string) any {
	for _, key := range path {
		m, _ := open(v).(map[string]any)
		v = m[key]
	}
	return open(v)
}

func open(v any) any {
	if _, ok := v.(resource.Secret); ok {
		return resource.Reveal(v)
	}
	return v
}

// String returns the string at path, or "".
func String(v any, path ...string) string {
	s, _ := Get(v, path...).(string)
	return s
}

// Int returns the integer at path, or 0.
func Int(v any, path ...string) int64 {
	n, _ := Get(v, path...).(int64)
	return n
}

// Bool reports whether the value at path is true.
func Bool(v any, path ...string) bool {
	b, _ := Get(v, path...).(bool)
	return b
}

// Map returns the map at path, or nil.
func Map(v any, path ...string) map[string]any {
	m, _ := Get(v, path...).(map[string]any)
	return m
}

// List returns the list at path, or nil.
func List(v any, path ...string) []any {
	list, _ := Get(v, path...).([]any)
	return list
}

// With returns o with value at path, and any maps on the way that were missing.
func With(o Object, value any, path ...string) Object {
	out := make(Object, len(o)+1)
	maps.Copy(out, o)
	if len(path) > 1 {
		value = With(Map(o, path[0]), value, path[1:]...)
	}
	out[path[0]] = value
	if _, secret := o[path[0]].(resource.Secret); secret {
		out[path[0]] = resource.NewSecret(value)
	}
	return out
}

// Without returns o without the given keys of the map at path. If that leaves the
// map empty, it goes too.
func Without(o Object, path []string, keys ...string) Object {
	inner := Map(o, path...)
	removed := false
	for _, key := range keys {
		if _, ok := inner[key]; ok {
			if !removed {
				inner = maps.Clone(inner)
				removed = true
			}
			delete(inner, key)
		}
	}
	last := len(path) - 1
	switch {
	case !removed:
		return o
	case last < 0:
		return inner
	case len(inner) == 0:
		return Without(o, path[:last], path[last])
	}
	return With(o, inner, path...)
}

// Meta returns the metadata of a live object, in the form that a metadata-only
// read gives.
func Meta(o Object) metav1.Object { return &unstructured.Unstructured{Object: o} }

// Name returns the name of o.
func Name(o Object) string { return String(o, "metadata", "name") }

// UID returns the UID of o.
func UID(o Object) string { return String(o, "metadata", "uid") }

// Annotation returns one annotation of o, or "".
func Annotation(o Object, key string) string { return String(o, "metadata", "annotations", key) }

// Label returns one label of o, or "".
func Label(o Object, key string) string { return String(o, "metadata", "labels", key) }

// Type returns the group, version and kind that o states.
func Type(o Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(String(o, "apiVersion"), String(o, "kind"))
}

// Time returns the timestamp at path, or the zero time.
func Time(v any, path ...string) time.Time {
	t, _ := time.Parse(time.RFC3339, String(v, path...))
	return t
}

// Condition is an entry of status.conditions. The zero Condition is a missing one.
type Condition struct {
	Status, Reason, Message string
	// Stale says that the condition is about an earlier generation of its object.
	Stale bool
}

// ConditionOf returns the condition of the given type.
func ConditionOf(o Object, conditionType string) Condition {
	for _, c := range List(o, "status", "conditions") {
		if String(c, "type") == conditionType {
			observed := Int(c, "observedGeneration")
			return Condition{
				Status: String(c, "status"), Reason: String(c, "reason"), Message: String(c, "message"),
				Stale: observed > 0 && observed < Int(o, "metadata", "generation"),
			}
		}
	}
	return Condition{}
}

// True reports whether the condition holds.
func (c Condition) True() bool { return c.Status == "True" }

// False reports whether the condition is known not to hold.
func (c Condition) False() bool { return c.Status == "False" }

func (c Condition) String() string {
	if c.Reason != "" && c.Message != "" {
		return c.Reason + ": " + c.Message
	}
	return c.Reason + c.Message
}
