package main

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

// completedRuns is how many of the latest runs the shell is offered.
const completedRuns = 30

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

// offer returns the candidates that start with what was typed. One that a shell
// could not show is left out.
func offer(typed string, candidates []string) ([]string, cobra.ShellCompDirective) {
	offered := slices.DeleteFunc(candidates, func(candidate string) bool {
		isPlainLine := !strings.Contains(candidate, "\n") && view.CleanLines(candidate) == candidate
		return !isPlainLine || !strings.HasPrefix(candidate, typed)
	})
	return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeStacks, like every completion, offers nothing if it fails.
func (a *app) completeStacks(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	a.readEnvironment()
	var names []string
	_ = a.withWorkspace(func(ws *workspace.Workspace) (err error) {
		names, err = ws.Names(cmd.Context())
		return err
	})
	return offer(typed, names)
}

// completeFromHistory offers what list finds in the stack's history.
func (a *app) completeFromHistory(cmd *cobra.Command, typed string, list func(*snapshot.History) []string) ([]string, cobra.ShellCompDirective) {
	// The flags of the command that is being completed are parsed only now.
	if err := a.start(cmd); err != nil {
		return offer(typed, nil)
	}
	var candidates []string
	_ = a.readPast(cmd.Context(), &pastFlags{}, func(p *past) error {
		candidates = list(p.History)
		return nil
	})
	return offer(typed, candidates)
}

func (a *app) completeFromState(cmd *cobra.Command, typed string, list func(*snapshot.State) []string) ([]string, cobra.ShellCompDirective) {
	return a.completeFromHistory(cmd, typed, func(h *snapshot.History) []string {
		state, err := h.StateAt(cmd.Context(), snapshot.Point{})
		if err != nil {
			return nil
		}
		return list(state)
	})
}

func (a *app) completeKeys(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeFromState(cmd, typed, func(state *snapshot.State) (keys []string) {
		for _, o := range state.Objects() {
			keys = append(keys, string(o.Key))
		}
		return keys
	})
}

func (a *app) completeDoubts(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeFromState(cmd, typed, func(state *snapshot.State) (keys []string) {
		for _, d := range engine.Doubts(state) {
			keys = append(keys, string(d.Key))
		}
		return keys
	})
}

func (a *app) completeRuns(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeFromHistory(cmd, typed, func(h *snapshot.History) (runs []string) {
		for run, err := range h.Runs(cmd.Context(), 0) {
			if err != nil || len(runs) == completedRuns {
				break
			}
			about := strings.TrimSpace(string(run.Command) + " " + string(run.Result) + " " + view.Clean(run.Actor.Message))
			runs = append(runs, cobra.CompletionWithDesc(strconv.Itoa(run.Number), about))
		}
		return runs
	})
}

func (a *app) completeOutputs(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if err := a.start(cmd); err != nil {
		return offer(typed, nil)
	}
	status, err := a.readStatus(cmd.Context())
	if err != nil {
		return offer(typed, nil)
	}
	return offer(typed, slices.Sorted(maps.Keys(status.Outputs)))
}

func (a *app) completeSettings(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	err := a.start(cmd)
	if err != nil || a.project == nil || len(args) > 0 {
		return offer(typed, nil)
	}
	return offer(typed, a.project.For(a.stack).Keys())
}
