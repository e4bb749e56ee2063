package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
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
			for _, warning := range input.Warnings {
				a.warn(warning)
			}
			if showSecrets {
				for i, r := range input.Resources {
					input.Resources[i].Inputs = resource.RevealBody(r.Inputs)
					input.Resources[i].Config = resource.RevealBody(r.Config)
				}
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
	in.add(cmd, a)
	cmd.Flags().StringVar(&in.options.KubeVersion, "kube-version", "", "the Kubernetes `version` that a chart sees")
	addListFlag(cmd.Flags(), &in.options.APIVersions, "api-versions", "one more API `version` that a chart sees (repeatable)")
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "print secret values in clear")
	return cmd
}

// render loads the input for the stack, or for a first install if no stack is named.
func (a *app) render(ctx context.Context, in *inputFlags) (*spec.Input, error) {
	files, err := in.files(a.stdin)
	if err != nil {
		return nil, err
	}
	if a.stack == "" {
		return workspace.Render(ctx, a.workspaceOptions(), files)
	}
	var input *spec.Input
	err = a.withStack(ctx, workspace.Access{Create: true}, func(stack *workspace.Stack) (err error) {
		input, err = stack.Render(ctx, files)
		return err
	})
	return input, err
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
