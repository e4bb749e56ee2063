package segmentlog

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/reckon/reckon/journal"
)

// Reader is a [journal.Log] that only reads. An empty bucket is an empty journal.
// It is safe for concurrent use.
type Reader struct {
	blobs blobs
	packs packCache

	mu sync.Mutex
	// listed is the catalog of the last listing. It is nil before the first.
	listed *catalog
	// known is how far the journal must reach. It is nil until the lease has been read.
	known *Reach
}

// NewReader returns a reader of the journal in a bucket. It sends nothing yet.
func NewReader(bucket Bucket, retry *Retrier) *Reader {
	return &Reader{blobs: newBlobs(bucket, retry)}
}

// damageFilter tells real damage from what a writer's merge looks like to a reader.
// A merge moves on between two listings, and damage stays as it is.
type damageFilter struct{ previous string }

// mayPass reports whether err is damage that has not been seen twice in a row.
func (f *damageFilter) mayPass(err error) bool {
	damage, ok := errors.AsType[*journal.DamageError](err)
	if !ok || damage.Error() == f.previous {
		return false
	}
	f.previous = damage.Error()
	return true
}

// refresh lists the bucket and returns its catalog.
func (r *Reader) refresh(ctx context.Context) (*catalog, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		// The lease is read before the listing, or it could be ahead of it.
		lease, err := r.blobs.getLease(ctx)
		if err != nil {
			return nil, err
		}
		r.known = &lease.Reach
	}
	var damage damageFilter
	for {
		c, err := r.list(ctx)
		if damage.mayPass(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		r.listed = c
		r.known = new(c.reach())
		return c, nil
	}
}

// list makes one try at a catalog.
func (r *Reader) list(ctx context.Context) (*catalog, error) {
	objects, err := r.blobs.list(ctx)
	if err != nil {
		return nil, err
	}
	newest := newestPack(objects)
	if err := r.readSegments(ctx, objects, newest.last); err != nil {
		return nil, err
	}
	// Whichever object was written last says where the journal starts.
	var first uint64
	segments := segmentsBeyond(objects, newest.last)
	switch {
	case len(segments) > 0:
		first = segments[len(segments)-1].batch.first
	case newest.Name != "":
		pack, err := r.batchOf(ctx, newest)
		if err != nil {
			return nil, err
		}
		first = pack.first
	}
	c := newCatalog(objects, first)
	return c, c.check(*r.known, r.blobs.bucket.Describe)
}

// readSegments fills in the batch of each segment beyond the packs. Of several
// errors it returns the same one each time, which a [damageFilter] relies on.
func (r *Reader) readSegments(ctx context.Context, objects []object, packed uint64) error {
	read := map[Object]*batch{}
	if r.listed != nil {
		for _, segment := range r.listed.segments {
			read[segment.Object] = segment.batch
		}
	}
	var unread []*object
	for i := range objects {
		o := &objects[i]
		if o.is(segmentKind) && o.after >= packed {
			o.batch = read[o.Object]
			if o.batch == nil {
				unread = append(unread, o)
			}
		}
	}
	errs := make([]error, len(unread))
	_ = each(ctx, len(unread), func(ctx context.Context, i int) error {
		unread[i].batch, errs[i] = r.blobs.getBatch(ctx, *unread[i])
		return nil
	})
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// batchOf returns the content of a pack or a segment of a catalog.
func (r *Reader) batchOf(ctx context.Context, o object) (*batch, error) {
	if o.batch != nil {
		return o.batch, nil
	}
	cached := r.packs.get(o.Object)
	if cached != nil {
		return cached, nil
	}
	b, err := r.blobs.getBatch(ctx, o)
	if err != nil {
		return nil, err
	}
	r.packs.add(o.Object, b)
	return b, nil
}

func (r *Reader) lastListed() *catalog {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.listed
}

// Bounds implements [journal.Log].
func (r *Reader) Bounds(ctx context.Context) (first, last uint64, err error) {
	c, err := r.refresh(ctx)
	if err != nil {
		return 0, 0, err
	}
	return c.first, c.last, nil
}

// Read implements [journal.Log]. It lists the bucket only when it has yielded all
// that it knew of, so a search for one entry costs no listing.
func (r *Reader) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		s := scan{reader: r, after: after, yield: yield}
		s.run(ctx, r.lastListed(), false)
	}
}

// scan is one call of Read.
type scan struct {
	reader *Reader
	// after is the last entry that the caller has.
	after            uint64
	yield            func(journal.Frame, error) bool
	started, stopped bool
}

// run yields the frames of c, which may be nil. Unless that catalog is current and
// whole, it goes on with those of a new listing.
func (s *scan) run(ctx context.Context, c *catalog, current bool) {
	var damage damageFilter
	for {
		var err error
		if c != nil {
			err = s.yieldFrom(ctx, c)
		}
		finished := err == nil && current
		if s.stopped || finished {
			return
		}
		if err == nil || damage.mayPass(err) {
			c, err = s.reader.refresh(ctx)
			current = true
		}
		if err != nil {
			s.yield(journal.Frame{}, err)
			return
		}
	}
}

func (s *scan) yieldFrom(ctx context.Context, c *catalog) error {
	if s.started && c.trimmed() > s.after {
		return errors.New("the journal was compacted while it was being read; run the command again")
	}
	for _, o := range slices.Concat(c.packs, c.segments) {
		after := max(s.after, c.trimmed())
		if o.kind == packKind && o.last <= after {
			continue
		}
		b, err := s.reader.batchOf(ctx, o)
		if err != nil {
			return err
		}
		for _, f := range b.framesAfter(after) {
			s.started = true
			s.after = f.Seq
			if !s.yield(f, nil) {
				s.stopped = true
				return nil
			}
		}
	}
	return nil
}

// Checkpoint returns what [Log.SaveCheckpoint] was last given, or nil unless that
// is of an entry after the given one.
func (r *Reader) Checkpoint(ctx context.Context, after uint64) ([]byte, error) {
	var damage damageFilter
	for {
		c, err := r.refresh(ctx)
		if err != nil {
			return nil, err
		}
		data, err := r.checkpointOf(ctx, c, after)
		if !damage.mayPass(err) {
			return data, err
		}
	}
}

func (r *Reader) checkpointOf(ctx context.Context, c *catalog, after uint64) ([]byte, error) {
	if c.checkpoint.last <= after {
		return nil, nil
	}
	return r.blobs.get(ctx, c.checkpoint)
}

// Append returns [journal.ErrReadOnly].
func (*Reader) Append(context.Context, []journal.Frame) error { return journal.ErrReadOnly }

// Trim returns [journal.ErrReadOnly].
func (*Reader) Trim(context.Context, uint64) error { return journal.ErrReadOnly }
