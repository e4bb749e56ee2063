package kubernetes

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// tracker follows one object through the shared feed of its kind and namespace.
type tracker struct {
	*runtime
	address
	o     runtimes.Instance
	query api.Query
	wake  chan struct{}
	// reason is what the wait was last waiting for.
	reason string
}

func (r *runtime) track(a address, o runtimes.Instance) *tracker {
	t := &tracker{runtime: r, address: a, o: o, wake: make(chan struct{}, 1), reason: "the first news of it"}
	t.choose(o.Outputs)
	return t
}

// choose picks the feed that the object shows in: the stack's, or one of its own.
func (t *tracker) choose(seen object.Object) {
	t.query = api.Query{Collection: t.Collection, Labels: t.selector()}
	if object.Label(seen, object.StackLabel) != t.label || t.o.Rules.ReadOnly {
		t.query = api.Query{Collection: t.Collection, Fields: fields.OneTermEqualSelector("metadata.name", t.Name).String()}
	}
}

// latest returns the object, or nil if it is gone, and whether that is known yet.
func (t *tracker) latest(ctx context.Context) (live object.Object, known bool, err error) {
	view := t.cluster.Feed(t.query).View(t.Name, t.wake)
	if view.Err != nil {
		if _, passing := api.MayPass(view.Err); !passing {
			if apierrors.IsForbidden(view.Err) {
				return nil, false, fmt.Errorf("waiting for it takes the right to list and watch %s: %w", t.Plural, view.Err)
			}
			return nil, false, fmt.Errorf("watch %s: %w", t.Plural, view.Err)
		}
		t.waitingFor("the cluster to answer again: " + view.Err.Error())
		return nil, false, nil
	}
	switch {
	case !view.Synced:
		return nil, false, nil
	case len(view.Objects) == 0 && t.o.Rules.ReadOnly:
		return nil, true, nil
	case len(view.Objects) > 0 && t.is(view.Objects[0]):
		return view.Objects[0], !older(view.Objects[0], t.o.Outputs), nil
	}
	// The object is gone, or has lost its label, or the feed is behind. Only the server can tell.
	live, err = t.cluster.Get(ctx, t.Item)
	t.cluster.rediscover(ctx, err)
	if err != nil || live == nil || !t.is(live) {
		return nil, err == nil, err
	}
	before := t.query
	t.choose(live)
	if t.query != before {
		return t.latest(ctx)
	}
	return live, true, nil
}

func (t *tracker) is(live object.Object) bool {
	return t.o.Rules.ReadOnly || object.UID(live) == t.o.ID
}

// older reports whether a is an earlier state than b of the same object.
func older(a, b object.Object) bool {
	order, err := resourceversion.CompareResourceVersion(object.String(a, "metadata", "resourceVersion"), object.String(b, "metadata", "resourceVersion"))
	return err == nil && order < 0 && object.UID(a) == object.UID(b)
}

func (t *tracker) waitingFor(reason string) {
	if reason != t.reason {
		t.reason = reason
		t.env.Waiting(t.o.Key, reason)
	}
}

// pause waits for news, or for limit unless that is zero. It reports false once ctx has ended.
func (t *tracker) pause(ctx context.Context, limit time.Duration) bool {
	var expired <-chan time.Time
	if limit > 0 {
		expired = time.After(limit)
	}
	select {
	case <-t.wake:
	case <-expired:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (t *tracker) gaveUp(ctx context.Context) error {
	return fmt.Errorf("%w while waiting for %s", context.Cause(ctx), t.reason)
}
