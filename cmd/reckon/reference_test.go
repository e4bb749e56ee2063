package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

func quietRoot() *cobra.Command { return newRootCommand(&app{stdout: io.Discard, stderr: io.Discard}) }

// documented lists the commands below cmd, depth first.
func documented(cmd *cobra.Command) (all []*cobra.Command) {
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			all = append(append(all, child), documented(child)...)
		}
	}
	return all
}

var (
	invocation = regexp.MustCompile(`(?:^|[ (])reckon((?: +(?:"[^"]*"|'[^']*'|[^\s"'|<>#;&)])+)+)`)
	word       = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, cmd := range documented(quietRoot()) {
		shown := false
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			if strings.HasPrefix(strings.TrimSpace(line), "#") {
				continue
			}
			for _, match := range invocation.FindAllStringSubmatch(line, -1) {
				args := word.FindAllString(match[1], -1)
				if strings.HasSuffix(strings.TrimSpace(line), match[1]) && strings.Contains(line, "xargs") {
					args = append(args, "$1")
				}
				found, err := parse(args)
				if err != nil {
					t.Errorf("%s: %v", strings.TrimSpace(line), err)
				}
				shown = shown || strings.HasPrefix(found, cmd.CommandPath())
			}
		}
		if !shown || cmd.Short == "" {
			t.Errorf("%s lacks a summary or an example of itself", cmd.CommandPath())
		}
	}
}

// parse checks a command line as far as that can be done without running it.
func parse(args []string) (command string, err error) {
	cmd, rest, err := quietRoot().Find(args)
	if err != nil {
		return "", err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return "", err
	}
	args = cmd.Flags().Args()
	needsShell := strings.Contains(strings.Join(args, ""), "$")
	if !needsShell {
		err = cmd.ValidateArgs(args)
	}
	return cmd.CommandPath(), errors.Join(err, cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), checkFormat(cmd, cmd.Flag("output").Value.String()))
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	want := reference(quietRoot())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Error(`docs/commands.md is out of date; run "go test ./cmd/reckon -run Reference -update"`)
	}
}

func reference(root *cobra.Command) string {
	var b strings.Builder
	b.WriteString("# Commands\n\n<!-- Generated from the help text by: go test ./cmd/reckon -run Reference -update -->\n\n")
	b.WriteString(root.Long + "\n\n| Command | Does |\n| --- | --- |\n")
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			fmt.Fprintf(&b, "| [`%s`](#reckon-%[1]s) | %s |\n", cmd.Name(), cmd.Short)
		}
	}
	b.WriteString("\n`reckon completion bash` (or `zsh`, `fish`, `powershell`) prints a script that completes commands, stacks, runs and keys.\n")
	b.WriteString("\n## Global flags\n" + flagTable(root.PersistentFlags()))
	for _, cmd := range documented(root) {
		about := cmd.Long
		if about == "" {
			about = cmd.Short + "."
		}
		fmt.Fprintf(&b, "\n## %s\n\n```text\n%s\n\n%s\n```\n\n```sh\n%s\n```\n%s", cmd.CommandPath(), cmd.UseLine(), about,
			strings.TrimSpace(strings.ReplaceAll(cmd.Example, "\n  ", "\n")), flagTable(cmd.LocalFlags()))
	}
	return b.String()
}

func flagTable(flags *pflag.FlagSet) string {
	var rows string
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		rows += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(name, "|", `\|`), strings.NewReplacer("|", `\|`, "<", "&lt;", "$", `\$`).Replace(usage))
	})
	if rows == "" {
		return ""
	}
	return "\n| Flag | Meaning |\n| --- | --- |\n" + rows
}
