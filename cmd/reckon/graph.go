package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

func newGraphCommand(a *app) *cobra.Command {
	f := runFlags{dryRun: true}
	var in inputFlags
	cmd := &cobra.Command{
		Use:   "graph",
		Short: "Draw a plan, or a stack, as DOT or Mermaid",
		Long: `Graph draws the plan for an input, coloured by action. With no -f and no sources
in reckon.yaml, it draws what the stack holds. An arrow leads from a resource to
one that needs it, and a dashed line from a group to a member.

The drawing is DOT, for Graphviz, or with -o mermaid a Mermaid flowchart.`,
		Example: `  reckon graph -s shop -f manifests/ | dot -Tsvg > plan.svg
  reckon graph -s shop -o mermaid`,
		Annotations: formats("dot", "mermaid"),
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			return a.graph(cmd.Context(), &in, &f)
		},
	}
	in.add(cmd, a)
	f.addInputRules(cmd, a)
	cmd.Flags().BoolVar(&f.options.Offline, "offline", false, "compare with the journal alone, and contact no target")
	return cmd
}

func (a *app) graph(ctx context.Context, in *inputFlags, f *runFlags) error {
	hasInput := in.given() || a.projectHasSources()
	if a.project != nil {
		a.project.PolicyPacks = nil // A drawing shows no violation, and graph takes no settings for packs.
	}
	return a.withStack(ctx, workspace.Access{Create: hasInput}, func(stack *workspace.Stack) error {
		if !hasInput {
			return a.printGraph(stack.Name(), heldSteps(stack.State()))
		}
		p, err := a.planInput(in)(ctx, stack, a.engineOptions(f))
		if err != nil {
			return err
		}
		return a.printGraph(stack.Name(), p.Steps)
	})
}

func (a *app) printGraph(stack string, steps []plan.Step) error {
	switch a.output {
	case jsonFormat:
		return a.printJSON(struct {
			Stack string      `json:"stack"`
			Steps []plan.Step `json:"steps"`
		}{stack, steps})
	case "mermaid":
		return a.print(view.Mermaid(steps))
	}
	return a.print(view.DOT(steps))
}

// heldSteps returns a stack's objects as a plan that leaves them alone.
func heldSteps(state *snapshot.State) []plan.Step {
	steps := []plan.Step{}
	for _, o := range state.Objects() {
		step := plan.Step{Key: o.Key, Runtime: o.Runtime, Type: o.Type, Parent: o.Rules.Parent, Action: plan.Unchanged}
		for _, edge := range o.Edges {
			step.Needs = append(step.Needs, edge.Key)
		}
		if !state.Deposed(o) {
			steps = append(steps, step)
		}
	}
	return steps
}
