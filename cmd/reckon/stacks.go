package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
)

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
			isWanted := func(workspace.Summary) bool { return true }
			if cmd.Flags().Changed("older-than") {
				idle, err := parseIdleTime(olderThan)
				if err != nil {
					return err
				}
				isWanted = func(s workspace.Summary) bool {
					return s.Error != "" || s.AbandonedBefore(time.Now().Add(-idle))
				}
			}
			return a.withWorkspace(func(ws *workspace.Workspace) error {
				summaries, err := ws.List(cmd.Context(), strings.Join(args, ""))
				if err != nil {
					return err
				}
				summaries = slices.DeleteFunc(summaries, func(s workspace.Summary) bool { return !isWanted(s) })
				return a.printStacks(ws.String(), summaries)
			})
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "list only stacks that hold something and have not run for this `time`, such as 12h, 7d or 2w")
	return cmd
}

var daysOrWeeks = regexp.MustCompile(`^(\d{1,4})([dw])$`)

func parseIdleTime(text string) (time.Duration, error) {
	m := daysOrWeeks.FindStringSubmatch(text)
	if m != nil {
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

// printStacks fails if a stack could not be read, after printing the others.
func (a *app) printStacks(state string, rows []workspace.Summary) error {
	var names strings.Builder
	var table [][]string
	var unread []error
	header := []string{"STACK", "RESOURCES", "LAST RUN", "RESULT", "TIME", "OPERATOR", "HEALTH"}
	withCharts := slices.ContainsFunc(rows, func(r workspace.Summary) bool { return len(r.Releases) > 0 })
	if withCharts {
		header = append(header, "CHARTS")
	}
	for _, r := range rows {
		if r.Error != "" {
			unread = append(unread, fmt.Errorf("stack %s: %s", r.Stack, r.Error))
			continue
		}
		run := r.LastRun
		names.WriteString(r.Stack + "\n")
		table = append(table, []string{
			r.Stack, strconv.Itoa(r.Resources), fmt.Sprintf("%d %s", run.Number, run.Command), string(run.Result),
			run.Ended.Local().Format(time.DateTime), run.Actor.Operator, string(r.Health),
		})
		if withCharts {
			table[len(table)-1] = append(table[len(table)-1], releasesText(r.Releases))
		}
	}
	var err error
	switch {
	case a.json():
		err = a.printJSON(struct {
			State  string              `json:"state"`
			Stacks []workspace.Summary `json:"stacks"`
		}{state, rows})
	case a.output != textFormat:
		err = a.print(names.String())
	case len(rows) == 0:
		a.note("no stacks were found in " + state)
	default:
		err = a.print(a.style().Table(header, table))
	}
	return errors.Join(append(unread, err)...)
}
