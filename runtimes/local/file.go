package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"unicode/utf8"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// maxContent bounds a file's content, which the journal holds.
const maxContent = 16 << 20

// file is a regular file. It has no version, because a digest of its content
// could give a secret away, so every plan compares the content itself.
type file struct{ env runtimes.Env }

type fileInputs struct {
	content string
	mode    fs.FileMode
}

func readFileInputs(inputs resource.Body) (fileInputs, error) {
	a := readAttributes(inputs)
	a.require("path", "out/settings.ini")
	a.text("path")
	if resource.Contains[resource.Secret](inputs["path"]) {
		a.faultf("attribute path holds a secret, but a file's path is recorded in clear")
	}
	f := fileInputs{content: a.text("content"), mode: 0o644}
	if len(f.content) > maxContent {
		a.faultf("attribute content has %d bytes, and the limit is %d", len(f.content), maxContent)
	}
	if resource.Contains[resource.Secret](inputs["content"]) {
		f.mode = 0o600
	}
	if v := a.get("mode"); v != nil && !isReference(v) {
		var ok bool
		if f.mode, ok = parseMode(v); !ok {
			a.faultf(`attribute mode must be octal permissions that let the owner read, in quotes, like "0644"`)
		}
	}
	return f, a.err()
}

// parseMode reads octal text, or the number that YAML makes of a bare 0644.
func parseMode(v any) (fs.FileMode, bool) {
	base := 10
	if _, ok := v.(string); ok {
		base = 8
	}
	n, err := strconv.ParseUint(fmt.Sprint(v), base, 9)
	// Typed without the leading zero, these are valid but grant far more than was meant.
	mistyped := base == 10 && slices.Contains([]uint64{400, 440, 444, 500}, n)
	return fs.FileMode(n), err == nil && !mistyped && n&0o400 != 0
}

func formatMode(mode fs.FileMode) string { return fmt.Sprintf("%04o", mode.Perm()) }

// wantedPath returns the absolute path that o's inputs name, or "" if it is unknown.
func wantedPath(o runtimes.Instance) string {
	if path := readAttributes(o.Inputs).text("path"); path != "" {
		return absolute(o.Config, path)
	}
	return ""
}

// recordedPath is where o was written, even if its Spec has moved since.
func recordedPath(o runtimes.Instance) string { return cmp.Or(o.Identity, o.ID, wantedPath(o)) }

// wantedOutputs returns the outputs of a file that satisfies o.
func wantedOutputs(o runtimes.Instance, f fileInputs) resource.Body {
	outputs := resource.Body{"path": o.Inputs["path"], "absolutePath": wantedPath(o), "content": f.content, "mode": formatMode(f.mode)}
	for output, input := range map[string]string{"absolutePath": "path", "content": "content", "mode": "mode"} {
		if resource.Contains[resource.Unknown](o.Inputs[input]) {
			outputs[output] = resource.Unknown{}
		}
	}
	return resource.Conceal(outputs, resource.Body{"content": o.Inputs["content"]})
}

func sameFile(a, b resource.Body) bool {
	// Windows keeps no permission bits.
	return resource.Equal(a["content"], b["content"]) && (runtime.GOOS == "windows" || resource.Equal(a["mode"], b["mode"]))
}

// look reads what stands at path, for the resource o.
func look(path string, o runtimes.Instance) (runtimes.Live, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return runtimes.Live{}, nil
	} else if err != nil {
		return runtimes.Live{}, err
	}
	live := runtimes.Live{Presence: runtimes.Present, ID: path, Identity: path}
	if !info.Mode().IsRegular() {
		live.Presence, live.Detail = runtimes.Foreign, path+" is a folder, a link or a device, which reckon never replaces"
		return live, nil
	}
	content := fmt.Appendf(nil, "(%d bytes, too many to compare)", info.Size())
	if info.Size() <= maxContent {
		if content, err = os.ReadFile(path); err != nil {
			return runtimes.Live{}, err
		}
	}
	live.Outputs = resource.Conceal(
		resource.Body{"path": o.Inputs["path"], "absolutePath": path, "content": string(content), "mode": formatMode(info.Mode())},
		resource.Body{"content": o.Inputs["content"]}, resource.Body{"content": o.Outputs["content"]})
	return live, nil
}

func (file) prepare(d *runtimes.Draft) error {
	_, err := readFileInputs(d.Inputs)
	return err
}

func (f file) observe(_ context.Context, p runtimes.Probe) (runtimes.Live, error) {
	path := recordedPath(p.Instance)
	if path == "" {
		return runtimes.Live{}, nil
	}
	if f.env.Exclusive && (p.Why == runtimes.Begun || p.Why == runtimes.Touched) {
		// If this fails, so does the next write, which says why.
		_ = os.Remove(scratchPath(path))
	}
	live, err := look(path, p.Instance)
	if err != nil || live.Presence != runtimes.Present {
		return live, err
	}
	if p.Why == runtimes.Wanted || p.Why == runtimes.Begun && !holdsContent(live, p.Instance) {
		live.Presence, live.Detail = runtimes.Foreign, path+" was not written by this stack"
	}
	return live, nil
}

// holdsContent reports whether a file has o's content, which is all that marks
// it as ours when the journal has not seen it made.
func holdsContent(live runtimes.Live, o runtimes.Instance) bool {
	return resource.Equal(live.Outputs["content"], readAttributes(o.Inputs).text("content"))
}

func (file) plan(c runtimes.Change) (runtimes.Verdict, error) {
	f, err := readFileInputs(c.New.Inputs)
	if err != nil {
		return runtimes.Verdict{}, err
	}
	v := runtimes.Verdict{Action: runtimes.Write, Outputs: wantedOutputs(c.New, f)}
	if c.Old == nil {
		return v, nil
	}
	shown := func(outputs resource.Body) resource.Body {
		return resource.Body{"path": outputs["absolutePath"], "content": outputs["content"], "mode": outputs["mode"]}
	}
	v.Before, v.After = shown(c.Old.Outputs), shown(v.Outputs)
	if wantedPath(c.New) != recordedPath(*c.Old) {
		v.Action, v.Forces, v.CreateFirst = runtimes.Replace, []string{"path"}, true
	} else if sameFile(c.Old.Outputs, v.Outputs) {
		v.Action = runtimes.None
	}
	return v, nil
}

func (file) apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	f, err := readFileInputs(c.New.Inputs)
	if err != nil {
		return runtimes.Live{}, runtimes.Refused(err)
	}
	path := wantedPath(c.New)
	switch live, err := look(path, c.New); {
	case err != nil:
		return runtimes.Live{}, runtimes.Refused(err)
	case live.Presence == runtimes.Foreign:
		return runtimes.Live{}, runtimes.Refused(errors.New(live.Detail))
	case live.Presence == runtimes.Present && c.Old == nil && !holdsContent(live, c.New):
		return runtimes.Live{}, runtimes.Refused(fmt.Errorf("%s exists and was not written by this stack; pass --adopt to overwrite it", path))
	}
	if err := writeAtomically(path, f.content, f.mode); err != nil {
		return runtimes.Live{}, err
	}
	return runtimes.Live{Presence: runtimes.Present, ID: path, Identity: path, Outputs: wantedOutputs(c.New, f)}, nil
}

func (file) remove(old runtimes.Instance) error { return removeFile(recordedPath(old)) }

func importFile(o runtimes.Instance) (runtimes.Imported, error) {
	path := absolute(o.Config, o.ID)
	o.Inputs = resource.Body{"path": o.ID}
	live, err := look(path, o)
	if err != nil {
		return runtimes.Imported{}, err
	}
	info, err := os.Lstat(path)
	content, _ := live.Outputs["content"].(string)
	switch {
	case err != nil:
		return runtimes.Imported{}, err
	case live.Presence == runtimes.Foreign:
		return runtimes.Imported{}, errors.New(live.Detail)
	case info.Size() > maxContent || !utf8.ValidString(content):
		return runtimes.Imported{}, fmt.Errorf("%s is not UTF-8 text of at most %d bytes, so a Spec cannot hold it", path, maxContent)
	}
	return runtimes.Imported{Live: live, Inputs: resource.Body{"kind": o.Type, "path": o.ID, "content": content, "mode": live.Outputs["mode"]}}, nil
}
