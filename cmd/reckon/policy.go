package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/policy"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/actor"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

// policyFlags name the packs that a command is given.
type policyFlags struct {
	dirs   []string
	config string
}

func (f *policyFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.dirs, "policy-pack", nil, "check the plan against the pack in this `folder` too (repeatable)")
	f.addConfig(cmd)
}

func (f *policyFlags) addConfig(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "policy-config", "", "a `file` with settings and levels for the packs, by name")
}

func newPolicyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Test policy packs, and manage those that a stack requires",
		Long: `A policy pack is a folder of rules, written in CEL, that a plan must keep. One
that a stack requires is kept in its journal, and applies to whoever runs it.`,
		Example: `  reckon policy test policies/starter
  reckon policy require -s shop policies/starter`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newPolicyTestCommand(a), newPolicyRequireCommand(a), newPolicyRemoveCommand(a), newPolicyListCommand(a))
	cmd.AddCommand(newRequireSignatureCommand(a), newAllowUnsignedCommand(a))
	return cmd
}

func newPolicyTestCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "test FOLDER...",
		Short:   "Run the tests of policy packs",
		Example: "  reckon policy test policies/starter",
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, dirs []string) error { return a.testPacks(cmd.Context(), dirs) },
	}
}

func (a *app) testPacks(ctx context.Context, dirs []string) (err error) {
	all := []policy.Outcome{}
	for _, dir := range dirs {
		outcomes, err := policy.Test(ctx, dir)
		if err != nil {
			return err
		}
		all = append(all, outcomes...)
	}
	var text strings.Builder
	failed := 0
	for _, o := range all {
		if len(o.Failures) == 0 {
			fmt.Fprintf(&text, "ok    %s\n", view.Clean(o.Name))
			continue
		}
		failed++
		fmt.Fprintf(&text, "FAIL  %s (%s)\n", view.Clean(o.Name), view.Clean(o.Pos.String()))
		for _, failure := range o.Failures {
			fmt.Fprintf(&text, "      %s\n", view.Clean(failure))
		}
	}
	if a.json() {
		err = a.printJSON(map[string]any{"tests": all})
	} else {
		err = a.print(fmt.Sprintf("%s\n%d passed, %d failed\n", &text, len(all)-failed, failed))
	}
	if err == nil && failed > 0 {
		return exitFailed
	}
	return err
}

func newPolicyRequireCommand(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "require FOLDER",
		Short: "Make every run of the stack keep a pack's rules",
		Long: `Require copies a pack and its settings into the stack's journal, in place of any
pack of the same name. No flag of a later run can loosen it.`,
		Example: `  reckon policy require -s shop policies/starter --policy-config prod.yaml -m "audit finding 12"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			ctx := cmd.Context()
			packs, err := workspace.LoadPolicies(dirs, a.policy.config)
			if err != nil {
				return err
			}
			if dryRun {
				return a.printPacks(packs)
			}
			a.actor.Revision = actor.Revision(ctx, dirs...)
			return a.withStack(ctx, workspace.Access{Write: true, Create: true}, func(stack *workspace.Stack) error {
				return a.run(stack, func() (engine.Result, error) { return stack.RequirePolicy(ctx, packs[0]) })
			})
		},
	}
	a.policy.addConfig(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the rules and settings that would be required, and change nothing")
	return cmd
}

func newPolicyRemoveCommand(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Stop requiring a pack, by a run that stays in the history",
		Example: `  reckon policy remove -s shop starter -m "replaced by the platform pack"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if dryRun {
				return a.printRequiredPack(ctx, args[0])
			}
			return a.withStack(ctx, workspace.Access{Write: true}, func(stack *workspace.Stack) error {
				return a.run(stack, func() (engine.Result, error) { return stack.RemovePolicy(ctx, args[0]) })
			})
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the rules that would no longer apply, and change nothing")
	return cmd
}

func (a *app) printRequiredPack(ctx context.Context, name string) error {
	packs, err := a.requiredPacks(ctx)
	if err != nil {
		return err
	}
	packs = slices.DeleteFunc(packs, func(p *policy.Pack) bool { return p.Name != name })
	if len(packs) == 0 {
		return &engine.NoPolicyError{Stack: a.stack, Pack: name}
	}
	return a.printPacks(packs)
}

func (a *app) requiredPacks(ctx context.Context) ([]*policy.Pack, error) {
	state, err := a.readState(ctx, snapshot.Point{})
	if err != nil {
		return nil, err
	}
	return policy.Required(state)
}

func newPolicyListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "Show the packs and the signers that the stack requires",
		Example: "  reckon policy list -s shop",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			state, err := a.readState(cmd.Context(), snapshot.Point{})
			if err != nil {
				return err
			}
			packs, errPacks := policy.Required(state)
			signers, errSigners := engine.RequiredSigners(state)
			if err := errors.Join(errPacks, errSigners); err != nil {
				return err
			}
			if signers == nil {
				return a.printPacks(packs)
			}
			return a.printPacks(packs, signers.Names()...)
		},
	}
}

// printPacks prints packs, and before them the signers of whom one must sign, if any must.
func (a *app) printPacks(packs []*policy.Pack, signers ...string) error {
	if a.json() {
		return a.printJSON(struct {
			Packs   []*policy.Pack `json:"packs"`
			Signers []string       `json:"signers,omitempty"`
		}{append([]*policy.Pack{}, packs...), signers})
	}
	if len(signers) > 0 {
		_ = a.print("Each run must be signed by one of: " + view.Clean(strings.Join(signers, ", ")) + "\n")
	}
	if len(packs) == 0 {
		return a.print("The stack requires no policy pack.\n")
	}
	var sections []string
	for _, p := range packs {
		title := p.Name + " " + p.Version
		for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
			value, _ := json.Marshal(p.Settings[name])
			title += fmt.Sprintf(", %s=%s", name, value)
		}
		rows := make([][]string, len(p.Rules))
		for i, r := range p.Rules {
			rows[i] = []string{r.Name, string(r.Level), r.Description}
		}
		sections = append(sections, view.Clean(title)+"\n"+a.style().Table([]string{"RULE", "LEVEL", "DESCRIPTION"}, rows))
	}
	return a.print(strings.Join(sections, "\n"))
}
