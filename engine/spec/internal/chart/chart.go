// Package chart fetches and renders Helm charts through Helm's own SDK. It gives
// manifests; what their annotations mean is for package annotation.
//
// It keeps clear of Helm's package action, which links kubectl and a database
// driver, and so would slow the start of every command.
package chart

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/reckon/reckon/journal/resource"
)

// Chart is a chart's files.
type Chart struct {
	resource.Chart
	// Files are in order of name, and include those of subcharts.
	Files []*archive.BufferedFile
	// OwnValues are those of its values.yaml. They are shared, and must not be changed.
	OwnValues resource.Body
	// label stands before a file's name in a message.
	label string
}

// Open reads or fetches a chart, and the dependencies that it lacks. label is what
// messages call it.
func (f *Fetcher) Open(at Location, label string) (*Chart, error) {
	c := &Chart{label: label}
	loaded, err := f.read(at, c)
	if err != nil {
		return nil, err
	}
	if loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which deploys nothing; deploy a chart that uses it", loaded.Name())
	}
	c.Name = loaded.Name()
	c.Version = loaded.Metadata.Version
	c.AppVersion = loaded.Metadata.AppVersion
	c.OwnValues = loaded.Values

	var folders []string
	if at.isLocal() {
		folders = []string{at.Ref}
	}
	c.Files, err = f.complete(loaded, folders)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(c.Files, func(a, b *archive.BufferedFile) int { return cmp.Compare(a.Name, b.Name) })
	if c.Digest == "" {
		c.Digest = digestOfFiles(c.Files)
	}
	return c, nil
}

// read loads a chart as it stands. For one that is fetched, it sets the digest of c.
func (f *Fetcher) read(at Location, c *Chart) (loaded *v2.Chart, err error) {
	if at.isLocal() {
		loaded, err = loader.Load(at.Ref)
	} else {
		data, fetchErr := f.fetch(at)
		if fetchErr != nil {
			return nil, fmt.Errorf("fetch the chart: %w", fetchErr)
		}
		c.Digest = digestOf(data)
		loaded, err = loader.LoadArchive(bytes.NewReader(data))
	}
	if err != nil {
		return nil, fmt.Errorf("read the chart: %w", err)
	}
	return loaded, nil
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func digestOfFiles(files []*archive.BufferedFile) string {
	var listing bytes.Buffer
	for _, file := range files {
		fmt.Fprintf(&listing, "%x  %s\n", sha256.Sum256(file.Data), file.Name)
	}
	return digestOf(listing.Bytes())
}

// load returns a chart of its own, since rendering changes one.
func (c *Chart) load() (*v2.Chart, error) { return loader.LoadFiles(c.Files) }

// file names a file, given as "chart/templates/x.yaml", as the user can find it.
func (c *Chart) file(name string) string {
	_, inside, _ := strings.Cut(filepath.ToSlash(name), "/")
	return strings.TrimSuffix(c.label, "/") + "/" + inside
}

// Defaults returns the values of the chart's own values.yaml.
func (c *Chart) Defaults() (resource.Body, error) {
	loaded, err := c.load()
	if err != nil {
		return nil, err
	}
	return loaded.Values, nil
}
