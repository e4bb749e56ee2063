package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
)

func newRestoreCommand(a *app) *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "restore (FILE | --from STATE)",
		Short: "Bring a stack in from an export, a folder or NATS",
		Long: `Restore checks the whole source, and then copies it into the state. It never
overwrites: the stack must be new there, or hold the start of the same history.
If it is interrupted, run it again. FILE may be - for standard input.

The copy owns the same objects as the original, so deploy from only one.`,
		Example: `  reckon restore -s shop shop.reckon
  reckon restore -s shop --from nats://nats.example.com:4222`,
		Args: fileOrState("from", &from),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := a.stackName()
			if err != nil {
				return err
			}
			if from != "" {
				return a.restoreFromState(cmd.Context(), from, name)
			}
			return a.restoreFromFile(cmd.Context(), args[0], name)
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "another `state`, written as for --state, in place of a file")
	return cmd
}

func (a *app) restoreFromState(ctx context.Context, state, name string) error {
	return a.withWorkspaceAt(state, func(source *workspace.Workspace) error {
		return useJournal(ctx, source, name, func(from *workspace.Journal) error {
			return a.copyJournal(ctx, from, a.state, name)
		})
	})
}

func (a *app) restoreFromFile(ctx context.Context, path, name string) error {
	in := a.stdin
	where := "standard input"
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		in = f
		where = path
	}
	export, err := rereadable(in)
	if err != nil {
		return fmt.Errorf("read %s: %w", where, err)
	}
	from, err := workspace.OpenArchive(export, a.workspaceOptions())
	if err != nil {
		return fmt.Errorf("read %s: %w", where, err)
	}
	return a.copyJournal(ctx, from, a.state, name)
}

// rereadable holds what comes from a pipe in memory, since it is read twice.
func rereadable(in io.Reader) (io.ReaderAt, error) {
	if f, ok := in.(*os.File); ok {
		info, err := f.Stat()
		if err == nil && info.Mode().IsRegular() {
			return f, nil
		}
	}
	data, err := io.ReadAll(in)
	return bytes.NewReader(data), err
}
