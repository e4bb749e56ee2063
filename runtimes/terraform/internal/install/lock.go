package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/yaml"
)

const lockFormat = 1

// lock is the content of a lock file.
type lock struct {
	// Version and Charts are the pins of the project's charts, which are kept as they are.
	Version json.RawMessage `json:"version,omitempty"`
	Charts  json.RawMessage `json:"charts,omitempty"`

	Format int `json:"format"`
	// Providers is keyed by address and version.
	Providers map[string]pin `json:"providers"`
}

// pin is what a provider's package must hash to.
type pin struct {
	// Platforms holds the "h1:" hash of the files, for each platform that has run it.
	Platforms map[string]string `json:"platforms"`
	// Archives holds the signed "zh:" hashes, which vouch for the other platforms.
	Archives []string `json:"archives,omitempty"`
}

func (p pin) admits(hash string, from origin) error {
	want, known := p.Platforms[platform]
	switch {
	case known && want != hash:
		return fmt.Errorf("its hash is %s and the pinned one is %s", hash, want)
	case !known && from.Archive != "" && len(p.Archives) > 0 && !slices.Contains(p.Archives, from.Archive):
		return fmt.Errorf("its archive %s is none of the pinned ones", from.Archive)
	}
	return nil
}

func readLock(path string) (lock, error) {
	l := lock{Format: lockFormat}
	data, err := os.ReadFile(path)
	if path == "" || errors.Is(err, os.ErrNotExist) {
		return l, nil
	}
	if err == nil {
		err = yaml.Unmarshal(data, &l) // A file that pins only charts is YAML.
	}
	switch {
	case l.Format > lockFormat:
		return l, fmt.Errorf("%s has format %d, and this reckon reads up to %d; upgrade reckon", path, l.Format, lockFormat)
	case err != nil:
		return l, fmt.Errorf("read the lock file %s: %w; restore it, or delete it to pin the providers afresh", path, err)
	}
	return l, nil
}

// lockWrites keeps providers that are installed together from losing each other's pins.
var lockWrites sync.Mutex

// Pin records a package, unless the lock file knows it on this platform.
func (in Installer) Pin(installed Package) error {
	a := installed.Address
	path := in.LockFile
	lockWrites.Lock()
	defer lockWrites.Unlock()
	l, err := readLock(path)
	p := l.Providers[a.String()]
	if err != nil || path == "" || p.Platforms[platform] != "" {
		return err
	}
	if l.Providers == nil {
		l.Providers = map[string]pin{}
	}
	if p.Platforms == nil {
		p.Platforms = map[string]string{}
	}
	p.Platforms[platform] = installed.Hash
	if p.Archives == nil {
		p.Archives = installed.from.Signed
	}
	l.Providers[a.String()] = p
	if err := writeJSON(path, l); err != nil {
		return fmt.Errorf("pin the provider %s in %s: %w", a, path, err)
	}
	return nil
}

// writeJSON replaces a file in one step.
func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(append(data, '\n'))
	if err := errors.Join(err, f.Chmod(0o644), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
