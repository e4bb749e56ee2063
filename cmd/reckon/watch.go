package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/display"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

type watchFlags struct {
	types         []string
	from, durable string
	noFollow      negated
	once          bool
	failures      bool
}

func newWatchCommand(a *app) *cobra.Command {
	var f watchFlags
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow a stack's events as they happen",
		Long: `Watch shows a stack's latest run as apply does, and then each run that follows.
It needs no key, and cannot delay a run.

It reads the stack's journal, or with --nats the events stored there. With --nats
and no stack it follows every stack, from now on.`,
		Example: `  reckon watch -s shop
  reckon watch -s shop --from now --once
  reckon watch -s shop --from start --follow=false -o json
  reckon watch --nats nats://127.0.0.1:4222 --failures
  reckon watch --nats nats://127.0.0.1:4222 --type run-finished --durable ci`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.watch(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	addListFlag(flags, &f.types, "type", "show only events of this `type`, such as step-failed (repeatable)")
	flags.BoolVar(&f.failures, "failures", false, "show only what went wrong: failed steps and waits, and runs that did not succeed, were refused or died")
	flags.StringVar(&f.from, "from", "", "start at this `point`: start, now, latest, a run (7), an event (@120), a time or an age (90m)")
	flags.StringVar(&f.durable, "durable", "", "with --nats, resume where the last watch of this `name` stopped")
	flags.BoolVar(&f.once, "once", false, "stop when a run finishes")
	f.noFollow.add(cmd, "follow", "wait for more events; --follow=false stops after those that are stored")
	completeFlag(cmd, "type", cobra.FixedCompletions(events.Types(), cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "from", cobra.FixedCompletions([]string{"start", "now", "latest"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) watch(ctx context.Context, f watchFlags) error {
	s, err := a.subscription(f)
	if err != nil {
		return err
	}
	shown := s
	// The end of a run has to arrive for --once, even if it is not shown.
	if f.once {
		s.Failures = false
	}
	if f.once && len(s.Types) > 0 {
		s.Types = append(slices.Clip(s.Types), events.RunFinished{}.Type())
	}
	show := a.watchDisplay(shown)
	source := a.journalEvents
	if a.nats != "" {
		source = a.natsEvents
	}
	// Leaving the loop would keep the last event for the next durable watch.
	watching, stop := context.WithCancel(ctx)
	defer stop()
	defer a.display.Flush()
	for e, err := range source(watching, s) {
		if errors.Is(err, events.ErrUnreadable) {
			a.warn(err)
			continue
		}
		if err != nil {
			return err
		}
		if shown.Wants(e) {
			show(e)
		}
		_, finished := e.Data.(events.RunFinished)
		if finished && f.once {
			stop()
		}
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return nil
}

// watchDisplay returns the function that shows the events of a subscription.
func (a *app) watchDisplay(s events.Subscription) func(events.Event) {
	switch {
	case a.json():
		return a.display.Show
	case len(s.Stacks) == 0:
		return showByStack(a.stdout)
	case len(s.Types) > 0 || s.Failures:
		// A live display would wait for the ends of steps, which may be filtered out.
		return display.New(a.stdout, display.Lines).Show
	}
	return a.display.Show
}

func (a *app) subscription(f watchFlags) (s events.Subscription, err error) {
	s = events.Subscription{Types: f.types, Failures: f.failures, Durable: f.durable, Passing: !f.noFollow.is(), StopAtEnd: f.noFollow.is()}
	if a.nats == "" && f.durable != "" {
		return s, errors.New("--durable keeps its place on a NATS server; pass --nats URL or set RECKON_NATS")
	}
	if a.nats == "" || a.stack != "" {
		name, err := a.stackName()
		if err != nil {
			return s, err
		}
		s.Stacks = []string{name}
	}
	from := cmp.Or(f.from, defaultStart(s))
	switch from {
	case "start":
	case "now":
		s.From.Now = true
	case "latest":
		s.From.LatestRun = true
	default:
		point, err := snapshot.ParsePoint(from, time.Now())
		if err != nil {
			return s, fmt.Errorf("--from: %w, or start or now", err)
		}
		s.From = events.Start{Run: point.Run, Seq: point.Seq, Time: point.Time}
	}
	return s, s.Validate()
}

// defaultStart returns what --from means when it is not given.
func defaultStart(s events.Subscription) string {
	switch {
	case len(s.Stacks) > 0:
		return "latest"
	case s.StopAtEnd:
		return "start"
	}
	return "now"
}

func (a *app) natsEvents(ctx context.Context, s events.Subscription) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		options := a.natsOptions(a.nats)
		conn, err := natsconn.Connect(options)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		defer conn.Close()
		if !s.StopAtEnd {
			a.notice("watching", "", options.String())
		}
		events.Subscribe(ctx, conn, s)(yield)
	}
}

// journalEvents gives what a subscription would, from the stack's journal.
func (a *app) journalEvents(ctx context.Context, s events.Subscription) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		err := a.withStackName(func(ws *workspace.Workspace, name string) error {
			return a.followJournal(ctx, ws, name, s, func(e events.Event) bool { return yield(e, nil) })
		})
		if err != nil {
			yield(events.Event{}, err)
		}
	}
}

// followJournal hands show each event that the subscription wants, until it returns false.
func (a *app) followJournal(ctx context.Context, ws *workspace.Workspace, name string, s events.Subscription, show func(events.Event) bool) error {
	var after, head uint64
	err := useHistory(ctx, ws, name, func(history *snapshot.History) (err error) {
		head = history.Head().Seq
		after, err = entryBefore(ctx, history, s.From)
		return err
	})
	_, isMissing := errors.AsType[*workspace.NoStackError](err)
	waitsForFirstRun := isMissing && !s.StopAtEnd
	switch {
	case err != nil && !waitsForFirstRun:
		return err
	case s.StopAtEnd && after >= head:
		return nil
	case head == 0:
		a.notice("watching", "", fmt.Sprintf("stack %s in %s, which has had no run yet", name, ws))
	case !s.StopAtEnd:
		a.notice("watching", "", fmt.Sprintf("stack %s in %s", name, ws))
	}
	for e, err := range ws.Follow(ctx, name, after) {
		if err != nil {
			return err
		}
		isStored := e.Seq > 0
		isWanted := s.Wants(e) && (isStored || s.Passing)
		if isWanted && !show(e) {
			return nil
		}
		if s.StopAtEnd && e.Seq >= head {
			return nil
		}
	}
	return nil
}

// entryBefore returns the number of the last entry that a watch passes over.
func entryBefore(ctx context.Context, history *snapshot.History, from events.Start) (uint64, error) {
	head := history.Head().Seq
	first, last := history.Span()
	if from.LatestRun {
		from.Run = last
	}
	switch {
	case head == 0, from.Now, from.Run > last:
		return head, nil
	case from.Seq > 0:
		return min(from.Seq-1, head), nil
	case from.Run > first:
		return history.Seq(ctx, snapshot.Point{Run: from.Run - 1})
	case !from.Time.IsZero():
		return history.Seq(ctx, snapshot.Point{Time: from.Time})
	}
	return 0, nil
}

// showByStack shows the events of many stacks, each line after its stack's name.
func showByStack(w io.Writer) func(events.Event) {
	displays := map[string]*display.Display{}
	return func(e events.Event) {
		if displays[e.Stack] == nil {
			displays[e.Stack] = display.New(view.Labelled(w, e.Stack), display.Lines)
		}
		displays[e.Stack].Show(e)
		if _, finished := e.Data.(events.RunFinished); finished {
			delete(displays, e.Stack)
		}
	}
}
