package segmentlog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// ErrNoFence says that a store let a second create replace the first.
var ErrNoFence = errors.New("it ignores conditional creates (If-None-Match), so two runs could overwrite each other's history")

func newID() string { return strings.ToLower(rand.Text()) }

// claim makes this log the journal's only writer, and finds the journal's end.
func (l *Log) claim(ctx context.Context, isNew bool) error {
	if err := l.storeClaim(ctx); err != nil {
		return err
	}
	// Each of these costs a round trip, and none needs another's answer.
	var fenceErr, rightsErr error
	var checks sync.WaitGroup
	if l.options.ProveFence {
		checks.Go(func() { fenceErr = l.proveFence(ctx) })
	}
	if isNew {
		checks.Go(func() { rightsErr = l.tryRights(ctx) })
	}
	listed, listErr := l.reader.refresh(ctx)
	checks.Wait()
	if errors.Is(fenceErr, ErrNoFence) {
		// The claim may have been revoked in between, by a writer who took over.
		return cmp.Or(l.renew(ctx), fenceErr)
	}
	if err := cmp.Or(fenceErr, listErr, rightsErr); err != nil {
		return err
	}
	l.catalog.Store(listed)
	var others []string
	for _, o := range listed.objects {
		if o.kind == claimKind && o.Name != l.claimName {
			others = append(others, o.Name)
		}
	}
	if len(others) == 0 {
		return nil
	}
	return l.takeOver(ctx, others)
}

// storeClaim gives each try a name of its own. A claim that two requests could
// create might be brought back by the slower one after it was revoked.
func (l *Log) storeClaim(ctx context.Context) error {
	return l.blobs.retry.Do(ctx, func(ctx context.Context) error {
		name := claimName(newID())
		_, err := l.blobs.bucket.Create(ctx, name, []byte(name))
		if err == nil {
			l.claimName = name
		}
		return err
	})
}

// checkClaim returns errLost if another writer has revoked this one's claim.
func (l *Log) checkClaim(ctx context.Context) error {
	data, _, err := l.blobs.getRaw(ctx, l.claimName)
	replaced := err == nil && string(data) != l.claimName
	if replaced || errors.Is(err, ErrNotFound) {
		return errLost
	}
	return err
}

// proveFence tries to create the claim a second time, which must fail.
func (l *Log) proveFence(ctx context.Context) error {
	err := l.blobs.retry.Do(ctx, func(ctx context.Context) error {
		_, err := l.blobs.bucket.Create(ctx, l.claimName, []byte("This must not be stored."))
		return err
	})
	if errors.Is(err, ErrExists) {
		return nil
	}
	return cmp.Or(err, ErrNoFence)
}

// takeOver revokes the claims of writers that never closed their logs. It then
// stores an empty segment under the name that they would use next, so that an
// append of theirs that is still on its way cannot get in front of ours.
func (l *Log) takeOver(ctx context.Context, claims []string) error {
	// A writer that was paused before this point may itself have been taken over.
	if err := l.renew(ctx); err != nil {
		return err
	}
	if err := l.blobs.delete(ctx, claims...); err != nil {
		return err
	}
	for {
		c, err := l.reader.refresh(ctx)
		if err != nil {
			return err
		}
		l.catalog.Store(c)
		err = l.storeSegment(ctx, &batch{first: c.first, last: c.last})
		if !errors.Is(err, ErrExists) {
			return err
		}
		if err := l.checkClaim(ctx); err != nil {
			return err
		}
	}
}

// tryRights makes, for a new journal, each kind of request that a run needs only
// later. A missing right is then found before anything is deployed.
func (l *Log) tryRights(ctx context.Context) error {
	deleteNothing := func(ctx context.Context) error { return l.blobs.delete(ctx, claimName(newID())) }
	requests := []func(context.Context) error{l.renew, l.checkClaim, deleteNothing}
	return each(ctx, len(requests), func(_ context.Context, i int) error { return requests[i](ctx) })
}

func (l *Log) renew(ctx context.Context) error {
	err := l.tenure.renew(ctx, l.catalog.Load().reach(), l.checkClaim)
	if err != nil && !errors.Is(err, errLost) {
		return fmt.Errorf("renew the lease: %w", err)
	}
	return err
}
