package store

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/reckon/reckon/internal/pause"
)

// runLock is the hold on a stack in a folder. It is a lock of the operating
// system's, which ends with the process and is not passed to a child.
type runLock struct {
	dir  string
	file *flock.Flock
	run  runRecord
}

// runRecord is what a run tells others, in a file that only its user can read.
// It means nothing unless the lock is held.
type runRecord struct {
	Holder
	feedAddress
}

const (
	lockRetry = 20 * time.Millisecond
	// lockGrace lets a run that was just killed finish dying, and one that has just
	// begun say who it is.
	lockGrace = 300 * time.Millisecond
)

func takeLock(ctx context.Context, dir, name string, me Holder, o WriteOptions) (*runLock, error) {
	l := &runLock{dir: dir, file: flock.New(filepath.Join(dir, lockFile))}
	start := time.Now()
	for {
		locked, err := l.file.TryLock()
		if err != nil {
			return nil, err
		}
		if locked {
			break
		}
		waited := time.Since(start)
		if waited > lockGrace {
			other, _ := readRun(dir)
			if waited >= o.Wait {
				return nil, &LockedError{Stack: name, Holder: other.Holder}
			}
			if o.Waiting != nil {
				o.Waiting(other.Holder)
				o.Waiting = nil
			}
		}
		if err := pause.For(ctx, lockRetry); err != nil {
			return nil, err
		}
	}
	me.Since = time.Now().UTC()
	l.run.Holder = me
	if err := l.announce(); err != nil {
		_ = l.release()
		return nil, err
	}
	return l, nil
}

// serveFeed starts the run's own server, and tells followers how to reach it.
func (l *runLock) serveFeed(stack string) (publisher, error) {
	out, address, err := serveFeed(stack)
	if err != nil {
		return nil, err
	}
	l.run.feedAddress = address
	if err := l.announce(); err != nil {
		out.close()
		return nil, err
	}
	return out, nil
}

// announce replaces the run's record in one step, so that nobody reads half of it.
func (l *runLock) announce() error {
	text, err := json.Marshal(l.run)
	if err != nil {
		return err
	}
	path := filepath.Join(l.dir, runFile)
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (l *runLock) release() error {
	_ = os.Remove(filepath.Join(l.dir, runFile)) // One that is left behind misleads nobody.
	return l.file.Unlock()
}

func readRun(dir string) (run runRecord, err error) {
	text, err := os.ReadFile(filepath.Join(dir, runFile))
	_ = json.Unmarshal(text, &run) // A record that cannot be read is of an unnamed run.
	return run, err
}

// running returns the record of the run that holds the stack in dir, or nil.
func running(dir string) (*runRecord, error) {
	run, err := readRun(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	probe := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case free:
		return nil, probe.Unlock()
	}
	return &run, nil
}
