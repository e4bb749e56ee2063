package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Delete asks for the recorded object to go. It leaves alone one that someone else has
// made anew or taken over.
func (r *runtime) Delete(ctx context.Context, old runtimes.Instance) error {
	a, err := r.locate(ctx, old)
	if errors.Is(err, errNotServed) {
		return r.noteGone(a, old)
	}
	if err == nil {
		err = r.checkHoldsNoJournal(ctx, old)
	}
	if err == nil {
		err = r.markLeftClaims(ctx, a, old)
	}
	if err != nil {
		return runtimes.Refused(classify(err))
	}
	deletion := api.Deletion{
		UID:         old.ID,
		Version:     r.vouchedVersion(old),
		Propagation: cmp.Or(metav1.DeletionPropagation(old.Rules.Propagation), metav1.DeletePropagationBackground),
	}
	for range staleTries {
		gone, err := a.cluster.Delete(ctx, a.Item, deletion)
		switch {
		case gone:
			return r.noteGone(a, old)
		case !apierrors.IsConflict(err):
			a.cluster.rediscover(ctx, err)
			return classifyWrite(err)
		}

		// The object is not as it was last seen, so it takes a look to know whether it may go.
		live, err := a.cluster.Get(ctx, a.Item)
		if err != nil {
			return runtimes.Refused(classify(err))
		}
		if live == nil || r.succeeds(live, old) {
			return r.noteGone(a, old)
		}
		if err := r.stillDeletable(old, live); err != nil {
			return runtimes.Refused(err)
		}
		if object.Meta(live).GetDeletionTimestamp() != nil {
			return nil
		}
		deletion.Version = object.Meta(live).GetResourceVersion()
	}
	return runtimes.Transient(runtimes.Refused(errors.New("it keeps changing while it is being deleted")), 0)
}

// noteGone ends a delete that leaves nothing of old in this cluster.
func (r *runtime) noteGone(a address, old runtimes.Instance) error {
	if r.env.Move && !a.cluster.holds(old.Location) {
		return fmt.Errorf("%w: it was deployed to another cluster, and is left there", runtimes.ErrNotOurs)
	}
	r.gone.Store(old.ID, true)
	return nil
}

// succeeds reports whether live is a later object that this stack made under the name of old.
func (r *runtime) succeeds(live object.Object, old runtimes.Instance) bool {
	stamp := object.Annotation(live, object.StampAnnotation)
	return object.UID(live) != old.ID && r.stamped(stamp) && stamp != old.Stamp
}

// stillDeletable returns an error if live differs from old in a way that would have
// changed the plan to delete it.
func (r *runtime) stillDeletable(old runtimes.Instance, live object.Object) error {
	meta := object.Meta(live)
	now := old
	now.Outputs = live
	switch {
	case object.UID(live) != old.ID:
		return fmt.Errorf("%w: someone else has made it anew (%s)", runtimes.ErrNotOurs, r.whose(meta))
	case meta.GetDeletionTimestamp() != nil:
		return nil
	case r.takenOver(old, meta):
		return r.takenOverError(meta)
	case r.keptBy(now) != "" && r.keptBy(old) == "":
		return keptError(old, r.keptBy(now))
	case r.DataIn(now).Guarded && !r.DataIn(old).Guarded:
		return fmt.Errorf("it has changed since it was last looked at, and would now take %s with it; "+
			"run the command again, without --refresh=false", r.DataIn(now).What)
	}
	return nil
}

// AwaitGone waits until the recorded UID is gone. It never removes a finalizer.
func (r *runtime) AwaitGone(ctx context.Context, o runtimes.Instance) error {
	if r.isGone(o.ID) {
		return nil
	}
	a, err := r.locate(ctx, o)
	if errors.Is(err, errNotServed) {
		return nil
	} else if err != nil {
		return classify(err)
	}
	t := r.track(a, o)
	for {
		live, known, err := t.latest(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			return classify(err)
		case known && live == nil:
			return nil
		case known:
			t.waitingFor(holdingUp(live))
		}
		if !t.pause(ctx, 0) {
			return t.gaveUp(ctx)
		}
	}
}

// holdingUp says what keeps a deleted object from going.
func holdingUp(live object.Object) string {
	var reasons []string
	finalizers := object.Meta(live).GetFinalizers()
	if len(finalizers) > 0 {
		reasons = append(reasons, "the removal of its finalizer "+strings.Join(finalizers, ", "))
	}
	for _, conditionType := range []string{
		"NamespaceDeletionDiscoveryFailure", "NamespaceDeletionContentFailure", "NamespaceContentRemaining", "NamespaceFinalizersRemaining",
	} {
		c := object.ConditionOf(live, conditionType)
		if c.True() {
			reasons = append(reasons, "it to be emptied ("+c.Message+")")
		}
	}
	return cmp.Or(strings.Join(reasons, " and "), fmt.Sprintf("the %s to go", object.String(live, "kind")))
}
