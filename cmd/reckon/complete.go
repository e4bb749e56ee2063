package main

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

// completedRuns is how many of the latest runs the shell is offered.
const completedRuns = 30

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

// offer returns the candidates that start with what was typed. One that a shell
// could not show is left out, and a failure offers nothing.
func offer(typed string, candidates []string) ([]string, cobra.ShellCompDirective) {
	return slices.Compact(slices.DeleteFunc(candidates, func(c string) bool {
		return !strings.HasPrefix(c, typed) || strings.Contains(c, "\n") || view.CleanLines(c) != c
	})), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) completeStacks(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	a.readEnvironment()
	st, err := a.openStore()
	if err != nil {
		return offer(typed, nil)
	}
	defer st.Close()
	names, _ := st.List(cmd.Context())
	return offer(typed, names)
}

// completeFromHistory offers what list finds in the stack's history.
func (a *app) completeFromHistory(cmd *cobra.Command, typed string, list func(*snapshot.History) []string) ([]string, cobra.ShellCompDirective) {
	if err := a.start(cmd); err != nil { // only now are the flags parsed
		return offer(typed, nil)
	}
	s, err := a.openStored(cmd.Context(), access{})
	if err != nil {
		return offer(typed, nil)
	}
	defer s.Close()
	history, err := s.history(cmd.Context())
	if err != nil {
		return offer(typed, nil)
	}
	return offer(typed, list(history))
}

func (a *app) completeFromState(cmd *cobra.Command, typed string, list func(*snapshot.State) []string) ([]string, cobra.ShellCompDirective) {
	return a.completeFromHistory(cmd, typed, func(h *snapshot.History) []string {
		if state, err := h.StateAt(cmd.Context(), snapshot.Point{}); err == nil {
			return list(state)
		}
		return nil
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
	return a.completeFromState(cmd, typed, func(state *snapshot.State) []string {
		outputs, _ := outputsOf(state, nil)
		return slices.Sorted(maps.Keys(outputs))
	})
}

func (a *app) completeSettings(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if err := a.start(cmd); err != nil || a.project == nil || len(args) > 0 {
		return offer(typed, nil)
	}
	return offer(typed, a.project.For(a.stack).Keys())
}
