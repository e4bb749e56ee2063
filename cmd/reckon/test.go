package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func newTestCommand(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Run the stack's test hooks",
		Long: `Test runs the test hooks of the stack's latest input, such as a chart's tests, and
fails if one of them does. It does not ask first.`,
		Example: `  reckon test -s shop
  reckon test -s shop --continue-on-error --timeout 5m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.yes = true
			return a.operate(cmd, operation{
				flags: &f,
				plan: func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
					p, err := stack.PlanTest(ctx, options)
					if err == nil && len(p.Steps) == 0 {
						a.warnf("stack %s has no test hooks", stack.Name())
					}
					return p, err
				},
			})
		},
	}
	a.addSourceFlag(cmd, &f.options.Sources)
	f.addRunning(cmd)
	a.policy.add(cmd)
	f.addConsent(cmd)
	// Helm's habit of testing unasked is kept, and --yes is accepted for scripts.
	_ = cmd.Flags().MarkHidden("yes")
	return cmd
}
