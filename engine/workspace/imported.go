package workspace

import (
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/journal/resource"
)

// ImportedSpec returns a Spec that plans empty once an import plan is applied. The
// imports are those that the plan was made from. No secret value is in the Spec: one
// that is an attribute of a dependency becomes a reference to that.
func ImportedSpec(p *engine.Plan, imports []engine.Import) ([]byte, error) {
	byID := map[string]engine.Import{}
	for _, imported := range imports {
		byID[imported.Resource.ID] = imported
	}
	resources := slices.Clone(p.Imported)
	for i, r := range resources {
		if resource.Contains[resource.Secret](r.Inputs) {
			resources[i].Inputs = referForSecrets(r.Inputs, referencesByValue(r.DependsOn, byID))
		}
	}
	return load.WriteSpec(resources)
}

// referencesByValue maps the text of each attribute of the dependencies to a
// reference to it. Text that is too short to be a secret is left out.
func referencesByValue(dependencies []spec.Dependency, byID map[string]engine.Import) map[string]string {
	// A value may have passed through several dependencies. Its origin is taken to be
	// the one with the fewest dependencies of its own.
	origins := slices.Clone(dependencies)
	slices.SortStableFunc(origins, func(a, b spec.Dependency) int {
		return len(byID[a.ID].Resource.DependsOn) - len(byID[b.ID].Resource.DependsOn)
	})
	references := map[string]string{}
	for _, origin := range origins {
		if strings.Contains(origin.ID, "}") {
			continue // The brace would end the reference.
		}
		outputs := resource.RevealBody(byID[origin.ID].Outputs)
		for _, name := range slices.Sorted(maps.Keys(outputs)) {
			text, _ := outputs[name].(string)
			if len(text) >= resource.MinSecretLength && references[text] == "" {
				references[text] = "${reckon:" + origin.ID + "." + name + "}"
			}
		}
	}
	return references
}

// referForSecrets puts a reference in place of each secret text that has one.
func referForSecrets(inputs resource.Body, references map[string]string) resource.Body {
	rewritten, _ := resource.Rewrite(inputs, func(leaf any) (any, bool) {
		if _, isSecret := leaf.(resource.Secret); !isSecret {
			return nil, false
		}
		inner, changed := resource.Rewrite(resource.Reveal(leaf), func(part any) (any, bool) {
			text, _ := part.(string)
			return references[text], references[text] != ""
		})
		return resource.NewSecret(inner), changed
	})
	body, _ := rewritten.(resource.Body)
	return body
}
