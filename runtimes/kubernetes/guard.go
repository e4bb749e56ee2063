package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/shell"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// CheckDeletes refuses to delete in the wrong cluster, or an object that asks to be
// kept. It also refuses a Namespace or a CRD that would take along an object which is
// still wanted, or which neither this plan deletes nor a controller made.
func (r *runtime) CheckDeletes(ctx context.Context, doomed, kept []runtimes.Instance) error {
	if err := r.confirmClusters(ctx, doomed); err != nil {
		return err
	}
	if !r.env.Offline {
		if err := r.findClaimOwners(ctx, doomed); err != nil {
			return classify(fmt.Errorf("see which volume claims would be deleted too: %w", err))
		}
	}
	going := departuresOf(doomed)
	var refusals []error
	for _, o := range doomed {
		annotation := r.keptBy(o)
		if annotation != "" {
			refusals = append(refusals, keptError(o, annotation))
			continue
		}
		ref, err := refOf(o)
		if err != nil || ref.Kind != object.Namespace && ref.Kind != object.CRD {
			continue
		}
		wanted := heldBy(ref, o, kept)
		if len(wanted) > 0 {
			refusals = append(refusals, fmt.Errorf("deleting %s would also delete %s, which the stack keeps; put it back in the input, "+
				"or let go of it with 'reckon forget'", o.Key, listed(wanted)))
			continue
		}
		if r.env.Offline {
			continue
		}
		if err := r.checkHoldsNoJournal(ctx, o); err != nil {
			refusals = append(refusals, err)
			continue
		}
		foreign, err := r.strangersIn(ctx, o, going)
		if err != nil {
			return classify(fmt.Errorf("see what %s holds: %w", o.Key, err))
		}
		if len(foreign) > 0 {
			way := "delete or move that first"
			if ref.Kind == object.Namespace {
				way += ", accept its loss with --delete-with-namespace " + shell.Join(foreign[0])
			}
			refusals = append(refusals, fmt.Errorf("deleting %[1]s would also delete %[2]s, which the stack does not own; "+
				"%[3]s, or leave the %[4]s in place with 'reckon forget %[1]s'", o.Key, listed(foreign), way, o.Type))
		}
	}
	return errors.Join(refusals...)
}

func keptError(o runtimes.Instance, annotation string) error {
	return fmt.Errorf("%[1]s is not deleted, since the live object has the annotation %[2]q; "+
		"leave it in place with 'reckon forget %[1]s', or remove the annotation", o.Key, annotation)
}

// departures are the objects that a plan deletes.
type departures struct {
	byUID map[string]runtimes.Instance
	// sets are those of them that have claim templates.
	sets []object.Object
}

func departuresOf(doomed []runtimes.Instance) departures {
	going := departures{byUID: make(map[string]runtimes.Instance, len(doomed))}
	for _, o := range doomed {
		going.byUID[o.ID] = o
		if len(claimTemplates(o.Outputs)) > 0 {
			going.sets = append(going.sets, o.Outputs)
		}
	}
	return going
}

// wouldBeMissed reports whether anyone but this stack loses something with an object.
func (r *runtime) wouldBeMissed(ref object.Ref, meta metav1.Object, going departures) bool {
	if meta.GetDeletionTimestamp() != nil {
		return false
	}
	if o, doomed := going.byUID[string(meta.GetUID())]; doomed {
		return r.takenOver(o, meta)
	}
	// The control plane writes the claims of a StatefulSet, but cannot bring their data back.
	if ref.Kind == object.Claim && len(meta.GetOwnerReferences()) == 0 {
		ofDoomedSet := slices.ContainsFunc(going.sets, func(set object.Object) bool { return madeFor(set, meta) })
		return !ofDoomedSet && !r.leftByStack(meta)
	}
	return !madeByController(meta)
}

// confirmClusters looks at the objects whose cluster is in question, which it still is
// if the plan took the state at its word. In another cluster they would seem deleted.
func (r *runtime) confirmClusters(ctx context.Context, doomed []runtimes.Instance) error {
	if r.env.Offline || r.env.Move {
		return nil
	}
	var probes []runtimes.Probe
	for _, o := range doomed {
		c, err := r.connect(ctx, o.Config)
		if err != nil {
			return err
		}
		if !c.holds(o.Location) {
			probes = append(probes, runtimes.Probe{Instance: o, Why: runtimes.Recorded})
		}
	}
	_, err := r.Observe(ctx, probes)
	return err
}

// keptBy returns the annotation by which the live object asks to stay, or "". What the
// stack itself wrote does not count, since its rules were made from that.
func (r *runtime) keptBy(o runtimes.Instance) string {
	if object.Get(o.Outputs, "metadata", "deletionTimestamp") != nil {
		return ""
	}
	var written object.Object
	if r.stamped(object.Annotation(o.Outputs, object.StampAnnotation)) {
		written = o.Inputs
	}
	return object.KeptBy(o.Outputs, written)
}

// heldBy lists the kept objects that are in a Namespace, or are of a CRD's kind.
func heldBy(holder object.Ref, o runtimes.Instance, kept []runtimes.Instance) (keys []string) {
	for _, k := range kept {
		ref, err := refOf(k)
		if err != nil || ref.Cluster != holder.Cluster || k.Rules.ReadOnly {
			continue
		}
		inNamespace := holder.Kind == object.Namespace && ref.Namespace == holder.Name
		ofDefinedKind := holder.Kind == object.CRD && ref.Kind == object.DefinedBy(o.Outputs)
		if inNamespace || ofDefinedKind {
			keys = append(keys, string(k.Key))
		}
	}
	return keys
}

// strangersIn lists what a Namespace or a CRD holds that someone would miss.
func (r *runtime) strangersIn(ctx context.Context, o runtimes.Instance, going departures) ([]string, error) {
	a, err := r.locate(ctx, o)
	if err != nil {
		return nil, err
	}
	var resources []api.Resource
	var unseen []string
	namespace := ""
	if a.ref.Kind == object.Namespace {
		namespace = a.Name
		resources, unseen = a.cluster.Deletable()
		resources = slices.DeleteFunc(resources, func(r api.Resource) bool { return !r.Namespaced || isByproduct(r) })
	} else {
		versions, err := a.cluster.Versions(object.DefinedBy(o.Outputs))
		if err != nil {
			return nil, err
		}
		if len(versions) == 0 {
			unseen = []string{a.Name}
		}
		resources = versions[:min(1, len(versions))] // Each version shows the same objects.
	}

	queries := make([]api.Query, len(resources))
	for i, served := range resources {
		queries[i].Collection = api.Collection{Resource: served, Namespace: namespace}
	}
	listings, err := a.cluster.listAll(ctx, queries)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, l := range listings {
		if l.denied != nil {
			unseen = append(unseen, l.Plural)
		}
		for _, meta := range l.found {
			ref := l.refOf(a.ref.Cluster, meta)
			goesAlong := namespace != "" && r.isFixture(ref)
			if !goesAlong && r.wouldBeMissed(ref, meta, going) {
				keys = append(keys, string(ref.Key()))
			}
		}
	}
	if len(unseen) > 0 {
		r.warnOnce(o.Key, fmt.Sprintf("could not list %s; anything of that in %s would be deleted with it", listed(unseen), o.Key))
	}
	slices.Sort(keys)
	return keys, nil
}

// isByproduct reports whether objects of a resource only record what others do.
func isByproduct(r api.Resource) bool {
	return r.Plural == "events" || r.Plural == "leases" && r.Group == "coordination.k8s.io"
}

// controlPlane lists the field managers of the cluster's own controllers.
var controlPlane = []string{"kube-controller-manager", "kube-scheduler", "kube-apiserver", "k3s"}

// madeByController reports whether an object has an owner, or was written by the
// control plane alone.
func madeByController(meta metav1.Object) bool {
	managers := meta.GetManagedFields()
	outsider := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && !slices.Contains(controlPlane, entry.Manager)
	}
	return len(meta.GetOwnerReferences()) > 0 || len(managers) > 0 && !slices.ContainsFunc(managers, outsider)
}
