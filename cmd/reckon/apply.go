package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func newApplyCommand(a *app) *cobra.Command {
	var f runFlags
	var in inputFlags
	var saved string
	var retireHelm bool
	var many fleetFlags
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make the stack match the input",
		Long: `Apply plans, asks, and then creates, updates and deletes until the stack matches
the input. If it is killed, the same command finishes the job, and so does
reckon resume, with no files.

A first interrupt starts nothing new and lets the calls in flight finish. A
second stops at once.`,
		Example: `  reckon apply -s shop -f manifests/
  reckon apply -s shop -f manifests/ --yes --rollback-on-failure -m "release 42"
  reckon apply -s shop --plan shop.plan --yes
  reckon apply -s shop -f manifests/ --yes --detach --follow
  reckon apply -s 'shop/prod-*' --waves 1,10%,100% --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			do := func(a *app) error {
				op := operation{flags: &f, access: workspace.Access{Create: true}, plan: a.planInput(&in)}
				if cmd.Flags().Changed("plan") {
					data, err := os.ReadFile(saved)
					if err != nil {
						return fmt.Errorf("read the saved plan: %w", err)
					}
					op.plan = func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
						return stack.LoadPlan(ctx, data, options)
					}
				}
				retiring := retirement{app: a, flags: &f, asked: retireHelm}
				return a.operate(cmd, retiring.around(cmd.Context(), op))
			}
			return a.eachStack(cmd, stackCommand{flags: &many, run: &f, input: &in, do: do})
		},
	}
	in.add(cmd, a)
	f.addInputRules(cmd, a)
	// A saved plan has settled all that the flags so far decide.
	settled := flagNames(cmd)
	cmd.Flags().StringVar(&saved, "plan", "", "carry out exactly the plan saved in this `file`, or refuse if it is stale")
	for _, name := range settled {
		cmd.MarkFlagsMutuallyExclusive("plan", name)
	}
	f.addRunning(cmd)
	a.policy.add(cmd)
	a.addRuntimeFlags(cmd)
	f.addConsent(cmd)
	f.addAllowDelete(cmd)
	cmd.Flags().BoolVar(&f.options.RollbackOnFailure, "rollback-on-failure", false, "if the run fails, go back to the last run that succeeded")
	cmd.Flags().BoolVar(&retireHelm, "retire-helm", false, "after the run, delete Helm's record of each release whose objects the stack has adopted")
	f.addDetach(cmd)
	cmd.MarkFlagsMutuallyExclusive("detach", "retire-helm")
	many.add(cmd)
	return cmd
}
