package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func newForgetCommand(a *app) *cobra.Command {
	var f runFlags
	var all bool
	cmd := &cobra.Command{
		Use:   "forget KEY... | --all",
		Short: "Let go of resources without deleting them",
		Long: `Forget takes resources out of the stack and leaves them as they are. It contacts
no target, so --all also ends a stack whose cluster has vanished. A key may be
short, as in deploy/web, or a glob.`,
		Example: `  reckon forget -s shop pvc/data
  reckon forget -s shop/pr-42 --all --yes`,
		Args: func(_ *cobra.Command, args []string) error {
			if all == (len(args) > 0) {
				return errors.New("give either keys or --all")
			}
			return nil
		},
		ValidArgsFunction: a.completeKeys,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.options.Targets = args
			return a.operate(cmd, operation{
				flags:  &f,
				access: workspace.Access{MayBeGone: all},
				plan: func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
					if all {
						return stack.PlanForgetAll(ctx, options)
					}
					return stack.PlanForget(ctx, options)
				},
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "forget every resource; the history stays")
	cmd.Flags().BoolVar(&f.options.TargetDependents, "target-dependents", false, "also forget whatever depends on them")
	f.addConsent(cmd)
	return cmd
}
