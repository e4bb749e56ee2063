package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/snapshot"
)

func newRollbackCommand(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "rollback RUN",
		Short: "Go back to the input of an earlier run",
		Long: `Rollback is a new run that converges on the input that the stack had after an
earlier one. The input comes from the journal, so no files are needed. The plan
warns of what cannot be undone, such as a command that has run since.`,
		Example: `  reckon rollback -s shop 7 --dry-run
  reckon rollback -s shop 7 -m "release 42 drops orders"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := strconv.Atoi(args[0])
			if err != nil || run < 1 {
				return fmt.Errorf("%q is not the number of a run; 'reckon history' lists them", args[0])
			}
			return a.operate(cmd, operation{
				flags: &f, access: access{locked: true},
				plan: func(ctx context.Context, s *openStack, options engine.Options) (*engine.Plan, error) {
					history, err := s.stored.history(ctx)
					if err != nil {
						return nil, err
					}
					past, err := history.StateAt(ctx, snapshot.Point{Run: run})
					if err != nil {
						return nil, err
					}
					return s.PlanRollback(ctx, past, options)
				},
			})
		},
	}
	f.addTargets(cmd, a)
	f.addConverging(cmd, a)
	f.addLooking(cmd)
	f.addRunning(cmd)
	f.policy.add(cmd)
	a.addRuntimeFlags(cmd)
	f.addConsent(cmd)
	f.addAllowDelete(cmd)
	return cmd
}
