// Package load turns manifests, Specs, Helm charts and kustomizations into one
// desired state.
//
// A source reads, fetches and decrypts its files once, when it is first asked for
// anything, so its fingerprint and its input always describe the same bytes. The only
// file of the project that it writes is reckon.lock.
//
// Loading then passes over the objects in this order: render charts, fill in plain
// settings, check, transform, read annotations, fill in secret settings, rewrite
// references, give versioned objects their names, seal. Each pass reports all that
// it finds wrong.
package load

import (
	"context"
	"io"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/specfile"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/spec/transform"
)

// OutputsID is the id of the resource that holds a project's outputs, under "value".
const OutputsID = "outputs"

// Options say what to load, and how.
type Options struct {
	// Paths are files, folders, chart archives, URLs, oci:// addresses, and "-" for
	// Stdin. With no Paths and no Chart, the sources of Project are loaded.
	Paths []string
	Stdin io.Reader
	// Stack is the stack's full name.
	Stack string
	// Project gives sources, settings, patches and outputs. It may be nil.
	Project *project.File
	// Identity opens the project's secret settings.
	Identity project.Identity
	// Sources names the only sources to read: those of Project, or with Paths the
	// charts among them. A run of such an input leaves the others as they are.
	Sources []string
	// Config overrides the project's plain settings.
	Config map[string]any

	// Namespace is that of the objects that name none. It must be the one that the
	// Kubernetes runtime is given. The default is "default".
	Namespace string
	// CreateNamespace makes it if it is missing, and never deletes it.
	CreateNamespace bool
	// Cluster is called when a chart needs to read the cluster. It is nil offline.
	Cluster func() (*rest.Config, error)
	// KubeVersion and APIVersions are what a chart sees offline.
	KubeVersion string
	APIVersions []string

	// Chart names a chart in the repository at Repo, or as "repository/name" in one
	// that Helm knows.
	Chart, Repo string
	// ChartVersion is a version or a range, for a chart that is fetched.
	ChartVersion string
	// PlainHTTP reaches an OCI registry without TLS.
	PlainHTTP bool
	// Release names the release. The default is the stack's last segment.
	Release string
	// Values names values files. The others are as Helm's flags of those names.
	Values, Set, SetString, SetJSON, SetFile, SetLiteral []string
	// SecretValues names values files in which every value is secret.
	SecretValues []string
	// PostRenderer is a program that reads a chart's manifests, and prints those to deploy.
	PostRenderer     string
	PostRendererArgs []string

	// PatchFiles name files that hold a list of [transform.Patch].
	PatchFiles []string
	// Transformers run in order on each manifest, after all patches.
	Transformers []transform.Transformer
	// IgnoreFields are paths left out of every Kubernetes object's diff and write.
	IgnoreFields []string
	// UpdateStrategy is for objects that state none: "fallback-on-replace",
	// "always-replace" or "skip".
	UpdateStrategy string
	// ApplyIgnored applies, and WaitIgnored awaits, objects whose annotations say not to.
	ApplyIgnored, WaitIgnored bool
}

type source struct {
	options Options
	once    sync.Once
	files   *files
}

// New returns a source for the engine, which is a [spec.Outliner]. It reads nothing yet.
func New(options Options) spec.Source { return &source{options: options} }

func (s *source) read(ctx context.Context) *files {
	s.once.Do(func() { s.files = readFiles(ctx, s.options) })
	return s.files
}

// Load implements [spec.Source].
func (s *source) Load(ctx context.Context, env spec.Env) (*spec.Input, error) {
	f := s.read(ctx)
	if f.unreadable != nil {
		return nil, f.unreadable
	}
	return build(ctx, f, env)
}

// WriteSpec returns resources as the text of a Spec. No secret value is in it:
// each becomes a reference to an environment variable that a comment names.
func WriteSpec(resources []spec.Resource) ([]byte, error) { return specfile.Write(resources) }

// WriteSpecWithProviders is like [WriteSpec], and states each provider once, under
// providers. Settings that give no access, such as a region, are written out.
func WriteSpecWithProviders(resources []spec.Resource) ([]byte, error) {
	return specfile.WriteWithProviders(resources)
}
