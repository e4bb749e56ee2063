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
	"github.com/reckon/reckon/events/relay"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

type compactFlags struct {
	before, archive      string
	noRelay, yes, dryRun bool
}

// compaction says which runs go. None does if ThroughRun is zero.
type compaction struct {
	Stack      string           `json:"stack"`
	FromRun    int              `json:"fromRun"`
	ThroughRun int              `json:"throughRun"`
	Through    journal.Position `json:"through,omitzero"`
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			point, err := snapshot.ParsePoint(f.before, time.Now())
			switch {
			case err != nil:
				return err
			case a.nats == "" && !f.noRelay && !f.dryRun:
				return errors.New("compacting could drop events that were never sent; name their server with --nats, or pass --no-relay if they go nowhere")
			case a.nats != "" && f.noRelay:
				return errors.New("--no-relay says that events go nowhere, but --nats or RECKON_NATS names a server; leave one out")
			}
			return a.compact(cmd.Context(), point, &f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.before, "before", "", "the first run to keep, or another `point` in the history")
	flags.StringVar(&f.archive, "archive", "", "first copy the journal to this new `file`, which history and verify can read")
	flags.BoolVar(&f.noRelay, "no-relay", false, "confirm that the stack's events go to no NATS server")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only say what would be dropped")
	cobra.CheckErr(cmd.MarkFlagRequired("before"))
	completeFlag(cmd, "before", a.completeRuns)
	return cmd
}

func (a *app) compact(ctx context.Context, point snapshot.Point, f *compactFlags) (err error) {
	s, err := a.open(ctx, access{locked: !f.dryRun})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	c, base, err := planCompaction(ctx, s, point)
	switch {
	case err != nil:
		return err
	case a.json() && (f.dryRun || base == nil):
		return a.printJSON(c)
	case base == nil:
		return a.print(fmt.Sprintf("Stack %s holds no run before %s.\n", s.name, point))
	}
	_, _ = fmt.Fprintf(a.people(), "This drops runs %d to %d of stack %s, through entry %d.\n", c.FromRun, c.ThroughRun, s.name, c.Through.Seq)
	if f.dryRun {
		return nil
	}
	if _, err := s.Keyring(); err != nil {
		return err
	}
	if err := a.confirmCompaction(ctx, f); err != nil {
		return err
	}
	if err := a.preserve(ctx, s, c.Through.Seq, f); err != nil {
		return fmt.Errorf("nothing was dropped: %w", err)
	}
	return a.run(ctx, s, func(ctx context.Context) (engine.Result, error) { return s.Compact(ctx, base, a.actor(ctx)) })
}

// planCompaction returns the state after the last run that goes, or nil if none does.
func planCompaction(ctx context.Context, s *openStack, point snapshot.Point) (c compaction, base *snapshot.State, err error) {
	c.Stack = s.name
	h, err := s.stored.history(ctx)
	if err != nil {
		return c, nil, err
	}
	first, _ := h.Span()
	seq, err := h.Seq(ctx, point)
	if errors.Is(err, snapshot.ErrNotInHistory) && point.Run < first && point.Seq <= h.Head().Seq {
		return c, nil, nil // it has gone already
	} else if err != nil {
		return c, nil, err
	}
	for run, err := range h.Runs(ctx, point.Run) {
		if err != nil {
			return c, nil, err
		}
		if run.Number == point.Run || run.Last.Seq > seq || run.Result == journal.Running {
			continue
		}
		if good := s.State().LastGoodRun(); good >= max(first-1, 1) && good < run.Number {
			return c, nil, fmt.Errorf("run %d is the last that put its whole input in place, and a rollback needs its state; use --before %d at most", good, good+1)
		}
		base, err = h.StateAt(ctx, snapshot.Point{Run: run.Number})
		return compaction{s.name, first, run.Number, run.Last}, base, err
	}
	return c, nil, nil
}

func (a *app) confirmCompaction(ctx context.Context, f *compactFlags) error {
	if f.yes {
		return nil
	}
	if !isTerminal(a.stdin) {
		return errors.New("there is no terminal to ask on, so nothing was dropped; pass --yes to go ahead")
	}
	question := "Go ahead? [y/N]: "
	if f.archive == "" {
		question = "With no --archive they are gone for good. " + question
	}
	_, _ = fmt.Fprint(a.stderr, question)
	if answer, _ := readLine(ctx, bufio.NewReader(a.stdin)); answer != "y" && answer != "yes" {
		return cmp.Or(ctx.Err(), errors.New("nothing was dropped"))
	}
	return nil
}

// preserve does all that needs the entries up to through.
func (a *app) preserve(ctx context.Context, s *openStack, through uint64, f *compactFlags) error {
	if _, err := snapshot.Verify(ctx, s.stored.Log, s.stored.Checkpoints, journal.Hash{}); err != nil {
		return err
	}
	if !f.noRelay {
		_, stored, err := relay.Send(ctx, a.relayConfig(s.name, s.stored.Log))
		if err != nil {
			return fmt.Errorf("its events may not all be stored: %w", err)
		}
		if stored < through {
			return fmt.Errorf("its events are stored only through entry %d", stored)
		}
	}
	if f.archive == "" {
		return nil
	}
	if _, err := s.stored.ExportFile(ctx, f.archive); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(a.people(), "The journal as it was is in %s.\n", view.Clean(f.archive))
	return nil
}
