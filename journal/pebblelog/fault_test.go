package pebblelog

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

// work makes three runs, with a change of log file and a trim, until one fails.
// It returns the last frame that was acknowledged.
func work(t *testing.T, disk vfs.FS, all []journal.Frame) (acknowledged uint64, err error) {
	for run := range 3 {
		l, err := Open("j", Options{FS: disk})
		if err != nil {
			return acknowledged, err
		}
		for i := run * 4; i < run*4+4 && err == nil; i += 2 {
			if err = l.Append(t.Context(), all[i:i+2]); err == nil {
				acknowledged = all[i+1].Seq
			} else if l.Append(t.Context(), all[i:i+2]) == nil {
				t.Error("an append succeeded after one had failed")
			}
		}
		if run == 1 && err == nil {
			err = l.Trim(t.Context(), 2)
		}
		if err = errors.Join(err, l.Close()); err != nil {
			return acknowledged, err
		}
	}
	return acknowledged, nil
}

func TestEachFailedWriteOrSyncIsAnErrorAndLosesNothingAcknowledged(t *testing.T) {
	all := logtest.Frames(1, 13, 100)
	all[10] = logtest.Frames(11, 11, 300<<10)[0]
	failures := 0
	for n := int32(1); ; n++ {
		var writes atomic.Int32
		mem := vfs.NewCrashableMem()
		acknowledged, err := work(t, errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
			// Odd turns fail one call; even turns, as a full disk does, all from then on.
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose {
				if at := writes.Add(1); at == n/2 || at > n/2 && n%2 == 0 {
					return syscall.ENOSPC
				}
			}
			return nil
		})), all)
		if err != nil {
			if failures++; !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("turn %d: the error hides its cause: %v", n, err)
			}
		}
		crashes := []int{0, 50, 100}
		if os.Getenv("RECKON_SOAK") == "" {
			crashes = crashes[n%3:][:1]
		}
		for _, kept := range crashes {
			cfg := vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: rand.New(rand.NewPCG(uint64(n), 0))}
			l, err := Open("j", Options{FS: mem.CrashClone(cfg)})
			if err != nil {
				t.Fatalf("turn %d, %d%% of unsynced data kept: %v", n, kept, err)
			}
			first, last, _ := l.Bounds(t.Context())
			if last < acknowledged || first > 3 {
				t.Fatalf("turn %d: frames %d to %d remain, and %d was acknowledged", n, first, last, acknowledged)
			}
			must(t, l.Append(t.Context(), all[last:last+1]))
			logtest.Expect(t, l, all[max(first, 1)-1:last+1])
			must(t, l.Close())
		}
		if writes.Load() < n/2 {
			break
		}
	}
	if failures < 100 {
		t.Errorf("only %d turns failed", failures)
	}
}

// written makes a journal of one run, whose frames are all in the last log file.
func written(t *testing.T, all []journal.Frame) (dir string) {
	dir = t.TempDir()
	l := mustOpen(t, dir, nil)
	for i := range all {
		must(t, l.Append(t.Context(), all[i:i+1]))
	}
	must(t, l.Close())
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	names, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, name := range names {
		data, err := os.ReadFile(name)
		must(t, err)
		files[name] = string(data)
	}
	return files
}

// locate returns the file that holds a frame, and an offset within that frame.
func locate(t *testing.T, dir string, f journal.Frame) (name string, data []byte, offset int) {
	for name, text := range contents(t, dir) {
		if i := bytes.Index([]byte(text), f.Data[1:33]); i >= 0 {
			return name, []byte(text), i + 8
		}
	}
	t.Fatalf("no file holds frame %d", f.Seq)
	return "", nil, 0
}

func TestATornLastWriteIsDropped(t *testing.T) {
	all := logtest.Frames(1, 5, 100)
	dir := written(t, all)
	name, _, offset := locate(t, dir, all[4])
	must(t, os.Truncate(name, int64(offset)))
	var mark bytesAt
	must(t, writeMark(&mark, span{1, 4}))
	must(t, os.WriteFile(filepath.Join(dir, markFile), mark, 0o600))

	logtest.Expect(t, reader(t, dir, Options{}), all[:4])
	l := mustOpen(t, dir, nil)
	must(t, l.Append(t.Context(), all[4:]))
	logtest.Expect(t, l, all)
}

type bytesAt []byte

func (b *bytesAt) WriteAt(p []byte, _ int64) (int, error) { *b = p; return len(p), nil }

func readAll(t *testing.T, log journal.Log) error {
	for _, err := range log.Read(t.Context(), 0) {
		if err != nil {
			return err
		}
	}
	return nil
}

func expectDamage(t *testing.T, err error, from, to uint64) {
	t.Helper()
	if d, ok := errors.AsType[*journal.DamageError](err); !ok || d.Seq < from || d.Seq > to {
		t.Errorf("got %v, want damage at an entry from %d to %d", err, from, to)
	}
}

func TestDamageInALogFileIsReportedWithItsPositionAndLeftAsFound(t *testing.T) {
	all := logtest.Frames(1, 60, 2000)
	for _, seq := range []uint64{1, 10, 58, 60} {
		t.Run(fmt.Sprint("entry ", seq), func(t *testing.T) {
			dir := written(t, all)
			name, data, offset := locate(t, dir, all[seq-1])
			data[offset] ^= 0xff
			must(t, os.WriteFile(name, data, 0o600))
			before := contents(t, dir)

			expectDamage(t, readAll(t, reader(t, dir, Options{})), seq, seq)
			_, err := Open(dir, Options{})
			expectDamage(t, err, seq, seq)
			if !maps.Equal(before, contents(t, dir)) {
				t.Error("opening changed the damaged folder")
			}
		})
	}
}

func TestDamageInATableIsReportedWithItsPosition(t *testing.T) {
	all := logtest.Frames(1, 60, 2000)
	dir := written(t, all)
	must(t, mustOpen(t, dir, nil).Close())
	logs, _ := filepath.Glob(filepath.Join(dir, "*.log"))
	for _, name := range logs {
		must(t, os.Remove(name)) // they hold nothing that the table does not
	}
	name, data, offset := locate(t, dir, all[29])
	data[offset] ^= 0xff
	must(t, os.WriteFile(name, data, 0o600))
	expectDamage(t, readAll(t, reader(t, dir, Options{})), 28, 30)
	expectDamage(t, readAll(t, mustOpen(t, dir, nil)), 28, 30)
}

func TestALostFileIsNeverReadAsAShorterHistory(t *testing.T) {
	all := logtest.Frames(1, 10, 100)
	for _, pattern := range []string{"*.log", "*.sst", "MANIFEST-*", "marker.manifest.*"} {
		t.Run(pattern, func(t *testing.T) {
			dir := written(t, all[:5])
			l := mustOpen(t, dir, nil)
			must(t, errors.Join(l.Append(t.Context(), all[5:]), l.Close()))
			names, _ := filepath.Glob(filepath.Join(dir, pattern))
			for _, name := range names {
				must(t, os.Remove(name))
			}
			expectDamage(t, readAll(t, reader(t, dir, Options{})), 1, 10)
			_, err := Open(dir, Options{})
			expectDamage(t, err, 1, 10)
		})
	}
}
