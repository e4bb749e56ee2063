package install

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// maxPackage bounds an archive, and the files in it taken together.
const maxPackage = 4 << 30

func hashArchive(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return fmt.Sprintf("zh:%x", h.Sum(nil)), err
}

// unzip unpacks the plain files of an archive into dir, and syncs them.
func unzip(archive, dir string) error {
	r, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer r.Close()
	room := uint64(maxPackage)
	for _, f := range r.File {
		switch {
		case f.Mode().IsDir():
			continue
		case !f.Mode().IsRegular() || !filepath.IsLocal(f.Name):
			return fmt.Errorf("%q is not a plain file inside the package", f.Name)
		case f.UncompressedSize64 > room: // the reader fails a file that exceeds its stated size
			return fmt.Errorf("it holds more than %d GiB", maxPackage>>30)
		}
		room -= f.UncompressedSize64
		if err := extract(f, filepath.Join(dir, f.Name)); err != nil {
			return err
		}
	}
	return os.MkdirAll(dir, 0o755)
}

func extract(f *zip.File, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	in, err := f.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	// Archives made on Windows carry no modes, so every file may be run.
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close())
}
