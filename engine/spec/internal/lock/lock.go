// Package lock reads and writes reckon.lock, which pins each chart that a project
// fetches to one version and one digest.
//
// A pin belongs to a request: a chart, its repository and the range that was asked
// for. So sources and stacks that ask for the same thing get the same version, and
// editing a range makes a new request.
//
// The pins of providers are in the same file, and are kept as they are. A file that has any
// is written as JSON, which is all that an older build can read them from.
package lock

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/reckon/reckon/engine/spec/internal/document"
)

// FileName is what the file is called. It stands beside the project file.
const FileName = "reckon.lock"

// formatVersion is the newest format that this package reads.
const formatVersion = 1

const heading = "# Written by reckon. Commit it, and move its versions with: reckon update\n"

// Request is a chart as it was asked for.
type Request struct {
	Chart string `json:"chart" yaml:"chart"`
	Repo  string `json:"repo" yaml:"repo,omitempty"`
	Range string `json:"range" yaml:"range,omitempty"`
}

// Pin is the answer to a request.
type Pin struct {
	Request `yaml:",inline"`
	Version string `json:"version" yaml:"version"`
	// Digest is that of the chart's archive.
	Digest string `json:"digest" yaml:"digest"`
}

type content struct {
	Version      int64 `json:"version" yaml:"version"`
	Charts       []Pin `json:"charts" yaml:"charts"`
	ProviderPins `yaml:"-"`
}

// ProviderPins is the part of the file that belongs to the providers' installer.
type ProviderPins struct {
	Format    int64          `json:"format"`
	Providers map[string]any `json:"providers"`
}

// File is a lock file. It need not exist yet.
type File struct {
	Path string
	Pins []Pin

	others ProviderPins
}

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Open reads a lock file. Faults in it are returned together, each with its line.
func Open(path string) (*File, error) {
	f := &File{Path: path}
	data, err := os.ReadFile(path) //nolint:gosec // it is beside the project file
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err != nil {
		return nil, err
	}

	parsed := document.Parse(path, data)
	problems := parsed.Problems
	for _, doc := range parsed.Documents {
		version, _ := doc.Get("version").Value.(int64)
		if version > formatVersion {
			problems.Addf(doc.Pos(), "", "the file has format %d, and this reckon reads up to %d; upgrade reckon", version, formatVersion)
			return nil, problems
		}
		var c content
		problems = append(problems, doc.Decode(&c)...)
		nodes := doc.Get("charts").Items()
		for i, pin := range c.Charts {
			if pin.Version == "" || !digestForm.MatchString(pin.Digest) {
				problems.Addf(nodes[i].Pos(), pin.Chart, "the pin needs a version and a sha256 digest")
			}
		}
		f.Pins = append(f.Pins, c.Charts...)
		f.others = c.ProviderPins
	}
	if problems != nil {
		problems[0].Message += fmt.Sprintf("; mend %s, or remove it and run: reckon update", FileName)
		return nil, problems
	}
	return f, nil
}

// Find returns the pin of a request.
func (f *File) Find(request Request) (Pin, bool) {
	for _, pin := range f.Pins {
		if pin.Request == request {
			return pin, true
		}
	}
	return Pin{}, false
}

// Set adds a pin, in place of any other of the same request.
func (f *File) Set(pin Pin) {
	f.Pins = slices.DeleteFunc(f.Pins, func(other Pin) bool { return other.Request == pin.Request })
	f.Pins = append(f.Pins, pin)
}

func (f *File) encode() ([]byte, error) {
	c := content{Version: formatVersion, Charts: f.Pins, ProviderPins: f.others}
	if c.Providers != nil {
		text, err := json.MarshalIndent(c, "", "  ")
		return append(text, '\n'), err
	}
	text, err := yaml.Marshal(c)
	return append([]byte(heading), text...), err
}

// Save writes the file in one step, so that no reader sees half of it.
func (f *File) Save() error {
	slices.SortFunc(f.Pins, func(a, b Pin) int {
		return cmp.Or(cmp.Compare(a.Chart, b.Chart), cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Range, b.Range))
	})
	text, err := f.encode()
	if err != nil {
		return err
	}

	temporary, err := os.CreateTemp(filepath.Dir(f.Path), "."+FileName+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(text)
	if err := errors.Join(err, temporary.Chmod(0o644), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), f.Path)
}
