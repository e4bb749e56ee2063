package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Resource is one version of a kind, as the server serves it.
type Resource struct {
	Group, Version, Plural, Kind string
	Namespaced                   bool
}

// The resources that every server has.
var (
	Claims         = Resource{"", "v1", "persistentvolumeclaims", "PersistentVolumeClaim", true}
	Events         = Resource{"", "v1", "events", "Event", true}
	Namespaces     = Resource{"", "v1", "namespaces", "Namespace", false}
	Pods           = Resource{"", "v1", "pods", "Pod", true}
	ReplicaSets    = Resource{"apps", "v1", "replicasets", "ReplicaSet", true}
	Services       = Resource{"", "v1", "services", "Service", true}
	StorageClasses = Resource{"storage.k8s.io", "v1", "storageclasses", "StorageClass", false}
	CRDs           = Resource{"apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition", false}
)

// APIVersion returns what a manifest of r states as its apiVersion.
func (r Resource) APIVersion() string { return r.name().GroupVersion().String() }

// root returns the path under which the versions of r's group are served.
func (r Resource) root() string {
	if r.Group == "" {
		return "/api"
	}
	return "/apis/" + r.Group
}

func (r Resource) name() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Plural}
}

// catalog is what discovery has shown.
type catalog struct {
	mu sync.Mutex
	// kinds holds the versions of each kind, the preferred one first.
	kinds map[object.Kind][]served
	// order lists the kinds as the server ranks their groups.
	order []object.Kind
	// failed holds the groups that did not answer. What they serve is not known.
	failed map[string]error
}

type served struct {
	Resource
	aliases, verbs []string
}

func (c *catalog) add(list *metav1.APIResourceList) {
	gv, _ := schema.ParseGroupVersion(list.GroupVersion)
	for _, r := range list.APIResources {
		kind := object.KindNamed(r.Kind, gv.Group)
		known := slices.ContainsFunc(c.kinds[kind], func(s served) bool { return s.Version == gv.Version })
		if known || strings.Contains(r.Name, "/") {
			continue
		}
		if c.kinds[kind] == nil {
			c.order = append(c.order, kind)
		}
		c.kinds[kind] = append(c.kinds[kind], served{
			Resource{gv.Group, gv.Version, r.Name, r.Kind, r.Namespaced},
			append([]string{strings.ToLower(r.Kind), r.Name}, r.ShortNames...), r.Verbs,
		})
	}
}

// Discover learns what the server serves. It must have succeeded before any other
// question about kinds is asked.
func (c *Client) Discover(ctx context.Context) error {
	ctx = c.bound(ctx)
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return err
	}
	if len(groups) == 0 {
		return apierrors.NewBadRequest("it does not answer as a Kubernetes API server")
	}
	byVersion := map[string]*metav1.APIResourceList{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list
	}
	cat := &c.catalog
	cat.mu.Lock()
	defer cat.mu.Unlock()
	cat.kinds = map[object.Kind][]served{}
	cat.order = nil
	cat.failed = map[string]error{}
	for _, group := range groups {
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			list := byVersion[version.GroupVersion]
			if list != nil {
				cat.add(list)
			}
		}
	}
	for gv := range failed {
		cat.failed[gv.Group] = fmt.Errorf("the API %s is not answering; see 'kubectl get apiservice %s.%s'", gv, gv.Version, gv.Group)
	}
	return nil
}

// Define learns which versions of its kind a CRD serves, if it is established. The server
// goes by the CRD at once, though its discovery can trail by seconds.
func (c *Client) Define(crd object.Object) {
	if !object.ConditionOf(crd, "Established").True() {
		return
	}
	names := object.Map(crd, "status", "acceptedNames")
	r := metav1.APIResource{
		Name: object.String(names, "plural"), Kind: object.String(names, "kind"),
		Namespaced: object.String(crd, "spec", "scope") != "Cluster", Verbs: []string{"list", "delete"},
	}
	var versions []string
	for _, version := range object.List(crd, "spec", "versions") {
		if object.Bool(version, "served") {
			versions = append(versions, object.String(version, "name"))
		}
	}

	cat := &c.catalog
	cat.mu.Lock()
	defer cat.mu.Unlock()
	for _, version := range versions {
		gv := schema.GroupVersion{Group: object.String(crd, "spec", "group"), Version: version}
		cat.add(&metav1.APIResourceList{GroupVersion: gv.String(), APIResources: []metav1.APIResource{r}})
	}
	kind := object.DefinedBy(crd)
	cat.kinds[kind] = slices.DeleteFunc(cat.kinds[kind], func(s served) bool { return !slices.Contains(versions, s.Version) })
	if len(cat.kinds[kind]) == 0 {
		delete(cat.kinds, kind)
		cat.order = slices.DeleteFunc(cat.order, func(other object.Kind) bool { return other == kind })
	}
}

// Versions returns the known versions of a kind, the preferred one first. If there
// are none because its group did not answer, that is an error.
func (c *Client) Versions(kind object.Kind) (versions []Resource, err error) {
	c.catalog.mu.Lock()
	defer c.catalog.mu.Unlock()
	for _, s := range c.catalog.kinds[kind] {
		versions = append(versions, s.Resource)
	}
	if len(versions) == 0 {
		return nil, c.catalog.failed[kind.Group()]
	}
	return versions, nil
}

// Resolve returns a kind in the given version, or else in the preferred one. For a
// version that it has not seen it asks the server, which may have just gained it.
func (c *Client) Resolve(ctx context.Context, kind object.Kind, version string) (r Resource, found bool, err error) {
	wanted := func(r Resource) bool { return r.Version == version }
	versions, err := c.Versions(kind)
	if version != "" && !slices.ContainsFunc(versions, wanted) {
		ctx = c.bound(ctx)
		gv := schema.GroupVersion{Group: kind.Group(), Version: version}
		list, askErr := c.discovery.ServerResourcesForGroupVersionWithContext(ctx, gv.String())
		switch {
		case askErr == nil:
			c.catalog.mu.Lock()
			c.catalog.add(list)
			c.catalog.mu.Unlock()
			versions, err = c.Versions(kind)
		case err == nil && !apierrors.IsNotFound(askErr):
			err = fmt.Errorf("ask what the API %s serves: %w", gv, askErr)
		}
	}
	if err != nil || len(versions) == 0 {
		return r, false, err
	}
	return versions[max(0, slices.IndexFunc(versions, wanted))], true, nil
}

// Lookup finds a kind by any name that kubectl takes for it, such as "deploy" or
// "deployments.apps".
func (c *Client) Lookup(typed string) (Resource, bool) {
	name, group, qualified := strings.Cut(strings.ToLower(typed), ".")
	c.catalog.mu.Lock()
	defer c.catalog.mu.Unlock()
	for _, kind := range c.catalog.order {
		s := c.catalog.kinds[kind][0]
		if slices.Contains(s.aliases, name) && (!qualified || s.Group == group) {
			return s.Resource, true
		}
	}
	return Resource{}, false
}

// Deletable returns the resources that can be listed and deleted, and the groups of
// which that is not known.
func (c *Client) Deletable() (resources []Resource, silent []string) {
	c.catalog.mu.Lock()
	defer c.catalog.mu.Unlock()
	for _, kind := range c.catalog.order {
		s := c.catalog.kinds[kind][0]
		if slices.Contains(s.verbs, "list") && slices.Contains(s.verbs, "delete") {
			resources = append(resources, s.Resource)
		}
	}
	return resources, slices.Sorted(maps.Keys(c.catalog.failed))
}
