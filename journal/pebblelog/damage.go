package pebblelog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"

	"github.com/reckon/reckon/journal"
)

func lost(from, through uint64) error {
	return &journal.DamageError{Seq: from, Problem: fmt.Sprintf("entries %d to %d were stored, and can no longer be read", from, through)}
}

func isDamage(err error) bool {
	return pebble.IsCorruptionError(err) || errors.Is(err, fs.ErrNotExist)
}

// damaged gives Pebble's report of corruption a position. Other errors pass.
func damaged(seq uint64, err error) error {
	if !isDamage(err) {
		return err
	}
	problem, _, _ := strings.Cut(err.Error(), "\n")
	return &journal.DamageError{Seq: seq, Problem: problem}
}

// inspect opens the folder without changing or locking it, and checks it against
// the mark.
func inspect(disk vfs.FS, dir string, mark span) (t table, err error) {
	_, err = disk.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	}
	t.db, err = openReadOnly(unlocked{disk}, dir)
	switch {
	case errors.Is(err, pebble.ErrDBDoesNotExist):
		return t, t.covers(mark)
	case isDamage(err):
		return t, damaged(max(lastIntact(disk, dir)+1, mark.first), err)
	case err != nil:
		return t, err
	}
	err = t.measure(mark)
	if err != nil {
		_ = t.close()
	}
	return t, err
}

func openReadOnly(disk vfs.FS, dir string) (*pebble.DB, error) {
	opts := pebbleOptions(disk, newFuse(disk))
	opts.ReadOnly = true
	return pebble.Open(dir, opts)
}

// lastIntact returns the last entry before the damage that kept Pebble from
// opening: it reads the tables alone, and then the log files as far as they go.
func lastIntact(disk vfs.FS, dir string) uint64 {
	db, err := openReadOnly(tablesOnly{unlocked{disk}}, dir)
	if err != nil {
		return 0
	}
	t := table{db: db}
	_ = t.measure(span{})
	last := t.held.last
	_ = t.close()

	logs, _ := wal.Scan(wal.Dir{FS: disk, Dirname: dir})
	for _, log := range logs {
		r := log.OpenForRead()
		for {
			rec, _, err := r.NextRecord()
			if err != nil {
				break
			}
			batch, err := io.ReadAll(rec)
			if err != nil {
				break
			}
			last = extend(last, batch)
		}
		_ = r.Close()
	}
	return last
}

// extend returns last, moved on over the batch's entries that follow it.
func extend(last uint64, batch []byte) uint64 {
	r := batchrepr.Read(batch)
	for {
		kind, key, _, more, _ := r.Next()
		if !more {
			return last
		}
		seq, isEntry := seqOf(key)
		if isEntry && kind == pebble.InternalKeyKindSet && seq == last+1 {
			last = seq
		}
	}
}

// unlocked lets Pebble open a folder without taking its lock.
type unlocked struct{ vfs.FS }

func (unlocked) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// tablesOnly hides Pebble's log files.
type tablesOnly struct{ vfs.FS }

func (t tablesOnly) List(dir string) ([]string, error) {
	names, err := t.FS.List(dir)
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, ".log") }), err
}
