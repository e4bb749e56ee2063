package workspace

import (
	"cmp"
	"fmt"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/runtimes/kubernetes"
)

// storeOptions completes the store's options from the rest, as they are for a stack.
// With no stack, only the project's top level counts.
func (o Options) storeOptions(stack string) store.Options {
	options := o.Store
	options.Kubeconfig = cmp.Or(options.Kubeconfig, o.Kubernetes.Kubeconfig)
	options.Context = cmp.Or(options.Context, o.Kubernetes.Context)
	if o.Project != nil {
		settings := o.Project.Settings
		if stack != "" {
			settings = o.Project.For(stack)
		}
		options.Context = cmp.Or(options.Context, settings.Context)
		if options.State == "" && settings.State != "" {
			options.State = o.Project.Path(settings.State)
		}
	}
	if options.Warn == nil {
		options.Warn = o.Warn
	}
	return options
}

// checkStateOf returns an error if the project keeps a stack in another state than
// the workspace's. Going on would start a second history of the same objects.
func (w *Workspace) checkStateOf(stack string) error {
	opened := w.options.storeOptions("")
	wanted := w.options.storeOptions(stack)
	if wanted.State != opened.State {
		return fmt.Errorf("the project gives stack %s a state of its own; open a workspace with that as Store.State", stack)
	}
	_, server := w.store.Namespace()
	if server == "" || wanted.Context == opened.Context {
		return nil
	}
	other, err := store.Open(wanted)
	if err != nil {
		return err
	}
	defer other.Close()
	_, wantedServer := other.Namespace()
	if wantedServer != server {
		return fmt.Errorf("the project keeps stack %s in the context %s; open a workspace with that as Kubernetes.Context", stack, wanted.Context)
	}
	return nil
}

// stateNamespaceIn returns the namespace of a cluster that holds the state, or "".
func (w *Workspace) stateNamespaceIn(cluster kubernetes.Options) string {
	namespace, server := w.store.Namespace()
	if namespace == "" {
		return ""
	}
	config, err := cluster.RESTConfig()
	if err != nil || config.Host != server {
		return "" // The runtime reports a kubeconfig that cannot be read.
	}
	return namespace
}
