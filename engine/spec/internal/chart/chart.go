// Package chart fetches and renders Helm charts through Helm's own SDK. It gives
// manifests; what their annotations mean is for package annotation.
//
// It keeps clear of Helm's package action, which links kubectl and a database
// driver, and so would slow the start of every command.
package chart

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Chart is a chart's files.
type Chart struct {
	Name string
	// Files are in order of name, and include those of subcharts.
	Files []*archive.BufferedFile
	// label stands before a file's name in a message.
	label string
}

// Open fetches a chart, with the credentials and the cache that Helm itself uses.
// label is what messages call it.
func Open(at Location, label string) (*Chart, error) {
	path, err := at.fetch()
	if err != nil {
		return nil, fmt.Errorf("fetch the chart: %w", err)
	}
	loaded, err := loader.Load(path)
	if err != nil {
		return nil, fmt.Errorf("read the chart: %w", err)
	}
	for _, d := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(sub *v2.Chart) bool { return sub.Name() == d.Name }) {
			return nil, fmt.Errorf("its dependency %s is missing from charts/; run helm dependency build", d.Name)
		}
	}
	if loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which deploys nothing; deploy a chart that uses it", loaded.Name())
	}
	c := &Chart{Name: loaded.Name(), label: label}
	for _, f := range loaded.Raw {
		c.Files = append(c.Files, &archive.BufferedFile{Name: f.Name, Data: f.Data})
	}
	slices.SortFunc(c.Files, func(a, b *archive.BufferedFile) int { return cmp.Compare(a.Name, b.Name) })
	return c, nil
}

// load returns a chart of its own, since rendering changes one.
func (c *Chart) load() (*v2.Chart, error) { return loader.LoadFiles(c.Files) }

// file names a file, given as "chart/templates/x.yaml", as the user can find it.
func (c *Chart) file(name string) string {
	_, inside, _ := strings.Cut(filepath.ToSlash(name), "/")
	return strings.TrimSuffix(c.label, "/") + "/" + inside
}
