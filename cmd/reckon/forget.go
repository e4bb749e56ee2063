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
	var to string
	cmd := &cobra.Command{
		Use:   "forget KEY... | --all",
		Short: "Let go of resources without deleting them",
		Long: `Forget takes resources out of the stack and leaves them as they are. It contacts
no target, so --all also ends a stack whose cluster has vanished. A key may be
short, as in deploy/web, or a glob.

With --to helm it does contact the cluster, and first gives each chart to Helm as
a release that Helm can list and upgrade. No Pod restarts. If it is killed, the
same command finishes the job.`,
		Example: `  reckon forget -s shop pvc/data
  reckon forget -s shop/pr-42 --all --yes
  reckon forget -s shop --all --source web --to helm`,
		Args: func(cmd *cobra.Command, args []string) error {
			// Naming a source means all of it.
			all = all || cmd.Flags().Changed("source")
			switch {
			case cmd.Flags().Changed("source") && len(args) > 0:
				return errors.New("give either keys or --source")
			case all == (len(args) > 0):
				return errors.New("give either keys or --all")
			case cmd.Flags().Changed("to") && to != "helm":
				return errors.New("--to can only be helm")
			case to != "" && !all:
				return errors.New("--to hands over whole charts, and so needs --all or --source")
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
					if to != "" {
						return stack.PlanHandBack(ctx, options)
					}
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
	cmd.Flags().StringVar(&to, "to", "", "hand each chart to this `tool` first, which can only be helm")
	completeFlag(cmd, "to", cobra.FixedCompletions([]string{"helm"}, cobra.ShellCompDirectiveNoFileComp))
	a.addSourceFlag(cmd, &f.options.Sources)
	f.addConsent(cmd)
	return cmd
}
