package load

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/annotation"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/spec/transform"
	"github.com/reckon/reckon/journal/resource"
)

// files is everything that was read, before anything is rendered.
type files struct {
	Options
	project  *project.File
	settings project.Settings
	// opened holds the secret settings that have been decrypted, by key.
	opened  sync.Map
	fetcher chart.Fetcher
	parts   []*part
	patches []transform.Patch
	// chartsOnly has the charts fetched, and no other file read.
	chartsOnly bool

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
	// unsteady holds the kustomizations that come out differently each time.
	unsteady []*kustomization
	charts   []*openChart
	values   resource.Body
	// postRenderer is Source.PostRenderer, ready to be run.
	postRenderer chart.PostRenderer
}

// parsed is a document of the input.
type parsed struct {
	document.Node
	// dir is the absolute folder that its paths start from.
	dir string
	// secrets holds what was decrypted to make it, with each secret value marked.
	secrets []resource.Body
	sum     []byte
}

type openChart struct {
	*chart.Chart
	// source is its [resource.Rules.Source].
	source string
	pos    spec.Pos
}

func (p *part) allDocuments() []parsed {
	documents := slices.Clip(p.documents)
	for _, k := range p.unsteady {
		documents = append(documents, k.documents...)
	}
	return documents
}

func newFiles(options Options) *files {
	f := &files{Options: options, project: cmp.Or(options.Project, &project.File{})}
	f.Namespace = cmp.Or(f.Namespace, "default")
	f.Sources = slices.Compact(slices.Sorted(slices.Values(f.Sources)))
	f.fetcher.PlainHTTP = f.PlainHTTP
	f.settings, f.unreadable = f.project.For(f.Stack).With(f.Config)
	f.unreadable = cmp.Or(f.unreadable, f.checkOptions())
	return f
}

func readFiles(ctx context.Context, options Options) *files {
	f := newFiles(options)
	if f.unreadable != nil {
		return f
	}
	if f.namesInput() {
		f.readCommandLine(ctx)
	} else {
		f.readPinned(ctx)
	}
	f.checkChartFlags()
	f.checkConfig()

	f.patches = slices.Clone(f.project.Patches)
	for _, name := range f.PatchFiles {
		f.readPatches(ctx, name)
	}
	f.unreadable = cmp.Or(f.unreadable, ctx.Err(), f.sumDocuments())
	return f
}

// namesInput reports whether the options take the place of the project's sources.
func (f *files) namesInput() bool { return len(f.Paths) > 0 || f.Chart != "" }

func (f *files) checkOptions() error {
	var problems spec.Problems
	if !f.namesInput() && len(f.project.Sources) == 0 {
		problems.Addf(spec.Pos{}, "", "there is no input; name a file or a folder with -f, or list sources in %s", project.FileName)
	} else if !f.namesInput() {
		problems = f.checkChosen(f.project.SourceNames())
	}
	if f.Repo != "" && f.Chart == "" {
		problems.Addf(spec.Pos{}, "", "--repo needs --chart, the name of a chart in it")
	}
	if len(f.PostRendererArgs) > 0 && f.PostRenderer == "" {
		problems.Addf(spec.Pos{}, "", "--post-renderer-args needs --post-renderer")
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

// checkChosen refuses a chosen source that is not among names.
func (f *files) checkChosen(names []string) (problems spec.Problems) {
	for _, name := range f.Sources {
		if !slices.Contains(names, name) {
			problems.Addf(spec.Pos{}, "", "--source: the input has no source %q; %s", name, document.Suggest(name, names))
		}
	}
	return problems
}

func (f *files) chosen(source string) bool {
	return len(f.Sources) == 0 || spec.Within(source, f.Sources)
}

// checkConfig warns of a setting that is given for this run and that the project
// does not have, since that is how a misspelt one looks.
func (f *files) checkConfig() {
	written := f.project.For(f.Stack)
	for _, key := range slices.Sorted(maps.Keys(f.Config)) {
		_, err := written.Get(key, nil)
		near := document.Nearest(key, written.Keys())
		if err != nil && near != "" {
			f.warnings.Addf(spec.Pos{}, "", "--config: the stack has no setting %q, so this is a new one; did you mean %q?", key, near)
		}
	}
}

// plainSetting is a [reference.Settings] that leaves secret settings for later.
func (f *files) plainSetting(key string) (any, bool, error) {
	if _, secret := f.settings.Secrets[key]; secret {
		return nil, false, nil
	}
	value, err := f.settings.Get(key, nil)
	return value, true, err
}

// setting is a [reference.Settings] that opens secret settings too.
func (f *files) setting(key string) (any, bool, error) {
	if value, ok := f.opened.Load(key); ok {
		return value, true, nil
	}
	value, err := f.settings.Get(key, f.Identity)
	if err == nil {
		f.opened.Store(key, value)
	}
	return value, true, err
}

// readCommandLine reads what -f and --chart name. Each chart is a source, which
// goes by the chart's name.
func (f *files) readCommandLine(ctx context.Context) {
	p := &part{Source: project.Source{
		Chart: f.Chart, Repo: f.Repo, Version: f.ChartVersion, Release: cmp.Or(f.Release, path.Base(f.Stack)),
	}}
	f.readPart(ctx, p, f.Paths)
	if len(f.project.Sources) > 0 { // its outputs are about those sources
		lessOutputs := *f.project
		lessOutputs.Outputs = nil
		f.project = &lessOutputs
	}
	if len(f.Sources) == 0 || f.problems != nil {
		return
	}

	var names []string
	for _, c := range p.charts {
		names = append(names, c.source)
	}
	f.unreadable = f.checkChosen(names).Err()
	p.charts = slices.DeleteFunc(p.charts, func(c *openChart) bool { return !f.chosen(c.source) })
	p.documents = nil
	p.unsteady = nil
}

// readSources reads the project's sources, as far as they are chosen and enabled.
func (f *files) readSources(ctx context.Context) {
	for i, s := range f.project.Sources {
		if f.chosen(s.Name) {
			f.readSource(ctx, s, f.project.Pos("sources", strconv.Itoa(i)))
		}
	}
}

func (f *files) readPart(ctx context.Context, p *part, paths []string) {
	f.parts = append(f.parts, p)
	if p.Chart != "" {
		f.openChart(p, chart.Location{Ref: p.Chart, Repo: p.Repo}, true)
	}

	w := walker{files: f, part: p, seen: map[string]bool{}}
	for _, name := range slices.Concat(p.valuesFiles(), f.Values, f.SecretValues, f.PatchFiles) {
		w.seen[canonical(name)] = true // these are no manifests, even in a folder of them
	}
	for _, name := range paths {
		w.visit(ctx, name)
	}
	if f.chartsOnly {
		return
	}
	w.parse(ctx)
	if len(p.charts) > 0 {
		f.readValues(ctx, p)
		f.findPostRenderer(p)
	}
}

// openChart adds a chart to p. whole says that the chart is all of a named source.
func (f *files) openChart(p *part, at chart.Location, whole bool) {
	at.Version = p.Version
	pos := spec.Pos{File: chart.Printable(at.Ref)}
	c, err := f.fetcher.Open(at, pos.File)
	if err != nil {
		f.problems.Addf(pos, "", "%v", err)
		return
	}
	source := path.Join(p.Name, c.Name)
	if whole && p.Name != "" {
		source = p.Name
	}
	for _, other := range p.charts {
		if other.source == source {
			f.problems.Addf(pos, "", "the chart %s is also at %s; to deploy it twice, make each a source in %s", c.Name, other.pos, project.FileName)
			return
		}
	}
	p.charts = append(p.charts, &openChart{c, source, pos})
}

func (f *files) report(problems, warnings spec.Problems) {
	f.problems = append(f.problems, problems...)
	f.warnings = append(f.warnings, warnings...)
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
