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
func writeAtomically(path, content string, mode fs.FileMode, stamp string) error {
	scratch := scratchPath(path)
	refuse := func(err error) error {
		_ = os.Remove(scratch)
		return runtimes.Refused(fmt.Errorf("writing %s: %w", path, err))
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return refuse(err)
	}
	if err := writeSynced(scratch, content, mode, stamp); err != nil {
		return refuse(err)
	}
	if err := os.Rename(scratch, path); err != nil {
		return refuse(err)
	}
	return syncFolder(filepath.Dir(path))
}

func writeSynced(path, content string, mode fs.FileMode, stamp string) error {
	_ = os.Remove(path)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	writeStamp(path, stamp) // before the mode is set, which may forbid it
	_, err = f.WriteString(content)
	return errors.Join(err, f.Chmod(mode), f.Sync(), f.Close())
}

// makeFolder is os.MkdirAll with each new folder's entry synced.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	_, err := os.Stat(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	err = os.Mkdir(dir, 0o755)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

// removeFile removes path if it is a regular file. Anything else there is not ours.
func removeFile(path string) error {
	info, err := os.Lstat(path)
	notAFile := err == nil && !info.Mode().IsRegular()
	if isMissing(err) || notAFile {
		return nil
	}
	if err := os.Remove(path); err != nil {
		return runtimes.Refused(err)
	}
	return syncFolder(filepath.Dir(path))
}

// isMissing reports whether err says that nothing is at a path, as is also so when a
// file stands in the place of one of its folders.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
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
