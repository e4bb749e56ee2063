package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// createFile makes a file that only the user can read. It appears whole and
// synced or not at all, and never in place of another.
func createFile(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".reckon-*")
	if err != nil {
		return errors.Unwrap(err) // The temporary name would only confuse.
	}
	defer os.Remove(f.Name())
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	err = os.Link(f.Name(), path)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(f.Name(), path) // Not every file system has links.
	}
	if err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder.
		_ = dir.Close()
	}
	return nil
}
