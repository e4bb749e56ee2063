package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/internal/view"
)

func newUpdateCommand(a *app) *cobra.Command {
	var options load.Options
	cmd := &cobra.Command{
		Use:   "update [SOURCE...]",
		Short: "Move the chart versions that reckon.lock pins",
		Long: `Update pins each chart that the project fetches to the newest version in its range,
and writes reckon.lock. It deploys nothing. It covers every stack in reckon.yaml,
or the one that -s names. Stacks that ask for the same range share one pin.`,
		Example: `  reckon update
  reckon update db -s staging`,
		ValidArgsFunction: a.completeSources,
		RunE: func(cmd *cobra.Command, sources []string) error {
			options.Project = a.project
			options.Sources = sources
			if cmd.Flags().Changed("stack") {
				options.Stack = a.stack
			}
			pinned, err := load.Update(cmd.Context(), options)
			if err != nil {
				return err
			}
			if a.json() {
				return a.printJSON(map[string]any{"charts": pinned})
			}
			return a.print(pinnedText(pinned))
		},
	}
	cmd.Flags().BoolVar(&options.PlainHTTP, "plain-http", false, "reach an OCI registry without TLS")
	return cmd
}

func pinnedText(pinned []load.Pinned) string {
	if len(pinned) == 0 {
		return "No chart is fetched by a version or a range, so there is nothing to pin.\n"
	}
	var text strings.Builder
	for _, p := range pinned {
		change := p.Version + ", as before"
		switch {
		case p.Was == "":
			change = p.Version + ", newly pinned"
		case p.Was != p.Version:
			change = p.Was + " → " + p.Version
		case p.Changed:
			change = p.Version + ", with a new digest"
		}
		text.WriteString(view.Clean(fmt.Sprintf("%s (%s): %s", p.Chart, cmp.Or(p.Range, "any version"), change)) + "\n")
	}
	return text.String()
}

// completeSources offers the names of the project's sources.
func (a *app) completeSources(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if err := a.start(cmd); err != nil || a.project == nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return offer(typed, a.project.SourceNames())
}
