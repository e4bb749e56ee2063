package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
)

func newExportCommand(a *app) *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "export (FILE | --to STATE)",
		Short: "Copy a stack's whole history to a file, a folder or NATS",
		Long: `Export checks the stack's journal and copies it. Secrets stay sealed, so it
needs no key, and the copy is of use only with one. It takes no lock, and
replaces nothing. FILE may be - for standard output.`,
		Example: `  reckon export -s shop shop.reckon
  reckon export -s shop --to nats://nats.example.com:4222`,
		Args: fileOrState("to", &to),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withJournal(ctx, func(j *workspace.Journal) error {
				switch {
				case to != "":
					return a.copyJournal(ctx, j, to, j.Name())
				case args[0] == "-":
					return a.exportToOutput(ctx, j)
				}
				return a.exportToFile(ctx, j, args[0])
			})
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "another `state`, written as for --state, in place of a file")
	return cmd
}

// fileOrState accepts one file, or else the flag that names a state.
func fileOrState(flag string, state *string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		onlyState := *state != "" && len(args) == 0
		onlyFile := *state == "" && len(args) == 1
		if onlyState {
			return nil
		}
		if !onlyFile {
			return fmt.Errorf("give either one file or --%s", flag)
		}
		info, err := os.Stat(args[0])
		isFolder := err == nil && info.IsDir()
		if isFolder || store.IsURL(args[0]) {
			return fmt.Errorf("a folder or a URL is a state and not a file, so it goes after --%s", flag)
		}
		return nil
	}
}

func (a *app) exportToOutput(ctx context.Context, j *workspace.Journal) error {
	if isTerminal(a.stdout) {
		return errors.New("an export is binary, and is not written to a terminal; name a file")
	}
	_, err := j.Export(ctx, a.stdout)
	return err
}

func (a *app) exportToFile(ctx context.Context, j *workspace.Journal, path string) error {
	summary, err := j.ExportFile(ctx, path)
	if err != nil {
		return err
	}
	return a.reportCopy(copyDocument{Summary: summary, To: path, Added: summary.Head.Seq - summary.First + 1})
}

// copyJournal restores a journal into a state, under a name.
func (a *app) copyJournal(ctx context.Context, from *workspace.Journal, state, name string) error {
	return a.withWorkspaceAt(state, func(ws *workspace.Workspace) error {
		summary, added, err := ws.Restore(ctx, name, from)
		if err != nil {
			return err
		}
		return a.reportCopy(copyDocument{Summary: summary, To: ws.String(), As: name, Added: added})
	})
}

type copyDocument struct {
	store.Summary
	// To is the file or the state that was written, and As the stack's name there.
	To    string `json:"to"`
	As    string `json:"as,omitempty"`
	Added uint64 `json:"added"`
}

func (a *app) reportCopy(doc copyDocument) error {
	if a.json() {
		return a.printJSON(doc)
	}
	headline := fmt.Sprintf("Copied stack %s to %s.\n", doc.Stack, view.Clean(doc.To))
	if doc.Added == 0 {
		headline = fmt.Sprintf("%s already has all of stack %s.\n", view.Clean(doc.To), doc.Stack)
	}
	facts := [][]string{
		{"Last run:", fmt.Sprint(doc.Runs)},
		{"Entries:", fmt.Sprintf("%d to %d, of which %d written now", doc.First, doc.Head.Seq, doc.Added)},
		{"Head:", doc.Head.Hash.String()},
	}
	if doc.As != "" && doc.As != doc.Stack {
		facts = append(facts, []string{"New name:", doc.As})
	}
	return a.print(headline + a.style().Table(nil, facts))
}
