package main

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/spec/project"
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
	a.project, a.stack = file, file.Stack(a.stack)
	settings := file.For(a.stack)
	a.namespace, a.context = cmp.Or(a.namespace, settings.Namespace), cmp.Or(a.context, settings.Context)
	return nil
}

// projectPacks lists the folders of the project's policy packs.
func (a *app) projectPacks() (dirs []string) {
	if a.project != nil {
		for _, dir := range a.project.PolicyPacks {
			dirs = append(dirs, a.project.Path(dir))
		}
	}
	return dirs
}

// projectHasSources reports whether there is an input without any -f.
func (a *app) projectHasSources() bool { return a.project != nil && len(a.project.Sources) > 0 }
