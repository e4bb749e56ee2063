package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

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
  reckon watch --nats nats://127.0.0.1:4222 --type run-finished --durable ci`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.watch(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.types, "type", nil, "show only events of this `type`, such as step-failed (repeatable)")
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
	shown, show := s, a.display.Show
	if f.once && len(s.Types) > 0 {
		s.Types = append(slices.Clip(s.Types), events.RunFinished{}.Type())
	}
	if len(s.Stacks) == 0 && !a.json() {
		show = showByStack(a.stdout)
	} else if len(s.Types) > 0 && !a.json() { // a moving block would wait for ends that never come
		show = display.New(a.stdout, display.Lines).Show
	}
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
			a.warnf("%v", err)
			continue
		} else if err != nil {
			return err
		}
		if shown.Wants(e) {
			show(e)
		}
		if _, finished := e.Data.(events.RunFinished); finished && f.once {
			stop()
		}
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return nil
}

func (a *app) subscription(f watchFlags) (s events.Subscription, err error) {
	s = events.Subscription{Types: f.types, Durable: f.durable, Passing: !f.noFollow.is(), StopAtEnd: f.noFollow.is()}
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
	switch from := f.from; {
	case from == "start", from == "" && len(s.Stacks) == 0 && s.StopAtEnd:
	case from == "now", from == "" && len(s.Stacks) == 0:
		s.From.Now = true
	case from == "latest", from == "":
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
		stack, err := a.openStored(ctx, access{creates: !s.StopAtEnd})
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		defer stack.Close()
		after, head, err := watchStart(ctx, stack, s.From)
		switch {
		case err != nil:
			yield(events.Event{}, err)
			return
		case s.StopAtEnd && after >= head:
			return
		case head == 0:
			a.notice("watching", "", fmt.Sprintf("stack %s in %s, which has had no run yet", stack.Name, stack.store))
		case !s.StopAtEnd:
			a.notice("watching", "", fmt.Sprintf("stack %s in %s", stack.Name, stack.store))
		}
		for e, err := range stack.store.Follow(ctx, stack.Name, after) {
			wanted := err != nil || s.Wants(e) && (s.Passing || e.Seq > 0)
			if wanted && !yield(e, err) || s.StopAtEnd && e.Seq >= head {
				return
			}
		}
	}
}

// watchStart returns the entry to follow after, and the journal's last.
func watchStart(ctx context.Context, stack *storedStack, from events.Start) (after, head uint64, err error) {
	h, err := stack.history(ctx)
	if err != nil || h.Head().Seq == 0 {
		return 0, 0, err
	}
	head = h.Head().Seq
	first, last := h.Span()
	if from.LatestRun {
		from.Run = last
	}
	switch {
	case from.Now, from.Run > last:
		after = head
	case from.Seq > 0:
		after = min(from.Seq-1, head)
	case from.Run > first:
		after, err = h.Seq(ctx, snapshot.Point{Run: from.Run - 1})
	case !from.Time.IsZero():
		after, err = h.Seq(ctx, snapshot.Point{Time: from.Time})
	}
	return after, head, err
}

// showByStack shows the events of many stacks, each line after its stack's name.
func showByStack(w io.Writer) func(events.Event) {
	displays := map[string]*display.Display{}
	var text strings.Builder
	return func(e events.Event) {
		if displays[e.Stack] == nil {
			displays[e.Stack] = display.New(&text, display.Lines)
		}
		text.Reset()
		displays[e.Stack].Show(e)
		for line := range strings.Lines(text.String()) {
			if line != "\n" {
				_, _ = fmt.Fprintf(w, "[%s] %s", view.Clean(e.Stack), line)
			}
		}
		if _, finished := e.Data.(events.RunFinished); finished {
			delete(displays, e.Stack)
		}
	}
}
