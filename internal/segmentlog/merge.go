package segmentlog

import (
	"context"
	"errors"
)

const (
	// maxSegments is how many segments a run leaves before it merges them.
	maxSegments = 32
	// A pack is full at packSize stored bytes, or packContent bytes of frames. Until
	// then each merge writes it anew, so these bound what a small run costs.
	packSize    = 256 << 10
	packContent = 2 << 20
)

// tidy merges the segments into packs, drops what has been trimmed, and deletes the
// garbage. It may be cut off anywhere. The caller must have seen its claim stand
// since the catalog last gained an entry.
func (l *Log) tidy(ctx context.Context) error {
	if err := l.mergeSegments(ctx); err != nil {
		return err
	}
	if err := l.dropTrimmed(ctx); err != nil {
		return err
	}
	return l.deleteGarbage(ctx)
}

// draft is a pack that is being put together.
type draft struct {
	batch batch
	// stored is what its sources took in the bucket, which the pack will not exceed
	// by much.
	stored int64
}

func newDraft(c *catalog) *draft {
	return &draft{batch: batch{first: c.first, last: c.trimmed()}}
}

// add adds the entries of a source that are neither trimmed nor in the draft already.
func (d *draft) add(source object, content *batch) {
	frames := content.framesAfter(d.batch.last)
	if len(frames) > 0 {
		d.batch.frames = append(d.batch.frames, frames...)
		d.batch.last = content.last
		d.stored += source.Size
	}
}

func (d *draft) isFull() bool { return d.stored >= packSize || d.batch.size() >= packContent }

func (l *Log) mergeSegments(ctx context.Context) error {
	c := l.catalog.Load()
	if c.last == c.packed {
		return nil
	}
	d, err := l.reopenNewestPack(ctx, c)
	if err != nil {
		return err
	}
	for _, segment := range c.segments {
		if len(segment.batch.frames) == 0 {
			continue
		}
		d.add(segment, segment.batch)
		if d.isFull() || d.batch.last == c.last {
			if err := l.storePack(ctx, &d.batch); err != nil {
				return err
			}
			d = newDraft(c)
		}
	}
	return nil
}

// reopenNewestPack returns a draft that starts with the newest pack, if that has room.
func (l *Log) reopenNewestPack(ctx context.Context, c *catalog) (*draft, error) {
	newest := newestPack(c.packs)
	if newest.last <= c.trimmed() || newest.Size >= packSize {
		return newDraft(c), nil
	}
	content, err := l.reader.batchOf(ctx, newest)
	if err != nil {
		return nil, err
	}
	d := newDraft(c)
	d.add(newest, content)
	if d.isFull() {
		return newDraft(c), nil
	}
	return d, nil
}

// dropTrimmed replaces the oldest pack if some of its entries have been trimmed. A
// pack gives way only to one that reaches further, so the rest is joined to the
// next pack. With no next pack, a later merge does that.
func (l *Log) dropTrimmed(ctx context.Context) error {
	c := l.catalog.Load()
	if len(c.packs) < 2 || c.packs[0].after >= c.trimmed() {
		return nil
	}
	d := newDraft(c)
	for _, pack := range c.packs[:2] {
		content, err := l.reader.batchOf(ctx, pack)
		if err != nil {
			return err
		}
		d.add(pack, content)
	}
	return l.storePack(ctx, &d.batch)
}

func (l *Log) storePack(ctx context.Context, b *batch) error {
	name := packName(b.after(), b.last)
	stored, _, err := l.blobs.put(ctx, name, b.encode())
	if errors.Is(err, ErrExists) {
		// Only another writer can have made it, so the tidying is left to the next run.
		return errLost
	}
	if err != nil {
		return err
	}
	l.reader.packs.add(stored[0].Object, b)
	c := l.catalog.Load()
	l.catalog.Store(c.with(c.first, stored))
	return nil
}

func (l *Log) deleteGarbage(ctx context.Context) error {
	c := l.catalog.Load()
	var garbage []string
	var kept []object
	for _, o := range c.objects {
		if c.isGarbage(o) {
			garbage = append(garbage, o.Name)
		} else {
			kept = append(kept, o)
		}
	}
	if err := l.blobs.delete(ctx, garbage...); err != nil {
		return err
	}
	l.catalog.Store(newCatalog(kept, c.first))
	return nil
}
