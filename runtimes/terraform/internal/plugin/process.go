// Package plugin runs a provider binary and speaks plugin protocols 5 and 6 to it.
//
// A provider never outlives the process that started it, and a Ctrl-C at the
// terminal does not reach it. While it runs it holds a lease, by which a later run
// can tell that it is gone.
//
// An error of type [Diagnostics] is the provider's own answer. After any other
// error from a call, nothing is known of what the provider did.
package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// Command says how to start a provider.
type Command struct {
	Path string
	Env  []string
	// LeaseDir holds the leases that [AwaitLeftovers] looks at. It may be empty.
	LeaseDir string
	// Log takes each line that the provider prints. It may be nil.
	Log func(line string)
	// Schemas is the cache of this binary's schema. It may be nil.
	Schemas *SchemaCache
}

// Process is a running provider. Its methods may be called at the same time.
type Process struct {
	Schema *schema.Provider

	client   *goplugin.Client
	conn     *grpc.ClientConn
	protocol *protocol
	tether   *tether
	stderr   *printed
	broken   atomic.Bool
	closing  sync.Once
	closed   chan struct{}
}

var handshake = goplugin.HandshakeConfig{
	MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
	MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

// Start runs a provider and reads its schema. The provider is not configured yet.
func Start(ctx context.Context, c Command) (*Process, error) {
	cmd := exec.Command(c.Path)
	cmd.Env = c.Env
	tether, err := tie(cmd, c.LeaseDir)
	if err != nil {
		return nil, err
	}
	p := &Process{tether: tether, stderr: &printed{log: c.Log}, closed: make(chan struct{})}
	p.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  handshake,
		VersionedPlugins: map[int]goplugin.PluginSet{5: {}, 6: {}},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Cmd:              cmd,
		SkipHostEnv:      true,
		AutoMTLS:         true,
		Logger:           hclog.New(&hclog.LoggerOptions{Level: hclog.Off}),
		Stderr:           p.stderr,
		SyncStderr:       &printed{log: c.Log},
		GRPCDialOptions:  []grpc.DialOption{grpc.WithIdleTimeout(0)}, // go-plugin lifts the limits on size
	})
	err = p.connect(cmd)
	if err == nil {
		p.Schema, err = cmp.Or(c.Schemas, &SchemaCache{}).schemaOf(ctx, p)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) connect(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		// Linux ties a child to the thread that started it, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		_, err := p.client.Start()
		started <- err
		<-p.closed
	}()
	if err := <-started; err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		p.client.Kill()
		return fmt.Errorf("it did not start as a provider of protocol 5 or 6: %s%s", first, p.stderr.last())
	}
	if err := p.tether.hold(cmd.Process); err != nil {
		return err
	}
	client, err := p.client.Client()
	if err != nil {
		return fmt.Errorf("connect to the provider: %w", err)
	}
	overGRPC, ok := client.(*goplugin.GRPCClient)
	if !ok {
		return errors.New("the provider does not speak gRPC")
	}
	p.conn = overGRPC.Conn
	p.protocol = protocols[p.client.NegotiatedVersion()]
	if err := client.Ping(); err != nil {
		return fmt.Errorf("connect to the provider: %w", err)
	}
	// The connection is never made again, so the socket's name can go at once.
	r := p.client.ReattachConfig()
	if r != nil && r.Addr.Network() == "unix" {
		_ = os.Remove(r.Addr.String())
	}
	return nil
}

// Gone reports whether the process can take no more calls.
func (p *Process) Gone() bool { return p.broken.Load() || p.client.Exited() }

// Close ends the process and whatever it started, and returns once it is gone.
func (p *Process) Close() {
	p.closing.Do(func() {
		p.broken.Store(true)
		p.tether.cut(p.client.Kill)
		close(p.closed)
	})
}

// printed passes on what a provider prints, line by line, and keeps what would
// explain its death.
type printed struct {
	log func(line string)

	mu      sync.Mutex
	partial []byte
	reason  string
	final   bool
}

func (w *printed) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.partial = append(w.partial, data...)
	for {
		raw, rest, whole := bytes.Cut(w.partial, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		line := string(raw)
		w.partial = rest
		if !w.final && line != "" && !strings.HasPrefix(line, "{") {
			w.reason = line
			w.final = strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
		}
		if w.log != nil && line != "" {
			w.log(line)
		}
	}
}

// last returns the provider's last words as the end of a message.
func (w *printed) last() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reason == "" {
		return ""
	}
	return " (" + w.reason + ")"
}
