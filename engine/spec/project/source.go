package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
)

// Source is one part of a project's input. It has Path or Chart.
type Source struct {
	Name            string         `json:"name" jsonschema_description:"How dependsOn and --source name this source."`
	Path            string         `json:"path,omitempty" jsonschema_description:"Whatever -f takes: a file, a folder, a chart, a kustomization or a URL."`
	Chart           string         `json:"chart,omitempty" jsonschema_description:"A chart in repo, in a repository that Helm knows, or at an oci:// address."`
	Repo            string         `json:"repo,omitempty" jsonschema_description:"The URL of a chart repository."`
	Version         string         `json:"version,omitempty" jsonschema_description:"The chart's version, or a range, which reckon.lock pins."`
	Release         string         `json:"release,omitempty" jsonschema_description:"The release name; by default the source's name."`
	Namespace       string         `json:"namespace,omitempty" jsonschema_description:"The namespace of this source's objects that name none."`
	CreateNamespace bool           `json:"createNamespace,omitempty" jsonschema_description:"Make that namespace if it is missing."`
	ValuesFiles     []string       `json:"valuesFiles,omitempty" jsonschema_description:"A chart's values files, weakest first."`
	Values          map[string]any `json:"values,omitempty" jsonschema_description:"A chart's values, which override the files."`
	DependsOn       []string       `json:"dependsOn,omitempty" jsonschema_description:"Sources that are ready before this one, and deleted after it."`

	// Enabled is nil, a boolean, or text that refers to a setting.
	Enabled             any      `json:"enabled,omitempty" jsonschema:"oneof_type=boolean;string" jsonschema_description:"Whether a stack has this source: true, false, or a reference to a setting."`
	OptionalValuesFiles []string `json:"optionalValuesFiles,omitempty" jsonschema_description:"More values files, each passed over if it does not exist."`
	SecretValuesFiles   []string `json:"secretValuesFiles,omitempty" jsonschema_description:"More values files, in which every value is secret."`
	PostRenderer        []string `json:"postRenderer,omitempty" jsonschema_description:"A program and its arguments. It reads a chart's manifests, and prints those to deploy."`
}

// SourceNames lists the names of the sources, enabled or not, in the file's order.
func (f *File) SourceNames() (names []string) {
	for _, s := range f.Sources {
		names = append(names, s.Name)
	}
	return names
}

func (f *File) checkSources() (problems spec.Problems) {
	needs := map[string][]string{}
	nodes := f.node.Get("sources").Items()
	for i, s := range f.Sources {
		pos := nodes[i].Pos()
		_, twice := needs[s.Name]
		switch {
		case s.Name == "":
			problems.Addf(pos, "", "the source has no name; give it one")
		case twice:
			problems.Addf(pos, s.Name, "another source has this name; rename one")
		case (s.Path == "") == (s.Chart == ""):
			problems.Addf(pos, s.Name, `a source needs one of "path" and "chart"`)
		case s.Repo != "" && s.Chart == "":
			problems.Addf(pos, s.Name, `"repo" needs "chart", the name of a chart in it`)
		}
		needs[s.Name] = s.DependsOn
	}
	for i, s := range f.Sources {
		pos := nodes[i].Get("dependsOn").Pos()
		for _, name := range s.DependsOn {
			if _, ok := needs[name]; !ok {
				problems.Addf(pos, s.Name, "depends on %q, which is not a source; %s", name, document.Suggest(name, f.SourceNames()))
			}
		}
		cycle := findCycle(needs, []string{s.Name}, map[string]bool{})
		if cycle != nil {
			problems.Addf(pos, s.Name, "is in a dependency cycle: %s; remove one of these dependencies", strings.Join(cycle, " -> "))
			break
		}
	}

	problems = append(problems, f.checkValues(f.Settings)...)
	for _, pattern := range slices.Sorted(maps.Keys(f.Stacks)) {
		problems = append(problems, f.checkValues(f.Stacks[pattern], "stacks", pattern)...)
	}
	return problems
}

// checkValues refuses values for a source that does not exist. at leads to the settings.
func (f *File) checkValues(settings Settings, at ...string) (problems spec.Problems) {
	names := f.SourceNames()
	for _, name := range slices.Sorted(maps.Keys(settings.Values)) {
		if !slices.Contains(names, name) {
			pos := f.node.Get(at...).Get("values", name).Pos()
			problems.Addf(pos, "", "these values are for %q, which is not a source; %s", name, document.Suggest(name, names))
		}
	}
	return problems
}

// findCycle returns a way from the end of trail back to its start.
func findCycle(needs map[string][]string, trail []string, seen map[string]bool) []string {
	for _, next := range needs[trail[len(trail)-1]] {
		if next == trail[0] {
			return append(trail, next)
		}
		if seen[next] {
			continue
		}
		seen[next] = true
		cycle := findCycle(needs, append(trail, next), seen)
		if cycle != nil {
			return cycle
		}
	}
	return nil
}
