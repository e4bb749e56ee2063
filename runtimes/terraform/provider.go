package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon/internal/credential"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform/internal/install"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// provider is one provider configuration.
type provider struct {
	runtime       *runtime
	address       install.Address
	settings, env resource.Body
	// launch is the digest of address and env, which are fixed when a process starts.
	launch [32]byte
	// valid holds the digests of the arguments that the provider has accepted.
	valid table[[32]byte, struct{}]
	// refusal is the provider's own answer to its settings. It is kept, so that
	// wrong credentials are tried once and not once for each resource.
	refusal atomic.Pointer[error]
}

// installation installs one provider once, for all its configurations.
type installation struct {
	mu   sync.Mutex
	done atomic.Pointer[install.Package]
	// schemas is set before done is.
	schemas *plugin.SchemaCache
}

// provider returns the provider for a resource's Config.
func (r *runtime) provider(config resource.Body) (*provider, error) {
	r.secrets.Learn(credential.Unmask(config))
	config = resource.RevealBody(config)
	text, _ := config["provider"].(string)
	if text == "" {
		return nil, errors.New("it names no provider; give one, such as hashicorp/random/3.9.0")
	}
	address, known := r.addresses.get(text)
	if !known {
		var err error
		address, err = install.ParseAddress(text)
		if err != nil {
			return nil, err
		}
		r.addresses.keep(text, address)
	}
	p := &provider{runtime: r, address: address, settings: resource.Body{}, env: resource.Body{}}
	for name, into := range map[string]resource.Body{"settings": p.settings, "env": p.env} {
		given, ok := config[name].(resource.Body)
		if !ok && config[name] != nil {
			return nil, fmt.Errorf("the provider's %s must be a map", name)
		}
		maps.Copy(into, given)
	}
	launch, errLaunch := resource.Sum(resource.Body{"address": address.String(), "hostless": address.Hostless, "env": p.env}, nil)
	key, errKey := resource.Sum(resource.Body{"launch": launch.String(), "settings": p.settings}, nil)
	if err := cmp.Or(errLaunch, errKey); err != nil {
		return nil, fmt.Errorf("the provider's settings: %w", err)
	}
	p.launch = launch
	p, _ = r.providers.keep(key, p)
	return p, nil
}

func (r *runtime) install(ctx context.Context, a install.Address) (*installation, error) {
	in, _ := r.packages.keep(a, &installation{})
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.done.Load() == nil {
		p, err := r.installer.Ensure(ctx, a)
		if err != nil {
			return nil, err
		}
		in.schemas = &plugin.SchemaCache{File: r.installer.SchemaMemo(p)}
		in.done.Store(&p)
	}
	return in, nil
}

// lease is the use of a provider's process, which runs until the lease is released.
type lease struct {
	provider *provider
	process  *plugin.Process
	worker   *worker
}

func (l lease) release() { l.provider.runtime.pool.release(l.worker) }

// running returns a process for the provider, and starts one if there is none or if the
// last one died. A process that is not configured reaches no target.
func (p *provider) running(ctx context.Context, configured bool) (lease, error) {
	if refusal := p.refusal.Load(); configured && refusal != nil {
		return lease{}, *refusal
	}
	w, err := p.runtime.pool.acquire(ctx, p, configured)
	if err != nil {
		return lease{}, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.process == nil || w.process.Gone() {
		err = p.start(ctx, w)
	}
	if err == nil && configured && !w.configured {
		err = p.configure(ctx, w.process)
		w.configured = err == nil
	}
	if err != nil {
		p.runtime.pool.release(w)
		return lease{}, err
	}
	return lease{provider: p, process: w.process, worker: w}, nil
}

func (p *provider) start(ctx context.Context, w *worker) error {
	r := p.runtime
	w.endLocked()
	if err := r.quiet(); err != nil {
		return err
	}
	installed, err := r.install(ctx, p.address)
	if err != nil {
		return err
	}
	process, err := plugin.Start(ctx, plugin.Command{
		Path:     installed.done.Load().Binary,
		Env:      p.environment(),
		LeaseDir: r.leaseDir(),
		Log:      r.log.from(p.address.Name),
		Schemas:  installed.schemas,
	})
	if err != nil {
		return fmt.Errorf("start the provider %s: %w", p.address, err)
	}
	w.process = process
	w.configured = false
	return nil
}

func (p *provider) configure(ctx context.Context, process *plugin.Process) error {
	// Another call may have been refused while this one waited for the process.
	if refusal := p.refusal.Load(); refusal != nil {
		return *refusal
	}
	settings, err := process.Schema.Settings.Decode(p.settings)
	if err == nil {
		err = process.ValidateSettings(ctx, settings)
	}
	if err == nil {
		err = process.Configure(ctx, settings)
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("configure the provider %s: %w", p.address.Name, err)
	if answered(err) {
		p.refusal.Store(&err)
	}
	return err
}

// environment is ours without reckon's own variables, among which is the stack's
// key, and with the configuration's.
func (p *provider) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "RECKON_") })
	// Providers log everything unless told not to, which takes half of their time.
	level := "off"
	if p.runtime.log.on {
		level = "debug"
	}
	own := "TF_LOG_PROVIDER_" + strings.ToUpper(strings.ReplaceAll(p.address.Name, "-", "_"))
	env = append(env, own+"="+level, "TF_LOG_SDK=off", "TF_LOG_SDK_PROTO=off", "TF_LOG_SDK_FRAMEWORK=off",
		"TF_LOG_SDK_HELPER_SCHEMA=off", "TF_LOG_SDK_MUX=off",
		"TF_LOG_SDK_PROTO_DATA_DIR=") // that one would have every value written to disk
	for name, v := range p.env {
		if v != nil {
			env = append(env, fmt.Sprintf("%s=%v", name, v))
		}
	}
	return env
}
