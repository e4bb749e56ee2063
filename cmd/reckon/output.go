package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal/resource"
)

func newOutputCommand(a *app) *cobra.Command {
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "output [NAME]",
		Short: "Print the outputs that reckon.yaml declares",
		Long: `Output prints the stack's outputs as its last run left them. With a name it prints
that value alone, for a script. It needs a key only for --show-secrets.`,
		Example: `  reckon output -s shop
  reckon output -s shop password --show-secrets`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeOutputs,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			s, err := a.open(cmd.Context(), access{})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, s.Close()) }()
			var ring resource.Keyring
			if showSecrets {
				if ring, err = s.Keyring(); err != nil {
					return err
				}
			}
			outputs, err := outputsOf(s.State(), ring)
			switch outputs = resource.RevealBody(outputs); {
			case err != nil:
				return err
			case outputs == nil:
				return fmt.Errorf("stack %s has no outputs; declare them under outputs in reckon.yaml, and apply it", s.name)
			case len(args) == 0:
				return a.printValues("OUTPUT", outputs)
			}
			value, ok := outputs[args[0]]
			if !ok {
				var names []resource.Key
				for name := range outputs {
					names = append(names, resource.Key(name))
				}
				return fmt.Errorf("stack %s has no output %q%s", s.name, args[0], keys.Suggest(args[0], names))
			}
			return a.printValue(args[0], value)
		},
	}
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "print secret values in clear")
	return cmd
}

func (a *app) printValues(heading string, values resource.Body) error {
	if a.json() {
		return a.printJSON(values)
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		rows = append(rows, []string{name, outputText(values[name])})
	}
	return a.print(a.style().Table([]string{heading, "VALUE"}, rows))
}

// printValue prints one value for a script, which must never take a mask for it.
func (a *app) printValue(name string, value any) error {
	switch {
	case resource.Contains[resource.Secret](value) || resource.Contains[resource.Sealed](value):
		return fmt.Errorf("%s is secret; pass --show-secrets to print it", name)
	case a.json():
		return a.printJSON(value)
	case isTerminal(a.stdout):
		return a.print(view.CleanLines(outputText(value)) + "\n")
	}
	return a.print(outputText(value) + "\n")
}
