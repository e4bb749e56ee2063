package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/engine/spec/project"
)

// readSource reads one of the project's sources, if the stack has it.
func (f *files) readSource(ctx context.Context, written project.Source, pos spec.Pos) {
	s, enabled, err := f.fillSource(written)
	if err != nil {
		f.problems.Addf(pos, s.Name, "%v", err)
		return
	}
	if !enabled {
		return
	}

	var paths []string
	if s.Path != "" {
		paths = []string{f.project.Path(s.Path)}
	}
	p := &part{Source: s, pos: pos}
	before := len(f.problems)
	f.readPart(ctx, p, paths)
	if len(f.problems) > before || len(p.charts) > 0 {
		return
	}
	if s.Values != nil || p.valuesFiles() != nil || f.settings.Values[s.Name] != nil {
		f.problems.Addf(pos, s.Name, "the source has values, and no chart to take them; remove them")
	}
	if s.PostRenderer != nil {
		f.problems.Addf(pos, s.Name, "the source has a post-renderer, and no chart for it; remove it")
	}
}

// fillSource returns s with its settings filled in, and with the paths of its values
// files as the process can open them. A source that is not enabled is left as it is,
// so a stack needs none of its settings.
func (f *files) fillSource(s project.Source) (_ project.Source, enabled bool, err error) {
	enabled, err = f.enabled(s)
	if !enabled {
		return s, false, err
	}

	valuesFiles := []*[]string{&s.ValuesFiles, &s.OptionalValuesFiles, &s.SecretValuesFiles}
	fields := []*string{&s.Path, &s.Chart, &s.Repo, &s.Version, &s.Release, &s.Namespace}
	for _, list := range append(valuesFiles, &s.PostRenderer) {
		*list = slices.Clone(*list)
		for i := range *list {
			fields = append(fields, &(*list)[i])
		}
	}
	for _, field := range fields {
		filled, err := reference.Fill(*field, f.plainSetting)
		if err != nil {
			return s, false, err
		}
		*field = fmt.Sprint(filled)
	}

	for _, list := range valuesFiles {
		for i, name := range *list {
			(*list)[i] = f.project.Path(name)
		}
	}
	s.Release = cmp.Or(s.Release, s.Name)
	return s, true, nil
}

// enabled takes nothing but true and false for an answer, since a source that is
// switched off by mistake is deleted.
func (f *files) enabled(s project.Source) (bool, error) {
	if s.Enabled == nil {
		return true, nil
	}
	value, err := reference.Fill(s.Enabled, f.plainSetting)
	if err != nil {
		return false, err
	}
	switch value {
	case true, "true":
		return true, nil
	case false, "false":
		return false, nil
	}
	return false, fmt.Errorf(`"enabled" must be true, false, or a plain setting that is one of them, and is %s`, document.Describe(value))
}
