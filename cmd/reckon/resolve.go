package main

import (
	"errors"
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
		Use:   "resolve KEY... (--done | --absent | --id ID) | KEY=ANSWER...",
		Short: "Say what became of a step in doubt",
		Long: `A step is in doubt when a run died during a call whose outcome cannot be looked
up, such as a command or a provider's create. Find out yourself, answer with
resolve, and apply again. Status lists the steps and the commands to type.

To give different answers at once, write each as KEY=done, KEY=absent or KEY=ID.
If one is refused, none is recorded.`,
		Example: `  reckon resolve -s shop migrate --done
  reckon resolve -s shop migrate --absent
  reckon resolve -s shop bucket --id shop-assets-7f3a
  reckon resolve -s shop migrate=done vpc=vpc-0a1b2c3d subnet=absent`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeDoubts,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			resolutions, err := resolutionsOf(args, answer)
			if err != nil {
				return err
			}
			return a.withStack(ctx, workspace.Access{Write: true}, func(stack *workspace.Stack) error {
				return a.run(stack, func() (engine.Result, error) {
					return stack.ResolveAll(ctx, resolutions, engine.Options{})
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

// resolutionsOf returns the answers on a command line. If the flags give one, it is for
// every argument. Otherwise each argument brings its own.
func resolutionsOf(args []string, flagged engine.Answer) ([]engine.Resolution, error) {
	if flagged.ID != "" && len(args) > 1 {
		return nil, errors.New("--id names the object of one step; for several, write each as KEY=ID")
	}
	byFlags := flagged.Done || flagged.Absent || flagged.ID != ""
	resolutions := make([]engine.Resolution, len(args))
	for i, arg := range args {
		r := engine.Resolution{Pattern: arg, Answer: flagged}
		if !byFlags {
			var word string
			r.Pattern, word, _ = strings.Cut(arg, "=")
			r.Done = word == "done"
			r.Absent = word == "absent"
			if !r.Done && !r.Absent {
				r.ID = word
			}
		}
		resolutions[i] = r
	}
	return resolutions, nil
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

// addressOf returns what a later command needs to reach the same stack.
func (a *app) addressOf(stack string) view.Address {
	return view.Address{Stack: stack, State: a.stateArgument(), Kubeconfig: a.cluster.Kubeconfig, Context: a.cluster.Context}
}

// replies returns the commands that answer a step in doubt, ready for a shell.
func (a *app) replies(stack string, d engine.Doubt) []view.Reply {
	return a.addressOf(stack).Replies(d)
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
