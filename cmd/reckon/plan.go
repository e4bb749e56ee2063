package main

import (
	"context"
	"errors"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func newPlanCommand(a *app) *cobra.Command {
	f := runFlags{dryRun: true}
	var in inputFlags
	var many fleetFlags
	var out string
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would do",
		Long: `Plan compares the input with the stack and with what is live, and shows each
step and the fields that change. It takes no lock and writes nothing.

With -o markdown the plan is a comment for a pull request.`,
		Example: `  reckon plan -s shop -f manifests/
  reckon plan -s shop -f manifests/ --action delete,replace
  reckon plan -s shop -f manifests/ --out shop.plan -o markdown
  reckon plan -s 'shop/prod-*'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			do := func(a *app) error { return a.plan(cmd, &f, &in, out) }
			return a.eachStack(cmd, stackCommand{flags: &many, run: &f, input: &in, do: do})
		},
	}
	in.add(cmd, a)
	f.addInputRules(cmd, a)
	a.policy.add(cmd)
	a.addRuntimeFlags(cmd)
	f.preview.add(cmd, "")
	addListFlag(cmd.Flags(), &f.preview.actions, "action", "show only the steps with this `action`, such as delete or unchanged (repeatable)")
	cmd.Flags().BoolVar(&f.options.Offline, "offline", false, "compare with the journal alone, and contact no target")
	cmd.Flags().StringVar(&out, "out", "", "save the plan to this `file`, for apply --plan; its secrets are sealed")
	cmd.MarkFlagsMutuallyExclusive("offline", "out")
	completeFlag(cmd, "action", cobra.FixedCompletions(actionNames(), cobra.ShellCompDirectiveNoFileComp))
	many.add(cmd)
	return cmd
}

// plan shows the plan of one stack, and saves it if out names a file.
func (a *app) plan(cmd *cobra.Command, f *runFlags, in *inputFlags, out string) error {
	op := operation{flags: f, access: workspace.Access{Create: true}, plan: a.planInput(in)}
	if out == "" {
		return a.operate(cmd, op)
	}
	err := a.withStackName(func(ws *workspace.Workspace, name string) error {
		return ws.EnsureKey(cmd.Context(), name)
	})
	if err != nil {
		return err
	}
	op.after = func(stack *workspace.Stack, p *engine.Plan) error { return savePlan(stack, p, out) }
	return a.operate(cmd, op)
}

// addInputRules adds the flags that plan and apply share.
func (f *runFlags) addInputRules(cmd *cobra.Command, a *app) {
	f.addTargets(cmd, a)
	f.addConverging(cmd, a)
	f.addLooking(cmd)
	f.addGuard(cmd)
	cmd.Flags().BoolFunc("stamp-tags", "tag providers' new objects, so that a lost create is found; the stack remembers it, and it is on for a new one",
		func(text string) error {
			on, err := strconv.ParseBool(text)
			f.options.StampTags = &on
			return err
		})
	cmd.Flags().BoolVar(&f.options.RunHooks, "run-hooks", false, "run the hooks although the input is the same")
}

// planInput returns the planner of the input that the flags name.
func (a *app) planInput(in *inputFlags) planner {
	return func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
		files, err := in.files(a.stdin)
		if err != nil {
			return nil, err
		}
		return stack.PlanFiles(ctx, files, options)
	}
}

func savePlan(stack *workspace.Stack, p *engine.Plan, path string) error {
	data, err := stack.SavePlan(p)
	if errors.Is(err, workspace.ErrForbidden) {
		return nil // The preview that follows shows why, and fails.
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
