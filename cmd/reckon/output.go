package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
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
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStack(cmd.Context(), workspace.Access{}, func(stack *workspace.Stack) error {
				outputs, err := stack.Outputs(showSecrets)
				switch {
				case err != nil:
					return err
				case outputs == nil:
					return fmt.Errorf("stack %s has no outputs; declare them under outputs in reckon.yaml, and apply it", stack.Name())
				case len(args) == 0:
					return a.printValues("OUTPUT", outputs)
				}
				return a.printOutput(stack.Name(), outputs, args[0])
			})
		},
	}
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "print secret values in clear")
	return cmd
}

func (a *app) printOutput(stack string, outputs resource.Body, name string) error {
	if value, exists := outputs[name]; exists {
		return a.printValue(name, value)
	}
	var names []resource.Key
	for other := range outputs {
		names = append(names, resource.Key(other))
	}
	return fmt.Errorf("stack %s has no output %q%s", stack, name, keys.Suggest(name, names))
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
