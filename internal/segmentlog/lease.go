package segmentlog

import (
	"context"
	"errors"
	"time"

	"github.com/reckon/reckon/internal/pause"
)

const (
	// leaseSeconds is how long a lease outlives its last renewal.
	leaseSeconds = 12
	renewEvery   = 2 * time.Second
	watchEvery   = 500 * time.Millisecond
)

// Lease says who is writing to a journal. It stays when it is given up.
type Lease struct {
	// Writer is the id of the writer that has the lease, or empty if none has.
	Writer string `json:"writer,omitempty"`
	// Holder is how that writer describes itself.
	Holder string `json:"holder,omitempty"`
	// Seconds is how long the lease lasts unless it is renewed.
	Seconds int32 `json:"seconds,omitempty"`
	// Renewal counts the writer's writes of the lease, so that each changes it.
	Renewal int   `json:"renewal,omitempty"`
	Reach   Reach `json:"reach"`
}

// Reach is how far a journal had got at some time. It can only have got further.
type Reach struct {
	Last uint64 `json:"last"`
	// Object is the name of the object that then held the entry Last.
	Object string `json:"object,omitempty"`
}

// StoredLease is a lease as it was read.
type StoredLease struct {
	Lease
	Version string
	// Age is the time since it was written, by the store's own clock. It is zero if
	// the store does not say.
	Age time.Duration
}

func (l Lease) term() time.Duration { return time.Duration(l.Seconds) * time.Second }

// expired reports whether a lease may be taken from a writer who has been seen not
// to renew it for the given time. The store's word on its age only shortens the
// watch, since a store can be several servers whose clocks differ.
func (l StoredLease) expired(unchanged time.Duration) bool {
	if l.Age >= l.term() {
		return unchanged >= l.term()/3
	}
	return unchanged >= l.term()
}

// HeldError says that a live writer holds the journal.
type HeldError struct {
	// Holder is what that writer gave as [Options.Holder].
	Holder string
}

func (*HeldError) Error() string { return "another run holds the journal's lease" }

// Holder returns what the journal's writer gave as [Options.Holder], and whether
// there is a writer. One that has died counts until its lease is past its term.
func (r *Reader) Holder(ctx context.Context) (holder string, held bool, err error) {
	lease, err := r.blobs.getLease(ctx)
	held = err == nil && lease.Writer != "" && lease.Age < lease.term()
	return lease.Holder, held, err
}

func (b blobs) getLease(ctx context.Context) (lease StoredLease, err error) {
	err = b.retry.Do(ctx, func(ctx context.Context) (err error) {
		lease, err = b.bucket.GetLease(ctx)
		return err
	})
	return lease, err
}

// tenure is one writer's hold on the lease. It is not safe for concurrent use.
type tenure struct {
	blobs blobs
	// lease is what this writer stores, and version that of the stored lease as far
	// as it knows.
	lease   Lease
	version string
}

// acquire takes the lease, and returns how far that says the journal has reached.
// Only a renewal shows that another writer is alive. So it gives up on seeing one
// after o.Wait, and otherwise outlasts the lease.
func (t *tenure) acquire(ctx context.Context, o Options) (Reach, error) {
	start := time.Now()
	var seen string
	var seenAt time.Time
	for {
		stored, err := t.blobs.getLease(ctx)
		if err != nil {
			return Reach{}, err
		}
		changed := stored.Version != seen
		renewed := changed && seen != ""
		if changed {
			seen = stored.Version
			seenAt = time.Now()
		}
		if !t.isAnothers(stored) || stored.expired(time.Since(seenAt)) {
			t.version = stored.Version
			t.lease.Reach = stored.Reach
			err := t.put(ctx, t.lease)
			if errors.Is(err, ErrExists) {
				continue
			}
			return stored.Reach, err
		}
		waited := time.Since(start)
		if renewed && waited >= o.Wait {
			return Reach{}, &HeldError{Holder: stored.Holder}
		}
		willWait := o.Wait > 0 || waited > renewEvery+watchEvery
		if o.Waiting != nil && willWait {
			o.Waiting(stored.Holder)
			o.Waiting = nil
		}
		if err := pause.For(ctx, watchEvery); err != nil {
			return Reach{}, err
		}
	}
}

func (t *tenure) isAnothers(stored StoredLease) bool {
	return stored.Writer != "" && stored.Writer != t.lease.Writer
}

func (t *tenure) put(ctx context.Context, lease Lease) error {
	t.lease.Renewal++
	lease.Renewal = t.lease.Renewal
	return t.blobs.retry.Do(ctx, func(ctx context.Context) error {
		version, err := t.blobs.bucket.PutLease(ctx, lease, t.version)
		if err == nil {
			t.version = version
		}
		return err
	})
}

// renew stores the lease anew, or returns errLost. If the lease has been removed or
// given up by someone else, it is taken up again unless mayResume fails.
func (t *tenure) renew(ctx context.Context, reach Reach, mayResume func(context.Context) error) error {
	t.advance(reach)
	return t.replace(ctx, t.lease, mayResume)
}

// release gives the lease up, if it is still this writer's.
func (t *tenure) release(ctx context.Context, reach Reach) error {
	t.advance(reach)
	return t.replace(ctx, Lease{Reach: t.lease.Reach}, func(context.Context) error { return errLost })
}

func (t *tenure) advance(reach Reach) {
	if reach.Last >= t.lease.Reach.Last {
		t.lease.Reach = reach
	}
}

func (t *tenure) replace(ctx context.Context, lease Lease, mayResume func(context.Context) error) error {
	for {
		err := t.put(ctx, lease)
		if !errors.Is(err, ErrExists) {
			return err
		}
		stored, err := t.blobs.getLease(ctx)
		if err != nil {
			return err
		}
		if t.isAnothers(stored) {
			return errLost
		}
		if stored.Writer == "" {
			if err := mayResume(ctx); err != nil {
				return err
			}
		}
		if stored.Version == t.version {
			// The store refused the very version that it has. Another write is on its way.
			if err := pause.For(ctx, watchEvery); err != nil {
				return err
			}
		}
		t.version = stored.Version
	}
}
