package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
)

func newPlanCommand(a *app) *cobra.Command {
	f := runFlags{dryRun: true}
	var in inputFlags
	var out string
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would do",
		Long: `Plan compares the input with the stack and with what is live, and shows each
step and the fields that change. It takes no lock and writes nothing.

With -o markdown the plan is a comment for a pull request.`,
		Example: `  reckon plan -s shop -f manifests/
  reckon plan -s shop -f manifests/ --action delete,replace
  reckon plan -s shop -f manifests/ --out shop.plan -o markdown`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if out != "" {
				if err := a.ensureKey(cmd.Context()); err != nil {
					return err
				}
			}
			return a.operate(cmd, operation{
				flags: &f, access: access{creates: true}, plan: a.planInput(&in),
				after: func(p *engine.Plan) error { return savePlan(p, out) },
			})
		},
	}
	in.add(cmd)
	f.addInputRules(cmd, a)
	f.policy.add(cmd)
	a.addRuntimeFlags(cmd)
	f.preview.add(cmd, "")
	cmd.Flags().StringSliceVar(&f.preview.actions, "action", nil, "show only the steps with this `action`, such as delete or unchanged (repeatable)")
	cmd.Flags().BoolVar(&f.options.Offline, "offline", false, "compare with the journal alone, and contact no target")
	cmd.Flags().StringVar(&out, "out", "", "save the plan to this `file`, for apply --plan; its secrets are sealed")
	cmd.MarkFlagsMutuallyExclusive("offline", "out")
	completeFlag(cmd, "action", cobra.FixedCompletions(actionNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// addInputRules adds the flags that plan and apply share.
func (f *runFlags) addInputRules(cmd *cobra.Command, a *app) {
	f.addTargets(cmd, a)
	f.addConverging(cmd, a)
	f.addLooking(cmd)
	cmd.Flags().BoolVar(&f.options.RunHooks, "run-hooks", false, "run the hooks although the input is the same")
}

// planInput returns the planning of the input that the flags name.
func (a *app) planInput(in *inputFlags) func(context.Context, *openStack, engine.Options) (*engine.Plan, error) {
	return func(ctx context.Context, s *openStack, options engine.Options) (*engine.Plan, error) {
		source, err := in.source(ctx, a, s, options)
		if err != nil {
			return nil, err
		}
		return s.Plan(ctx, source, options)
	}
}

// ensureKey gets a key to seal a saved plan for, as the stack's first run would.
func (a *app) ensureKey(ctx context.Context) error {
	if _, err := store.FindKey(); !errors.Is(err, store.ErrNoKey) {
		return err
	}
	s, err := a.open(ctx, access{locked: true, creates: true})
	if err != nil {
		return err
	}
	return s.Close()
}

func savePlan(p *engine.Plan, path string) error {
	if path == "" || p.Forbidden() {
		return nil
	}
	data, err := p.Save()
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
