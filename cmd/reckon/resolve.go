package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
)

func newResolveCommand(a *app) *cobra.Command {
	var answer engine.Answer
	cmd := &cobra.Command{
		Use:   "resolve KEY (--done | --absent | --id ID)",
		Short: "Say what became of a step in doubt",
		Long: `A step is in doubt when a run died during a call whose outcome cannot be looked
up, such as a command or a provider's create. Find out yourself, answer with
resolve, and apply again. Status lists the steps and the commands to type.`,
		Example: `  reckon resolve -s shop migrate --done
  reckon resolve -s shop migrate --absent
  reckon resolve -s shop bucket --id shop-assets-7f3a`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeDoubts,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withStack(ctx, workspace.Access{Write: true}, func(stack *workspace.Stack) error {
				return a.run(stack, func() (engine.Result, error) {
					return stack.Resolve(ctx, args[0], answer, engine.Options{})
				})
			})
		},
	}
	cmd.Flags().BoolVar(&answer.Done, "done", false, "it took effect, so it is not done again")
	cmd.Flags().BoolVar(&answer.Absent, "absent", false, "it did not take effect, so the next apply does it")
	cmd.Flags().StringVar(&answer.ID, "id", "", "it made the object with this `id`, which the stack takes in")
	cmd.Flags().BoolVar(&answer.Force, "force", false, "with --id, take the object even if the next apply would replace or rename it")
	return cmd
}

// stateArgument returns what a command that is offered to be pasted must be given
// as --state, which is nothing if the environment says it.
func (a *app) stateArgument() string {
	switch {
	case a.state == os.Getenv("RECKON_STATE"):
		return ""
	case store.IsNATS(a.state):
		return a.natsOptions(a.state).String() // This leaves the credentials out.
	}
	return a.state
}

// replies returns the commands that answer a step in doubt, ready for a shell.
func (a *app) replies(stack string, d engine.Doubt) []view.Reply {
	return view.Address{Stack: stack, State: a.stateArgument()}.Replies(d)
}

// doubtsText says what is known of each step in doubt, and how to answer.
func (a *app) doubtsText(stack string, doubts []engine.Doubt) string {
	var b strings.Builder
	for _, d := range doubts {
		fmt.Fprintf(&b, "\n%s is in doubt: %s.\n", view.Clean(string(d.Key)), view.Clean(d.Cause))
		if d.Run != 0 {
			fmt.Fprintf(&b, "Run %d began to %s it at %s. Find out what happened, and answer:\n", d.Run, verbOf(d), d.Time.Local().Format(time.DateTime))
		}
		for _, r := range a.replies(stack, d) {
			fmt.Fprintf(&b, "  %-22s%s\n", r.When+":", view.Clean(r.Command))
		}
	}
	return b.String()
}

// verbOf names what the step in doubt was doing. A create that makes no object is a command.
func verbOf(d engine.Doubt) journal.Verb {
	if d.Verb == journal.Create && !d.NeedsID {
		return "run"
	}
	return d.Verb
}
