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
	// defaultPatience is how long a command that outlived its run may go on, if
	// its resource sets no timeout.
	defaultPatience = 30 * time.Second
	// grace is the time that a process has to react to each signal.
	grace = 5 * time.Second
)

// trail is a file by which a later run finds a command's process. It holds the
// process's id and birth, which together are never reused. Until those are
// written, a lock on the file, which the process inherits, shows that it exists.
// It is not synced, since no process outlives the machine. The zero trail leaves
// no file.
type trail struct {
	env  runtimes.Env
	key  resource.Key
	path string
}

func trailOf(env runtimes.Env, key resource.Key) trail {
	if env.Dir == "" {
		return trail{}
	}
	sum := sha256.Sum256([]byte(key))
	return trail{env, key, filepath.Join(env.Dir, "commands", fmt.Sprintf("%x.pid", sum[:16]))}
}

// start starts cmd in a process group of its own, out of reach of the terminal's
// interrupt, and gives it the files to hold.
func (t trail) start(cmd *exec.Cmd, hold ...*os.File) error {
	if t.path == "" {
		isolate(cmd, hold)
		return cmd.Start()
	}
	if err := os.MkdirAll(filepath.Dir(t.path), 0o700); err != nil {
		return err
	}
	t.erase()
	f, err := os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	tryLock(f)
	isolate(cmd, append(hold, f))
	if err := cmd.Start(); err != nil {
		t.erase()
		return err
	}
	// If this fails, the lock still shows that the process is there.
	_, _ = fmt.Fprintf(f, "%d %q\n", cmd.Process.Pid, birth(cmd.Process.Pid))
	return nil
}

func (t trail) erase() {
	if t.path != "" {
		_ = os.Remove(t.path)
	}
}

// follow reports whether the process is alive, and its id if that is known.
func (t trail) follow() (pid int, alive bool, err error) {
	f, err := os.Open(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	defer f.Close()
	var born string
	if _, err := fmt.Fscanf(io.LimitReader(f, 1024), "%d %q\n", &pid, &born); err != nil || pid <= 1 {
		return 0, !tryLock(f), nil //nolint:nilerr // an unwritten trail is judged by its lock
	}
	return pid, born != "" && birth(pid) == born, nil
}

// outwait reports whether the process is gone. With the stack's lock, it first
// gives the process time to finish, then asks it to end, then kills it.
func (t trail) outwait(ctx context.Context, patience time.Duration) (gone bool, err error) {
	if t.path == "" {
		return true, nil
	}
	pid, alive, err := t.follow()
	if err != nil || !t.env.Exclusive {
		return !alive, err
	}
	patience = cmp.Or(patience, defaultPatience)
	if alive {
		t.env.Waiting(t.key, fmt.Sprintf("the command that an interrupted run left running, for up to %s", patience))
		alive, err = t.watch(ctx, patience)
	}
	if alive && err == nil && pid != 0 {
		t.env.Warn(t.key, fmt.Sprintf("ending process %d, which an interrupted run left behind", pid))
		for _, kill := range []bool{false, true} {
			if alive && err == nil {
				_ = endGroup(pid, kill) // whether it worked shows next
				alive, err = t.watch(ctx, grace)
			}
		}
		// What it started may have ignored the request.
		if !alive && err == nil {
			_ = endGroup(pid, true)
		}
	}
	if !alive && err == nil {
		t.erase()
	}
	return !alive, err
}

// watch polls, because only a parent can wait for a process.
func (t trail) watch(ctx context.Context, limit time.Duration) (alive bool, err error) {
	deadline, tick := time.After(limit), time.Tick(50*time.Millisecond)
	for {
		if _, alive, err = t.follow(); !alive || err != nil {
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
