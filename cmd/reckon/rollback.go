package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func newRollbackCommand(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "rollback [RUN]",
		Short: "Go back to the input of an earlier run",
		Long: `Rollback is a new run that converges on the input that the stack had after an
earlier one. The input comes from the journal, so no files are needed. The plan
warns of what cannot be undone, such as a command that has run since.

With no RUN it goes to the input before this one: the latest other input that was
ever wholly in place. If a rollback was cut short, it finishes that one.`,
		Example: `  reckon rollback -s shop
  reckon rollback -s shop 7 --dry-run
  reckon rollback -s shop 7 -m "release 42 drops orders"`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := runArgument(args)
			if err != nil {
				return err
			}
			return a.operate(cmd, operation{
				flags: &f,
				plan: func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
					return stack.PlanRollback(ctx, run, options)
				},
			})
		},
	}
	f.addTargets(cmd, a)
	f.addConverging(cmd, a)
	f.addLooking(cmd)
	a.addSourceFlag(cmd, &f.options.Sources)
	f.addRunning(cmd)
	a.policy.add(cmd)
	a.addRuntimeFlags(cmd)
	f.addConsent(cmd)
	f.addDetach(cmd)
	f.addAllowDelete(cmd)
	f.addGuard(cmd)
	return cmd
}

// runArgument returns the number of the run that is named, or zero if none is.
func runArgument(args []string) (int, error) {
	if len(args) == 0 {
		return 0, nil
	}
	run, err := strconv.Atoi(args[0])
	if err != nil || run < 1 {
		return 0, fmt.Errorf("%q is not the number of a run; 'reckon history' lists them", args[0])
	}
	return run, nil
}
