package chart

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
)

// Cluster is what rendering may read of a cluster. It connects when it is first
// needed, and serves one goroutine.
type Cluster struct {
	// Config is nil offline.
	Config func() (*rest.Config, error)
	// KubeVersion and APIVersions stand in for a cluster's when there is none.
	KubeVersion string
	APIVersions []string
	// Unserved lists the kinds that templates have looked up in vain, since the
	// cluster does not serve their API.
	Unserved []manifest.Head

	discovery discovery.CachedDiscoveryInterface
	mapper    meta.RESTMapper
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	// secrets holds the data of each Secret that a template has looked up.
	secrets []any
}

func (c *Cluster) connect() error {
	if c.discovery != nil {
		return nil
	}
	config, err := c.Config()
	if err != nil {
		return err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	c.dynamic, err = dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	c.metadata, err = metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	direct, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	c.discovery = memory.NewMemCacheClient(direct)
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(c.discovery)
	return nil
}

func (c *Cluster) capabilities() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if c.Config == nil {
		capabilities.APIVersions = slices.Concat(capabilities.APIVersions, c.APIVersions)
		if c.KubeVersion == "" {
			return capabilities, nil
		}
		version, err := common.ParseKubeVersion(c.KubeVersion)
		if err != nil {
			return nil, fmt.Errorf("%q is not a Kubernetes version such as 1.34", c.KubeVersion)
		}
		capabilities.KubeVersion = *version
		return capabilities, nil
	}
	if err := c.connect(); err != nil {
		return nil, err
	}
	version, err := c.discovery.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("ask the cluster for its version: %w", err)
	}
	capabilities.KubeVersion = common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}
	capabilities.APIVersions, err = c.served()
	return capabilities, err
}

// served lists each "group/version" and "group/version/Kind". Of an aggregated API
// that is down it gives what is known.
func (c *Cluster) served() (names []string, err error) {
	groups, lists, err := c.discovery.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("ask the cluster what it serves: %w", err)
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			names = append(names, version.GroupVersion)
		}
	}
	for _, list := range lists {
		for _, r := range list.APIResources {
			names = append(names, list.GroupVersion+"/"+r.Kind)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// HelmRevision returns the latest revision that Helm itself has recorded for a
// release that is deployed, or 0. A user who may not list Secrets has none.
func (c *Cluster) HelmRevision(ctx context.Context, name, namespace string) (latest int, err error) {
	if c.Config == nil {
		return 0, nil
	}
	if err := c.connect(); err != nil {
		return 0, err
	}
	records, err := c.metadata.Resource(schema.GroupVersionResource{Version: "v1", Resource: "secrets"}).Namespace(namespace).
		List(ctx, metav1.ListOptions{LabelSelector: "owner=helm"})
	if apierrors.IsForbidden(err) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("look for a Helm release named %s: %w", name, err)
	}
	deployed := false
	for _, record := range records.Items {
		revision, _ := strconv.Atoi(record.Labels["version"])
		if record.Labels["name"] == name {
			latest = max(latest, revision)
			deployed = deployed || record.Labels["status"] == "deployed"
		}
	}
	if !deployed {
		return 0, nil
	}
	return latest, nil
}
