package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/snapshot"
)

type compactFlags struct {
	options workspace.CompactOptions
	before  string
	yes     bool
	dryRun  bool
}

func newCompactCommand(a *app) *cobra.Command {
	var f compactFlags
	cmd := &cobra.Command{
		Use:   "compact --before POINT",
		Short: "Drop old history, keeping a snapshot in its place",
		Long: `Compact drops the runs that came before a point. What the stack holds does not
change, and no run is slower for a long history, so this is only to save space
or to honour a retention rule. The journal is verified first.

Events are made from entries, so those that --nats has not stored yet are sent
before anything is dropped. For a stack whose events go nowhere, pass --no-relay.

` + pointHelp,
		Example: `  reckon compact -s shop --before 365d --archive shop-2025.reckon --nats nats://127.0.0.1:4222
  reckon compact -s shop --before 100 --no-relay --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			f.options.Before, err = snapshot.ParsePoint(f.before, time.Now())
			if err != nil {
				return err
			}
			if a.nats != "" && f.options.NoRelay {
				return errors.New("--no-relay says that events go nowhere, but --nats or RECKON_NATS names a server; leave one out")
			}
			return a.withStack(cmd.Context(), workspace.Access{Write: !f.dryRun}, func(stack *workspace.Stack) error {
				return a.compact(cmd.Context(), stack, &f)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.before, "before", "", "the first run to keep, or another `point` in the history")
	flags.StringVar(&f.options.Archive, "archive", "", "first copy the journal to this new `file`, which history and verify can read")
	flags.BoolVar(&f.options.NoRelay, "no-relay", false, "confirm that the stack's events go to no NATS server")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only say what would be dropped")
	cobra.CheckErr(cmd.MarkFlagRequired("before"))
	completeFlag(cmd, "before", a.completeRuns)
	return cmd
}

func (a *app) compact(ctx context.Context, stack *workspace.Stack, f *compactFlags) error {
	c, err := stack.PlanCompaction(ctx, f.options)
	if err != nil {
		return err
	}
	dropsNothing := c.ThroughRun == 0
	if a.json() && (f.dryRun || dropsNothing) {
		return a.printJSON(c)
	}
	if dropsNothing {
		return a.print(fmt.Sprintf("Stack %s holds no run before %s.\n", c.Stack, f.options.Before))
	}
	_, _ = fmt.Fprintf(a.people(), "This drops runs %d to %d of stack %s, through entry %d.\n", c.FromRun, c.ThroughRun, c.Stack, c.Through.Seq)
	if f.dryRun {
		return nil
	}
	if err := a.confirmCompaction(ctx, f); err != nil {
		return err
	}
	return a.run(stack, func() (engine.Result, error) { return stack.Compact(ctx, c) })
}

func (a *app) confirmCompaction(ctx context.Context, f *compactFlags) error {
	if f.yes {
		return nil
	}
	if !isTerminal(a.stdin) {
		return errors.New("there is no terminal to ask on, so nothing was dropped; pass --yes to go ahead")
	}
	question := "Go ahead? [y/N]: "
	if f.options.Archive == "" {
		question = "With no --archive they are gone for good. " + question
	}
	_, _ = fmt.Fprint(a.stderr, question)
	answer, _ := readLine(ctx, bufio.NewReader(a.stdin))
	if answer != "y" && answer != "yes" {
		return cmp.Or(ctx.Err(), errors.New("nothing was dropped"))
	}
	return nil
}
