package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func newDestroyCommand(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Delete everything that the stack holds",
		Long: `Destroy deletes the stack's resources, dependents first, and waits until they are
gone. It needs no input, and succeeds on a stack that is already gone. The
stack's history stays.`,
		Example: `  reckon destroy -s shop/pr-42 --yes
  reckon destroy -s shop --target deploy/worker --target-dependents --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.operate(cmd, operation{
				flags:  &f,
				access: workspace.Access{MayBeGone: true},
				plan: func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
					return stack.PlanDestroy(ctx, options)
				},
			})
		},
	}
	f.addTargets(cmd, a)
	f.addLooking(cmd)
	a.addSourceFlag(cmd, &f.options.Sources)
	f.addRunning(cmd)
	a.policy.add(cmd)
	f.addConsent(cmd)
	f.addDetach(cmd)
	a.addDeleteFlags(cmd)
	return cmd
}
