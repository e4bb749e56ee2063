package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/internal/shell"
)

// readProject reads the project file, if there is one, and takes from it what the
// flags and the environment leave open.
func (a *app) readProject(cmd *cobra.Command) error {
	if slices.Contains([]string{"init", "version", "help"}, cmd.Name()) {
		return nil
	}
	file, err := project.Open(cmp.Or(a.projectFile, project.FileName))
	if errors.Is(err, fs.ErrNotExist) && a.projectFile == "" {
		return nil
	}
	if err != nil {
		return err
	}
	a.project = file
	a.stack = file.Stack(a.stack)
	// Each stack of a pattern has settings of its own.
	if !project.IsPattern(a.stack) {
		a.useStack(a.stack)
	}
	return nil
}

// useStack names the stack to work on, and takes its context and state from the project.
func (a *app) useStack(name string) {
	a.stack = name
	// The workspace does this for each stack, but a state may be kept in the cluster too.
	settings := a.project.For(name)
	a.cluster.Context = cmp.Or(a.cluster.Context, settings.Context)
	if a.state == "" && settings.State != "" {
		a.state = a.project.Path(settings.State)
	}
}

// projectHasSources reports whether there is an input without any -f.
func (a *app) projectHasSources() bool { return a.project != nil && len(a.project.Sources) > 0 }

// warnOfProjectAbove warns if the command is run in a subfolder of a project, whose
// file is not read from there, and the stack would be another if it were.
func (a *app) warnOfProjectAbove() {
	if a.project != nil {
		return
	}
	path, file := findProjectAbove()
	if file == nil {
		return
	}
	meant := file.Stack(a.stack)
	settings := file.For(meant)
	namesTarget := settings.Context != "" || settings.Namespace != ""
	var effect string
	switch {
	case a.stack == "" && meant != "":
		effect = fmt.Sprintf("its default stack, %s, is not used", meant)
	case meant != a.stack:
		effect = fmt.Sprintf("this is the stack %s and not its %s", a.stack, meant)
	case a.stack != "" && namesTarget:
		effect = fmt.Sprintf("the context and namespace that it gives stack %s are not used", a.stack)
	case a.state == "" && settings.State != "":
		effect = "the state that it names is not used"
	default:
		return
	}
	a.warnf("%s is not read from a subfolder, so %s; run reckon in its folder, or pass %s", path, effect, shell.Join("--project", path))
}

// findProjectAbove returns the nearest project file above the working folder, and
// its relative path. The file is nil if there is none that can be read.
func findProjectAbove() (path string, file *project.File) {
	dir, err := os.Getwd()
	if err != nil {
		return "", nil
	}
	path = project.FileName
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		path = filepath.Join("..", path)
		file, err := project.Open(path)
		if err == nil {
			return path, file
		}
	}
	return "", nil
}
