package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/local"
	"github.com/reckon/reckon/runtimes/lookup"
	"github.com/reckon/reckon/runtimes/terraform"
	"github.com/reckon/reckon/snapshot"
)

// runtimes returns the runtimes of a stack that is being opened. Its state can be
// read once a factory is called, and not before.
func (a *app) runtimes(_ context.Context, s *openStack) map[string]runtimes.Factory {
	return map[string]runtimes.Factory{
		spec.Kubernetes: func(env runtimes.Env) (runtimes.Runtime, error) { return kubernetes.New(a.kubernetesOptions(s))(env) },
		spec.Local:      local.New(),
		spec.Lookup:     lookup.New(lookup.Options{StackOutputs: s.outputsOfOther}),
		spec.Terraform:  terraform.New(a.terraformOptions()),
	}
}

func (a *app) kubernetesOptions(s *openStack) kubernetes.Options {
	return kubernetes.Options{Kubeconfig: a.kubeconfig, Context: a.context, Namespace: a.defaultNamespace(s), ForceConflicts: a.forceConflicts}
}

// addRuntimeFlags adds the flags that say how the runtimes write.
func (a *app) addRuntimeFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.forceConflicts, "force-conflicts", false, "take fields that another Kubernetes field manager holds")
}

// defaultNamespace returns -n, or else the namespace that the stack remembers. If
// it is empty, the kubeconfig decides.
func (a *app) defaultNamespace(s *openStack) string {
	if a.namespace != "" {
		return a.namespace
	}
	rollout, _ := s.State().Rollout()
	return rollout.Bindings["namespace"]
}

// outputsOfOther returns the outputs of another stack in the same store.
func (s *openStack) outputsOfOther(ctx context.Context, name string) (_ resource.Body, err error) {
	stored, err := s.stored.store.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	config := engine.Config{Name: name, Log: stored.Log, Checkpoints: stored.Checkpoints}
	if config.Identity, err = store.FindKey(); err != nil && !errors.Is(err, store.ErrNoKey) {
		return nil, err
	}
	other, err := engine.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	if other.State().Position().Seq == 0 {
		return nil, noSuchStack(ctx, s.stored.store, name)
	}
	// Without the other stack's key, its plain outputs can still be read.
	ring, _ := other.Keyring()
	outputs, err := outputsOf(other.State(), ring)
	if err == nil && outputs == nil {
		err = fmt.Errorf("stack %s has no outputs; declare them in its reckon.yaml, and apply it", name)
	}
	return outputs, err
}

// outputsOf returns the outputs that a stack declares, or nil. With no ring, the
// secret ones stay sealed.
func outputsOf(state *snapshot.State, ring resource.Keyring) (resource.Body, error) {
	o, ok := state.Current(load.OutputsID)
	if !ok || o.Runtime != spec.Local || o.Type != "Value" {
		return nil, nil
	}
	body, err := state.Body(o.Inputs, ring)
	outputs, _ := body["value"].(resource.Body)
	return outputs, err
}
