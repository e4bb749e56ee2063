package workspace

import (
	"cmp"
	"maps"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/local"
	"github.com/reckon/reckon/runtimes/lookup"
	"github.com/reckon/reckon/runtimes/terraform"
	"github.com/reckon/reckon/snapshot"
)

// runtimes returns the runtimes that the stack's input may name.
func (s *Stack) runtimes() map[string]runtimes.Factory {
	options := s.workspace.options
	providers := options.Terraform
	providers.LockFile = cmp.Or(providers.LockFile, ProviderLockFile(options.Project))
	factories := map[string]runtimes.Factory{
		// The namespace depends on the state, which is read after this returns.
		spec.Kubernetes: func(env runtimes.Env) (runtimes.Runtime, error) {
			cluster := withRunOptions(options.clusterOf(s.Name(), s.State()), s.resumed)
			cluster.StateNamespace = s.workspace.stateNamespaceIn(cluster)
			return kubernetes.New(cluster)(env)
		},
		spec.Local:     local.New(),
		spec.Lookup:    lookup.New(lookup.Options{StackOutputs: s.workspace.outputsForLookup}),
		spec.Terraform: terraform.New(providers),
	}
	maps.Copy(factories, options.Runtimes)
	return factories
}

// clusterOf returns where a stack's Kubernetes objects go. The options come first,
// then the project, and then the namespace that the stack was deployed with. The
// kubeconfig decides whatever is still empty.
func (o Options) clusterOf(stack string, state *snapshot.State) kubernetes.Options {
	cluster := o.Kubernetes
	if o.Project != nil {
		settings := o.Project.For(stack)
		cluster.Context = cmp.Or(cluster.Context, settings.Context)
		cluster.Namespace = cmp.Or(cluster.Namespace, settings.Namespace)
	}
	rollout, _ := state.Rollout()
	cluster.Namespace = cmp.Or(cluster.Namespace, rollout.Bindings["namespace"])
	return cluster
}

// ProviderLockFile returns the file that pins the hashes of providers. It is beside
// the project's file, or in the working folder if file is nil.
func ProviderLockFile(file *project.File) string {
	const name = "reckon.lock"
	if file == nil {
		return name
	}
	return file.Path(name)
}
