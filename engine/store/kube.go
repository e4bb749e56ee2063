package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reckon/reckon/internal/segmentlog"
	"github.com/reckon/reckon/internal/segmentlog/kubebucket"
	"github.com/reckon/reckon/runtimes/kubernetes"
)

// largeInCluster is small because etcd is: all of a cluster has to fit in a few GiB.
const largeInCluster = 16 << 20

// kubeBackend keeps stacks, and a key for them, in a namespace of a cluster.
type kubeBackend struct {
	*segmentBackend
	namespace *kubebucket.Namespace
	// name is that of the namespace, and server the address of its cluster.
	name, server string
}

// kubeAddress is kube://NAMESPACE or kube://NAMESPACE?context=NAME.
type kubeAddress struct{ namespace, context string }

func parseKubeAddress(state string) (kubeAddress, error) {
	const form = "write kube://NAMESPACE, or kube://NAMESPACE?context=NAME"
	_, rest, _ := strings.Cut(strings.TrimSpace(state), "://")
	namespace, query, hasQuery := strings.Cut(rest, "?")
	namespace = strings.TrimSuffix(namespace, "/")
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return kubeAddress{}, fmt.Errorf("the state's URL does not name a namespace, which is up to 63 lower-case letters, digits and dashes; %s", form)
	}
	if !hasQuery {
		return kubeAddress{namespace: namespace}, nil
	}
	// A context's name may hold a "+", which a query would read as a space.
	escaped, isContext := strings.CutPrefix(query, "context=")
	name, err := url.PathUnescape(escaped)
	if !isContext || err != nil || name == "" || strings.Contains(escaped, "&") {
		return kubeAddress{}, fmt.Errorf("the state's URL can have one option, which is the name of a context; %s", form)
	}
	return kubeAddress{namespace: namespace, context: name}, nil
}

func checkKubeAddress(state string) error {
	_, err := parseKubeAddress(state)
	return err
}

func (a kubeAddress) String() string {
	if a.context == "" {
		return "kube://" + a.namespace
	}
	return "kube://" + a.namespace + "?context=" + a.context
}

func openKube(o Options) (backend, error) {
	address, err := parseKubeAddress(o.State)
	if err != nil {
		return nil, err
	}
	cluster := kubernetes.Options{Kubeconfig: o.Kubeconfig, Context: cmp.Or(address.context, o.Context)}
	config, err := cluster.RESTConfig()
	if err != nil {
		return nil, fmt.Errorf("find the cluster of the state %s: %w", address, err)
	}
	namespace, err := kubebucket.Open(config, address.namespace)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster of the state %s: %w", address, err)
	}
	// A cluster that is made anew at the same address has a new authority.
	segments, err := newSegmentBackend(o, address.String(), config.Host, string(config.CAData))
	if err != nil {
		return nil, err
	}
	segments.buckets = namespace
	segments.largeHistory = largeInCluster
	return &kubeBackend{segmentBackend: segments, namespace: namespace, name: address.namespace, server: config.Host}, nil
}

// Namespace returns the namespace that holds the state, and the address of its
// cluster's API server. Both are empty unless the state is in a cluster.
func (s *Store) Namespace() (name, server string) {
	b, inCluster := s.backend.(*kubeBackend)
	if !inCluster {
		return "", ""
	}
	return b.name, b.server
}

func (b *kubeBackend) close() { b.namespace.Close() }

func (b *kubeBackend) keyLocation() string { return b.namespace.DescribeKey() }

func (b *kubeBackend) loadKey(ctx context.Context) (text []byte, found bool, err error) {
	err = b.retry.Do(ctx, func(ctx context.Context) (err error) {
		text, err = b.namespace.GetKey(ctx)
		return err
	})
	if errors.Is(err, segmentlog.ErrNotFound) {
		return nil, false, nil
	}
	return text, err == nil, err
}

func (b *kubeBackend) offerKey(ctx context.Context, text []byte) (taken bool, err error) {
	err = b.retry.Do(ctx, func(ctx context.Context) error { return b.namespace.CreateKey(ctx, text) })
	if errors.Is(err, segmentlog.ErrExists) {
		return false, nil
	}
	return err == nil, err
}
