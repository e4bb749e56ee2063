package load

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/annotation"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/spec/transform"
	"github.com/reckon/reckon/journal/resource"
)

// files is everything that was read, before anything is rendered.
type files struct {
	Options
	project  *project.File
	settings project.Settings
	parts    []*part
	patches  []transform.Patch

	// problems are reported together with those of the later passes.
	problems, warnings spec.Problems
	// unreadable is a fault that leaves nothing to go on with.
	unreadable error
}

// part is one of the project's sources, or all that the command line names.
type part struct {
	project.Source
	pos       spec.Pos
	documents []parsed
	charts    []*openChart
	values    resource.Body
}

// parsed is a document, and the absolute folder that its paths start from.
type parsed struct {
	document.Node
	dir string
}

type openChart struct {
	*chart.Chart
	// source is its [resource.Rules.Source].
	source string
	pos    spec.Pos
}

func readFiles(ctx context.Context, options Options) *files {
	f := &files{Options: options, project: cmp.Or(options.Project, &project.File{})}
	f.Namespace, f.settings = cmp.Or(f.Namespace, "default"), f.project.For(f.Stack)
	if f.unreadable = f.checkOptions(); f.unreadable != nil {
		return f
	}
	if len(f.Paths) > 0 || f.Chart != "" {
		p := &part{Source: project.Source{
			Chart: f.Chart, Repo: f.Repo, Version: f.ChartVersion, Release: cmp.Or(f.Release, path.Base(f.Stack)),
		}}
		f.readPart(ctx, p, f.Paths)
		if len(f.project.Sources) > 0 { // its outputs are about those sources
			lessOutputs := *f.project
			lessOutputs.Outputs, f.project = nil, &lessOutputs
		}
	} else {
		for i, s := range f.project.Sources {
			f.readSource(ctx, s, f.project.Pos("sources", strconv.Itoa(i)))
		}
	}
	given := slices.Concat(f.Values, f.Set, f.SetString, f.SetJSON, f.SetFile, f.SetLiteral)
	if len(given) > 0 && f.problems == nil && !slices.ContainsFunc(f.parts, func(p *part) bool { return len(p.charts) > 0 }) {
		f.problems.Addf(spec.Pos{}, "", "values were given, and the input has no chart to take them; remove --values and --set, or point -f at a chart")
	}
	f.patches = slices.Clone(f.project.Patches)
	for _, name := range f.PatchFiles {
		f.readPatches(ctx, name)
	}
	f.unreadable = ctx.Err()
	return f
}

func (f *files) checkOptions() error {
	var problems spec.Problems
	if len(f.Paths) == 0 && f.Chart == "" && len(f.project.Sources) == 0 {
		problems.Addf(spec.Pos{}, "", "there is no input; name a file or a folder with -f, or list sources in %s", project.FileName)
	}
	if f.Repo != "" && f.Chart == "" {
		problems.Addf(spec.Pos{}, "", "--repo needs --chart, the name of a chart in it")
	}
	if err := annotation.CheckUpdateStrategy(f.UpdateStrategy); err != nil {
		problems.Addf(spec.Pos{}, "", "--update-strategy: %v", err)
	}
	for _, field := range f.IgnoreFields {
		if _, err := resource.ParsePath(field); err != nil {
			problems.Addf(spec.Pos{}, "", "--ignore-fields: %v", err)
		}
	}
	return problems.Err()
}

// plainSetting is a [reference.Settings] that leaves secret settings for later.
func (f *files) plainSetting(key string) (any, bool, error) {
	if _, secret := f.settings.Secrets[key]; secret {
		return nil, false, nil
	}
	value, err := f.settings.Get(key, nil)
	return value, true, err
}

func (f *files) readSource(ctx context.Context, s project.Source, pos spec.Pos) {
	s.ValuesFiles = slices.Clone(s.ValuesFiles)
	fields := []*string{&s.Path, &s.Chart, &s.Repo, &s.Version, &s.Release, &s.Namespace}
	for i := range s.ValuesFiles {
		fields = append(fields, &s.ValuesFiles[i])
	}
	for _, field := range fields {
		filled, err := reference.Fill(*field, f.plainSetting)
		if err != nil {
			f.problems.Addf(pos, s.Name, "%v", err)
			return
		}
		*field = fmt.Sprint(filled)
	}
	for i, name := range s.ValuesFiles {
		s.ValuesFiles[i] = f.project.Path(name)
	}
	s.Release = cmp.Or(s.Release, s.Name)
	var paths []string
	if s.Path != "" {
		paths = []string{f.project.Path(s.Path)}
	}
	p, before := &part{Source: s, pos: pos}, len(f.problems)
	if f.readPart(ctx, p, paths); len(f.problems) == before && len(p.charts) == 0 && (s.Values != nil || s.ValuesFiles != nil) {
		f.problems.Addf(pos, s.Name, "the source has values, and no chart to take them; remove them")
	}
}

func (f *files) readPart(ctx context.Context, p *part, paths []string) {
	f.parts = append(f.parts, p)
	if p.Chart != "" {
		f.openChart(p, chart.Location{Ref: p.Chart, Repo: p.Repo}, true)
	}
	w := walker{files: f, part: p, seen: map[string]bool{}}
	for _, name := range slices.Concat(p.ValuesFiles, f.Values, f.PatchFiles) {
		w.seen[canonical(name)] = true // these are no manifests, even in a folder of them
	}
	for _, name := range paths {
		w.visit(ctx, name)
	}
	w.parse(ctx)
	if len(p.charts) > 0 {
		f.readValues(ctx, p)
	}
}

// openChart adds a chart to p. whole says that the chart is all of a named source.
func (f *files) openChart(p *part, at chart.Location, whole bool) {
	at.Version, at.PlainHTTP = p.Version, f.PlainHTTP
	pos := spec.Pos{File: withoutPassword(at.Ref)}
	c, err := chart.Open(at, pos.File)
	if err != nil {
		f.problems.Addf(pos, "", "%v", err)
		return
	}
	source := path.Join(p.Name, c.Name)
	if whole && p.Name != "" {
		source = p.Name
	}
	if i := slices.IndexFunc(p.charts, func(other *openChart) bool { return other.source == source }); i >= 0 {
		f.problems.Addf(pos, "", "the chart %s is also at %s; to deploy it twice, make each a source in %s", c.Name, p.charts[i].pos, project.FileName)
		return
	}
	p.charts = append(p.charts, &openChart{c, source, pos})
}

func (f *files) readValues(ctx context.Context, p *part) {
	merge := func(names []string) {
		for _, name := range names {
			for _, doc := range f.documents(ctx, name) {
				if manifest.Map(doc.Value) == nil {
					f.problems = append(f.problems, doc.Mismatch("a map of values"))
				}
				p.values = chart.Merge(p.values, manifest.Map(doc.Value))
			}
		}
	}
	merge(p.ValuesFiles)
	p.values = chart.Merge(p.values, p.Values)
	merge(f.Values)
	sets := chart.Sets{JSON: f.SetJSON, Typed: f.Set, String: f.SetString, File: f.SetFile, Literal: f.SetLiteral}
	var err error
	if p.values, err = sets.Apply(p.values, func(name string) ([]byte, error) { return f.fetch(ctx, name) }); err != nil {
		f.problems.Addf(spec.Pos{}, "", "%v", err)
	}
}

func (f *files) readPatches(ctx context.Context, name string) {
	for _, doc := range f.documents(ctx, name) {
		nodes := doc.Items()
		if _, isList := doc.Value.([]any); !isList {
			nodes = []document.Node{doc}
		}
		for _, n := range nodes {
			var patch transform.Patch
			if problems := n.Decode(&patch); problems != nil {
				f.problems = append(f.problems, problems...)
			} else if _, err := patch.Compile(); err != nil {
				f.problems.Addf(n.Pos(), "", "%v", err)
			} else {
				f.patches = append(f.patches, patch)
			}
		}
	}
}

func (f *files) documents(ctx context.Context, name string) []document.Node {
	file := f.parse(ctx, name)
	f.problems, f.warnings = append(f.problems, file.Problems...), append(f.warnings, file.Warnings...)
	return file.Documents
}

// canonical is the same for every name of one file.
func canonical(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	return absolute(name)
}

func absolute(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		return abs
	}
	return name
}
