package testnats

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/rigs/testenv"
)

// binary builds nats-server, or finds it in the build cache.
var binary = sync.OnceValues(func() (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", "tool", "-n", "nats-server")
	cmd.Stderr = &stderr
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("build nats-server: %w\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(path)), nil
})

// Process is a real nats-server.
type Process struct {
	// Name is the server's name, which is how JetStream refers to a leader.
	Name string
	// URL stays the same across restarts.
	URL string

	t   testing.TB
	dir string
	cmd *exec.Cmd
}

// StartProcess starts one server. Each line of config is added to its
// configuration file.
func StartProcess(t testing.TB, config ...string) *Process {
	t.Helper()
	p := newProcess(t, "n1", config)
	p.Restart()
	return p
}

func newProcess(t testing.TB, name string, config []string) *Process {
	t.Helper()
	address := fmt.Sprintf("127.0.0.1:%d", freePort(t))
	p := &Process{Name: name, URL: "nats://" + address, t: t, dir: t.TempDir()}
	text := fmt.Sprintf("server_name: %s\nlisten: %q\n%s\n", name, address, strings.Join(config, "\n"))
	if err := os.WriteFile(filepath.Join(p.dir, "nats.conf"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p
}

// Kill ends the server with no chance to clean up, and waits until it is gone.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		p.cmd = nil
	}
}

// Restart kills the server if it runs, starts it on the same port with the same
// streams, and returns once it accepts connections.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	path, err := binary()
	if err != nil {
		p.t.Fatal(err)
	}
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		p.t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(path, "--config", filepath.Join(p.dir, "nats.conf"), "--jetstream", "--store_dir", p.dir)
	cmd.Stderr = log
	testenv.DieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.cmd = cmd
	await(p.t, func() error {
		if text, _ := os.ReadFile(log.Name()); !strings.Contains(string(text), "Server is ready") {
			return fmt.Errorf("nats-server has not started:\n%s", text)
		}
		return nil
	})
}

// Cluster is three real servers that replicate streams among them.
type Cluster struct {
	// URL lists every node, with commas between them.
	URL   string
	Nodes []*Process

	t testing.TB
}

// StartCluster returns once the cluster can place a stream on all three nodes.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	ports := []int{freePort(t), freePort(t), freePort(t)}
	routes := fmt.Sprintf(`["nats://127.0.0.1:%d", "nats://127.0.0.1:%d", "nats://127.0.0.1:%d"]`, ports[0], ports[1], ports[2])
	var urls []string
	for i, port := range ports {
		node := newProcess(t, fmt.Sprintf("n%d", i+1), []string{
			fmt.Sprintf(`cluster { name: test, listen: "127.0.0.1:%d", routes: %s }`, port, routes),
		})
		node.Restart()
		c.Nodes, urls = append(c.Nodes, node), append(urls, node.URL)
	}
	c.URL = strings.Join(urls, ",")
	c.ask(func(ctx context.Context, js jetstream.JetStream) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "PROBE", Replicas: len(c.Nodes), Storage: jetstream.MemoryStorage})
		return err
	})
	return c
}

// Leader returns the node that leads a stream, once one does.
func (c *Cluster) Leader(stream string) (leader *Process) {
	c.t.Helper()
	c.ask(func(ctx context.Context, js jetstream.JetStream) error {
		s, err := js.Stream(ctx, stream)
		if err != nil {
			return err
		}
		for _, node := range c.Nodes {
			if info := s.CachedInfo().Cluster; info != nil && node.Name == info.Leader && node.cmd != nil {
				leader = node
				return nil
			}
		}
		return fmt.Errorf("%s has no leader", stream)
	})
	return leader
}

// AwaitReplicas waits until every replica of a stream has all that its leader has.
func (c *Cluster) AwaitReplicas(stream string) {
	c.t.Helper()
	c.ask(func(ctx context.Context, js jetstream.JetStream) error {
		s, err := js.Stream(ctx, stream)
		if err != nil {
			return err
		}
		info := s.CachedInfo().Cluster
		if info == nil || info.Leader == "" {
			return fmt.Errorf("%s has no leader", stream)
		}
		for _, replica := range info.Replicas {
			if !replica.Current || replica.Lag > 0 {
				return fmt.Errorf("the replica of %s on %s is behind", stream, replica.Name)
			}
		}
		return nil
	})
}

// ask repeats a JetStream request until the cluster answers it.
func (c *Cluster) ask(request func(context.Context, jetstream.JetStream) error) {
	c.t.Helper()
	await(c.t, func() error {
		conn, err := natsconn.Connect(natsconn.Options{URL: c.URL})
		if err != nil {
			return err
		}
		defer conn.Close()
		js, err := jetstream.New(conn)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		return request(ctx, js)
	})
}

func await(t testing.TB, try func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}
