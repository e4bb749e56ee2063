package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
)

// patience bounds every wait. It only ends a test that hangs, so it is long.
const patience = 3 * time.Minute

// user runs reckon in a working folder, with a home folder of their own.
type user struct {
	t    testing.TB
	home string // holds the key, the kubeconfig, and the folder "state"
	dir  string
	env  []string

	// Set by withCluster.
	cluster   *testcluster.Cluster
	proxy     *testcluster.Proxy
	namespace string
}

func newUser(tb testing.TB) *user {
	tb.Helper()
	u := &user{t: tb, home: tb.TempDir(), dir: tb.TempDir()}
	u.env = isolatedEnv(tb, u.home)
	return u
}

// withCluster points the user's kubeconfig at a fresh namespace, through u.proxy.
func (u *user) withCluster() *user {
	u.t.Helper()
	u.cluster, u.proxy, u.namespace = joinCluster(u.t, u.home)
	return u
}

func (u *user) setenv(name, value string) { u.env = append(u.env, name+"="+value) }

// write saves a file in the working folder and returns its absolute path.
func (u *user) write(name, content string) string {
	u.t.Helper()
	path := filepath.Join(u.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		u.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		u.t.Fatal(err)
	}
	return path
}

// command prepares a program to run as the user. It is killed when the test ends.
func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), program, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	cmd.WaitDelay = time.Second // a command that outlives reckon may hold its output open
	return cmd
}

// start runs reckon in the background.
func (u *user) start(args ...string) *process {
	u.t.Helper()
	return u.launch(u.command(reckonBinary(u.t), args...))
}

// run runs reckon to its end, whatever its exit code.
func (u *user) run(args ...string) result {
	u.t.Helper()
	return u.start(args...).wait()
}

// exits runs reckon and ends the test unless it exits with the code.
func (u *user) exits(code int, args ...string) result {
	u.t.Helper()
	return u.start(args...).exits(code)
}

// ok runs reckon and ends the test unless it succeeds.
func (u *user) ok(args ...string) result {
	u.t.Helper()
	return u.exits(0, args...)
}

// tool runs a pinned program such as kubectl, which must succeed, and returns its output.
func (u *user) tool(name string, args ...string) string {
	u.t.Helper()
	return u.launch(u.command(testenv.Program(u.t, name), args...)).exits(0).stdout
}

// until waits for a condition, which what describes.
func (u *user) until(what string, holds func() bool) {
	u.t.Helper()
	if !within(u.t.Context(), 20*time.Millisecond, holds) {
		u.t.Fatalf("gave up waiting until %s", what)
	}
}

func within(ctx context.Context, interval time.Duration, holds func() bool) bool {
	return nil == wait.PollUntilContextTimeout(ctx, interval, patience, true,
		func(context.Context) (bool, error) { return holds(), nil })
}

// process is a program that a user has started.
type process struct {
	u              *user
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
	// awaited says that the test has taken the result, or ended the process itself.
	awaited atomic.Bool
}

// launch starts a command made by u.command, and collects its output.
func (u *user) launch(cmd *exec.Cmd) *process {
	u.t.Helper()
	p := &process{u: u, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the exit code tells
	}()
	u.t.Cleanup(func() {
		<-p.done
		if u.t.Failed() && !p.awaited.Load() {
			u.t.Logf("in the background: %s", p.sofar())
		}
	})
	return p
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// sofar returns what the process has printed, and its exit code if it has ended.
func (p *process) sofar() result {
	r := result{args: p.cmd.Args, code: -1}
	if p.ended() {
		r.code = p.cmd.ProcessState.ExitCode()
	}
	r.stdout, r.stderr = p.stdout.String(), p.stderr.String()
	return r
}

// waitFor returns once the process has printed the text, on either stream.
func (p *process) waitFor(text string) {
	p.u.t.Helper()
	printed := func() bool { return strings.Contains(p.sofar().output(), text) }
	within(p.u.t.Context(), 10*time.Millisecond, func() bool { return p.ended() || printed() })
	if !printed() {
		p.u.t.Fatalf("%q was never printed by %s", text, p.sofar())
	}
}

func (p *process) signal(s os.Signal) {
	p.u.t.Helper()
	if err := p.cmd.Process.Signal(s); err != nil {
		p.u.t.Fatalf("send %v: %v\n%s", s, err, p.sofar())
	}
}

// kill sends SIGKILL and waits until the process is gone. Any goroutine may call it.
func (p *process) kill() {
	p.awaited.Store(true)
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.done
}

func (p *process) wait() result {
	p.u.t.Helper()
	p.awaited.Store(true)
	select {
	case <-p.done:
	case <-time.After(patience):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT) // makes a Go program print its goroutines
		time.Sleep(time.Second)
		p.u.t.Fatalf("still running after %v: %s", patience, p.sofar())
	}
	return p.sofar()
}

func (p *process) exits(code int) result {
	p.u.t.Helper()
	r := p.wait()
	if r.code != code {
		p.u.t.Fatalf("want exit code %d from %s", code, r)
	}
	return r
}

// result is what a process printed, and its exit code: -1 if it was killed or still runs.
type result struct {
	args           []string
	code           int
	stdout, stderr string
}

func (r result) output() string { return r.stdout + r.stderr }

func (r result) String() string {
	tail := func(s string) string { return s[max(0, len(s)-8000):] }
	return fmt.Sprintf("%s %s (exit code %d)\n--- stdout\n%s--- stderr\n%s",
		filepath.Base(r.args[0]), strings.Join(r.args[1:], " "), r.code, tail(r.stdout), tail(r.stderr))
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
