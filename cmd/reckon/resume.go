package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/workspace"
)

func newResumeCommand(a *app) *cobra.Command {
	var f runFlags
	var list signersFlag
	cmd := &cobra.Command{
		Use:   "resume",
		Short: "Finish a killed or detached run, with no files",
		Long: `Resume finishes the stack's last apply, destroy or rollback from the journal
alone. It needs the state, the key and credentials, and no input.

It uses that run's options, and goes no further than the plan that was approved,
so it asks nothing. Any other step is shown as held, and so is one that needs a
folder which this machine lacks. The rest runs, and the exit code is then 1.

A run that an earlier release began has no record of its plan. Resume shows what
is left of it, and asks.`,
		Example: `  reckon resume -s shop
  reckon resume -s shop --dry-run
  reckon resume -s shop --signers allowed_signers`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			f.options.Signers, err = list.read(cmd)
			if err != nil {
				return err
			}
			return a.operate(cmd, operation{
				flags: &f,
				plan: func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
					options.Thorough = f.dryRun
					p, err := stack.PlanResume(ctx, options)
					if _, refused := errors.AsType[spec.Problems](err); refused {
						a.note("a resume cannot change the input or the options that were approved; for that, use 'reckon apply'")
					}
					return p, err
				},
			})
		},
	}
	list.add(cmd)
	f.addConsent(cmd)
	f.addAllowDelete(cmd)
	return cmd
}
