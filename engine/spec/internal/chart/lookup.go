package chart

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// lookup is the template function of that name. It returns an object, a list if name
// is empty, or an empty map if there is nothing.
func (c *Cluster) lookup(ctx context.Context, apiVersion, kind, namespace, name string) (resource.Body, error) {
	if c.Config == nil {
		return resource.Body{}, nil
	}
	h := manifest.Head{APIVersion: apiVersion, Kind: kind, Namespace: namespace}
	client, err := c.clientFor(h)
	if meta.IsNoMatchError(err) {
		return c.lookupUnserved(h)
	}
	if err != nil {
		return nil, err
	}

	found, objects, err := read(ctx, client, name)
	if apierrors.IsNotFound(err) {
		return resource.Body{}, nil
	}
	if h.GroupKind() == "Secret" {
		for _, secret := range objects {
			c.secrets = append(c.secrets, resource.NewSecret(manifest.Get(secret, "data")))
		}
	}
	return found, err
}

// lookupUnserved answers for a kind that the cluster does not serve. It has no objects
// yet if the input is about to define it, which only the caller of Render can tell.
func (c *Cluster) lookupUnserved(h manifest.Head) (resource.Body, error) {
	served, err := c.served()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(served, h.APIVersion) {
		c.Unserved = append(c.Unserved, manifest.Head{APIVersion: h.APIVersion, Kind: h.Kind})
		return resource.Body{}, nil
	}
	// Helm finds nothing of an unknown kind in an API that is served. One that is
	// listed and does not answer is an error, and never means that nothing exists.
	_, err = c.discovery.ServerResourcesForGroupVersion(h.APIVersion)
	return resource.Body{}, err
}

// read gets one object, or lists them all if name is empty.
func read(ctx context.Context, client dynamic.ResourceInterface, name string) (answer resource.Body, objects []any, _ error) {
	if name != "" {
		object, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, nil, err
		}
		return object.Object, []any{object.Object}, nil
	}
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	answer = list.UnstructuredContent()
	objects, _ = answer["items"].([]any)
	return answer, objects, nil
}

// List returns the objects of h's kind and namespace that match a label selector,
// or nothing if it cannot look.
func (c *Cluster) List(ctx context.Context, h manifest.Head, selector string) (bodies []resource.Body) {
	if c.Config == nil {
		return nil
	}
	client, err := c.clientFor(h)
	if err != nil {
		return nil
	}
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		bodies = append(bodies, item.Object)
	}
	return bodies
}

// clientFor returns a client for h's kind, in its namespace if the kind has one.
func (c *Cluster) clientFor(h manifest.Head) (dynamic.ResourceInterface, error) {
	if err := c.connect(); err != nil {
		return nil, err
	}
	kind := schema.FromAPIVersionAndKind(h.APIVersion, h.Kind)
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	client := c.dynamic.Resource(mapping.Resource)
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		return client.Namespace(h.Namespace), nil
	}
	return client, nil
}
