package terraform

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform/internal/install"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// provider is one provider configuration, and the process that serves it.
type provider struct {
	runtime       *runtime
	address       install.Address
	settings, env resource.Body
	// valid holds the digests of the arguments that the provider has accepted.
	valid table[[32]byte, struct{}]

	mu         sync.Mutex
	process    *plugin.Process
	configured bool
	// refusal is the provider's own answer to its settings. It is kept, so that
	// wrong credentials are tried once and not once for each resource.
	refusal error
	closed  bool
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
	r.secrets.Learn(config)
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
	key, err := resource.Sum(resource.Body{"address": address.String(), "settings": p.settings, "env": p.env}, nil)
	if err != nil {
		return nil, fmt.Errorf("the provider's settings: %w", err)
	}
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

// running returns the provider's process, starting one if there is none or if the
// last one died. A process that is not configured reaches no target.
func (p *provider) running(ctx context.Context, configured bool) (*plugin.Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the run is over")
	}
	if p.process == nil || p.process.Gone() {
		if err := p.start(ctx); err != nil {
			return nil, err
		}
	}
	if !configured || p.configured {
		return p.process, nil
	}
	if p.refusal != nil {
		return nil, p.refusal
	}
	settings, err := p.process.Schema.Settings.Decode(p.settings)
	if err == nil {
		err = p.process.ValidateSettings(ctx, settings)
	}
	if err == nil {
		err = p.process.Configure(ctx, settings)
	}
	p.configured = err == nil
	if err != nil {
		err = fmt.Errorf("configure the provider %s: %w", p.address.Name, err)
		if answered(err) {
			p.refusal = err
		}
		return nil, err
	}
	return p.process, nil
}

func (p *provider) start(ctx context.Context) error {
	r := p.runtime
	if p.process != nil {
		p.process.Close()
	}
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
	p.process = process
	p.configured = false
	return nil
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

// stop ends the process. A later call starts another.
func (p *provider) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.process != nil {
		p.process.Close()
	}
}

func (p *provider) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.stop()
}
