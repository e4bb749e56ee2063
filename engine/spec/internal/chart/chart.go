// Package chart fetches and renders Helm charts through Helm's own SDK. It gives
// manifests; what their annotations mean is for package annotation.
package chart

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	helmchart "helm.sh/helm/v4/pkg/chart"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/registry"
)

// Location says where a chart is.
type Location struct {
	// Ref is a folder, an archive, a URL, an oci:// address, "repository/name" for
	// a repository that Helm knows, or a name in Repo.
	Ref, Repo, Version string
	// PlainHTTP reaches an OCI registry without TLS.
	PlainHTTP bool
}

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
	settings := cli.New()
	finder := action.NewInstall(&action.Configuration{})
	finder.RepoURL, finder.Version, finder.PlainHTTP = at.Repo, at.Version, at.PlainHTTP
	options := []registry.ClientOption{registry.ClientOptWriter(io.Discard), registry.ClientOptCredentialsFile(settings.RegistryConfig)}
	if at.PlainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("read Helm's registry settings: %w", err)
	}
	finder.SetRegistryClient(client)
	path, err := finder.LocateChart(at.Ref, settings)
	if err != nil {
		return nil, fmt.Errorf("fetch the chart: %w", err)
	}
	loaded, err := loader.Load(path)
	if err != nil {
		return nil, fmt.Errorf("read the chart: %w", err)
	}
	var required []helmchart.Dependency
	for _, d := range loaded.Metadata.Dependencies {
		required = append(required, d)
	}
	if err := action.CheckDependencies(loaded, required); err != nil {
		return nil, fmt.Errorf("%w; run helm dependency build", err)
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
