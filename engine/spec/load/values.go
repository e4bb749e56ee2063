package load

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

func (p *part) valuesFiles() []string {
	return slices.Concat(p.ValuesFiles, p.OptionalValuesFiles, p.SecretValuesFiles)
}

// readValues layers the values of a part's charts, weakest first.
func (f *files) readValues(ctx context.Context, p *part) {
	f.mergeFiles(ctx, p, p.ValuesFiles, asWritten)
	f.mergeFiles(ctx, p, slices.DeleteFunc(slices.Clone(p.OptionalValuesFiles), isMissing), asWritten)
	f.mergeFiles(ctx, p, p.SecretValuesFiles, allSecret)
	p.values = chart.Merge(p.values, p.Values)
	p.values = chart.Merge(p.values, f.settings.Values[p.Name])
	f.mergeFiles(ctx, p, f.Values, asWritten)
	f.mergeFiles(ctx, p, f.SecretValues, allSecret)

	sets := chart.Sets{JSON: f.SetJSON, Typed: f.Set, String: f.SetString, File: f.SetFile, Literal: f.SetLiteral}
	values, err := sets.Apply(p.values, func(name string) ([]byte, error) { return f.fetch(ctx, name) })
	if err != nil {
		f.problems.Addf(spec.Pos{}, "", "%v", err)
	}
	p.values = values
}

func (f *files) mergeFiles(ctx context.Context, p *part, names []string, mark func(resource.Body) resource.Body) {
	for _, name := range names {
		file := f.parse(ctx, name)
		f.report(file.Problems, file.Warnings)
		for _, doc := range file.Documents {
			if manifest.Map(doc.Value) == nil {
				f.problems = append(f.problems, doc.Mismatch("a map of values"))
			}
			p.values = chart.Merge(p.values, mark(manifest.Map(doc.Value)))
		}
	}
}

func asWritten(values resource.Body) resource.Body { return values }

// allSecret marks each value by itself, so that maps still merge. A null stays one,
// since it removes a default.
func allSecret(values resource.Body) resource.Body {
	marked, _ := resource.Rewrite(values, func(leaf any) (any, bool) { return resource.NewSecret(leaf), leaf != nil })
	return manifest.Map(marked)
}

func isMissing(name string) bool {
	_, err := os.Lstat(name) // a link that leads nowhere is a fault, and is reported
	return !isURL(name) && errors.Is(err, fs.ErrNotExist)
}

// findPostRenderer looks the program up. The one on the command line overrides a
// source's own.
func (f *files) findPostRenderer(p *part) {
	dir := f.project.Path(".")
	if f.PostRenderer != "" {
		p.PostRenderer = append([]string{f.PostRenderer}, f.PostRendererArgs...)
		dir = "."
	}
	if len(p.PostRenderer) == 0 {
		return
	}
	program := p.PostRenderer[0]
	if strings.Contains(filepath.ToSlash(program), "/") && !filepath.IsAbs(program) {
		program = absolute(filepath.Join(dir, program))
	}
	program, err := exec.LookPath(program)
	if err != nil {
		f.problems.Addf(p.pos, p.Name, "the post-renderer cannot be run: %v; name a program on PATH, or give its path, as in ./render.sh", err)
		return
	}
	p.postRenderer = chart.PostRenderer{Command: append([]string{program}, p.PostRenderer[1:]...), Dir: dir}
}

// checkChartFlags reports flags for a chart that reach none, or more than one.
func (f *files) checkChartFlags() {
	if f.problems != nil {
		return
	}
	var reached []string
	for _, p := range f.parts {
		for _, c := range p.charts {
			reached = append(reached, c.source)
		}
	}
	given := slices.Concat(f.Values, f.SecretValues, f.Set, f.SetString, f.SetJSON, f.SetFile, f.SetLiteral)
	switch {
	case len(given) > 0 && len(reached) == 0:
		f.problems.Addf(spec.Pos{}, "", "values were given, and the input has no chart to take them; remove --values and --set, or point -f at a chart")
	case f.PostRenderer != "" && len(reached) == 0:
		f.problems.Addf(spec.Pos{}, "", "--post-renderer was given, and the input has no chart for it; remove it, or point -f at a chart")
	case len(given) > 0 && len(reached) > 1:
		f.warnings.Addf(spec.Pos{}, "", "the values on the command line reach %d charts (%s); to give them to one, add --source NAME", len(reached), strings.Join(reached, ", "))
	}
}
