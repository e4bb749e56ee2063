package pebblelog

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, dir string, disk vfs.FS) *Log {
	t.Helper()
	l, err := Open(dir, Options{FS: disk})
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func reader(t testing.TB, dir string, opts Options) *Reader {
	r := NewReader(dir, opts)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// readElsewhere writes through a Log and reads through a Reader.
type readElsewhere struct {
	*Reader
	writer *Log
}

func TestLogConforms(t *testing.T) {
	logtest.Run(t, func(t *testing.T) func() journal.Log {
		dir, l := t.TempDir(), &Log{}
		return func() journal.Log {
			must(t, l.Close())
			l = mustOpen(t, dir, nil)
			return l
		}
	})
}

func TestReaderBesideAWriterConforms(t *testing.T) {
	logtest.Run(t, func(t *testing.T) func() journal.Log {
		dir, l := t.TempDir(), &Log{}
		r := reader(t, dir, Options{Writing: func() bool { return true }})
		return func() journal.Log {
			must(t, l.Close())
			l = mustOpen(t, dir, nil)
			return readElsewhere{r, l}
		}
	})
}

func TestReadingAMissingJournalMakesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "none")
	r := reader(t, dir, Options{})
	logtest.Expect(t, r, nil)
	if err := r.Append(t.Context(), logtest.Frames(1, 1, 1)); !errors.Is(err, journal.ErrReadOnly) {
		t.Errorf("Append = %v, want ErrReadOnly", err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder was made: %v", err)
	}
}

func TestASecondWriterIsRefused(t *testing.T) {
	dir := t.TempDir()
	mustOpen(t, dir, nil)
	if _, err := Open(dir, Options{}); err == nil {
		t.Fatal("two writers have the journal open")
	}
}

func TestReaderLeavesOutWhatALiveWriterHasNotAcknowledged(t *testing.T) {
	dir, all := t.TempDir(), logtest.Frames(1, 3, 10)
	l := mustOpen(t, dir, nil)
	must(t, l.Append(t.Context(), all))
	must(t, writeMark(l.mark, span{1, 2}))
	alive := true
	r := reader(t, dir, Options{Writing: func() bool { return alive }})
	logtest.Expect(t, r, all[:2])
	alive = false
	logtest.Expect(t, r, all)
}

// The writer flushes, compacts, recycles log files and reopens, all under the readers.
func TestReadersSurviveFilesBeingReplaced(t *testing.T) {
	dir, all, rounds := t.TempDir(), logtest.Frames(1, 600, 20<<10), 1
	if os.Getenv("RECKON_SOAK") != "" {
		rounds = 100
	}
	for range rounds {
		must(t, os.RemoveAll(dir))
		var acknowledged atomic.Uint64
		var done atomic.Bool
		var readers sync.WaitGroup
		for _, back := range []uint64{5, 600} {
			readers.Go(func() {
				r := NewReader(dir, Options{Writing: func() bool { return true }})
				defer r.Close()
				for !done.Load() {
					floor := acknowledged.Load()
					at := floor - min(floor, back)
					for f, err := range r.Read(t.Context(), at) {
						if at++; err != nil || !bytes.Equal(f.Data, all[at-1].Data) {
							t.Errorf("in place of frame %d came frame %d, %v", at, f.Seq, err)
							return
						}
					}
					if at < floor {
						t.Errorf("a read ended at frame %d, after frame %d was acknowledged", at, floor)
					}
				}
			})
		}
		for from := 0; from < len(all); from += 100 {
			l := mustOpen(t, dir, nil)
			for i := from; i < from+100; i += 2 {
				must(t, l.Append(t.Context(), all[i:i+2]))
				acknowledged.Store(all[i+1].Seq)
			}
			must(t, l.Close())
		}
		done.Store(true)
		readers.Wait()
	}
}

func TestManyShortRunsLeaveFewFiles(t *testing.T) {
	disk, all := vfs.NewMem(), logtest.Frames(1, 100, 500)
	for i := range all {
		l := mustOpen(t, "j", disk)
		must(t, l.Append(t.Context(), all[i:i+1]))
		must(t, l.Close())
	}
	if names, _ := disk.List("j"); len(names) > 25 {
		t.Errorf("100 runs left %d files: %v", len(names), names)
	}
	logtest.Expect(t, mustOpen(t, "j", disk), all)
}

func TestANewerLayoutIsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	l := mustOpen(t, dir, nil)
	must(t, l.db.Set(layoutKey, []byte{2}, pebble.Sync))
	must(t, l.Close())
	if _, err := Open(dir, Options{}); err == nil || !strings.Contains(err.Error(), "layout 2") {
		t.Fatalf("Open = %v, want a refusal of layout 2", err)
	}
}

func (r readElsewhere) Append(ctx context.Context, frames []journal.Frame) error {
	return r.writer.Append(ctx, frames)
}

func (r readElsewhere) Trim(ctx context.Context, through uint64) error {
	return r.writer.Trim(ctx, through)
}
