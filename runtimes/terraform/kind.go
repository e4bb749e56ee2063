package terraform

import (
	"context"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/install"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// kind is a resource type, with the running provider that serves it.
type kind struct {
	plugin.Type
	lease
}

// stateOnly lists the providers whose resources make nothing outside the state.
var stateOnly = []string{"hashicorp/random", "hashicorp/tls", "hashicorp/null", "hashicorp/time"}

// publicHosts are the registries on which those names mean those providers.
var publicHosts = []string{install.TerraformRegistry, install.OpenTofuRegistry}

func (p *provider) stateOnly() bool {
	return slices.ContainsFunc(stateOnly, p.isPublic)
}

// isPublic reports whether the provider is the public one of that "namespace/name".
func (p *provider) isPublic(name string) bool {
	return slices.Contains(publicHosts, p.address.Host) && p.address.Namespace+"/"+p.address.Name == name
}

// kindOf returns the kind of o, with its provider configured. The caller releases it.
func (r *runtime) kindOf(ctx context.Context, o runtimes.Instance) (kind, error) {
	r.secrets.Learn([]any{o.Inputs, o.Outputs})
	p, err := r.provider(o.Config)
	if err != nil {
		return kind{}, err
	}
	running, err := p.running(ctx, true)
	if err != nil {
		return kind{}, err
	}
	k, err := running.kind(o.Type, o.Rules.ReadOnly)
	if err != nil {
		running.release()
	}
	return k, err
}

func (l lease) kind(name string, data bool) (kind, error) {
	types := l.process.Schema.Resources
	others := l.process.Schema.DataSources
	noun := "resource type"
	otherNoun := "data source"
	if data {
		types, others = others, types
		noun, otherNoun = otherNoun, noun
	}
	block, err := types.Block(name)
	if err != nil {
		return kind{}, err
	}
	if block != nil {
		return kind{Type: plugin.Type{Name: name, Data: data, Block: block}, lease: l}, nil
	}
	hint := schema.Suggest(name, types.Names())
	if others.Has(name) {
		hint = "; it has a " + otherNoun + " of that name"
	}
	return kind{}, fmt.Errorf("the provider %s has no %s %q%s", l.provider.address, noun, name, hint)
}

// configuration decodes arguments and has the provider check them, unless it has
// accepted the same ones before.
func (k kind) configuration(ctx context.Context, arguments resource.Body) (cty.Value, error) {
	config, err := k.Decode(arguments)
	if err != nil {
		return config, err
	}
	digest, err := resource.Sum(resource.Body{"type": k.Name, "data": k.Data, "arguments": resource.Reveal(arguments)}, nil)
	if err != nil {
		return config, err
	}
	if _, ok := k.provider.valid.get(digest); ok {
		return config, nil
	}
	if err := k.process.Validate(ctx, k.Type, config); err != nil {
		return config, err
	}
	k.provider.valid.keep(digest, struct{}{})
	return config, nil
}
