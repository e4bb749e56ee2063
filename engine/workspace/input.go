package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// unnamedRelease is what "helm template" calls a release that has no name.
const unnamedRelease = "release-name"

// source returns the input that files name, as the given stack sees it. The stack's
// name is empty for a rendering that belongs to none.
func (o Options) source(stack string, state *snapshot.State, files load.Options, run engine.Options) (spec.Source, error) {
	// The runtimes and the policies must agree with the loader on these.
	if files.Namespace != "" || files.Project != nil {
		return nil, errors.New("the namespace and the project belong in the options of the workspace, and not in those of the files")
	}
	files.Stack = cmp.Or(stack, unnamedRelease)
	files.Project = o.Project
	if files.Identity == nil {
		files.Identity = o.settingsKey
	}
	files.ApplyIgnored = run.ApplyUnchanged
	files.WaitIgnored = run.WaitUnchanged

	rollout, _ := state.Rollout()
	files.Release = cmp.Or(files.Release, rollout.Bindings["release"])

	cluster := o.clusterOf(stack, state)
	// A broken kubeconfig is for the runtime to report, if the input needs one at all.
	files.Namespace, _ = cluster.DefaultNamespace()
	files.Cluster = nil
	if !run.Offline {
		files.Cluster = cluster.RESTConfig
	}
	return load.New(files), nil
}

// inputPaths returns the paths whose git revision a run of files records.
func (o Options) inputPaths(files load.Options) []string {
	switch {
	case files.Chart != "":
		return append([]string{files.Chart}, files.Paths...)
	case len(files.Paths) == 0 && o.Project != nil:
		return []string{o.Project.Path(".")}
	}
	return files.Paths
}

// Render loads files as the stack's next run would, and contacts no target. The
// values of Kubernetes Secrets are marked, so that they print as masks.
func (s *Stack) Render(ctx context.Context, files load.Options) (*spec.Input, error) {
	return render(ctx, s.engine, s.workspace.options, s.Name(), files)
}

// Render is like [Stack.Render] for a first install of no stack in particular. It
// reads no state, and so needs no workspace.
func Render(ctx context.Context, options Options, files load.Options) (*spec.Input, error) {
	blank, err := engine.Open(ctx, engine.Config{Name: unnamedRelease, Log: &memlog.Log{}})
	if err != nil {
		return nil, err
	}
	input, err := render(ctx, blank, options, "", files)
	return input, errors.Join(err, blank.Close())
}

func render(ctx context.Context, stack *engine.Stack, options Options, name string, files load.Options) (*spec.Input, error) {
	source, err := options.source(name, stack.State(), files, engine.Options{Offline: true})
	if err != nil {
		return nil, err
	}
	input, err := stack.Render(ctx, source)
	if err != nil {
		return nil, err
	}
	for i, r := range input.Resources {
		input.Resources[i].Inputs = markSecretData(r)
	}
	return input, nil
}

// markSecretData returns a resource's inputs with the values of a Kubernetes Secret
// marked. In a run, the runtime does that.
func markSecretData(r spec.Resource) resource.Body {
	isSecret := r.Runtime == spec.Kubernetes && r.Inputs["apiVersion"] == "v1" && r.Inputs["kind"] == "Secret"
	if !isSecret {
		return r.Inputs
	}
	marked := maps.Clone(r.Inputs)
	for _, field := range []string{"data", "stringData"} {
		if marked[field] != nil {
			marked[field], _ = resource.Rewrite(marked[field], func(leaf any) (any, bool) { return resource.NewSecret(leaf), true })
		}
	}
	// A manifest saved from a cluster may hold a copy of itself in an annotation.
	metadata, _ := marked["metadata"].(resource.Body)
	if metadata["annotations"] != nil {
		metadata = maps.Clone(metadata)
		concealed := resource.Conceal(resource.Body{"annotations": metadata["annotations"]}, marked)
		metadata["annotations"] = concealed["annotations"]
		marked["metadata"] = metadata
	}
	return marked
}
