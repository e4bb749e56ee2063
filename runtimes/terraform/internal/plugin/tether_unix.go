//go:build unix

package plugin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/reckon/reckon/internal/pause"
)

// guardScript waits for its input to close, which the kernel does when this
// process dies, however it dies. It then ends its own process group, which the
// provider and its children are in. The provider is ended through the group only,
// so no process id is ever stored or reused.
const guardScript = `trap '' HUP; read -r _; rm -rf -- "$1"; kill -9 0`

// tether ties a provider's life to this process.
type tether struct {
	sockets string
	lease   *os.File
	guard   *exec.Cmd
	alive   io.Closer
}

// tie prepares cmd so that it cannot outlive this process.
func tie(cmd *exec.Cmd, leaseDir string) (t *tether, err error) {
	t = &tether{}
	if leaseDir != "" {
		t.lease, err = takeLease(leaseDir)
		if err != nil {
			return nil, fmt.Errorf("record that a provider is running: %w", err)
		}
		cmd.ExtraFiles = []*os.File{t.lease}
	}
	// Not in the stack's folder: a socket's path may have only about 100 bytes.
	t.sockets = filepath.Join(os.TempDir(), "reckon-"+rand.Text()[:12])
	cmd.Env = append(cmd.Env, "PLUGIN_UNIX_SOCKET_DIR="+t.sockets)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)

	guard := exec.Command("/bin/sh", "-c", guardScript, "reckon-provider-guard", t.sockets)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	guard.ExtraFiles = cmd.ExtraFiles
	guard.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	// An image with no shell has no guard, and relies on dieWithParent.
	t.alive, err = guard.StdinPipe()
	if err == nil && guard.Start() == nil {
		t.guard = guard
		cmd.SysProcAttr.Pgid = guard.Process.Pid
	}
	if err := os.Mkdir(t.sockets, 0o700); err != nil {
		t.cut(func() {})
		return nil, fmt.Errorf("make a folder for the provider's socket: %w", err)
	}
	return t, nil
}

func (*tether) hold(*os.Process) error { return nil }

// cut ends the provider's group, calls reap to wait for the provider, and gives
// up the lease.
func (t *tether) cut(reap func()) {
	if t.guard != nil {
		// A child that holds the provider's output open would keep reap waiting.
		late := time.AfterFunc(3*time.Second, func() { _ = t.alive.Close() })
		defer late.Stop()
	}
	reap()
	if t.guard != nil {
		_ = t.alive.Close()
		_ = t.guard.Wait() // it ends by its own signal
	}
	_ = os.RemoveAll(t.sockets)
	if t.lease != nil {
		_ = os.Remove(t.lease.Name())
		_ = t.lease.Close()
	}
}

// takeLease makes a locked file. The lock lasts while any process that inherited
// the file lives.
func takeLease(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "lease")
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// AwaitLeftovers waits until every provider with a lease in dir is gone. It must
// be called before this process starts one of its own there.
func AwaitLeftovers(ctx context.Context, dir string) error {
	leases, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, lease := range leases {
		if err == nil {
			err = awaitLease(ctx, filepath.Join(dir, lease.Name()))
		}
	}
	return err
}

func awaitLease(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			return os.Remove(path)
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return fmt.Errorf("lock %s: %w", path, err)
		}
		if pause.For(ctx, 20*time.Millisecond) != nil {
			return fmt.Errorf("a provider of an earlier run is still running; end the process that holds %s open, and run again", path)
		}
	}
}
