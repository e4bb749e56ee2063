package install

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/reckon/reckon/runtimes/terraform/internal/memo"
)

// coarsestTick is the longest that a file system's clock stands still: FAT's two
// seconds. A file that is written twice within one tick keeps its times.
const coarsestTick = 2 * time.Second

// stamp is what the file system says of a file. Its owner can put back the size and
// the time of modification, but any write or rename moves the time of change, and
// another file in its place has another inode.
type stamp struct {
	Name          string
	Size          int64
	Device, Inode uint64
	// Modified and Changed are in nanoseconds since 1970.
	Modified, Changed int64
}

// hashed is the hash of a folder, which holds for as long as its files have these stamps.
type hashed struct {
	Files []stamp
	Hash  string
}

// hashFolder returns the "h1:" hash of a folder. It reads the files only if they
// are not those that kept describes.
func hashFolder(dir string, kept memo.File, now time.Time) (string, error) {
	before, err := stampFolder(dir)
	if err != nil {
		return dirhash.HashDir(dir, "", dirhash.Hash1)
	}
	var known hashed
	data, ok := kept.Read()
	if ok && json.Unmarshal(data, &known) == nil && slices.Equal(known.Files, before) {
		return known.Hash, nil
	}
	hash, err := dirhash.HashDir(dir, "", dirhash.Hash1)
	if err != nil {
		return "", err
	}
	after, err := stampFolder(dir)
	if err == nil && slices.Equal(before, after) && settled(before, now) {
		data, _ := json.Marshal(hashed{Files: before, Hash: hash}) // Text and numbers always encode.
		kept.Write(data)
	}
	return hash, nil
}

// settled reports whether any write from now on would show in a file's stamp.
func settled(files []stamp, now time.Time) bool {
	return !slices.ContainsFunc(files, func(s stamp) bool {
		return now.Sub(time.Unix(0, s.Changed)) <= coarsestTick
	})
}

func stampFolder(dir string) ([]stamp, error) {
	names, err := dirhash.DirFiles(dir, "")
	if err != nil {
		return nil, err
	}
	stamps := make([]stamp, len(names))
	for i, name := range names {
		stamps[i], err = stampFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
	}
	return stamps, nil
}

// memo returns the file of the cache that keeps one kind of fact about a subject.
// Each user has their own, as none trusts another's. No host's name starts with an
// underscore, so these folders never meet a package's.
func (in Installer) memo(kind, subject string) memo.File {
	cache, err := in.cacheDir()
	if err != nil {
		return ""
	}
	return memo.File(filepath.Join(cache, "_"+kind, fmt.Sprintf("%x-%d", sha256.Sum256([]byte(subject)), os.Geteuid())))
}

// SchemaMemo returns the file in which a package's schema is kept.
func (in Installer) SchemaMemo(p Package) memo.File {
	return in.memo("schemas", p.Hash+" "+filepath.Base(p.Binary))
}
