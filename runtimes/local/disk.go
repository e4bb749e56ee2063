package local

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/reckon/reckon/runtimes"
)

// scratchPath is where path is written first. It follows from path alone, so
// recovery finds what a crash left behind.
func scratchPath(path string) string {
	sum := sha256.Sum256([]byte(filepath.Base(path)))
	return filepath.Join(filepath.Dir(path), fmt.Sprintf(".reckon-%x.tmp", sum[:8]))
}

// writeAtomically replaces path with content, durably. An error before the rename
// is marked as refused.
func writeAtomically(path, content string, mode fs.FileMode) error {
	scratch := scratchPath(path)
	err := makeFolder(filepath.Dir(path))
	if err == nil {
		err = writeSynced(scratch, content, mode)
	}
	if err == nil {
		err = os.Rename(scratch, path)
	}
	if err != nil {
		_ = os.Remove(scratch)
		return runtimes.Refused(fmt.Errorf("writing %s: %w", path, err))
	}
	return syncFolder(filepath.Dir(path))
}

func writeSynced(path, content string, mode fs.FileMode) error {
	_ = os.Remove(path)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return errors.Join(err, f.Chmod(mode), f.Sync(), f.Close())
}

// makeFolder is os.MkdirAll with each new folder's entry synced.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

// removeFile removes path if it is a regular file. Anything else there is not ours.
func removeFile(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	if err := os.Remove(path); err != nil {
		return runtimes.Refused(err)
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
