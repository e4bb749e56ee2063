package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
)

func newRenderCommand(a *app) *cobra.Command {
	var in inputFlags
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the input as it is once loaded",
		Long: `Render prints each Kubernetes manifest, and then the other resources as a Spec.
It contacts no cluster, so a chart's lookups find nothing. With a stack, a chart
gets the revision that its next run would; with none, it is a first install.`,
		Example: `  reckon render -f charts/web --values prod.yaml
  reckon render -s shop -f manifests/ -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			input, err := a.render(cmd.Context(), &in)
			if err != nil {
				return err
			}
			if len(input.Resources) == 0 {
				return engine.ErrEmptyInput
			}
			for _, w := range input.Warnings {
				a.notice("warning", "", w.Error())
			}
			for i, r := range input.Resources {
				if r.Inputs = markSecretData(r); showSecrets {
					r.Inputs, r.Config = resource.RevealBody(r.Inputs), resource.RevealBody(r.Config)
				}
				input.Resources[i] = r
			}
			if a.json() {
				return a.printJSON(renderedOf(input))
			}
			text, err := renderText(input.Resources)
			if err != nil {
				return err
			}
			return a.print(text)
		},
	}
	in.add(cmd)
	cmd.Flags().StringVar(&in.options.KubeVersion, "kube-version", "", "the Kubernetes `version` that a chart sees")
	cmd.Flags().StringSliceVar(&in.options.APIVersions, "api-versions", nil, "one more API `version` that a chart sees (repeatable)")
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "print secret values in clear")
	return cmd
}

func (a *app) render(ctx context.Context, in *inputFlags) (_ *spec.Input, err error) {
	s := &openStack{name: "release-name"} // as helm template calls it
	if a.stack != "" {
		s, err = a.open(ctx, access{creates: true})
	} else {
		s.Stack, err = engine.Open(ctx, engine.Config{Name: s.name, Log: &memlog.Log{}})
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	source, err := in.source(ctx, a, s, engine.Options{Offline: true})
	if err != nil {
		return nil, err
	}
	return s.Render(ctx, source)
}

// markSecretData marks a Secret's values, which in a run the runtime does.
func markSecretData(r spec.Resource) resource.Body {
	if r.Runtime != spec.Kubernetes || r.Inputs["apiVersion"] != "v1" || r.Inputs["kind"] != "Secret" {
		return r.Inputs
	}
	marked := maps.Clone(r.Inputs)
	for _, field := range []string{"data", "stringData"} {
		if marked[field] != nil {
			marked[field], _ = resource.Rewrite(marked[field], func(leaf any) (any, bool) { return resource.NewSecret(leaf), true })
		}
	}
	// A manifest saved from a cluster may hold a copy of itself in an annotation.
	if metadata, _ := marked["metadata"].(resource.Body); metadata["annotations"] != nil {
		metadata = maps.Clone(metadata)
		metadata["annotations"] = resource.Conceal(resource.Body{"annotations": metadata["annotations"]}, marked)["annotations"]
		marked["metadata"] = metadata
	}
	return marked
}

type renderedResource struct {
	ID       string        `json:"id"`
	Runtime  string        `json:"runtime"`
	Type     string        `json:"type,omitempty"`
	Position spec.Pos      `json:"position,omitzero"`
	Inputs   resource.Body `json:"inputs"`
}

type renderDocument struct {
	Resources []renderedResource `json:"resources"`
	Notes     string             `json:"notes,omitempty"`
}

func renderedOf(input *spec.Input) renderDocument {
	doc := renderDocument{Resources: []renderedResource{}, Notes: input.Notes}
	for _, r := range input.Resources {
		kind, _ := r.Inputs["kind"].(string)
		doc.Resources = append(doc.Resources, renderedResource{r.ID, r.Runtime, cmp.Or(r.Type, kind), r.Pos, r.Inputs})
	}
	return doc
}

func renderText(resources []spec.Resource) (string, error) {
	var text strings.Builder
	var others []spec.Resource
	for _, r := range resources {
		if r.Runtime == spec.Kubernetes && !r.Rules.ReadOnly {
			manifest, err := yaml.Marshal(r.Inputs)
			if err != nil {
				return "", fmt.Errorf("%s: %w", r.ID, err)
			}
			fmt.Fprintf(&text, "---\n# %s\n%s", view.Clean(cmp.Or(r.Pos.String(), r.ID)), manifest)
		} else if r.Runtime != spec.Lookup {
			others = append(others, r)
		}
	}
	if len(others) == 0 {
		return text.String(), nil
	}
	rest, err := load.WriteSpec(others)
	return text.String() + "---\n" + string(rest), err
}
