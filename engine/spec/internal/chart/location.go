package chart

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/downloader"
	"helm.sh/helm/v4/pkg/getter"
	"helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"
)

// Location says where a chart is.
type Location struct {
	// Ref is a folder, an archive, a URL, an oci:// address, "repository/name" for
	// a repository that Helm knows, or a name in Repo.
	Ref, Repo, Version string
	// PlainHTTP reaches an OCI registry without TLS.
	PlainHTTP bool
}

// fetch returns the chart's path on this machine, downloading it if need be.
func (at Location) fetch() (string, error) {
	if _, err := os.Stat(at.Ref); at.Repo == "" && (err == nil || filepath.IsAbs(at.Ref) || strings.HasPrefix(at.Ref, ".")) {
		return at.Ref, err
	}
	settings := cli.New()
	options := []registry.ClientOption{registry.ClientOptWriter(io.Discard), registry.ClientOptCredentialsFile(settings.RegistryConfig)}
	if at.PlainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return "", fmt.Errorf("read Helm's registry settings: %w", err)
	}
	helm := downloader.ChartDownloader{
		Out: io.Discard, Getters: getter.All(settings), RegistryClient: client,
		Options:          []getter.Option{getter.WithPlainHTTP(at.PlainHTTP), getter.WithRegistryClient(client)},
		RepositoryConfig: settings.RepositoryConfig, RepositoryCache: settings.RepositoryCache, ContentCache: settings.ContentCache,
	}
	if at.Repo != "" {
		if at.Ref, err = repo.FindChartInRepoURL(at.Repo, at.Ref, helm.Getters, repo.WithChartVersion(at.Version)); err != nil {
			return "", err
		}
	}
	path, _, err := helm.DownloadToCache(at.Ref, at.Version)
	return path, err
}
