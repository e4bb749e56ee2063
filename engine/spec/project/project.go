// Package project reads and edits reckon.yaml: a project's name, its sources, the
// settings of each stack, its outputs and its policy packs.
//
// Relative paths in the file start from its folder. A secret setting is stored
// encrypted with age, so the file is safe to commit.
package project

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/specfile"
	"github.com/reckon/reckon/engine/spec/transform"
)

// FileName is what a project file is called.
const FileName = "reckon.yaml"

// formatVersion is the newest format that this package reads.
const formatVersion = 1

// File is a project file.
type File struct {
	Version      int64    `json:"version,omitempty" jsonschema_description:"The format of this file. The default is 1."`
	Project      string   `json:"project,omitempty" jsonschema_description:"Goes before a stack name that has no slash: dev becomes PROJECT/dev."`
	DefaultStack string   `json:"defaultStack,omitempty" jsonschema_description:"The stack to use when none is named."`
	Sources      []Source `json:"sources,omitempty" jsonschema_description:"What to deploy when no -f is given."`
	// Settings are those of every stack.
	Settings
	Stacks      map[string]Settings `json:"stacks,omitempty" jsonschema_description:"Settings by stack name or glob."`
	SecretStore *SecretStore        `json:"secretStore,omitempty" jsonschema_description:"Where ref:// references are looked up."`
	Labels      map[string]string   `json:"labels,omitempty" jsonschema_description:"Labels for every Kubernetes object."`
	Annotations map[string]string   `json:"annotations,omitempty" jsonschema_description:"Annotations for every Kubernetes object."`
	Patches     []transform.Patch   `json:"patches,omitempty" jsonschema_description:"Patches for Kubernetes objects, applied in order."`
	Outputs     map[string]any      `json:"outputs,omitempty" jsonschema_description:"Values for reckon output and for other stacks."`
	PolicyPacks []string            `json:"policyPacks,omitempty" jsonschema_description:"Folders of policy packs that every plan is checked against."`

	path string
	node document.Node
}

// SecretStore names the store that ref:// references are looked up in.
type SecretStore = specfile.SecretStore

// Source is one part of a project's input. It has Path or Chart.
type Source struct {
	Name            string         `json:"name" jsonschema_description:"How dependsOn names this source."`
	Path            string         `json:"path,omitempty" jsonschema_description:"Whatever -f takes: a file, a folder, a chart, a kustomization or a URL."`
	Chart           string         `json:"chart,omitempty" jsonschema_description:"A chart in repo, in a repository that Helm knows, or at an oci:// address."`
	Repo            string         `json:"repo,omitempty" jsonschema_description:"The URL of a chart repository."`
	Version         string         `json:"version,omitempty" jsonschema_description:"The chart's version, or a range."`
	Release         string         `json:"release,omitempty" jsonschema_description:"The release name; by default the source's name."`
	Namespace       string         `json:"namespace,omitempty" jsonschema_description:"The namespace of this source's objects that name none."`
	CreateNamespace bool           `json:"createNamespace,omitempty" jsonschema_description:"Make that namespace if it is missing."`
	ValuesFiles     []string       `json:"valuesFiles,omitempty" jsonschema_description:"A chart's values files, weakest first."`
	Values          map[string]any `json:"values,omitempty" jsonschema_description:"A chart's values, which override the files."`
	DependsOn       []string       `json:"dependsOn,omitempty" jsonschema_description:"Sources that are ready before this one, and deleted after it."`
}

// Open reads a project file. Faults in it are returned as [spec.Problems].
func Open(name string) (*File, error) {
	file, err := os.Open(name) //nolint:gosec // the user names the file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := document.ReadAll(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parse(name, data)
}

func parse(name string, data []byte) (*File, error) {
	parsed := document.Parse(name, data)
	f, problems := &File{path: name, node: document.At(spec.Pos{File: name}, nil)}, parsed.Problems
	if len(parsed.Documents) > 1 {
		problems.Addf(parsed.Documents[1].Pos(), "", "a project file holds one document; remove the line with ---")
	}
	if len(parsed.Documents) > 0 {
		f.node = parsed.Documents[0]
	}
	if v, _ := f.node.Get("version").Value.(int64); v > formatVersion {
		return nil, spec.Problems{{Pos: f.Pos("version"), Message: fmt.Sprintf("the file has format %d, and this reckon reads up to %d; upgrade reckon", v, formatVersion)}}
	}
	if problems = slices.Concat(problems, f.node.Repeats(), f.node.Decode(f)); problems == nil {
		problems = slices.Concat(f.checkSources(), f.checkRest())
	}
	if problems != nil {
		return nil, problems
	}
	return f, nil
}

// Pos returns the place of a value, given the map keys and list indexes that lead to it.
func (f *File) Pos(path ...string) spec.Pos {
	if f.path == "" { // it was built in Go
		return spec.Pos{File: FileName}
	}
	return f.node.Get(path...).Pos()
}

// Path returns a path that was written in the file as the process can open it.
func (f *File) Path(written string) string {
	if filepath.IsAbs(written) || strings.Contains(written, "://") {
		return written
	}
	return filepath.Join(filepath.Dir(f.path), written)
}

// Stack returns the full name of the stack that the user named, or of the default
// one. It is empty if there is neither.
func (f *File) Stack(named string) string {
	if named = cmp.Or(named, f.DefaultStack); named == "" || f.Project == "" || strings.Contains(named, "/") {
		return named
	}
	return f.Project + "/" + named
}

func (f *File) checkSources() (problems spec.Problems) {
	needs := map[string][]string{}
	nodes := f.node.Get("sources").Items()
	for i, s := range f.Sources {
		_, twice := needs[s.Name]
		switch pos := nodes[i].Pos(); {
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
				problems.Addf(pos, s.Name, "depends on %q, which is not a source; %s", name, document.Suggest(name, slices.Collect(maps.Keys(needs))))
			}
		}
		if cycle := findCycle(needs, []string{s.Name}, map[string]bool{}); cycle != nil {
			problems.Addf(pos, s.Name, "is in a dependency cycle: %s; remove one of these dependencies", strings.Join(cycle, " -> "))
			break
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
		if !seen[next] {
			seen[next] = true
			if cycle := findCycle(needs, append(trail, next), seen); cycle != nil {
				return cycle
			}
		}
	}
	return nil
}

func (f *File) checkRest() (problems spec.Problems) {
	for _, pattern := range slices.Sorted(maps.Keys(f.Stacks)) {
		if _, err := path.Match(pattern, ""); err != nil {
			problems.Addf(f.Pos("stacks", pattern), "", "%q is not a stack name or a glob: %v", pattern, err)
		}
	}
	for i, node := range f.node.Get("patches").Items() {
		if _, err := f.Patches[i].Compile(); err != nil {
			problems.Addf(node.Pos(), "", "%v", err)
		}
	}
	return problems
}
