package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"unicode/utf8"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// file is a regular file. It has no version, because a digest of its content
// could give a secret away, so every plan compares the content itself.
type file struct {
	env   runtimes.Env
	paths *stackPaths
}

func (file) prepare(d *runtimes.Draft) error {
	_, err := readFileInputs(d.Inputs)
	return err
}

// identify returns the path under which the stack has recorded the file that wanted
// names. That is wanted's own path, unless a link leads from it to a recorded file.
func (f file) identify(wanted runtimes.Instance) string {
	path := wantedPath(wanted)
	if path == "" || f.env.Offline {
		return path
	}
	return f.paths.recordedAs(path)
}

// wantedPath returns the absolute path that o's inputs name, or "" if it is unknown.
func wantedPath(o runtimes.Instance) string {
	path := readAttributes(o.Inputs).text("path")
	if path == "" {
		return ""
	}
	return absolute(o.Config, path)
}

// recordedPath is where o was written, even if its Spec has moved since.
func recordedPath(o runtimes.Instance) string { return cmp.Or(o.Identity, o.ID, wantedPath(o)) }

// destination returns the path that a change writes to. A link is never replaced,
// so a file whose new path is a link to it is still written where it is.
func destination(c runtimes.Change) string {
	wanted := wantedPath(c.New)
	if c.Old != nil && isLink(wanted) && sameFile(wanted, recordedPath(*c.Old)) {
		return recordedPath(*c.Old)
	}
	return wanted
}

// wantedOutputs returns the outputs of a file at path that satisfies o.
func wantedOutputs(path string, o runtimes.Instance, in fileInputs) resource.Body {
	outputs := resource.Body{"path": o.Inputs["path"], "absolutePath": path, "content": in.content, "mode": formatMode(in.mode)}
	for output, input := range map[string]string{"absolutePath": "path", "content": "content", "mode": "mode"} {
		if resource.Contains[resource.Unknown](o.Inputs[input]) {
			outputs[output] = resource.Unknown{}
		}
	}
	return resource.Conceal(outputs, resource.Body{"content": o.Inputs["content"]})
}

func sameContentAndMode(a, b resource.Body) bool {
	// Windows keeps no permission bits.
	sameMode := runtime.GOOS == "windows" || resource.Equal(a["mode"], b["mode"])
	return sameMode && resource.Equal(a["content"], b["content"])
}

// read returns what stands at path, for the resource o. Any regular file is Present.
func (f file) read(path string, o runtimes.Instance) (runtimes.Live, error) {
	info, err := os.Lstat(path)
	if isMissing(err) {
		return runtimes.Live{}, nil
	}
	if err != nil {
		return runtimes.Live{}, err
	}
	live := runtimes.Live{Presence: runtimes.Present, ID: path, Identity: path}
	if !info.Mode().IsRegular() {
		return foreign(live, path+" is a folder, a link or a device, which reckon never replaces"), nil
	}
	content, err := readContent(path, info)
	if err != nil {
		return runtimes.Live{}, err
	}
	live.Outputs = resource.Conceal(
		resource.Body{"path": o.Inputs["path"], "absolutePath": path, "content": content, "mode": formatMode(info.Mode())},
		resource.Body{"content": o.Inputs["content"]}, resource.Body{"content": o.Outputs["content"]})
	// Something else may have put one of the run's secrets there.
	if !holdsContent(live, o) && f.env.Secrets.Holds(content) {
		live.Outputs["content"] = resource.NewSecret(content)
	}
	live.Private = f.inheritedStamp(path)
	return live, nil
}

func readContent(path string, info fs.FileInfo) (string, error) {
	if info.Size() > maxContent {
		return fmt.Sprintf("(%d bytes, too many to compare)", info.Size()), nil
	}
	content, err := os.ReadFile(path)
	return string(content), err
}

func foreign(live runtimes.Live, detail string) runtimes.Live {
	live.Presence = runtimes.Foreign
	live.Detail = detail
	return live
}

// holdsContent reports whether a file has o's content. That is the test of whether
// it is ours when the journal has not seen it made, since not every file system
// keeps a stamp.
func holdsContent(live runtimes.Live, o runtimes.Instance) bool {
	return resource.Equal(live.Outputs["content"], readAttributes(o.Inputs).text("content"))
}

func (f file) observe(_ context.Context, p runtimes.Probe) (runtimes.Live, error) {
	path := recordedPath(p.Instance)
	if path == "" {
		return runtimes.Live{}, nil
	}
	interrupted := p.Why == runtimes.Begun || p.Why == runtimes.Touched
	if interrupted && f.env.Exclusive {
		// If this fails, so does the next write, which says why.
		_ = os.Remove(scratchPath(path))
	}
	current := f.paths.movedTo(path)
	live, err := f.read(current, p.Instance)
	if err != nil || live.Presence != runtimes.Present {
		return live, err
	}
	// The record keeps its path until the file is written under the new one.
	live.ID = path
	live.Identity = path
	if p.Rules.ReadOnly {
		return live, nil
	}
	if owner, taken := f.otherOwner(current, p.Instance); taken {
		return foreign(live, fmt.Sprintf("%s was not written by this stack, but by the stack %s", path, owner)), nil
	}
	createDidNotLand := p.Why == runtimes.Begun && !holdsContent(live, p.Instance)
	if p.Why == runtimes.Wanted || createDidNotLand {
		return foreign(live, path+" was not written by this stack"), nil
	}
	return live, nil
}

func (file) plan(c runtimes.Change) (runtimes.Verdict, error) {
	in, err := readFileInputs(c.New.Inputs)
	if err != nil {
		return runtimes.Verdict{}, err
	}
	path := destination(c)
	v := runtimes.Verdict{Action: runtimes.Write, Outputs: wantedOutputs(path, c.New, in)}
	if c.Old == nil {
		return v, nil
	}
	oldPath := recordedPath(*c.Old)
	v.Before = resource.Body{"path": oldPath, "content": c.Old.Outputs["content"], "mode": c.Old.Outputs["mode"]}
	v.After = resource.Body{"path": v.Outputs["absolutePath"], "content": v.Outputs["content"], "mode": v.Outputs["mode"]}
	// An adopted file is written even if it is as wanted, so that it gets our stamp.
	adopted := c.Old.Inputs == nil
	switch {
	case path != oldPath && sameFile(path, oldPath):
		v.Note = "its new path leads to the same file"
	case path != oldPath:
		v.Action = runtimes.Replace
		v.Forces = []string{"path"}
		v.CreateFirst = true
	case sameContentAndMode(c.Old.Outputs, v.Outputs) && !adopted:
		v.Action = runtimes.None
	}
	return v, nil
}

func (f file) apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	in, err := readFileInputs(c.New.Inputs)
	if err != nil {
		return runtimes.Live{}, runtimes.Refused(err)
	}
	path := destination(c)
	if c.New.Rules.ReadOnly {
		return f.readExisting(path, c.New)
	}
	// From here on no delete takes the file away, even if this write fails.
	f.paths.keep(path, c.New.Key)
	if err := f.checkMayWrite(path, c); err != nil {
		return runtimes.Live{}, runtimes.Refused(err)
	}
	if err := writeAtomically(path, in.content, in.mode, f.stamp()); err != nil {
		return runtimes.Live{}, err
	}
	live := runtimes.Live{Presence: runtimes.Present, ID: path, Identity: path, Outputs: wantedOutputs(path, c.New, in)}
	if c.Old == nil {
		return live, nil
	}
	oldPath := recordedPath(*c.Old)
	if oldPath != path {
		f.paths.release(oldPath)
	}
	if len(c.Old.Private) > 0 {
		live.Private = resource.Body{} // the inherited stamp has been replaced
	}
	return live, nil
}

// readExisting stands in for the write of a read-only file.
func (f file) readExisting(path string, o runtimes.Instance) (runtimes.Live, error) {
	live, err := f.read(path, o)
	if err == nil && live.Presence == runtimes.Absent {
		err = fmt.Errorf("%s does not exist, and a read-only File is never made; make it, or remove reckon/read-only", path)
	}
	if err != nil {
		return runtimes.Live{}, runtimes.Refused(err)
	}
	return live, nil
}

// checkMayWrite looks at path once more, since it may have changed after the plan.
func (f file) checkMayWrite(path string, c runtimes.Change) error {
	live, err := f.read(path, c.New)
	if err != nil || live.Presence == runtimes.Absent {
		return err
	}
	if live.Presence == runtimes.Foreign {
		return errors.New(live.Detail)
	}
	if owner, taken := f.otherOwner(path, *cmp.Or(c.Old, &c.New)); taken {
		return fmt.Errorf("%s belongs to the stack %s; pass --adopt to take it over", path, owner)
	}
	if c.Old != nil || holdsContent(live, c.New) {
		return nil
	}
	// A link that this run has made can lead a create to a file of this stack.
	key, shared := f.paths.otherResourceAt(path)
	switch {
	case shared && key == c.New.Key:
		return nil
	case shared:
		return fmt.Errorf("%s has turned out to be the same file as %s; apply again to record that as a rename", path, key)
	}
	return fmt.Errorf("%s exists and was not written by this stack; pass --adopt to overwrite it", path)
}

func (f file) remove(old runtimes.Instance) error {
	path := recordedPath(old)
	if owner, taken := f.otherOwner(path, old); taken {
		return fmt.Errorf("%w: the stack %s has taken %s over", runtimes.ErrNotOurs, owner, path)
	}
	if key, shared := f.paths.release(path); shared {
		f.env.Warn(old.Key, fmt.Sprintf("%s is left in place, since the path of %s leads to the same file", path, key))
		return nil
	}
	return removeFile(path)
}

// importFile takes in the file whose path is o.ID.
func (f file) importFile(o runtimes.Instance) (runtimes.Imported, error) {
	path := absolute(o.Config, o.ID)
	info, err := os.Lstat(path)
	if err != nil {
		return runtimes.Imported{}, err
	}
	o.Inputs = resource.Body{"path": o.ID}
	live, err := f.read(path, o)
	if err != nil {
		return runtimes.Imported{}, err
	}
	if live.Presence == runtimes.Foreign {
		return runtimes.Imported{}, errors.New(live.Detail)
	}
	text, _ := resource.Reveal(live.Outputs["content"]).(string)
	if info.Size() > maxContent || !utf8.ValidString(text) {
		return runtimes.Imported{}, fmt.Errorf("%s is not UTF-8 text of at most %d bytes, so a Spec cannot hold it", path, maxContent)
	}
	// If the stack has the file under another path, the engine then says so.
	live.Identity = f.paths.recordedAs(path)
	inputs := resource.Body{"kind": o.Type, "path": o.ID, "content": live.Outputs["content"], "mode": live.Outputs["mode"]}
	return runtimes.Imported{Live: live, Inputs: inputs}, nil
}
