package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The groups of the help text.
const (
	deployGroup  = "deploy"
	repairGroup  = "repair"
	historyGroup = "history"
	manageGroup  = "manage"
)

// commands lists each group's commands, a line each.
var commands = []struct {
	group        cobra.Group
	constructors []func(*app) *cobra.Command
}{
	{cobra.Group{ID: deployGroup, Title: "Deploy:"}, []func(*app) *cobra.Command{
		newPlanCommand,
		newApplyCommand,
		newDestroyCommand,
		newTestCommand,
		newGraphCommand,
		newRenderCommand,
		newOutputCommand,
	}},
	{cobra.Group{ID: repairGroup, Title: "Repair and adopt:"}, []func(*app) *cobra.Command{
		newResumeCommand,
		newResolveCommand,
		newRollbackCommand,
		newRefreshCommand,
		newImportCommand,
		newForgetCommand,
	}},
	{cobra.Group{ID: historyGroup, Title: "Audit and follow:"}, []func(*app) *cobra.Command{
		newStatusCommand,
		newHistoryCommand,
		newShowCommand,
		newDiffCommand,
		newLogCommand,
		newBlameCommand,
		newQueryCommand,
		newVerifyCommand,
		newWatchCommand,
	}},
	{cobra.Group{ID: manageGroup, Title: "Manage:"}, []func(*app) *cobra.Command{
		newInitCommand,
		newConfigCommand,
		newUpdateCommand,
		newStacksCommand,
		newKeysCommand,
		newProvidersCommand,
		newExportCommand,
		newRestoreCommand,
		newPolicyCommand,
		newAgentCommand,
		newServeCommand,
		newRelayCommand,
		newCompactCommand,
		newVersionCommand,
	}},
}

func newRootCommand(a *app) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "reckon",
		Short: "Deploy through a journal, so that a crash loses nothing",
		Long: `reckon deploys Kubernetes manifests, charts, provider resources, files and
commands. It writes each step to a journal before taking it. Kill it anywhere,
and the same command finishes the job.

Exit codes: 0 done, 1 failed, 2 changes pending (with --exit-code), 3 a step is
in doubt, 130 interrupted.`,
		Example: `  reckon plan -s shop -f manifests/
  reckon apply -s shop -f manifests/
  reckon status -s shop`,
		Version:       buildVersion().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkSourceFlag(cmd); err != nil {
				return err
			}
			return a.start(cmd)
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	root.SetUsageTemplate(usageTemplate(root, a))
	a.addFlags(root)
	for _, c := range commands {
		root.AddGroup(&c.group)
		for _, newCommand := range c.constructors {
			cmd := newCommand(a)
			cmd.GroupID = c.group.ID
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID(manageGroup)
	root.SetCompletionCommandGroupID(manageGroup)
	explainArguments(root)
	return root
}

// usageTemplate wraps the flags' help to the terminal.
func usageTemplate(root *cobra.Command, a *app) string {
	return strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", fmt.Sprintf(".FlagUsagesWrapped %d", a.style().Width))
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; the usage is '%s', and '%s --help' has examples", err, cmd.UseLine(), cmd.CommandPath())
}

// explainArguments adds the usage to each complaint about arguments.
func explainArguments(cmd *cobra.Command) {
	check := cmd.Args
	if check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := check(cmd, args)
			if err == nil {
				return nil
			}
			takesNoArguments := cmd.Use == cmd.Name() && !cmd.HasSubCommands()
			if takesNoArguments && len(args) > 0 {
				// Cobra would call the argument an unknown command.
				err = fmt.Errorf("%q follows no flag, and %s takes no arguments", args[0], cmd.Name())
			}
			return usageError(cmd, err)
		}
	}
	for _, child := range cmd.Commands() {
		explainArguments(child)
	}
}

// The values of -o that every command takes.
const (
	textFormat = "text"
	jsonFormat = "json"
)

// formats returns the annotations of a command that takes more values of -o.
func formats(more ...string) map[string]string {
	return map[string]string{"formats": strings.Join(more, " ")}
}

func formatsOf(cmd *cobra.Command) []string {
	return append([]string{textFormat, jsonFormat}, strings.Fields(cmd.Annotations["formats"])...)
}

func checkFormat(cmd *cobra.Command, format string) error {
	known := formatsOf(cmd)
	if !slices.Contains(known, format) {
		return fmt.Errorf("%s has no output format %q; choose from %s", cmd.CommandPath(), format, strings.Join(known, ", "))
	}
	return nil
}
