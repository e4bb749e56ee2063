package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
)

// compare prints how the stack that --with names differs from the one to work on.
func (a *app) compare(ctx context.Context, f *diffFlags) error {
	otherName := f.with
	if a.project != nil {
		otherName = a.project.Stack(otherName)
	}
	var comparison workspace.Comparison
	err := a.withStackName(func(ws *workspace.Workspace, name string) error {
		return useJournal(ctx, ws, name, func(one *workspace.Journal) error {
			return useJournal(ctx, ws, otherName, func(other *workspace.Journal) (err error) {
				comparison, err = workspace.Compare(ctx, one, other, workspace.CompareOptions{Sources: f.sources, Reveal: f.showSecrets})
				return err
			})
		})
	})
	if err != nil {
		return err
	}

	if a.json() {
		err = a.printJSON(struct {
			Stack string `json:"stack"`
			With  string `json:"with"`
			workspace.Comparison
		}{a.stack, otherName, comparison})
	} else {
		err = a.print(comparisonText(a.style(), a.stack, otherName, comparison))
	}
	if err == nil && f.exitCode && comparison.Differs() {
		return exitChanges
	}
	return err
}

func comparisonText(style view.Style, one, other string, c workspace.Comparison) string {
	if !c.Differs() {
		return fmt.Sprintf("Nothing differs between %s and %s.\n", one, other)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "From %s to %s:\n", one, other)
	if len(c.Charts) > 0 {
		text.WriteString("\n")
	}
	for _, chart := range c.Charts {
		text.WriteString(view.Clean(chartChangeText(chart)) + "\n")
	}
	for _, values := range c.Values {
		fmt.Fprintf(&text, "\nvalues of %s\n%s", view.Clean(values.Source), style.Diff("    ", values.Diff))
	}
	for _, object := range c.Objects {
		key := view.Clean(string(object.Key))
		switch object.Action {
		case "create":
			fmt.Fprintf(&text, "\n%s is only in %s\n", key, other)
		case "delete":
			fmt.Fprintf(&text, "\n%s is only in %s\n", key, one)
		default:
			fmt.Fprintf(&text, "\n%s\n%s", key, style.Diff("    ", object.Diff))
		}
	}
	return text.String()
}
