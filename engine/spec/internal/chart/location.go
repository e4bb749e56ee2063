package chart

import (
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/downloader"
	"helm.sh/helm/v4/pkg/getter"
	"helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"

	"github.com/reckon/reckon/engine/spec/internal/lock"
)

// Location says where a chart is.
type Location struct {
	// Ref is a folder, an archive, a URL, an oci:// address, "repository/name" for
	// a repository that Helm knows, or a name in Repo.
	Ref, Repo string
	// Version is a version or a range.
	Version string
	// locked says that a Chart.lock names this very version.
	locked bool
}

func (at Location) isLocal() bool {
	if at.Repo != "" {
		return false
	}
	_, err := os.Stat(at.Ref)
	return err == nil || filepath.IsAbs(at.Ref) || strings.HasPrefix(at.Ref, ".")
}

// namesOneArchive reports whether the address itself leaves no choice of version.
func (at Location) namesOneArchive() bool {
	if registry.IsOCI(at.Ref) {
		return strings.ContainsAny(path.Base(at.Ref), ":@")
	}
	return strings.Contains(at.Ref, "://")
}

// request is the location as a lock file has it, which is without any password.
func (at Location) request() lock.Request {
	return lock.Request{Chart: Printable(at.Ref), Repo: strings.TrimSuffix(Printable(at.Repo), "/"), Range: at.Version}
}

// Printable returns a path or a URL that is fit to show. It leaves out a password,
// and a query, which may hold a token.
func Printable(name string) string {
	u, err := url.Parse(name)
	if err != nil || !strings.Contains(name, "://") {
		return name
	}
	u.User = nil
	u.RawQuery = ""
	return u.String()
}

// download fetches a chart's archive, with the credentials that Helm itself uses.
func (at Location) download(plainHTTP bool) ([]byte, error) {
	settings := cli.New()
	options := []registry.ClientOption{registry.ClientOptWriter(io.Discard), registry.ClientOptCredentialsFile(settings.RegistryConfig)}
	if plainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, err
	}
	helm := downloader.ChartDownloader{
		Out:              io.Discard,
		Getters:          getter.All(settings),
		RegistryClient:   client,
		Options:          []getter.Option{getter.WithPlainHTTP(plainHTTP), getter.WithRegistryClient(client)},
		RepositoryConfig: settings.RepositoryConfig,
		RepositoryCache:  settings.RepositoryCache,
		ContentCache:     settings.ContentCache,
	}

	address := at.Ref
	switch {
	case registry.IsOCI(at.Repo):
		address = strings.TrimSuffix(at.Repo, "/") + "/" + at.Ref
	case at.Repo != "":
		login := loginFor(at.Repo, settings.RepositoryConfig)
		address, err = repo.FindChartInRepoURL(at.Repo, at.Ref, helm.Getters,
			repo.WithChartVersion(at.Version),
			repo.WithUsernamePassword(login.Username, login.Password),
			repo.WithClientTLS(login.CertFile, login.KeyFile, login.CAFile),
			repo.WithInsecureSkipTLSVerify(login.InsecureSkipTLSVerify))
		if err != nil {
			return nil, err
		}
		if login.URL != "" {
			helm.Options = append(helm.Options,
				getter.WithTLSClientConfig(login.CertFile, login.KeyFile, login.CAFile),
				getter.WithInsecureSkipVerifyTLS(login.InsecureSkipTLSVerify))
			return getWithLogin(helm, address, login)
		}
	}
	file, _, err := helm.DownloadToCache(address, at.Version)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file) //nolint:gosec // it is in Helm's cache
}

// getWithLogin fetches an archive that a repository's index names. Unless the login
// says otherwise, its password goes only to the repository's own host.
func getWithLogin(helm downloader.ChartDownloader, address string, login repo.Entry) ([]byte, error) {
	scheme, _, _ := strings.Cut(address, "://")
	client, err := helm.Getters.ByScheme(scheme)
	if err != nil {
		return nil, err
	}
	data, err := client.Get(address, append(helm.Options,
		getter.WithURL(login.URL),
		getter.WithBasicAuth(login.Username, login.Password),
		getter.WithPassCredentialsAll(login.PassCredentialsAll))...)
	if err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// loginFor returns what "helm repo add" has recorded of a repository, if anything.
func loginFor(address, repositoryFile string) repo.Entry {
	known, err := repo.LoadFile(repositoryFile)
	if err != nil {
		return repo.Entry{}
	}
	for _, entry := range known.Repositories {
		if strings.TrimSuffix(entry.URL, "/") == strings.TrimSuffix(address, "/") {
			return *entry
		}
	}
	return repo.Entry{}
}

// withKnownRepo turns "repository/name" into the URL of that repository and a name
// in it, so that the repository's own index is read, and not Helm's copy of it.
func (at Location) withKnownRepo() Location {
	repoName, chartName, qualified := strings.Cut(at.Ref, "/")
	if at.Repo != "" || !qualified {
		return at
	}
	known, err := repo.LoadFile(cli.New().RepositoryConfig)
	if err != nil || !known.Has(repoName) {
		return at
	}
	at.Ref = chartName
	at.Repo = known.Get(repoName).URL
	return at
}
