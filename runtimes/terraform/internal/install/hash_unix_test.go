//go:build unix

package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/reckon/reckon/runtimes/terraform/internal/memo"
)

// unread stands in the memo for the real hash, and so shows that no file was read.
const unread = "h1:from-the-memo"

// hashedFolder is a package that has been hashed long after it was written.
type hashedFolder struct {
	*testing.T
	dir, binary string
	kept        memo.File
}

func newHashedFolder(t *testing.T) hashedFolder {
	f := hashedFolder{T: t, dir: t.TempDir(), kept: memo.File(filepath.Join(t.TempDir(), "memo"))}
	f.binary = filepath.Join(f.dir, binaryName)
	must(t, os.WriteFile(f.binary, []byte("good"), 0o700))
	if hash := f.hash(); hash != goodHash {
		t.Fatalf("the hash is %s", hash)
	}
	var known hashed
	data, _ := f.kept.Read()
	must(t, json.Unmarshal(data, &known))
	known.Hash = unread
	data, err := json.Marshal(known)
	must(t, err)
	f.kept.Write(data)
	f.awaitTick(known.Files[0])
	return f
}

// awaitTick returns once the file system's clock has moved on from a stamp.
func (f hashedFolder) awaitTick(from stamp) {
	probe := filepath.Join(f.TempDir(), "probe")
	for {
		must(f.T, os.WriteFile(probe, []byte("x"), 0o600))
		now, err := stampFile(probe)
		must(f.T, err)
		if now.Changed > from.Changed {
			return
		}
	}
}

func (f hashedFolder) hash() string {
	hash, err := hashFolder(f.dir, f.kept, time.Now().Add(time.Hour))
	must(f.T, err)
	return hash
}

func TestUnchangedFilesAreNotReadAgain(t *testing.T) {
	if hash := newHashedFolder(t).hash(); hash != unread {
		t.Errorf("the hash is %s", hash)
	}
}

func TestAnyChangeToAPackageHasItHashedAgain(t *testing.T) {
	// overwrite leaves the size and the time of modification as they were.
	overwrite := func(f hashedFolder, path string) {
		was, err := os.Stat(f.binary)
		must(t, err)
		must(t, os.WriteFile(path, []byte("evil"), 0o700))
		must(t, os.Chtimes(path, was.ModTime(), was.ModTime()))
	}
	for name, change := range map[string]func(hashedFolder){
		"an edit in place": func(f hashedFolder) { overwrite(f, f.binary) },
		"another file in its place": func(f hashedFolder) {
			overwrite(f, f.binary+".new")
			must(t, os.Rename(f.binary+".new", f.binary))
		},
		"a file beside it": func(f hashedFolder) { overwrite(f, filepath.Join(f.dir, "library.so")) },
		"its removal":      func(f hashedFolder) { must(t, os.Remove(f.binary)) },
	} {
		f := newHashedFolder(t)
		change(f)
		if hash := f.hash(); hash == unread || hash == goodHash {
			t.Errorf("after %s the hash is %s", name, hash)
		}
	}
}

func TestTheHashOfAFileThatWasJustWrittenIsNotKept(t *testing.T) {
	f := newHashedFolder(t)
	must(t, os.Remove(string(f.kept)))
	written, err := stampFile(f.binary)
	must(t, err)
	for _, age := range []time.Duration{-time.Hour, 0, coarsestTick} {
		_, err := hashFolder(f.dir, f.kept, time.Unix(0, written.Changed).Add(age))
		must(t, err)
		if _, kept := f.kept.Read(); kept {
			t.Fatalf("it is kept at the age of %s, when another write might leave the same stamp", age)
		}
	}
}
