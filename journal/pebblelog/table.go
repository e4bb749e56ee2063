package pebblelog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/journal"
)

const (
	layout    = 1
	pageBytes = 256 << 10
)

var layoutKey = []byte{'v'}

func keyOf(seq uint64) []byte { return binary.BigEndian.AppendUint64([]byte{'e'}, seq) }

func seqOf(key []byte) (seq uint64, ok bool) {
	if len(key) != 9 || key[0] != 'e' {
		return 0, false
	}
	return binary.BigEndian.Uint64(key[1:]), true
}

func pebbleOptions(disk vfs.FS, logger pebble.Logger) *pebble.Options {
	return &pebble.Options{
		FS: disk, Logger: logger, CacheSize: 1 << 20,
		MemTableSize:       1 << 20, // several are held at once, and the last is replayed by each open
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		// Each run leaves a small table. Merging them less often keeps short runs short.
		L0CompactionThreshold: 12, L0StopWritesThreshold: 100,
		// Both would visit every table, and so make opening cost what the history does.
		DisableConsistencyCheck: true, DisableTableStats: true,
		// The read that met the damage reports it. By default Pebble would exit.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
}

// table is an open database and the entries that it holds. With no database it
// is empty.
type table struct {
	db   *pebble.DB
	held span
}

// measure finds what the database holds, which must cover the mark.
func (t *table) measure(mark span) error {
	if err := t.checkLayout(); err != nil {
		return damaged(max(mark.last, 1), err)
	}
	it, err := t.db.NewIter(&pebble.IterOptions{LowerBound: keyOf(0), UpperBound: keyOf(math.MaxUint64)})
	if err != nil {
		return err
	}
	defer it.Close()
	if it.First() {
		t.held.first, _ = seqOf(it.Key())
	}
	if err := it.Error(); err != nil {
		return damaged(max(mark.first, 1), err)
	}
	if it.Last() {
		t.held.last, _ = seqOf(it.Key())
	}
	if err := it.Error(); err != nil {
		return damaged(max(mark.last, 1), err)
	}
	return t.covers(mark)
}

// covers returns an error that names the acknowledged entries which the database lacks.
func (t *table) covers(mark span) error {
	switch {
	case mark.last == 0:
		return nil
	case t.held.last == 0:
		return lost(mark.first, mark.last)
	case t.held.first > mark.first:
		return lost(mark.first, t.held.first-1)
	case t.held.last < mark.last:
		return lost(t.held.last+1, mark.last)
	}
	return nil
}

func (t *table) checkLayout() error {
	v, closer, err := t.db.Get(layoutKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	defer closer.Close()
	if len(v) > 0 && v[0] != layout {
		return fmt.Errorf("the journal's folder has layout %d, and this build reads layout %d; upgrade reckon", v[0], layout)
	}
	return nil
}

// page returns some of the frames after seq, and none only at the end. With an
// error it returns the frames that come before the fault.
func (t *table) page(after uint64) (frames []journal.Frame, err error) {
	if after >= t.held.last {
		return nil, nil
	}
	next := max(after+1, t.held.first)
	it, err := t.db.NewIter(&pebble.IterOptions{LowerBound: keyOf(next), UpperBound: keyOf(t.held.last + 1)})
	if err != nil {
		return nil, err
	}
	defer it.Close()
	size := 0
	for it.First(); size < pageBytes && next <= t.held.last; it.Next() {
		if err := it.Error(); err != nil {
			return frames, damaged(next, err)
		}
		if !it.Valid() {
			return frames, lost(next, t.held.last)
		}
		seq, _ := seqOf(it.Key())
		if seq != next {
			return frames, lost(next, seq-1)
		}
		frames = append(frames, journal.Frame{Seq: next, Data: bytes.Clone(it.Value())})
		next++
		size += len(it.Value())
	}
	return frames, nil
}

func (t *table) close() error {
	db := t.db
	*t = table{}
	if db == nil {
		return nil
	}
	return db.Close()
}

// paged yields page after page. Nothing is held while the caller has a frame.
func paged(ctx context.Context, after uint64, page func(after uint64) ([]journal.Frame, error)) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		at := after
		for {
			if err := ctx.Err(); err != nil {
				yield(journal.Frame{}, err)
				return
			}
			frames, err := page(at)
			for _, f := range frames {
				at = f.Seq
				if !yield(f, nil) {
					return
				}
			}
			if err != nil {
				yield(journal.Frame{}, err)
			}
			if err != nil || len(frames) == 0 {
				return
			}
		}
	}
}
