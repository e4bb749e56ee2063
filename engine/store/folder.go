package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/pebblelog"
	"github.com/reckon/reckon/snapshot"
)

// A stack's folder is stacks/<name> in the state folder, and holds:
const (
	journalDir     = "journal"
	checkpointFile = "checkpoints.db"
	workDir        = "work"
	lockFile       = "run.lock"
	runFile        = "run.json"
)

// folder keeps stacks on this machine.
type folder struct{ root string }

func openFolder(o Options) (backend, error) {
	var err error
	root := o.State
	if root == "" {
		root, err = DefaultDir()
		if err != nil {
			return nil, err
		}
	}
	if o.Replicas != 0 {
		return nil, fmt.Errorf("replicas are set, but the state is the folder %s; they are for a nats:// state", root)
	}
	info, err := os.Stat(root)
	if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the state %s is a file; name a folder or a URL", root)
	}
	root, err = filepath.Abs(root)
	return &folder{root}, err
}

func (f *folder) String() string { return f.root }

func (*folder) close() {}

// stackDir writes each "/" as "+", so that no stack's folder is inside another's.
func stackDir(root, name string) string {
	return filepath.Join(root, "stacks", strings.ReplaceAll(name, "/", "+"))
}

func (f *folder) dir(name string) string { return stackDir(f.root, name) }

func (f *folder) write(ctx context.Context, name string, me Holder, o WriteOptions) (*Stack, error) {
	dir := f.dir(name)
	if err := os.MkdirAll(filepath.Join(dir, workDir), 0o700); err != nil {
		return nil, f.explain(err)
	}
	lock, err := takeLock(ctx, dir, name, me, o)
	if err != nil {
		return nil, f.explain(err)
	}
	log, err := pebblelog.Open(filepath.Join(dir, journalDir), pebblelog.Options{})
	if err != nil {
		_ = lock.release()
		return nil, f.explain(err)
	}
	return &Stack{
		Name:        name,
		Log:         log,
		Exclusive:   true,
		Dir:         filepath.Join(dir, workDir),
		root:        f.root,
		Checkpoints: snapshot.NewFile(filepath.Join(dir, checkpointFile)),
		feed:        &feed{connect: func() (publisher, error) { return lock.serveFeed(name) }},
		release:     sync.OnceValue(func() error { return errors.Join(log.Close(), lock.release()) }),
	}, nil
}

// explain adds the way out to the errors of a folder that cannot be written.
func (f *folder) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS), errors.Is(err, syscall.ENOTDIR):
		return refusal.New(refusal.ErrFolderReadOnly, "the state folder %s cannot be written: %w", f.root, err)
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("the disk of the state folder %s is full: %w; free some space and run the command again", f.root, err)
	}
	return err
}

func (f *folder) read(_ context.Context, name string) (*Stack, error) {
	dir := f.dir(name)
	log := pebblelog.NewReader(filepath.Join(dir, journalDir), pebblelog.Options{Writing: func() bool {
		run, _ := running(dir)
		return run != nil
	}})
	return &Stack{
		Name:        name,
		Log:         log,
		Dir:         filepath.Join(dir, workDir),
		root:        f.root,
		release:     log.Close,
		Checkpoints: snapshot.ReadOnlyFile(filepath.Join(dir, checkpointFile)),
	}, nil
}

func (f *folder) holder(_ context.Context, name string) (*Holder, error) {
	run, err := running(f.dir(name))
	if run == nil {
		return nil, err
	}
	return &run.Holder, nil
}

func (f *folder) names(context.Context) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(f.root, "stacks"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if !e.Type().IsRegular() {
			names = append(names, strings.ReplaceAll(e.Name(), "+", "/"))
		}
	}
	return names, err
}

// listen connects to the server of each run in turn.
func (f *folder) listen(ctx context.Context, name string, deliver func(passing)) {
	for {
		run, _ := running(f.dir(name))
		if run != nil && run.URL != "" {
			run.receive(ctx, name, deliver)
		}
		if err := pause.For(ctx, 2*lockRetry); err != nil {
			return
		}
	}
}
