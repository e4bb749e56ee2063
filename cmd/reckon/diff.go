package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

type diffFlags struct {
	pastFlags
	keys, sources     []string
	with              string
	outputs, exitCode bool
}

func newDiffCommand(a *app) *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff {FROM [TO] | --with STACK}",
		Short: "Show what changed between two points in the history, or how two stacks differ",
		Long: `Diff compares what the stack held at two points, field by field. TO is the latest
unless it is given. A secret shows as changed, without its values.

With --with it compares two stacks as they are now: their charts' versions, their
values and their objects. That needs the keys of both.

` + pointHelp,
		Example: `  reckon diff -s shop 6 7
  reckon diff -s shop 14:00 14:10 --key deploy/web
  reckon diff -s shop 2d --exit-code
  reckon diff -s staging --with prod`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("with") {
				return cobra.ExactArgs(0)(cmd, args)
			}
			return cobra.RangeArgs(1, 2)(cmd, args)
		},
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("with") {
				return a.compare(cmd.Context(), &f)
			}
			args = append(args, "latest")
			return a.readPast(cmd.Context(), &f.pastFlags, func(p *past) error { return a.diff(cmd.Context(), p, args[0], args[1], &f) })
		},
	}
	cmd.Flags().StringArrayVar(&f.keys, "key", nil, "compare only the resources that this `key` or glob names; may be repeated")
	cmd.Flags().BoolVar(&f.outputs, "outputs", false, "also compare what the targets answered")
	cmd.Flags().BoolVar(&f.exitCode, "exit-code", false, "exit with 2 if anything differs")
	f.addShowSecrets(cmd)
	f.addArchive(cmd)
	a.addSourceFlag(cmd, &f.sources)
	cmd.Flags().StringVar(&f.with, "with", "", "compare with another `stack`")
	for _, name := range []string{"key", "outputs", "archive"} {
		cmd.MarkFlagsMutuallyExclusive("with", name)
	}
	cmd.MarkFlagsMutuallyExclusive("source", "key")
	completeFlag(cmd, "with", a.completeStacks)
	completeFlag(cmd, "key", a.completeKeys)
	return cmd
}

func (a *app) diff(ctx context.Context, p *past, from, to string, f *diffFlags) error {
	before, err := p.stateAt(ctx, from)
	if err != nil {
		return err
	}
	after, err := p.stateAt(ctx, to)
	if err != nil {
		return err
	}
	options := snapshot.DiffOptions{Outputs: f.outputs, Reveal: p.reveal}
	for _, pattern := range f.keys {
		found, err := keys.Match(pattern, keysIn(before, after))
		if err != nil {
			return err
		}
		options.Keys = append(options.Keys, found...)
	}
	for _, name := range f.sources {
		found := append(before.KeysOfSource(name), after.KeysOfSource(name)...)
		if len(found) == 0 {
			return fmt.Errorf("stack %s had no source %q at either point", p.name, name)
		}
		options.Keys = append(options.Keys, found...)
	}
	slices.Sort(options.Keys)
	options.Keys = slices.Compact(options.Keys)
	changes, err := snapshot.Diff(before, after, options)
	if err != nil {
		return err
	}
	if err := a.printChanges(p.name, momentOf(before), momentOf(after), changes); err != nil {
		return err
	}
	if f.exitCode && len(changes) > 0 {
		return exitChanges
	}
	return nil
}

func (a *app) printChanges(stack string, from, to moment, changes []snapshot.Change) error {
	if a.json() {
		return a.printJSON(map[string]any{"stack": stack, "from": from, "to": to, "changes": changes})
	}
	if len(changes) == 0 {
		return a.print(fmt.Sprintf("Nothing differs between %s and %s.\n", from, to))
	}
	return a.print(fmt.Sprintf("From %s to %s:\n%s", from, to, changesText(a.style(), changes)))
}

func changesText(style view.Style, changes []snapshot.Change) string {
	var b strings.Builder
	for _, c := range changes {
		fmt.Fprintf(&b, "\n%s %s", c.Action, view.Clean(string(c.Key)))
		statusChanged := c.Was != "" && c.Status != "" && c.Was != c.Status
		if statusChanged {
			b.WriteString(view.Clean(fmt.Sprintf(" (%s → %s)", c.Was, c.Status)))
		}
		b.WriteString("\n" + style.Diff("    ", c.Diff))
		if len(c.Outputs) > 0 {
			b.WriteString("  outputs:\n" + style.Diff("    ", c.Outputs))
		}
	}
	return b.String()
}
