package pebblelog

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// fuse is a file system that keeps write errors from Pebble, which would answer
// them by ending the process or by retrying for ever. The first error blows the
// fuse. From then on every change is dropped and reported as done, so Pebble runs
// on to a clean close, and the log asks the fuse before it acknowledges anything.
type fuse struct {
	vfs.FS
	intact context.Context // It ends, with the cause, when the fuse blows.
	blow   context.CancelCauseFunc
}

func newFuse(disk vfs.FS) *fuse {
	f := &fuse{FS: disk}
	f.intact, f.blow = context.WithCancelCause(context.Background())
	return f
}

func (f *fuse) err() error { return context.Cause(f.intact) }

// try makes a change unless the fuse has blown. It returns nil, for Pebble.
func (f *fuse) try(change func() error) error {
	if f.err() == nil {
		if err := change(); err != nil {
			f.blow(err)
		}
	}
	return nil
}

// Fatalf, Errorf and Infof make the fuse Pebble's logger, which must not exit.
func (f *fuse) Fatalf(format string, args ...any) { f.blow(fmt.Errorf(format, args...)) }
func (*fuse) Errorf(string, ...any)               {}
func (*fuse) Infof(string, ...any)                {}

// file opens a file. Once the fuse has blown, it gives one in memory instead.
func (f *fuse) file(open func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	_ = f.try(func() error {
		opened, err := open()
		if err == nil {
			file = opened
		}
		return err
	})
	if file == nil {
		file = vfs.NewMemFile(nil)
	}
	return &fusedFile{file, f}, nil
}

func (f *fuse) Create(name string, c vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(f.PathBase(name), "marker.manifest.") {
		// Pebble syncs the folder once for a new manifest and the marker that names
		// it, so a power cut could keep the marker alone.
		dir, _ := f.OpenDir(f.PathDir(name))
		_ = dir.Sync() // The fuse takes any error.
		_ = dir.Close()
	}
	return f.file(func() (vfs.File, error) { return f.FS.Create(name, c) })
}

func (f *fuse) OpenReadWrite(name string, c vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return f.file(func() (vfs.File, error) { return f.FS.OpenReadWrite(name, c, opts...) })
}

func (f *fuse) OpenDir(name string) (vfs.File, error) {
	return f.file(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f *fuse) ReuseForWrite(oldname, newname string, c vfs.DiskWriteCategory) (vfs.File, error) {
	return f.file(func() (vfs.File, error) {
		if file, err := f.FS.ReuseForWrite(oldname, newname, c); err == nil {
			return file, nil
		}
		return f.FS.Create(newname, c) // Windows cannot rename a file that a reader has open
	})
}

func (f *fuse) Link(oldname, newname string) error {
	return f.try(func() error { return f.FS.Link(oldname, newname) })
}

func (f *fuse) Rename(oldname, newname string) error {
	return f.try(func() error { return f.FS.Rename(oldname, newname) })
}

func (f *fuse) MkdirAll(dir string, perm os.FileMode) error {
	return f.try(func() error { return f.FS.MkdirAll(dir, perm) })
}

// Remove ignores its own failure: an obsolete file is removed by a later open.
func (f *fuse) Remove(name string) error {
	return f.try(func() error {
		_ = f.FS.Remove(name)
		return nil
	})
}

func (f *fuse) RemoveAll(name string) error {
	return f.try(func() error { return f.FS.RemoveAll(name) })
}

func (f *fuse) Unwrap() vfs.FS { return f.FS }

type fusedFile struct {
	vfs.File
	fuse *fuse
}

func (f *fusedFile) Write(p []byte) (int, error) {
	return len(p), f.fuse.try(func() error {
		_, err := f.File.Write(p)
		return err
	})
}

func (f *fusedFile) WriteAt(p []byte, off int64) (int, error) {
	return len(p), f.fuse.try(func() error {
		_, err := f.File.WriteAt(p, off)
		return err
	})
}

// Preallocate reserves nothing. Pebble would take more than a megabyte for its log and never
// give it back, which is many times what a small stack writes.
func (*fusedFile) Preallocate(_, _ int64) error { return nil }

func (f *fusedFile) Sync() error     { return f.fuse.try(f.File.Sync) }
func (f *fusedFile) SyncData() error { return f.fuse.try(f.File.SyncData) }

func (f *fusedFile) SyncTo(n int64) (full bool, _ error) {
	err := f.fuse.try(func() (err error) {
		full, err = f.File.SyncTo(n)
		return err
	})
	return full, err
}

func (f *fusedFile) Close() error {
	if err := f.File.Close(); err != nil {
		f.fuse.blow(err)
	}
	return nil
}
