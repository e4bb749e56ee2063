package terraform

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/install"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// Options say where providers come from. The zero Options installs them from
// their registries into the user's cache directory, and pins nothing.
type Options struct {
	// CacheDir is where downloaded providers are kept, and the hashes and schemas of all.
	CacheDir string
	// Mirror is a folder or the URL of a network mirror. With one, no registry is asked.
	Mirror string
	// LockFile pins each provider's hashes. Every use is checked against it, and
	// [Install] and a run that holds its stack's lock add to it.
	LockFile string
	// ProcessLimit is how many providers may run at once. By default it is [DefaultProcessLimit].
	ProcessLimit int
}

func (o Options) installer() install.Installer {
	return install.Installer{CacheDir: o.CacheDir, Mirror: o.Mirror, LockFile: o.LockFile}
}

// Installed is a provider that is ready to run.
type Installed struct {
	// Provider is "host/namespace/name".
	Provider string `json:"provider"`
	Version  string `json:"version"`
	// Hash is the "h1:" hash of the package's files.
	Hash string `json:"hash"`
	Path string `json:"path"`
}

// Install makes "[host/]namespace/name/version" ready and pins it, as a run does
// when it first needs that provider.
func Install(ctx context.Context, opts Options, provider string) (Installed, error) {
	a, err := install.ParseAddress(provider)
	if err != nil {
		return Installed{}, err
	}
	p, err := opts.installer().Ensure(ctx, a)
	if err == nil {
		err = opts.installer().Pin(p)
	}
	return Installed{Provider: p.Address.Source(), Version: a.Version, Hash: p.Hash, Path: p.Binary}, err
}

// New returns the factory of the runtime.
func New(opts Options) runtimes.Factory {
	return func(env runtimes.Env) (runtimes.Runtime, error) {
		r := &runtime{env: env, installer: opts.installer(), pool: newPool(cmp.Or(max(opts.ProcessLimit, 0), DefaultProcessLimit))}
		r.log = &providerLog{to: env.Log, secrets: &r.secrets, on: env.Log.Enabled(context.Background(), slog.LevelDebug)}
		r.quiet = sync.OnceValue(r.awaitLeftovers)
		return r, nil
	}
}

const (
	// parallelLooks bounds the calls of one Prepare or Observe, which reach an API.
	parallelLooks = 16
	// leftoverLimit is how long the providers of a dead run get to disappear.
	leftoverLimit = time.Minute
)

type runtime struct {
	env       runtimes.Env
	installer install.Installer
	pool      *pool
	log       *providerLog
	// secrets knows a secret from the moment that it passes through, which is
	// before the engine does.
	secrets resource.Redactor
	// quiet returns once no provider of a dead run is at work.
	quiet func() error

	addresses table[string, install.Address]
	packages  table[install.Address, *installation]
	providers table[[32]byte, *provider]
	plans     table[resource.Key, remembered]
	writes    table[resource.Key, *write]
	own       table[objectName, resource.OID]
	warned    table[string, struct{}]
}

var (
	_ runtimes.Preparer     = (*runtime)(nil)
	_ runtimes.CreateTracer = (*runtime)(nil)
	_ runtimes.Entangler    = (*runtime)(nil)
	_ runtimes.Recaller     = (*runtime)(nil)
	_ runtimes.Importer     = (*runtime)(nil)
	_ runtimes.Describer    = (*runtime)(nil)
	_ runtimes.DataKeeper   = (*runtime)(nil)
	_ runtimes.Aliaser      = (*runtime)(nil)
	_ runtimes.FileHolder   = (*runtime)(nil)
	_ runtimes.Configurable = (*runtime)(nil)
)

// leaseDir is empty for a preview, which writes nothing that must be waited for.
func (r *runtime) leaseDir() string {
	if r.env.Dir == "" || !r.env.Exclusive {
		return ""
	}
	return filepath.Join(r.env.Dir, "providers")
}

func (r *runtime) awaitLeftovers() error {
	if r.leaseDir() == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), leftoverLimit)
	defer cancel()
	return plugin.AwaitLeftovers(ctx, r.leaseDir())
}

// Describe gives the version and hash of each provider that was used.
func (r *runtime) Describe(context.Context) runtimes.Description {
	versions := map[string]string{}
	for _, in := range r.packages.all() {
		p := in.done.Load()
		if p != nil {
			versions[p.Address.String()] = p.Hash
		}
	}
	return runtimes.Description{Versions: versions}
}

// Close ends every provider.
func (r *runtime) Close() error {
	r.pool.close()
	r.log.flush()
	return nil
}
