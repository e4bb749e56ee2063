package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

func newShowCommand(a *app) *cobra.Command {
	var f pastFlags
	var values bool
	cmd := &cobra.Command{
		Use:   "show [KEY]",
		Short: "Show the stack, or one resource, as it was at any point",
		Long: `Show replays the journal up to a point. With a key, which may be short, as in
deploy/web, or a glob, it prints inputs and outputs. With --values it prints the
values that each chart was given, or those of the source that is named.

` + pointHelp,
		Example: `  reckon show -s shop --at 14:05
  reckon show -s shop deploy/web --at 7
  reckon show -s shop --values web --at 7`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeKeys,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.readPast(cmd.Context(), &f, func(p *past) error {
				s, err := p.stateAt(cmd.Context(), f.at)
				if err != nil {
					return err
				}
				if values {
					return a.showValues(cmd.Context(), p, s, args)
				}
				return a.show(p, s, args)
			})
		},
	}
	cmd.Flags().BoolVar(&values, "values", false, "print the values of charts, with secrets masked; it needs the stack's key")
	f.addAt(cmd, a)
	f.addShowSecrets(cmd)
	f.addArchive(cmd)
	return cmd
}

func (a *app) show(p *past, s *snapshot.State, patterns []string) (err error) {
	list := s.Resources()
	detailed := len(patterns) > 0
	if detailed {
		found, err := keys.Match(patterns[0], keysIn(s))
		if err != nil {
			return fmt.Errorf("at %s, %w", momentOf(s), err)
		}
		list = slices.DeleteFunc(list, func(r snapshot.Resource) bool {
			_, wanted := slices.BinarySearch(found, r.Key)
			return !wanted
		})
	}
	if detailed || a.json() {
		for i := range list {
			list[i], err = s.Detail(list[i], p.reveal)
			if err != nil {
				return err
			}
		}
	}
	if a.json() {
		return a.printJSON(map[string]any{"stack": p.name, "at": momentOf(s), "resources": list})
	}
	headline := fmt.Sprintf("Stack %s at %s", p.name, momentOf(s))
	if detailed {
		return a.printResources(headline, list)
	}
	if len(list) == 0 {
		return a.print(headline + " held nothing.\n")
	}
	rows := make([][]string, len(list))
	for i, r := range list {
		rows[i] = []string{string(r.Key), r.Type, strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Pending)), r.ID}
	}
	return a.print(headline + ":\n" + filledTable(a.style(), []string{"RESOURCE", "TYPE", "STATUS", "ID"}, rows))
}

// printResources prints a YAML document for each.
func (a *app) printResources(headline string, list []snapshot.Resource) error {
	documents := make([]string, len(list))
	for i, r := range list {
		bodies := shownBodies{Inputs: r.Inputs, Outputs: r.Outputs}
		r.Inputs = nil
		r.Outputs = nil
		for _, part := range []any{r, bodies} {
			text, err := yaml.Marshal(part)
			if err != nil {
				return fmt.Errorf("%s: %w", r.Key, err)
			}
			documents[i] += strings.TrimPrefix(string(text), "{}\n")
		}
	}
	return a.print(view.CleanLines("# " + headline + "\n" + strings.Join(documents, "---\n")))
}

// shownBodies is the long part of a resource, which is printed last.
type shownBodies struct {
	Inputs  map[string]any `json:"inputs,omitempty"`
	Outputs map[string]any `json:"outputs,omitempty"`
}
