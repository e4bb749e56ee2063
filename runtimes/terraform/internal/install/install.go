// Package install finds provider binaries: in the cache, in a mirror, or at their
// registry. A package is checked before it enters the cache, enters it by one
// rename, and is checked against the lock file each time that it is handed out.
// Its files are read for that only if they have changed since they were last hashed.
package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/runtimes/terraform/internal/memo"
)

// Installer holds the places that providers come from and go to.
type Installer struct {
	// CacheDir defaults to a folder in the user's cache directory.
	CacheDir string
	// Mirror is a folder or a URL. With one, no registry is ever asked.
	Mirror string
	// LockFile may be empty, for no pinning.
	LockFile string
	Client   *http.Client
}

// Package is an installed provider.
type Package struct {
	// Address has the host that the package is pinned under.
	Address Address
	Binary  string
	// Hash is the "h1:" hash of its files.
	Hash string

	from origin
}

// origin is what is known of the archive that a cached package came from. It is
// kept beside the package, for the lock files of other projects.
type origin struct {
	// Archive is the archive's "zh:" hash.
	Archive string `json:"archive"`
	// Signed lists the hashes of the release's archives for every platform.
	Signed []string `json:"signed,omitempty"`
}

// offer is an archive that a source has, and what it must hash to.
type offer struct {
	// fetch returns the archive's path, and may use scratch to hold it.
	fetch func(ctx context.Context, scratch string) (string, error)
	// hashes are alternatives, in either scheme. With none, nothing is promised.
	hashes []string
	signed []string
}

// Ensure returns the provider, installing it first if need be. It only reads the lock file.
func (in Installer) Ensure(ctx context.Context, a Address) (Package, error) {
	var p Package
	pinned, err := readLock(in.LockFile)
	if err == nil {
		a = in.chooseHost(ctx, a, pinned)
		p, err = in.ensure(ctx, a, pinned)
	}
	if err != nil {
		return Package{}, fmt.Errorf("install the provider %s: %w", a, err)
	}
	p.Address = a
	return p, nil
}

func (in Installer) ensure(ctx context.Context, a Address, pinned lock) (Package, error) {
	dir, from, err := in.locate(ctx, a, pinned.Providers[a.String()])
	if err != nil {
		return Package{}, err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return Package{}, err
	}
	p, err := inspect(dir, a, in.memo("hashes", dir))
	if err != nil {
		return Package{}, err
	}
	if err := pinned.Providers[a.String()].admits(p.Hash, from); err != nil {
		return Package{}, fmt.Errorf("%s %w", dir, in.mismatch(err))
	}
	p.from = from
	return p, nil
}

func (in Installer) mismatch(err error) error {
	return fmt.Errorf("does not match %s: %w; get the package that was pinned, or remove this provider from that file if you trust the change", in.LockFile, err)
}

// locate returns a folder that holds the provider's files.
func (in Installer) locate(ctx context.Context, a Address, pinned pin) (dir string, from origin, err error) {
	if in.Mirror != "" && !isURL(in.Mirror) && exists(a.unpacked(in.Mirror)) {
		return a.unpacked(in.Mirror), origin{}, nil
	}
	cache, err := in.cacheDir()
	if err != nil {
		return "", origin{}, err
	}
	dir = a.unpacked(cache)
	if data, err := os.ReadFile(dir + ".json"); err == nil && json.Unmarshal(data, &from) == nil && exists(dir) {
		return dir, from, nil
	}
	o, err := in.find(ctx, a, pinned)
	if err != nil {
		return "", origin{}, err
	}
	from, err = in.admit(ctx, a, o, pinned, dir)
	return dir, from, err
}

func (in Installer) cacheDir() (string, error) {
	if in.CacheDir != "" {
		return in.CacheDir, nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder to keep providers in: %w", err)
	}
	return filepath.Join(dir, "reckon", "providers"), nil
}

func (in Installer) web() web { return web{cmp.Or(in.Client, http.DefaultClient)} }

func (in Installer) find(ctx context.Context, a Address, pinned pin) (offer, error) {
	web := in.web()
	switch {
	case in.Mirror == "" && a.Hostless && a.Host == TerraformRegistry:
		return web.fromEitherRegistry(ctx, a, pinned)
	case in.Mirror == "":
		return web.fromRegistry(ctx, a)
	case isURL(in.Mirror):
		return web.fromMirror(ctx, in.Mirror, a)
	case exists(a.packed(in.Mirror)):
		return offer{fetch: func(context.Context, string) (string, error) { return a.packed(in.Mirror), nil }}, nil
	}
	return offer{}, fmt.Errorf("the mirror has neither %s nor %s; add it there, or use a version that the mirror has", a.unpacked(in.Mirror), a.packed(in.Mirror))
}

// admit fetches an offer, checks it, and moves it to dir.
func (in Installer) admit(ctx context.Context, a Address, o offer, pinned pin, dir string) (origin, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return origin{}, err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), ".partial")
	if err != nil {
		return origin{}, err
	}
	defer os.RemoveAll(scratch)
	archive, err := o.fetch(ctx, scratch)
	if err != nil {
		return origin{}, err
	}
	from := origin{Signed: o.signed}
	from.Archive, err = hashArchive(archive)
	if err != nil {
		return origin{}, err
	}
	promisesFiles := slices.ContainsFunc(o.hashes, func(h string) bool { return strings.HasPrefix(h, "h1:") })
	if !promisesFiles && len(o.hashes) > 0 && !slices.Contains(o.hashes, from.Archive) {
		return origin{}, fmt.Errorf("the archive has the checksum %s, not the published %s", from.Archive, strings.Join(o.hashes, " or "))
	}
	files := filepath.Join(scratch, "files")
	if err := unzip(archive, files); err != nil {
		return origin{}, fmt.Errorf("unpack the archive: %w", err)
	}
	p, err := inspect(files, a, "")
	if err != nil {
		return origin{}, err
	}
	if promisesFiles && !slices.Contains(o.hashes, p.Hash) {
		return origin{}, fmt.Errorf("the archive's files have the checksum %s, not the published %s", p.Hash, strings.Join(o.hashes, " or "))
	}
	if err := pinned.admits(p.Hash, from); err != nil {
		return origin{}, fmt.Errorf("the download %w", in.mismatch(err))
	}
	if err := os.Rename(files, dir); err != nil && !exists(dir) { // another run may have been quicker
		return origin{}, err
	}
	return from, writeJSON(dir+".json", from)
}

// inspect finds the binary in a package's folder, and hashes the folder unless kept
// has its hash.
func inspect(dir string, a Address, kept memo.File) (Package, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Package{}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Package{}, err
	}
	for _, e := range entries {
		rest, ok := strings.CutPrefix(e.Name(), "terraform-provider-"+a.Name)
		wholeName := rest == "" || rest[0] == '_' || rest[0] == '.'
		if ok && wholeName && !e.IsDir() {
			hash, err := hashFolder(dir, kept, time.Now())
			return Package{Binary: filepath.Join(dir, e.Name()), Hash: hash}, err
		}
	}
	return Package{}, errors.New("the package holds no program named terraform-provider-" + a.Name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isURL(mirror string) bool { return strings.Contains(mirror, "://") }
