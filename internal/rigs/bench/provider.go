package main

import (
	"bytes"
	"context"
	"fmt"
)

// randomProvider is the version that "make tools" pins.
const (
	randomProvider = "registry.terraform.io/hashicorp/random"
	randomVersion  = "3.9.0"
)

// randomIDSteps takes n resources through their cases. list prints the state, naming each resource once.
func (s *site) randomIDSteps(n int, apply, destroy, list []string, mention string) []step {
	holds := func(want int) func(context.Context) error {
		return func(ctx context.Context) error {
			state, err := s.output(ctx, list...)
			if got := bytes.Count(state, []byte(mention)); err == nil && got != want {
				return fmt.Errorf("the state has %d resources, want %d", got, want)
			}
			return err
		}
	}
	return []step{
		{name: create, commands: [][]string{apply}, check: holds(n)},
		{name: noChange, commands: [][]string{apply}, check: holds(n)},
		{name: remove, commands: [][]string{destroy}, check: holds(0)},
	}
}

func (b *bench) reckonRandomIDs(mirror string) contender {
	return contender{tool: "reckon", steps: func(at *site) ([]step, error) {
		spec := []byte("resources:\n")
		for i := range b.objects {
			spec = fmt.Appendf(spec, "- id: hashicorp:random:random_id:id%d\n  type: Terraform\n  attributes: {byte_length: 8}\n"+
				"  extensions: {provider: %s/%s, resourceType: random_id}\n", i, randomProvider, randomVersion)
		}
		at.env = append(at.env, "RECKON_PROVIDER_MIRROR="+mirror, "RECKON_STACK="+at.stack())
		return at.randomIDSteps(b.objects,
			[]string{b.reckon, "apply", "-y", "-f", "spec.yaml"}, []string{b.reckon, "destroy", "-y"},
			[]string{b.reckon, "status"}, ":random_id:id",
		), at.write("spec.yaml", spec)
	}}
}

func (b *bench) tofuRandomIDs(mirror string) contender {
	return contender{tool: "tofu", steps: func(at *site) ([]step, error) {
		config := fmt.Appendf(nil, "terraform {\n  required_providers {\n    random = { source = %q, version = %q }\n  }\n}\n", randomProvider, randomVersion)
		for i := range b.objects {
			config = fmt.Appendf(config, "resource \"random_id\" \"id%d\" { byte_length = 8 }\n", i)
		}
		steps := at.randomIDSteps(b.objects,
			[]string{"tofu", "apply", "-auto-approve"}, []string{"tofu", "destroy", "-auto-approve"},
			[]string{"tofu", "state", "list"}, "random_id.id")
		steps[0].before = func() error {
			_, err := at.output(context.Background(), "tofu", "init", "-plugin-dir="+mirror)
			return err
		}
		return steps, at.write("main.tf", config)
	}}
}
