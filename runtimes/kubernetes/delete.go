package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Delete asks for the object with the recorded UID to go.
func (r *runtime) Delete(ctx context.Context, old runtimes.Instance) error {
	a, err := r.locate(ctx, old)
	gone := errors.Is(err, errNotServed)
	if !gone && err != nil {
		return runtimes.Refused(classify(err))
	}
	if !gone {
		propagation := cmp.Or(metav1.DeletionPropagation(old.Rules.Propagation), metav1.DeletePropagationBackground)
		gone, err = a.cluster.Delete(ctx, a.Item, old.ID, propagation)
		if errors.Is(err, api.ErrUnserved) { // its CRD has changed, so the next try takes another version
			return runtimes.Transient(runtimes.Refused(errors.Join(err, a.cluster.Discover(ctx))), 0)
		} else if err != nil {
			return classifyWrite(err)
		}
	}
	if gone {
		r.gone.Store(old.ID, true)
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
		live, known, err := t.look(ctx)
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
	if finalizers := object.Meta(live).GetFinalizers(); len(finalizers) > 0 {
		reasons = append(reasons, "the removal of its finalizer "+strings.Join(finalizers, ", "))
	}
	for _, conditionType := range []string{
		"NamespaceDeletionDiscoveryFailure", "NamespaceDeletionContentFailure", "NamespaceContentRemaining", "NamespaceFinalizersRemaining",
	} {
		if c := object.ConditionOf(live, conditionType); c.True() {
			reasons = append(reasons, "it to be emptied ("+c.Message+")")
		}
	}
	return cmp.Or(strings.Join(reasons, " and "), fmt.Sprintf("the %s to go", object.String(live, "kind")))
}
