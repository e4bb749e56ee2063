package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// stacksAtOnce is how many stacks are read at a time.
const stacksAtOnce = 8

func newStacksCommand(a *app) *cobra.Command {
	var olderThan string
	cmd := &cobra.Command{
		Use:   "stacks [PREFIX]",
		Short: "List the stacks in the state",
		Long: `Stacks lists every stack that has a history, or those whose names start with
PREFIX. With --older-than it lists those that are left to clean up: idle for
that long, and still holding something. With -o name it prints only names.`,
		Example: `  reckon stacks
  reckon stacks shop/pr- --older-than 14d -o name | xargs -r -n1 reckon destroy -y -s`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeStacks,
		Annotations:       formats("name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			keep := func(stackRow) bool { return true }
			if cmd.Flags().Changed("older-than") {
				idle, err := parseIdleTime(olderThan)
				if err != nil {
					return err
				}
				keep = func(row stackRow) bool { return row.abandonedBefore(time.Now().Add(-idle)) }
			}
			st, err := a.openStore()
			if err != nil {
				return err
			}
			defer st.Close()
			rows, err := stackRows(cmd.Context(), st, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return a.printStacks(st, slices.DeleteFunc(rows, func(row stackRow) bool { return row.Error == "" && !keep(row) }))
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "list only stacks that hold something and have not run for this `time`, such as 12h, 7d or 2w")
	return cmd
}

var daysOrWeeks = regexp.MustCompile(`^(\d{1,4})([dw])$`)

func parseIdleTime(text string) (time.Duration, error) {
	if m := daysOrWeeks.FindStringSubmatch(text); m != nil {
		days, _ := strconv.Atoi(m[1])
		if m[2] == "w" {
			days *= 7
		}
		return time.Duration(days) * 24 * time.Hour, nil
	}
	idle, err := time.ParseDuration(text)
	if err != nil || idle < 0 {
		return 0, fmt.Errorf("--older-than %q is not a length of time; write it like 90m, 12h, 7d or 2w", text)
	}
	return idle, nil
}

type stackRow struct {
	Stack     string `json:"stack"`
	Resources int    `json:"resources"`
	// Pending counts the calls with no known outcome, of which Doubts need an answer.
	Pending int           `json:"pending"`
	Doubts  int           `json:"doubts"`
	LastRun snapshot.Run  `json:"lastRun,omitzero"`
	Holder  *store.Holder `json:"holder,omitempty"`
	// Error says why the stack could not be read.
	Error string `json:"error,omitempty"`
}

func (r stackRow) abandonedBefore(t time.Time) bool {
	return r.Holder == nil && r.Resources+r.Pending > 0 && r.LastRun.Ended.Before(t)
}

func stackRows(ctx context.Context, st *store.Store, prefix string) ([]stackRow, error) {
	names, err := st.List(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	rows := make([]stackRow, len(names))
	var readers errgroup.Group
	readers.SetLimit(stacksAtOnce)
	for i, name := range names {
		readers.Go(func() (err error) {
			if rows[i], err = stackRowOf(ctx, st, name); err != nil {
				rows[i] = stackRow{Stack: name, Error: err.Error()}
			}
			return ctx.Err()
		})
	}
	return rows, readers.Wait()
}

func stackRowOf(ctx context.Context, st *store.Store, name string) (row stackRow, err error) {
	holder, err := st.Holder(ctx, name)
	if err != nil {
		return row, err
	}
	s, err := st.Read(ctx, name)
	if err != nil {
		return row, err
	}
	state, err := snapshot.Load(ctx, s.Log, s.Checkpoints)
	if err = errors.Join(err, s.Close()); err != nil {
		return row, err
	}
	row = stackRow{
		Stack: name, Resources: len(state.Objects()), Pending: len(state.Pending()), Doubts: len(engine.Doubts(state)),
		LastRun: state.LastRun(), Holder: holder,
	}
	if run := &row.LastRun; run.Result == journal.Running && !isAtWork(holder, *run) {
		run.Result = journal.Interrupted
	}
	return row, nil
}

// printStacks fails if a stack could not be read, after printing the others.
func (a *app) printStacks(st *store.Store, rows []stackRow) error {
	var names strings.Builder
	var table [][]string
	var unread []error
	for _, r := range rows {
		if r.Error != "" {
			unread = append(unread, fmt.Errorf("stack %s: %s", r.Stack, r.Error))
			continue
		}
		run := r.LastRun
		names.WriteString(r.Stack + "\n")
		table = append(table, []string{
			r.Stack, strconv.Itoa(r.Resources), fmt.Sprintf("%d %s", run.Number, run.Command), string(run.Result),
			run.Ended.Local().Format(time.DateTime), run.Actor.Operator,
		})
	}
	var err error
	switch {
	case a.json():
		err = a.printJSON(struct {
			State  string     `json:"state"`
			Stacks []stackRow `json:"stacks"`
		}{st.String(), rows})
	case a.output != textFormat:
		err = a.print(names.String())
	case len(rows) == 0:
		a.notice("note", "", "no stacks were found in "+st.String())
	default:
		err = a.print(a.style().Table([]string{"STACK", "RESOURCES", "LAST RUN", "RESULT", "TIME", "OPERATOR"}, table))
	}
	return errors.Join(append(unread, err)...)
}
