package workspace

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/journal/resource"
)

// ImportedSpec returns a Spec that plans empty once an import plan is applied. The
// imports are those that the plan was made from. The id or ARN of a dependency becomes a
// reference to it. No secret value is in the Spec: one that is an attribute of a
// dependency becomes a reference too.
func ImportedSpec(p *engine.Plan, imports []engine.Import) ([]byte, error) {
	byID := map[string]engine.Import{}
	fromState := false
	for _, imported := range imports {
		byID[imported.Resource.ID] = imported
		fromState = fromState || imported.Outputs != nil
	}
	resources := slices.Clone(p.Imported)
	for i, r := range resources {
		resources[i].Inputs = referencesTo(r.DependsOn, byID).replaceIn(r.Inputs)
	}
	if fromState {
		return load.WriteSpecWithProviders(resources)
	}
	return load.WriteSpec(resources)
}

// references maps the texts in the attributes of a resource's dependencies to references to them.
type references struct {
	// all has every attribute, and names only the ids and ARNs.
	all, names map[string]string
}

// referencesTo leaves out text that is so short that it could match by chance.
func referencesTo(dependencies []spec.Dependency, byID map[string]engine.Import) references {
	// A value may have passed through several dependencies. Its origin is taken to be
	// the one with the fewest dependencies of its own.
	origins := slices.Clone(dependencies)
	slices.SortStableFunc(origins, func(a, b spec.Dependency) int {
		return len(byID[a.ID].Resource.DependsOn) - len(byID[b.ID].Resource.DependsOn)
	})
	found := references{all: map[string]string{}, names: map[string]string{}}
	for _, origin := range origins {
		if strings.Contains(origin.ID, "}") {
			continue // The brace would end the reference.
		}
		outputs := resource.RevealBody(byID[origin.ID].Outputs)
		for _, name := range slices.Sorted(maps.Keys(outputs)) {
			text, _ := outputs[name].(string)
			if len(text) < resource.MinSecretLength {
				continue
			}
			reference := "${reckon:" + origin.ID + "." + name + "}"
			found.all[text] = cmp.Or(found.all[text], reference)
			if name == "id" || name == "arn" {
				found.names[text] = cmp.Or(found.names[text], reference)
			}
		}
	}
	return found
}

// ownWords are the arguments that equal a dependency's id only by a habit of naming.
var ownWords = []string{"name", "description", "tags"}

// replaceIn returns arguments with a reference in place of each text that has one.
func (r references) replaceIn(arguments resource.Body) resource.Body {
	arguments = maps.Clone(arguments)
	for name, value := range arguments {
		arguments[name], _ = resource.Rewrite(value, func(leaf any) (any, bool) {
			if _, isSecret := leaf.(resource.Secret); isSecret {
				return r.replaceInSecret(leaf)
			}
			text, isText := leaf.(string)
			if !isText || slices.Contains(ownWords, name) {
				return nil, false
			}
			return r.replaceNames(text), true
		})
	}
	return arguments
}

func (r references) replaceInSecret(secret any) (any, bool) {
	inner, changed := resource.Rewrite(resource.Reveal(secret), func(part any) (any, bool) {
		text, _ := part.(string)
		return cmp.Or(r.names[text], r.all[text]), r.all[text] != ""
	})
	return resource.NewSecret(inner), changed
}

// arn matches an ARN within longer text, such as a policy.
var arn = regexp.MustCompile(`\barn:[^\s"\\]+`)

// replaceNames replaces text that is a name, and each ARN in it that is one or starts with one.
func (r references) replaceNames(text string) string {
	if r.names[text] != "" {
		return r.names[text]
	}
	return arn.ReplaceAllStringFunc(text, func(whole string) string {
		for end := len(whole); end > 0; end = strings.LastIndexAny(whole[:end], "/:") {
			if reference := r.names[whole[:end]]; reference != "" {
				return reference + whole[end:]
			}
		}
		return whole
	})
}
