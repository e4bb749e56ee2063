package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/store"
)

const projectTemplate = `# The stack "dev" of this project is %[1]s/dev.
project: %[1]q
defaultStack: dev

# Where the journals are kept: a folder, kube://NAMESPACE, s3://BUCKET/PREFIX or a nats:// URL.
# Without this they stay on each machine, where a CI runner loses them.
%[3]s

# An unattended run needs --allow-delete to lose any data, or most of a stack.
guard: strict

# Each source is a file, a folder, a chart or a kustomization.
sources:
  - name: %[1]q
    path: %[2]q

# Any input reads a setting as ${reckon:config.KEY}. Add one with: reckon config set KEY VALUE
stacks:
  dev:
    config:
      greeting: hello
`

const (
	starterFile = "resources.yaml"
	starterSpec = `# This Spec needs no cluster. Put your own resources or manifests in its place.
resources:
  - id: greeting
    type: Local
    attributes:
      kind: File
      path: greeting.txt
      content: "${reckon:config.greeting}\n"
`
)

func newInitCommand(a *app) *cobra.Command {
	var input string
	cmd := &cobra.Command{
		Use:   "init [NAME]",
		Short: "Start a project in this folder",
		Long: `Init writes a reckon.yaml for a project, which by default is named after the
folder. Without -f it also writes a small Spec to start from. It replaces no file.
With --state, the project names that state, so that no later command needs the flag.`,
		Example: `  reckon init
  reckon init shop -f manifests/ --state kube://deployments`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := projectName(args)
			if err != nil {
				return err
			}
			state, err := stateLine(cmd, a.state)
			if err != nil {
				return err
			}
			files, err := starterFiles(name, input, state)
			if err != nil {
				return err
			}
			written, err := writeNew(files)
			if err != nil {
				return err
			}
			if a.json() {
				return a.printJSON(map[string]any{"project": name, "files": written})
			}
			return a.print(fmt.Sprintf("Wrote %s. Next, run 'reckon plan' and 'reckon apply'.\n", strings.Join(written, " and ")))
		},
	}
	cmd.Flags().StringVarP(&input, "file", "f", "", "the `path` of an input that you have already")
	return cmd
}

// stateLine returns the project file's line for --state, or else one to uncomment.
func stateLine(cmd *cobra.Command, state string) (string, error) {
	if !cmd.Flags().Changed("state") || state == "" {
		return "# state: kube://deployments", nil
	}
	if store.IsNATS(state) && strings.Contains(state, "@") {
		return "", errors.New("the state's URL holds credentials, and reckon.yaml is meant to be committed; leave them out, or set RECKON_STATE")
	}
	if err := store.CheckState(state); err != nil {
		return "", err
	}
	return fmt.Sprintf("state: %q", filepath.ToSlash(state)), nil
}

type newFile struct{ name, content string }

// starterFiles returns a project file for an input. With no input, it adds a small Spec.
func starterFiles(name, input, state string) ([]newFile, error) {
	source := filepath.ToSlash(cmp.Or(input, starterFile))
	projectFile := newFile{project.FileName, fmt.Sprintf(projectTemplate, name, source, state)}
	if input == "" {
		return []newFile{projectFile, {starterFile, starterSpec}}, nil
	}
	isURL := strings.Contains(input, "://")
	if !isURL {
		if _, err := os.Stat(input); err != nil {
			return nil, err
		}
	}
	return []newFile{projectFile}, nil
}

var notInProjectName = regexp.MustCompile(`[^a-z0-9]+`)

// projectName makes a name that suits a stack and a Helm release alike.
func projectName(given []string) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	wanted := filepath.Base(dir)
	if len(given) > 0 {
		wanted = given[0]
	}
	name := notInProjectName.ReplaceAllString(strings.ToLower(wanted), "-")
	name = cmp.Or(strings.Trim(name[:min(len(name), 53)], "-"), "app")
	if len(given) > 0 && name != wanted {
		return "", fmt.Errorf("a project's name takes up to 53 lower-case letters, digits and dashes; try %q", name)
	}
	return name, nil
}

// writeNew writes the files, unless one of them exists.
func writeNew(files []newFile) (names []string, err error) {
	for _, file := range files {
		_, err := os.Lstat(file.name)
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is here already, and init replaces no file; edit it, or move it away", file.name)
		}
	}
	for _, file := range files {
		if err := os.WriteFile(file.name, []byte(file.content), 0o644); err != nil { //nolint:gosec // it is meant to be committed
			return nil, err
		}
		names = append(names, file.name)
	}
	return names, nil
}
