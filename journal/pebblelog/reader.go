package pebblelog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon/journal"
)

// Reader is a [journal.Log] that only reads, whether or not another process is
// writing. A folder that does not exist reads as an empty journal. It is safe for
// concurrent use.
//
// A writer may replace files under it. That cannot change a frame, only hide one,
// and the mark says which there must be. So a read that fails is tried again if
// the folder has moved meanwhile, and is believed if it has not.
type Reader struct {
	dir  string
	opts Options

	mu sync.Mutex
	table
	opened *folderVersion // how the folder stood before table was opened; nil if it is not
	// partial says that table holds frames which a live writer has yet to acknowledge.
	partial bool
}

// folderVersion changes whenever a writer acknowledges an entry or replaces a file.
type folderVersion struct {
	mark  span
	files string
}

// NewReader returns a reader of the journal in dir. It touches nothing yet.
func NewReader(dir string, opts Options) *Reader { return &Reader{dir: dir, opts: opts} }

func (r *Reader) folderVersion() (folderVersion, error) {
	mark, err := readMark(r.opts.disk(), r.dir)
	if err != nil {
		return folderVersion{}, err
	}
	names, err := r.opts.disk().List(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	slices.Sort(names)
	return folderVersion{mark, strings.Join(names, "/")}, err
}

func (r *Reader) writing() bool { return r.opts.Writing != nil && r.opts.Writing() }

// refresh opens the folder afresh, unless it is open and has not moved.
func (r *Reader) refresh() error {
	now, err := r.folderVersion()
	if err != nil {
		return err
	}
	unchanged := r.db != nil && r.opened != nil && *r.opened == now
	// Frames that were held back count as durable once their writer has gone.
	writerGone := r.partial && !r.writing()
	if unchanged && !writerGone {
		return nil
	}
	_ = r.close()
	r.opened = &now
	r.table, err = inspect(r.opts.disk(), r.dir, now.mark)
	if err != nil || r.held.last <= now.mark.last {
		r.partial = false
		return err
	}
	r.partial = r.writing()
	if r.partial {
		// The mark is read again, since the writer has probably moved it on.
		mark, err := readMark(r.opts.disk(), r.dir)
		r.held.last = min(r.held.last, max(mark.last, now.mark.last))
		if r.held.last == 0 {
			r.held = span{}
		}
		return err
	}
	return nil
}

// view runs read on the open folder, and again for as long as it fails because a writer
// has changed the folder. fresh asks for the folder as it is now.
func (r *Reader) view(ctx context.Context, fresh bool, read func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; ctx.Err() == nil; fresh = true {
		var err error
		if fresh || r.db == nil {
			err = r.refresh()
		}
		if err == nil {
			err = read()
		}
		if err == nil {
			return nil
		}
		now, versionErr := r.folderVersion()
		moved := versionErr == nil && r.opened != nil && now != *r.opened
		if !moved {
			return fmt.Errorf("read the journal in %s: %w", r.dir, err)
		}
	}
	return ctx.Err()
}

// Bounds implements [journal.Log].
func (r *Reader) Bounds(ctx context.Context) (first, last uint64, err error) {
	err = r.view(ctx, true, func() error {
		first = r.held.first
		last = r.held.last
		return nil
	})
	return first, last, err
}

// Read implements [journal.Log].
func (r *Reader) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return paged(ctx, after, func(at uint64) (frames []journal.Frame, err error) {
		err = r.view(ctx, at == after, func() (err error) {
			frames, err = r.page(at)
			return err
		})
		return frames, err
	})
}

// Append returns [journal.ErrReadOnly].
func (*Reader) Append(context.Context, []journal.Frame) error { return journal.ErrReadOnly }

// Trim returns [journal.ErrReadOnly].
func (*Reader) Trim(context.Context, uint64) error { return journal.ErrReadOnly }

// Close lets go of the files.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.close()
}
