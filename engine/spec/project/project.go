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
	f := &File{path: name, node: document.At(spec.Pos{File: name}, nil)}
	problems := parsed.Problems
	if len(parsed.Documents) > 1 {
		problems.Addf(parsed.Documents[1].Pos(), "", "a project file holds one document; remove the line with ---")
	}
	if len(parsed.Documents) > 0 {
		f.node = parsed.Documents[0]
	}
	v, _ := f.node.Get("version").Value.(int64)
	if v > formatVersion {
		return nil, spec.Problems{{Pos: f.Pos("version"), Message: fmt.Sprintf("the file has format %d, and this reckon reads up to %d; upgrade reckon", v, formatVersion)}}
	}
	problems = slices.Concat(problems, f.node.Repeats(), f.node.Decode(f))
	if problems == nil {
		problems = slices.Concat(f.checkSources(), f.checkRest())
	}
	if problems != nil {
		return nil, problems
	}
	return f, nil
}

// Pos returns the place of a value, given the map keys and list indexes that lead to it.
func (f *File) Pos(path ...string) spec.Pos {
	if !f.OnDisk() {
		return spec.Pos{File: FileName}
	}
	return f.node.Get(path...).Pos()
}

// OnDisk reports whether the project was read from a file, and not built in Go.
func (f *File) OnDisk() bool { return f.path != "" }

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
	named = cmp.Or(named, f.DefaultStack)
	if named == "" || f.Project == "" || strings.Contains(named, "/") {
		return named
	}
	return f.Project + "/" + named
}

func (f *File) checkRest() (problems spec.Problems) {
	checkGuard := func(guard string, at ...string) {
		if !slices.Contains([]string{"", "standard", "strict"}, guard) {
			problems.Addf(f.Pos(at...), "", "there is no guard %q; choose standard or strict", guard)
		}
	}
	checkGuard(f.Guard, "guard")
	for _, pattern := range slices.Sorted(maps.Keys(f.Stacks)) {
		checkGuard(f.Stacks[pattern].Guard, "stacks", pattern, "guard")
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
