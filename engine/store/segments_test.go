package store

import (
	"context"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/internal/segmentlog"
)

func TestALeaseAgesByTheStoresClockUntilItIsRenewed(t *testing.T) {
	everywhere(t, func(t *testing.T, place site) {
		s := place.machine(t)
		var stacks buckets
		switch b := s.backend.(type) {
		case *kubeBackend:
			stacks = b.buckets
		case *segmentBackend:
			stacks = b.buckets
		default:
			t.Skip("this backend keeps no segments")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		bucket := stacks.Bucket("a")
		lease := segmentlog.Lease{Writer: "dead", Seconds: 3}
		version, err := bucket.PutLease(ctx, lease, "")
		must(t, err)
		for {
			holder, err := s.Holder(ctx, "a")
			must(t, err)
			if holder == nil {
				break
			}
			must(t, pause.For(ctx, 200*time.Millisecond))
		}

		start := time.Now()
		lease.Renewal++
		_, err = bucket.PutLease(ctx, lease, version)
		must(t, err)
		renewed, err := bucket.GetLease(ctx)
		must(t, err)
		// A store tells the time in whole seconds.
		if renewed.Age > time.Since(start)+time.Second || renewed.Lease != lease {
			t.Errorf("%s after its renewal, the lease is %+v", time.Since(start), renewed)
		}
	})
}
