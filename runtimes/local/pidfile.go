package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

const (
	// defaultTimeout is how long a command that outlived its run may go on, if
	// its resource sets no timeout.
	defaultTimeout = 30 * time.Second
	// grace is the time that a process has to react to each signal.
	grace = 5 * time.Second
)

// pidFile is how a later run finds a command's process. It holds the process's id
// and start time, which together are never reused. Until those are written, a lock
// on the file, which the process inherits, shows that it exists. It is not synced,
// since no process outlives the machine. The zero pidFile leaves no file.
type pidFile struct {
	env  runtimes.Env
	key  resource.Key
	path string
}

func pidFileOf(env runtimes.Env, key resource.Key) pidFile {
	if env.Dir == "" {
		return pidFile{}
	}
	sum := sha256.Sum256([]byte(key))
	return pidFile{env: env, key: key, path: filepath.Join(env.Dir, "commands", fmt.Sprintf("%x.pid", sum[:16]))}
}

// start starts cmd in a process group of its own, out of reach of the terminal's
// interrupt, and gives it the files to hold.
func (p pidFile) start(cmd *exec.Cmd, hold ...*os.File) error {
	if p.path == "" {
		isolate(cmd, hold)
		return cmd.Start()
	}
	if err := os.MkdirAll(filepath.Dir(p.path), 0o700); err != nil {
		return err
	}
	p.remove()
	f, err := os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	tryLock(f)
	isolate(cmd, append(hold, f))
	if err := cmd.Start(); err != nil {
		p.remove()
		return err
	}
	// If this fails, the lock still shows that the process is there.
	_, _ = fmt.Fprintf(f, "%d %q\n", cmd.Process.Pid, birth(cmd.Process.Pid))
	return nil
}

func (p pidFile) remove() {
	if p.path != "" {
		_ = os.Remove(p.path)
	}
}

// process reports whether the process is alive, and its id if that is known.
func (p pidFile) process() (pid int, alive bool, err error) {
	f, err := os.Open(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	}
	if err != nil {
		return 0, false, err
	}
	defer f.Close()
	var started string
	_, err = fmt.Fscanf(io.LimitReader(f, 1024), "%d %q\n", &pid, &started)
	written := err == nil && pid > 1
	if !written {
		return 0, !tryLock(f), nil
	}
	return pid, started != "" && birth(pid) == started, nil
}

// awaitExit reports whether the process is gone. With the stack's lock, it first
// gives the process time to finish, and then ends it.
func (p pidFile) awaitExit(ctx context.Context, timeout time.Duration) (gone bool, err error) {
	if p.path == "" {
		return true, nil
	}
	pid, alive, err := p.process()
	if err != nil || !p.env.Exclusive {
		return !alive, err
	}
	if alive {
		timeout = cmp.Or(timeout, defaultTimeout)
		p.env.Waiting(p.key, fmt.Sprintf("the command that an interrupted run left running, for up to %s", timeout))
		alive, err = p.poll(ctx, timeout)
		if err != nil {
			return false, err
		}
	}
	if alive && pid != 0 {
		alive, err = p.end(ctx, pid)
		if err != nil {
			return false, err
		}
	}
	if !alive {
		p.remove()
	}
	return !alive, nil
}

// end asks the process's group to end, and then kills it.
func (p pidFile) end(ctx context.Context, pid int) (alive bool, err error) {
	p.env.Warn(p.key, fmt.Sprintf("ending process %d, which an interrupted run left behind", pid))
	_ = endGroup(pid, false) // whether it worked shows next
	if _, err := p.poll(ctx, grace); err != nil {
		return true, err
	}
	// Even if the process has ended, what it started may have ignored the request.
	_ = endGroup(pid, true)
	return p.poll(ctx, grace)
}

// poll waits up to limit for the process to end. Only a parent can do so without polling.
func (p pidFile) poll(ctx context.Context, limit time.Duration) (alive bool, err error) {
	deadline := time.After(limit)
	tick := time.Tick(50 * time.Millisecond)
	for {
		_, alive, err = p.process()
		if !alive || err != nil {
			return alive, err
		}
		select {
		case <-ctx.Done():
			return true, ctx.Err()
		case <-deadline:
			return true, nil
		case <-tick:
		}
	}
}
