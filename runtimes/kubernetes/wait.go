package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/ready"
)

// wait is one object on its way to being ready.
type wait struct {
	*tracker
	judge  *ready.Judge
	report *reporter
	// live and facts are the latest seen.
	live  object.Object
	facts ready.Facts
	began time.Time
	// activity changes whenever the object or one of its Pods does, last at active.
	activity string
	active   time.Time
	// classes holds whether each storage class that was read binds on first use.
	classes map[string]bool
}

// AwaitReady judges the object each time that it, or one of its Pods, changes.
func (r *runtime) AwaitReady(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	judge, err := ready.NewJudge(o.Rules)
	if err != nil {
		return runtimes.Live{}, err
	}
	if r.isGone(o.ID) && finishedJob(o) {
		return runtimes.Live{Presence: runtimes.Present}, nil
	}
	a, err := r.awaitKind(ctx, o)
	if err != nil {
		return runtimes.Live{}, classify(err)
	}
	judge.Written = r.writtenAt(o)
	w := &wait{tracker: r.track(a, o), judge: judge, began: time.Now(), active: time.Now(), classes: map[string]bool{}}
	w.report, err = newReporter(ctx, w.tracker)
	if err != nil {
		return runtimes.Live{}, err
	}
	defer w.report.stop()
	verdict, err := w.run(ctx)
	if w.live == nil {
		return runtimes.Live{}, err
	}
	if a.ref.Kind == object.CRD {
		a.cluster.Define(w.live)
	}
	if !o.Rules.ReadOnly {
		r.vouchFor(object.Meta(w.live))
	}
	live := liveOf(a, o, object.Meta(w.live), w.live)
	live.Status = statusOf(verdict)
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		err = w.report.diagnose(ctx, err, w.live, w.facts)
	}
	return live, err
}

// writtenAt returns the server's time of this run's write of o, or zero if it made none.
func (r *runtime) writtenAt(o runtimes.Instance) time.Time {
	written, _ := r.written.Load(o.ID)
	at, _ := written.(time.Time)
	return at
}

// awaitKind is locate, but an object that someone else makes may be of a kind that
// they have yet to define. Discovery cannot be watched, so it is asked again.
func (r *runtime) awaitKind(ctx context.Context, o runtimes.Instance) (address, error) {
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, 5*time.Second) {
		a, err := r.locate(ctx, o)
		if !errors.Is(err, errNotServed) || !o.Rules.ReadOnly {
			return a, err
		}
		r.env.Waiting(o.Key, "its kind to be served")
		if err := pause.For(ctx, delay); err != nil {
			return a, fmt.Errorf("%w while waiting for its kind to be served", err)
		}
	}
}

func (w *wait) run(ctx context.Context) (verdict ready.Verdict, err error) {
	for {
		live, known, err := w.latest(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			return verdict, classify(err)
		case known && live == nil && !w.o.Rules.ReadOnly:
			w.live = nil
			return verdict, errors.New("it was deleted before it became ready")
		case known && live == nil:
			w.waitingFor("someone else to create it")
		case known && w.takenOver(w.o, object.Meta(live)):
			w.live = nil
			return verdict, w.takenOverError(object.Meta(live))
		case known:
			verdict = w.assess(ctx, live)
			if verdict.State == ready.Ready {
				if verdict.Reason != "" {
					w.env.Warn(w.o.Key, "it counts as ready, but "+verdict.Reason)
				}
				return verdict, nil
			} else if verdict.State != ready.Waiting {
				return verdict, errors.New(verdict.Reason)
			}
			w.waitingFor(verdict.Reason)
		}
		limit := verdict.Recheck
		rule := w.o.Rules.Readiness
		if rule != nil && rule.NoActivity > 0 {
			left := rule.NoActivity - time.Since(w.active)
			if left <= 0 {
				return verdict, fmt.Errorf("nothing has happened for %s while waiting for %s", rule.NoActivity, w.reason)
			}
			limit = min(left, cmp.Or(limit, left))
		}
		if !w.pause(ctx, limit) {
			return verdict, w.gaveUp(ctx)
		}
	}
}

// assess gathers what the object's rule needs besides the object, and applies it.
func (w *wait) assess(ctx context.Context, live object.Object) ready.Verdict {
	w.live = live
	w.facts = ready.Facts{BindsOnUse: w.bindsOnUse(ctx, live), Waited: time.Since(w.began)}
	verdict := w.judge.Object(live, w.facts)
	if verdict.State != ready.Ready || w.report.policy.Follow || w.report.policy.Events {
		w.findPods(ctx)
		w.report.progress(ctx, live, w.facts.Pods)
		verdict = w.judge.Object(live, w.facts)
	}
	if verdict.State == ready.Waiting {
		verdict = w.judge.Refine(verdict, live, w.facts.Pods, time.Now())
	}
	activity := ""
	for _, o := range append([]object.Object{live}, w.facts.Pods...) {
		activity += object.String(o, "metadata", "resourceVersion") + " "
	}
	if activity != w.activity {
		w.activity = activity
		w.active = time.Now()
	}
	return verdict
}

// findPods finds the Pods of the object's newest revision. Those of earlier ones
// may be failing for the very reason that this one mends.
func (w *wait) findPods(ctx context.Context) {
	owner := w.live
	switch w.ref.Kind {
	case object.Pod:
		w.facts.Pods = []object.Object{w.live}
		return
	case object.Deployment:
		sets := w.children(ctx, api.ReplicaSets, owner)
		newest := slices.IndexFunc(sets, func(set object.Object) bool { return ready.IsCurrent(w.live, set) })
		if newest < 0 {
			return
		}
		owner = sets[newest]
		w.facts.Newest = sets[newest]
	case object.StatefulSet, object.DaemonSet, object.ReplicaSet, object.Replication, object.Job:
	default:
		return
	}
	for _, pod := range w.children(ctx, api.Pods, owner) {
		if ready.IsCurrent(owner, pod) {
			w.facts.Pods = append(w.facts.Pods, pod)
		} else {
			w.facts.OldPods = append(w.facts.OldPods, pod)
		}
	}
}

// children returns what an object owns. A user who may not watch those still gets
// the object's own verdict.
func (w *wait) children(ctx context.Context, of api.Resource, owner object.Object) []object.Object {
	feed := w.cluster.Feed(api.Query{Collection: api.Collection{Resource: of, Namespace: w.Namespace}})
	return feed.Await(ctx, api.OwnedBy(object.UID(owner)), w.wake).Objects
}

// bindsOnUse reports whether live is a claim that stays pending until a Pod uses it.
func (w *wait) bindsOnUse(ctx context.Context, live object.Object) bool {
	name := cmp.Or(object.String(live, "spec", "storageClassName"), object.Annotation(live, "volume.beta.kubernetes.io/storage-class"))
	if w.ref.Kind != object.Claim || name == "" {
		return false
	}
	if _, read := w.classes[name]; !read {
		class, err := w.cluster.Get(ctx, api.Item{Collection: api.Collection{Resource: api.StorageClasses}, Name: name})
		// If the class is hidden, waiting could hold back the very Pod that binds the claim.
		if class != nil || apierrors.IsForbidden(err) {
			w.classes[name] = class == nil || object.String(class, "volumeBindingMode") == "WaitForFirstConsumer"
		}
	}
	return w.classes[name]
}
