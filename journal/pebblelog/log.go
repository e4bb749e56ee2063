package pebblelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/journal"
)

// Options are the settings of a [Log] or a [Reader].
type Options struct {
	// FS is the file system. Nil is the real one.
	FS vfs.FS
	// Writing tells a Reader whether some process has the folder open for writing.
	// If so, it leaves out frames that are written but not yet acknowledged. Nil
	// means that none has.
	Writing func() bool
}

func (o Options) disk() vfs.FS { return cmp.Or(o.FS, vfs.Default) }

// Log is a [journal.Log] that is open for writing. It is safe for concurrent use.
type Log struct {
	disk *fuse
	mark vfs.File

	write     sync.Mutex // held through a whole change; taken before mu
	versioned bool       // whether this Log has stored layoutKey

	mu sync.RWMutex // guards table, and is not held during a sync
	table
}

// Open opens the journal in dir for writing, and makes it if there is none. It
// fails if another Log has it open.
func Open(dir string, opts Options) (*Log, error) {
	l, err := open(dir, opts.disk())
	if err != nil {
		return nil, fmt.Errorf("open the journal in %s: %w", dir, err)
	}
	return l, nil
}

func open(dir string, disk vfs.FS) (*Log, error) {
	mark, err := readMark(disk, dir)
	if err != nil {
		return nil, err
	}
	// Opening for writing discards what Pebble takes for a torn tail, so the folder
	// is first inspected without being changed.
	seen, err := inspect(disk, dir, mark)
	err = errors.Join(err, seen.close())
	if err != nil {
		return nil, err
	}

	l := &Log{disk: newFuse(disk)}
	l.db, err = pebble.Open(dir, pebbleOptions(l.disk, l.disk))
	if err != nil {
		return nil, cmp.Or(l.disk.err(), err)
	}
	l.mark, _ = l.disk.OpenReadWrite(disk.PathJoin(dir, markFile), vfs.WriteCategoryUnspecified)
	err = l.measure(mark)
	if err == nil {
		err = writeMark(l.mark, l.held)
	}
	err = cmp.Or(l.disk.err(), err)
	if err != nil {
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

// Append implements [journal.Log].
func (l *Log) Append(_ context.Context, frames []journal.Frame) error {
	l.write.Lock()
	defer l.write.Unlock()
	if err := l.usable(); err != nil {
		return err
	}
	if len(frames) == 0 {
		return nil
	}
	if l.held.last != 0 && frames[0].Seq != l.held.last+1 {
		return journal.ErrFenced
	}
	batch := l.db.NewBatch()
	defer batch.Close()
	for _, f := range frames {
		_ = batch.Set(keyOf(f.Seq), f.Data, nil) // it fails only on an indexed batch
	}
	if !l.versioned {
		// Storing the last key anew makes each run's table overlap the one before, so
		// Pebble merges them. Otherwise there would be a file for every run.
		_ = batch.Set(layoutKey, []byte{layout}, nil)
		l.versioned = true
	}
	if err := cmp.Or(batch.Commit(pebble.Sync), l.disk.err()); err != nil {
		return err
	}
	held := span{cmp.Or(l.held.first, frames[0].Seq), frames[len(frames)-1].Seq}
	_ = writeMark(l.mark, held) // The fuse takes any error.
	l.setHeld(held)
	return l.disk.err()
}

// Trim implements [journal.Log]. It returns once the space is given back.
func (l *Log) Trim(ctx context.Context, through uint64) error {
	l.write.Lock()
	defer l.write.Unlock()
	if err := l.usable(); err != nil {
		return err
	}
	if through < l.held.first {
		return nil
	}
	if through >= l.held.last {
		return fmt.Errorf("trim through entry %d: the last entry, %d, must stay", through, l.held.last)
	}
	// The mark gives the entries up first, or a crash would read as their loss.
	held := span{through + 1, l.held.last}
	_ = writeMark(l.mark, held) // The fuse takes any error.
	_ = l.mark.Sync()
	l.setHeld(held)
	from := keyOf(0)
	to := keyOf(held.first)
	if err := cmp.Or(l.db.DeleteRange(from, to, pebble.Sync), l.disk.err()); err != nil {
		return err
	}
	// Behind a blown fuse a compaction cannot read what it wrote, and would never end.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(l.disk.intact, cancel)
	defer stopWatching()
	err := l.db.Compact(ctx, from, to, false)
	return cmp.Or(l.disk.err(), err)
}

func (l *Log) setHeld(s span) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = s
}

// usable returns why the log can take no more changes, if it cannot.
func (l *Log) usable() error {
	if l.db == nil {
		return fs.ErrClosed
	}
	return l.disk.err()
}

// Read implements [journal.Log].
func (l *Log) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return paged(ctx, after, func(after uint64) ([]journal.Frame, error) {
		l.mu.RLock()
		defer l.mu.RUnlock()
		if l.db == nil {
			return nil, fs.ErrClosed
		}
		frames, err := l.page(after)
		if err != nil {
			err = cmp.Or(l.disk.err(), err) // a table that the fuse dropped is no damage
		}
		return frames, err
	})
}

// Bounds implements [journal.Log].
func (l *Log) Bounds(context.Context) (first, last uint64, err error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.db == nil {
		return 0, 0, fs.ErrClosed
	}
	return l.held.first, l.held.last, nil
}

// Close releases the folder. What was acknowledged is durable whatever it returns.
func (l *Log) Close() error {
	l.write.Lock()
	defer l.write.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.db == nil {
		return nil
	}
	return errors.Join(l.mark.Sync(), l.mark.Close(), l.close())
}
