package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func newRefreshCommand(a *app) *cobra.Command {
	var f runFlags
	var many fleetFlags
	cmd := &cobra.Command{
		Use:   "refresh",
		Short: "Show and record what has changed outside reckon",
		Long: `Refresh compares each recorded object with its target, shows the drift field by
field, and records it in the journal. It changes no target: the next apply puts
back what the input says.`,
		Example: `  reckon refresh -s shop
  reckon refresh -s shop --dry-run --exit-code
  reckon refresh -s 'shop/prod-*' --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			op := operation{
				flags: &f,
				plan: func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
					return stack.PlanRefresh(ctx, options)
				},
			}
			do := func(a *app) error { return a.operate(cmd, op) }
			return a.eachStack(cmd, stackCommand{flags: &many, run: &f, do: do})
		},
	}
	f.addTargets(cmd, a)
	f.addConsent(cmd)
	many.add(cmd)
	return cmd
}
