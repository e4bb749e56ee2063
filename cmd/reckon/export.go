package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/reckon/reckon/engine/store"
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
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			s, err := a.openStored(ctx, access{})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, s.Close()) }()
			switch {
			case to != "":
				return a.copyStack(ctx, s.Stack, to, s.Name)
			case args[0] == "-":
				return a.exportToOutput(ctx, s.Stack)
			}
			sum, err := s.ExportFile(ctx, args[0])
			if err != nil {
				return err
			}
			return a.reportCopy(copyDocument{Summary: sum, To: args[0], Added: sum.Head.Seq - sum.First + 1})
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "the `folder` or nats:// URL of another state, in place of a file")
	return cmd
}

// fileOrState accepts one file, or else the flag that names a state.
func fileOrState(flag string, state *string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 1 || (len(args) == 1) == (*state != "") {
			return fmt.Errorf("give either one file or --%s", flag)
		}
		if len(args) == 0 {
			return nil
		}
		if info, err := os.Stat(args[0]); store.IsURL(args[0]) || err == nil && info.IsDir() {
			return fmt.Errorf("a folder or a URL is a state and not a file, so it goes after --%s", flag)
		}
		return nil
	}
}

func (a *app) exportToOutput(ctx context.Context, s *store.Stack) error {
	if f, ok := a.stdout.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return errors.New("an export is binary, and is not written to a terminal; name a file")
	}
	_, err := s.Export(ctx, a.stdout)
	return err
}

// copyStack restores from into a state, under a name.
func (a *app) copyStack(ctx context.Context, from *store.Stack, state, name string) error {
	st, err := a.openStoreAt(state)
	if err != nil {
		return err
	}
	defer st.Close()
	sum, added, err := st.Restore(ctx, name, from, a.writeOptions(ctx, name))
	if err != nil {
		return err
	}
	return a.reportCopy(copyDocument{Summary: sum, To: st.String(), As: name, Added: added})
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
