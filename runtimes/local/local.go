// Package local is the runtime for what lives on the machine that runs reckon:
// files, commands, and the groups and values that exist only in the journal.
//
// A file is written under a temporary name, synced and renamed, so it is never
// seen half written. It is known by the file itself, and not by the spelling of its
// path, and it carries a stamp that says which stack wrote it.
//
// A command leaves no trace that reckon could look for, so one
// whose end was not seen is in doubt, unless it is repeatable or has a check.
// Either way, no answer is given while its process is still alive.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// The types of local resources.
const (
	fileType    = "File"
	commandType = "Command"
	groupType   = "Group"
	valueType   = "Value"
)

// New returns the factory of the local runtime.
func New() runtimes.Factory {
	return func(env runtimes.Env) (runtimes.Runtime, error) {
		files := file{env: env, paths: newStackPaths()}
		kinds := map[string]kind{fileType: files, commandType: command{env}, groupType: group{}, valueType: value{}}
		return router{env: env, files: files, kinds: kinds}, nil
	}
}

// kind is the runtime's work for one type of resource.
type kind interface {
	// prepare checks a draft, whose references are still text, and sets its rules.
	prepare(d *runtimes.Draft) error
	observe(ctx context.Context, p runtimes.Probe) (runtimes.Live, error)
	plan(c runtimes.Change) (runtimes.Verdict, error)
	apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error)
	remove(old runtimes.Instance) error
}

// router hands each call to the kind that the resource's type names.
type router struct {
	env   runtimes.Env
	files file
	kinds map[string]kind
}

func (r router) kind(name string) (kind, error) {
	if k, ok := r.kinds[name]; ok {
		return k, nil
	}
	if name == "" {
		return nil, fmt.Errorf("it has no kind; set attributes.kind to one of %s", listOf(r.kinds))
	}
	return nil, fmt.Errorf("there is no local kind %q%s", name, nearest(name, r.kinds))
}

// Prepare implements [runtimes.Preparer].
func (r router) Prepare(_ context.Context, drafts []*runtimes.Draft) error {
	for _, d := range drafts {
		if d.Type == "" {
			d.Type, _ = d.Inputs["kind"].(string)
		}
		k, err := r.kind(d.Type)
		if err == nil {
			err = errors.Join(checkRules(r.env, d), k.prepare(d))
		}
		d.Problem = err
	}
	return nil
}

// Identify implements [runtimes.Identifier]. A file's identity is its absolute path.
func (r router) Identify(wanted runtimes.Instance) string {
	if wanted.Type != fileType {
		return ""
	}
	if wanted.Rules.ReadOnly {
		return wantedPath(wanted)
	}
	return r.files.identify(wanted)
}

// FileOf implements [runtimes.FileHolder].
func (router) FileOf(o runtimes.Instance) string {
	if o.Type != fileType {
		return ""
	}
	return recordedPath(o)
}

// MissingFolder implements [runtimes.FolderUser]. A relative path needs the Spec's folder.
// The folders below that, and those of a file, may be for the run itself to make.
func (router) MissingFolder(o runtimes.Instance) string {
	attribute := "path"
	if o.Type == commandType {
		attribute = "dir"
	}
	path, _ := resource.Reveal(o.Inputs[attribute]).(string)
	folder := absolute(o.Config, "")
	switch {
	case o.Type == commandType && filepath.IsAbs(path):
		folder = path
	case o.Type != commandType && o.Type != fileType, filepath.IsAbs(path):
		return ""
	}
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return folder
	}
	return ""
}

// Recall implements [runtimes.Recaller].
func (r router) Recall(objects []resource.Object) {
	for _, o := range objects {
		if o.Type == fileType && o.Identity != "" {
			r.files.paths.recall(o.Identity, o.Key)
		}
	}
}

// Observe implements [runtimes.Runtime].
func (r router) Observe(ctx context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	lives := make([]runtimes.Live, len(probes))
	for i, p := range probes {
		k, err := r.kind(p.Type)
		if err == nil {
			lives[i], err = k.observe(ctx, p)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Key, err)
		}
	}
	return lives, nil
}

// Plan implements [runtimes.Runtime].
func (r router) Plan(_ context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	k, err := r.kind(c.New.Type)
	if err != nil {
		return runtimes.Verdict{}, err
	}
	if c.Old != nil && c.Old.Type != c.New.Type {
		return runtimes.Verdict{Action: runtimes.Replace, Forces: []string{"kind"}, CreateFirst: true}, nil
	}
	return k.plan(c)
}

// Apply implements [runtimes.Runtime].
func (r router) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	k, err := r.kind(c.New.Type)
	if err != nil {
		return runtimes.Live{}, runtimes.Refused(err)
	}
	return k.apply(ctx, c)
}

// Delete implements [runtimes.Runtime].
func (r router) Delete(_ context.Context, old runtimes.Instance) error {
	k, err := r.kind(old.Type)
	if err != nil {
		return runtimes.Refused(err)
	}
	return k.remove(old)
}

// Import implements [runtimes.Importer]. A file's id is its path.
func (r router) Import(_ context.Context, o runtimes.Instance) (runtimes.Imported, error) {
	if o.Type != fileType {
		return runtimes.Imported{}, fmt.Errorf("of the local kinds only File can be imported, not %q", o.Type)
	}
	return r.files.importFile(o)
}

// absolute resolves a path against the folder of the Spec, or without one against
// the working folder. It is empty if that cannot be found.
func absolute(config resource.Body, path string) string {
	if !filepath.IsAbs(path) {
		dir, _ := resource.Reveal(config["dir"]).(string)
		path = filepath.Join(dir, path)
	}
	path, _ = filepath.Abs(path)
	return path
}
