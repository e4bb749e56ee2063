package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
)

// inputFlags name the input of plan, apply and graph.
type inputFlags struct{ files []string }

func (in *inputFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&in.files, "file", "f", nil, "a `file`, folder or URL to read, or - for standard input (repeatable)")
}

// paths returns what the flags name, for the run's git revision.
func (in *inputFlags) paths() []string { return in.files }

// source returns the input for the open stack.
func (in *inputFlags) source(context.Context, *app, *openStack, engine.Options) (spec.Source, error) {
	return nil, errors.New("this build has no loader for -f")
}
