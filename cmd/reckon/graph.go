package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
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
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, planning := cmd.Context(), len(in.paths()) > 0 || a.projectHasSources()
			if err := f.check(cmd); err != nil {
				return err
			}
			s, err := a.open(ctx, access{creates: planning})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, s.Close()) }()
			p := &engine.Plan{Stack: s.name, Steps: heldSteps(s.State())}
			if planning {
				if p, err = a.planInput(&in)(ctx, s, a.engineOptions(ctx, &f)); err != nil {
					return err
				}
			}
			switch a.output {
			case jsonFormat:
				return a.printJSON(struct {
					Stack string      `json:"stack"`
					Steps []plan.Step `json:"steps"`
				}{p.Stack, p.Steps})
			case "mermaid":
				return a.print(view.Mermaid(p.Steps))
			}
			return a.print(view.DOT(p.Steps))
		},
	}
	in.add(cmd)
	f.addInputRules(cmd, a)
	cmd.Flags().BoolVar(&f.options.Offline, "offline", false, "compare with the journal alone, and contact no target")
	return cmd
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
