package memo

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// written returns a memo that reads back as it was written.
func written(t *testing.T) File {
	t.Helper()
	f := File(filepath.Join(t.TempDir(), "new", "memo"))
	f.Write([]byte("content"))
	if got, ok := f.Read(); !ok || string(got) != "content" {
		t.Fatalf("it reads as %q, %t", got, ok)
	}
	return f
}

func TestADamagedFileReadsAsAbsent(t *testing.T) {
	f := written(t)
	whole, err := os.ReadFile(string(f))
	must(t, err)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i], make([]byte, i)} {
			must(t, os.WriteFile(string(f), damaged, 0o600))
			if got, ok := f.Read(); ok {
				t.Errorf("%q reads as %q", damaged, got)
			}
		}
	}
}

func TestOneMemoCannotPassForAnother(t *testing.T) {
	f := written(t)
	other := f + "2"
	must(t, os.Rename(string(f), string(other)))
	if _, ok := other.Read(); ok {
		t.Error("it is read under another name")
	}
}

func TestAFileThatOthersMayWriteIsNotBelieved(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no such modes")
	}
	f := written(t)
	must(t, os.Chmod(string(f), 0o666))
	if _, ok := f.Read(); ok {
		t.Error("it is read")
	}
}

func TestAReaderAmongWritersSeesOneWholeContent(t *testing.T) {
	f := File(filepath.Join(t.TempDir(), "memo"))
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for range 10 {
				f.Write(bytes.Repeat([]byte{byte(writer)}, 100_000))
				got, ok := f.Read()
				if !ok || bytes.Count(got, got[:1]) != 100_000 {
					t.Errorf("it reads as %d bytes, %t", len(got), ok)
				}
			}
		})
	}
	writers.Wait()
}
