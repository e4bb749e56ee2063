package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// blameWidth is how much of a value fits on a line of blame.
const blameWidth = 60

func newBlameCommand(a *app) *cobra.Command {
	var f pastFlags
	cmd := &cobra.Command{
		Use:   "blame KEY",
		Short: "Show the run and operator that last changed each field of a resource",
		Long: `Blame lists the fields that a resource was deployed with. Long values are cut;
-o json has them whole. A replacement counts as setting every field.

` + pointHelp,
		Example: `  reckon blame -s shop deploy/web
  reckon blame -s shop cm/settings --at 14:05`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeKeys,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.readPast(ctx, &f, func(p *past) error {
				s, err := p.stateAt(ctx, f.at)
				if err != nil {
					return err
				}
				key, err := keys.One(args[0], keysIn(s))
				if err != nil {
					return fmt.Errorf("at %s, %w", momentOf(s), err)
				}
				origins, err := p.Blame(ctx, s, key, p.reveal)
				if err != nil {
					return err
				}
				if a.json() {
					return a.printJSON(map[string]any{"stack": p.name, "key": key, "at": momentOf(s), "fields": origins})
				}
				return a.print(filledTable(a.style(), []string{"RUN", "TIME", "OPERATOR", "FIELD"}, originRows(origins)))
			})
		},
	}
	f.addAt(cmd, a)
	f.addShowSecrets(cmd)
	f.addArchive(cmd)
	return cmd
}

func originRows(origins []snapshot.Origin) [][]string {
	rows := make([][]string, len(origins))
	for i, o := range origins {
		run := fmt.Sprint(o.Run)
		if o.Run == 0 {
			run = "compacted"
		}
		value := resource.SecretMask
		if _, sealed := o.Value.(resource.Sealed); !sealed {
			var text strings.Builder
			enc := json.NewEncoder(&text)
			enc.SetEscapeHTML(false)
			_ = enc.Encode(o.Value) // A number that JSON cannot spell is left blank.
			value = ansi.Truncate(strings.TrimSpace(text.String()), blameWidth, "…")
		}
		if o.Drift != nil {
			value += "  # drifted"
		}
		if o.Drift != nil && o.Drift.Manager != "" {
			value += ", set by " + o.Drift.Manager
		}
		rows[i] = []string{run, localTime(o.Time), o.Actor.Operator, o.Path + ": " + value}
	}
	return rows
}
