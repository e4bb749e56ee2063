package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

const (
	// many is the number of objects from which a list is cheaper than gets.
	many = 4
	// dilution is how many objects a list may bring for each that is wanted of it.
	dilution = 20
	// parallelReads bounds the batches in flight, and the gets of each.
	parallelReads = 8
)

// observation is a probe and what has been read for it. Both meta and body stay nil if
// nothing is there.
type observation struct {
	runtimes.Probe
	address
	meta metav1.Object
	// body is nil if the metadata told enough.
	body object.Object
	// outOfReach says why the object cannot be looked at, if it cannot.
	outOfReach error
}

// Observe reads each kind and namespace as a batch.
func (r *runtime) Observe(ctx context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	observations, err := r.observationsFor(ctx, probes)
	if err != nil {
		return nil, classify(err)
	}
	type batchKey struct {
		*cluster
		api.Collection
	}
	batches := map[batchKey][]*observation{}
	for _, l := range observations {
		at := batchKey{l.cluster, l.Collection}
		if l.Name != "" {
			batches[at] = append(batches[at], l)
		}
	}
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for _, batch := range batches {
		reads.Go(func() error {
			err := r.read(readCtx, batch)
			batch[0].cluster.rediscover(ctx, err)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, classify(err)
	}
	if err := r.checkLocations(observations); err != nil {
		return nil, err
	}
	answers := make([]runtimes.Live, len(observations))
	for i, l := range observations {
		answers[i] = r.answer(l)
	}
	return answers, nil
}

// observationsFor finds the address of each probe. One that can have no object gets no name.
func (r *runtime) observationsFor(ctx context.Context, probes []runtimes.Probe) ([]*observation, error) {
	type kindAt struct {
		*cluster
		object.Kind
	}
	// The answer for a kind that is not served is the same for all that are recorded.
	type question struct {
		kindAt
		recorded bool
	}
	unserved := map[question]error{}
	observations := make([]*observation, len(probes))
	for i, p := range probes {
		l := &observation{Probe: p}
		observations[i] = l
		var err error
		l.ref, err = refOf(p.Instance)
		if err != nil {
			return nil, err
		}
		l.cluster, err = r.connect(ctx, p.Config)
		if err != nil {
			return nil, err
		}
		if p.Why == runtimes.Wanted {
			r.expect(l.ref, p.Inputs)
		}
		if p.Identity == "" && generatesName(p.Key) {
			continue
		}
		q := question{kindAt{l.cluster, l.ref.Kind}, p.ID != ""}
		err = unserved[q]
		if err == nil {
			l.address, err = r.locate(ctx, p.Instance)
		}
		_, outOfReach := errors.AsType[*outOfReachError](err)
		switch {
		case outOfReach:
			l.outOfReach = err
			unserved[q] = err
		case errors.Is(err, errNotServed):
			unserved[q] = err
		case err != nil:
			return nil, err
		}
	}
	return observations, nil
}

// checkLocations settles whether a cluster whose UID cannot be compared is the
// recorded one: it is if it holds any of the recorded objects, or one that was begun.
func (r *runtime) checkLocations(observations []*observation) error {
	for _, l := range observations {
		if l.meta == nil {
			continue
		}
		if string(l.meta.GetUID()) == l.ID || l.Why == runtimes.Begun && r.stamped(l.meta.GetAnnotations()[object.StampAnnotation]) {
			l.cluster.aliases.Store(l.Location, true)
		}
	}
	for _, l := range observations {
		if !r.env.Move && !l.Rules.ReadOnly && !l.cluster.holds(l.Location) {
			return l.cluster.wrongCluster(l.Instance)
		}
	}
	return nil
}

// needsBody reports whether the metadata that was read, if any, is too little.
func (l *observation) needsBody() bool {
	// A Job or a Pod can fail for good while its spec stays as it is.
	if l.Why != runtimes.Recorded || l.Rules.ReadOnly || l.Outputs == nil || l.ref.Kind == object.Job || l.ref.Kind == object.Pod {
		return true
	}
	// Only its status shows whether a rollout that nobody waited for is through.
	if l.Status == resource.Unready {
		return true
	}
	return l.meta != nil && (string(l.meta.GetUID()) != l.ID || object.Version(l.ref.Kind, l.meta, l.Inputs) != l.Version)
}

// read fills in the observations of one collection: first who is there, then the bodies
// that are needed.
func (r *runtime) read(ctx context.Context, batch []*observation) error {
	c := batch[0].cluster
	all := api.Query{Collection: batch[0].Collection}
	ours := api.Query{Collection: all.Collection, Labels: r.selector()}
	takeMeta := func(l *observation, meta metav1.Object) { l.meta = meta }

	open := batch
	if !slices.ContainsFunc(batch, func(l *observation) bool { return l.ID == "" }) {
		open, _ = fromList(open, takeMeta, metav1.Object.GetName, func(int) ([]metav1.Object, error) { return c.ListMeta(ctx, ours, 0) })
	}
	open, settled := fromList(open, takeMeta, metav1.Object.GetName, func(most int) ([]metav1.Object, error) { return c.ListMeta(ctx, all, most) })
	if settled {
		open = nil
	}

	needed := slices.DeleteFunc(slices.Clone(batch), func(l *observation) bool { return l.meta == nil || !l.needsBody() })
	if len(needed)*dilution >= len(batch) {
		q := ours
		if slices.ContainsFunc(needed, func(l *observation) bool { return l.meta.GetLabels()[object.StackLabel] != r.label }) {
			q = all
		}
		needed, _ = fromList(needed, (*observation).take, object.Name, func(most int) ([]object.Object, error) { return c.List(ctx, q, most) })
	}

	gets, ctx := errgroup.WithContext(ctx)
	gets.SetLimit(parallelReads)
	for _, l := range append(needed, open...) {
		gets.Go(func() error { return l.get(ctx) })
	}
	return gets.Wait()
}

// fromList gives each observation its object from a list, if there are enough of them for
// one, and returns those that are left. A list that fails is only a lost shortcut:
// the gets after it work for a user who may not list, and report anything worse.
func fromList[T any](observations []*observation, take func(*observation, T), name func(T) string, list func(most int) ([]T, error)) (left []*observation, complete bool) {
	if len(observations) < many {
		return observations, false
	}
	items, err := list(len(observations) * dilution)
	if err != nil {
		return observations, false
	}
	byName := make(map[string]T, len(items))
	for _, item := range items {
		byName[name(item)] = item
	}
	for _, l := range observations {
		if item, ok := byName[l.Name]; ok {
			take(l, item)
		} else {
			left = append(left, l)
		}
	}
	return left, true
}

func (l *observation) take(body object.Object) {
	l.body = body
	l.meta = nil
	if body != nil {
		l.meta = object.Meta(body)
	}
}

func (l *observation) get(ctx context.Context) (err error) {
	if l.meta == nil && !l.needsBody() {
		l.meta, err = l.cluster.GetMeta(ctx, l.Item)
	}
	if err == nil && l.needsBody() {
		var body object.Object
		body, err = l.cluster.Get(ctx, l.Item)
		l.take(body)
	}
	if err != nil {
		return fmt.Errorf("look at %s: %w", l.Key, err)
	}
	return nil
}
