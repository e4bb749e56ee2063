package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // It registers auth-provider: oidc, and explains the providers that have been retired.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Options say which cluster a resource goes to unless it names its own, and how
// it is written.
type Options struct {
	// Kubeconfig and Context are as for kubectl. With no Kubeconfig, the files of
	// $KUBECONFIG or ~/.kube/config are read; with none of those, a Pod uses its
	// service account.
	Kubeconfig, Context string
	// Namespace is for objects that name none. It defaults to the context's.
	Namespace string
	// StateNamespace is the namespace of that cluster which holds the stack's journal, if
	// one does. A stack that declares it takes it over, and never deletes it.
	StateNamespace string
	// ForceConflicts takes any field that another field manager holds.
	ForceConflicts bool
	// DeleteWithNamespace names objects of others that do not keep a Namespace from being
	// deleted. Each is a key or a kind and a name, such as "configmap/ca-*". It is a
	// pointer so that Options can be compared, and may be nil.
	DeleteWithNamespace *[]string
	// Listener is told when a server has long been silent. Without one, that is a line of
	// output among the stack's events.
	Listener Listener
}

// Listener hears what a person who is waiting for a cluster would want to know.
type Listener interface {
	// Waiting may be called from any goroutine.
	Waiting(message string)
}

// RESTConfig reads the kubeconfig. It contacts no cluster.
func (o Options) RESTConfig() (*rest.Config, error) { return o.target().restConfig() }

// DefaultNamespace returns the namespace of objects that name none. It contacts no
// cluster, and is "default" if there is no kubeconfig.
func (o Options) DefaultNamespace() (string, error) {
	if o.Namespace != "" {
		return o.Namespace, nil
	}
	return o.target().namespace()
}

// target says where the address of a cluster and its credentials come from.
type target struct{ path, content, context string }

func (o Options) target() target { return target{path: o.Kubeconfig, context: o.Context} }

var configKeys = []string{"cluster", "context", "kubeconfig", "kubeconfigContent"}

// targetOf reads a resource's Config. A setting that is present but empty is an
// error, since falling back would send the object to another cluster.
func (o Options) targetOf(config resource.Body) (target, error) {
	if len(config) == 0 {
		return o.target(), nil
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if !slices.Contains(configKeys, key) {
			return target{}, fmt.Errorf("%q is not a cluster setting; use %s", key, strings.Join(configKeys, ", "))
		}
		if object.String(config, key) == "" {
			return target{}, fmt.Errorf("the cluster setting %s is empty or not a string; give it a value, or remove it", key)
		}
	}
	t := target{object.String(config, "kubeconfig"), object.String(config, "kubeconfigContent"), object.String(config, "context")}
	if t.path == "" && t.content == "" {
		t.path = o.Kubeconfig
		t.context = cmp.Or(t.context, object.String(config, "cluster"))
	}
	return t, nil
}

func (t target) load() (clientcmd.ClientConfig, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	overrides := &clientcmd.ConfigOverrides{CurrentContext: t.context}
	rules.ExplicitPath = t.path
	rules.MigrationRules = nil
	rules.WarnIfAllMissing = false
	var file *clientcmdapi.Config
	var err error
	switch {
	case t.content != "":
		file, err = clientcmd.Load([]byte(t.content))
		if err != nil { // the parser's error may quote a credential
			return nil, errors.New("kubeconfigContent is not a kubeconfig; give the file's text, not base64")
		}
	case t.path != "" || t.context != "":
		file, err = rules.Load()
		if err != nil {
			return nil, fmt.Errorf("read the kubeconfig: %w", err)
		}
	default: // only with nothing named may a Pod's service account stand in
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides), nil
	}
	if t.context != "" && file.Contexts[t.context] == nil {
		return nil, fmt.Errorf("the kubeconfig has no context %q; it has: %s", t.context,
			cmp.Or(strings.Join(slices.Sorted(maps.Keys(file.Contexts)), ", "), "none"))
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, t.context, overrides, rules), nil
}

func (t target) restConfig() (*rest.Config, error) {
	loaded, err := t.load()
	if err != nil {
		return nil, err
	}
	config, err := loaded.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errors.New("no Kubernetes cluster is configured; set KUBECONFIG, or pass --kubeconfig or --context")
	case err != nil:
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if t.content != "" {
		config.AuthConfigPersister = unsaved{}
	}
	return config, nil
}

// unsaved drops the refreshed tokens of a kubeconfig that has no file. They would
// otherwise be written into the user's own.
type unsaved struct{}

func (unsaved) Persist(map[string]string) error { return nil }

func (t target) namespace() (string, error) {
	loaded, err := t.load()
	if err != nil {
		return "", err
	}
	namespace, _, err := loaded.Namespace()
	if err != nil && !clientcmd.IsEmptyConfig(err) {
		return "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	return cmp.Or(namespace, "default"), nil
}
