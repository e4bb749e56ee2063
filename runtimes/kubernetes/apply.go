package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Apply makes one server-side apply. It takes more only for an object's first write after
// another tool's, and for what an apply alone cannot do.
func (r *runtime) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	if c.New.Rules.ReadOnly {
		return runtimes.Live{Presence: runtimes.Present, Status: resource.Unready}, nil
	}
	if c.Old != nil && r.isGone(c.Old.ID) { // a finished Job, applied although unchanged
		return runtimes.Live{Presence: runtimes.Present, Version: c.Old.Version, Status: resource.Ready}, nil
	}
	w, err := r.newWrite(c)
	if err == nil {
		err = w.find(ctx)
	}
	if errors.Is(err, errNotServed) { // discovery trails a new CRD by a moment
		err = runtimes.Transient(err, 0)
	}
	if err != nil {
		return runtimes.Live{}, runtimes.Refused(classify(err))
	}
	var reply object.Object
	if c.Old == nil {
		reply, err = w.create(ctx)
	} else {
		reply, err = w.send(ctx, false)
	}
	if err != nil {
		return runtimes.Live{Late: true}, w.failure(w.nameHolder(ctx, err))
	}
	r.vouchFor(object.Meta(reply))
	r.written.Store(object.UID(reply), fields.LastWrite(reply))
	if w.ref.Kind == object.CRD && c.Old != nil {
		w.cluster.redefined.Store(w.Name, time.Now())
		w.cluster.Define(reply)
	}
	return judged(w.address, w.new, reply), nil
}

func (w *write) create(ctx context.Context) (object.Object, error) {
	w.awaitServers(ctx)
	reply, err := w.send(ctx, false)
	// What stands in the way is checked before the precondition, so it can also make the apply invalid.
	if !apierrors.IsConflict(err) && !apierrors.IsInvalid(err) && !apierrors.IsAlreadyExists(err) {
		return reply, err
	}
	live, getErr := w.cluster.Get(ctx, w.Item)
	switch {
	case getErr != nil:
		return nil, runtimes.Refused(getErr)
	case live == nil:
		return nil, err
	case object.Get(live, "metadata", "deletionTimestamp") != nil:
		return nil, runtimes.Transient(runtimes.Refused(errors.New("an object of the same name is still being deleted")), 0)
	case !w.stamped(object.Annotation(live, object.StampAnnotation)) && !w.new.Rules.Adopt && !inEveryNamespace(w.ref):
		return nil, runtimes.Refused(fmt.Errorf("it has appeared since the plan was made (%s); run the command again, with --adopt to take it over",
			w.whose(object.Meta(live))))
	}
	// It is an earlier try of ours, or ours to take.
	w.old = &runtimes.Instance{ID: object.UID(live), Inputs: w.new.Inputs, Outputs: live}
	w.live = live
	return w.send(ctx, false)
}

// failure marks the error of a write for the engine.
func (w *write) failure(err error) error {
	_, conflict := errors.AsType[*conflictError](err)
	_, held := errors.AsType[*heldError](err)
	switch {
	case isYielding(err):
		return runtimes.Transient(runtimes.Refused(err), 0)
	case conflict || held || errors.Is(err, errVanished):
		return runtimes.Refused(err)
	}
	// These pass once a controller or the server has caught up with an earlier step.
	notFoundYet := apierrors.IsNotFound(err) && !missingNamespace(err)
	lagging := notFoundYet || awaitsController(err) || w.schemaLags(err)
	// A quota or a policy that this run has changed takes a moment to hold.
	lagging = lagging || w.mayLift(err) && !api.LacksRight(err)
	err = classifyWrite(w.explain(err))
	if lagging {
		return runtimes.Transient(err, 0)
	}
	return err
}

// schemaLag is how long servers may go on checking against a CRD's former schema.
const schemaLag = 5 * time.Second

func (w *write) schemaLags(err error) bool {
	at, _ := w.cluster.redefined.Load(w.Plural + "." + w.Group)
	updated, _ := at.(time.Time)
	return time.Since(updated) < schemaLag && (apierrors.IsInvalid(err) || api.IsMalformed(err))
}
