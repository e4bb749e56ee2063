// Package manifest holds a resource on its way through the loaders, and reads and
// rewrites Kubernetes manifests. As everywhere, a body is never changed in place.
package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/journal/resource"
)

// Object is a resource with what the later passes need to know of it.
type Object struct {
	spec.Resource
	// Node is where its inputs were written.
	Node document.Node
	// Sensitive has it sealed whole, once no pass needs to read it.
	Sensitive bool
	// Twin is the object as it comes out with other secrets. What is not the same in
	// both is sealed, wherever a pass has moved it.
	Twin resource.Body
	// SecretPaths are sealed at that time too. A segment may be "*".
	SecretPaths []resource.Path
	// Extensions holds a Spec entry's own rules, which act as annotations do.
	Extensions document.Node
}

// Head is what identifies a manifest.
type Head struct{ APIVersion, Kind, Namespace, Name string }

// HeadOf reads the identity of b. A name that the server completes ends in "*".
func HeadOf(b resource.Body) Head {
	h := Head{Text(b, "apiVersion"), Text(b, "kind"), Text(b, "metadata", "namespace"), Text(b, "metadata", "name")}
	prefix := Text(b, "metadata", "generateName")
	if h.Name == "" && prefix != "" {
		h.Name = prefix + "*"
	}
	return h
}

// Head reads the identity of o. It is empty unless o is a Kubernetes object.
func (o *Object) Head() Head {
	if o.Runtime != spec.Kubernetes {
		return Head{}
	}
	return HeadOf(o.Inputs)
}

// Group is the API group, which is empty for the core one.
func (h Head) Group() string { return h.APIVersion[:max(strings.Index(h.APIVersion, "/"), 0)] }

// Version is the API version without its group.
func (h Head) Version() string { return h.APIVersion[strings.Index(h.APIVersion, "/")+1:] }

// GroupKind reads "Deployment.apps", or "Secret" in the core group.
func (h Head) GroupKind() string { return strings.TrimSuffix(h.Kind+"."+h.Group(), ".") }

// ID is the id that a manifest goes by.
func (h Head) ID() string {
	if h.Namespace == "" {
		return h.APIVersion + ":" + h.Kind + ":" + h.Name
	}
	return h.APIVersion + ":" + h.Kind + ":" + h.Namespace + ":" + h.Name
}

// Body returns a manifest with nothing but this identity.
func (h Head) Body() resource.Body {
	metadata := resource.Body{"name": h.Name}
	if h.Namespace != "" {
		metadata["namespace"] = h.Namespace
	}
	return resource.Body{"apiVersion": h.APIVersion, "kind": h.Kind, "metadata": metadata}
}

// CRD is the [Head.GroupKind] of a custom resource definition.
const CRD = "CustomResourceDefinition.apiextensions.k8s.io"

var clusterScoped = []string{
	"Namespace", "Node", "PersistentVolume", CRD, "APIService.apiregistration.k8s.io",
	"ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io",
	"StorageClass.storage.k8s.io", "CSIDriver.storage.k8s.io", "PriorityClass.scheduling.k8s.io",
	"IngressClass.networking.k8s.io", "RuntimeClass.node.k8s.io",
}

// ClusterScoped reports whether the kind is a built-in one that has no namespace.
// Only a cluster knows that of the other kinds.
func (h Head) ClusterScoped() bool {
	return slices.Contains(clusterScoped, h.GroupKind()) || h.Group() == "admissionregistration.k8s.io"
}

// In returns h with the namespace that it will have if the default is namespace.
func (h Head) In(namespace string) Head {
	h.Namespace = cmp.Or(h.Namespace, namespace)
	if h.ClusterScoped() {
		h.Namespace = ""
	}
	return h
}

// Get returns the value under a series of map keys, or nil.
func Get(v any, keys ...string) any {
	for _, key := range keys {
		m, _ := v.(map[string]any)
		v = m[key]
	}
	return v
}

// Text is [Get] for a string.
func Text(v any, keys ...string) string {
	text, _ := Get(v, keys...).(string)
	return text
}

// Map is [Get] for a map.
func Map(v any, keys ...string) map[string]any {
	m, _ := Get(v, keys...).(map[string]any)
	return m
}

// Annotations returns the annotations of b, which must not be changed.
func Annotations(b resource.Body) map[string]any { return Map(b, "metadata", "annotations") }

// Set returns b with a value under a series of map keys.
func Set(b resource.Body, value any, keys ...string) resource.Body {
	if len(keys) > 1 {
		value = Set(Map(b, keys[0]), value, keys[1:]...)
	}
	out := make(resource.Body, len(b)+1)
	maps.Copy(out, b)
	out[keys[0]] = value
	return out
}

// Without returns b less the value under a series of map keys, and less any map
// that this leaves empty.
func Without(b resource.Body, keys ...string) resource.Body {
	if _, ok := b[keys[0]]; !ok {
		return b
	}
	if len(keys) > 1 {
		inner := Map(b, keys[0])
		if _, ok := inner[keys[1]]; !ok {
			return b
		}
		inner = Without(inner, keys[1:]...)
		if len(inner) > 0 {
			return Set(b, inner, keys[0])
		}
	}
	out := maps.Clone(b)
	delete(out, keys[0])
	return out
}
