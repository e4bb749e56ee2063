package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// dataByKind lists the kinds whose every object holds data.
var dataByKind = map[object.Kind]runtimes.Data{
	object.Claim:     {What: "its volume", Guarded: true},
	object.Namespace: {What: "everything in it", Guarded: true},
	object.CRD:       {What: "every object of its kind", Guarded: true},

	"persistentvolume":                              {What: "a volume"},
	"volumesnapshot.snapshot.storage.k8s.io":        {What: "a snapshot of a volume"},
	"volumesnapshotcontent.snapshot.storage.k8s.io": {What: "a snapshot of a volume"},
}

// DataIn says what deleting o would lose. That o owns a claim is known once
// CheckDeletes has seen it among the doomed.
func (r *runtime) DataIn(o runtimes.Instance) runtimes.Data {
	ref, err := refOf(o)
	if err != nil || o.Rules.ReadOnly {
		return runtimes.Data{}
	}
	if data, ok := dataByKind[ref.Kind]; ok {
		return data
	}
	if orphans(o) {
		return runtimes.Data{}
	}
	_, ownsClaim := r.claimOwners.Load(o.ID)
	if ownsClaim || dropsClaims(o.Outputs, "whenDeleted") || dropsClaims(o.Inputs, "whenDeleted") {
		return runtimes.Data{What: "its volume claims", Guarded: true}
	}
	return runtimes.Data{}
}

// orphans reports whether deleting o leaves in place what it owns.
func orphans(o runtimes.Instance) bool {
	return o.Rules.Propagation == string(metav1.DeletePropagationOrphan)
}

func claimTemplates(set object.Object) []any { return object.List(set, "spec", "volumeClaimTemplates") }

// dropsClaims reports whether a StatefulSet, or a custom kind that is modelled on it,
// has its claims deleted by the given field of its policy: "whenDeleted" or "whenScaled".
func dropsClaims(set object.Object, policyField string) bool {
	policy := object.String(set, "spec", "persistentVolumeClaimRetentionPolicy", policyField)
	return policy == "Delete" && len(claimTemplates(set)) > 0
}

// scaleDownNote warns of an update that makes a StatefulSet delete claims, or is "".
func scaleDownNote(before, after object.Object) string {
	fewer := object.Int(before, "spec", "replicas") - object.Int(after, "spec", "replicas")
	if fewer <= 0 || !dropsClaims(after, "whenScaled") {
		return ""
	}
	return fmt.Sprintf("scaling down deletes the volume claims of %d of its Pods, as whenScaled says", fewer)
}

// madeFor reports whether a claim has the name that a StatefulSet gives to one of its own.
func madeFor(set object.Object, claim metav1.Object) bool {
	if claim.GetNamespace() != object.String(set, "metadata", "namespace") {
		return false
	}
	return slices.ContainsFunc(claimTemplates(set), func(template any) bool {
		prefix := object.String(template, "metadata", "name") + "-" + object.Name(set) + "-"
		ordinal, found := strings.CutPrefix(claim.GetName(), prefix)
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return found && err == nil
	})
}

// claimsIn lists the claims of a namespace, or of all. A user who may not list them sees none.
func (c *cluster) claimsIn(ctx context.Context, namespace string) ([]metav1.Object, error) {
	claims, err := c.ListMeta(ctx, api.Query{Collection: api.Collection{Resource: api.Claims, Namespace: namespace}}, 0)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return claims, err
}

// findClaimOwners notes each object that owns a claim in the namespace of a doomed
// one, directly or through others. The garbage collector deletes a claim with its owner.
func (r *runtime) findClaimOwners(ctx context.Context, doomed []runtimes.Instance) error {
	type clusterNamespace struct {
		cluster   *cluster
		namespace string
	}
	namespaces := map[clusterNamespace]bool{}
	for _, o := range doomed {
		ref, err := refOf(o)
		if err != nil || orphans(o) || !mayOwnClaims(ref.Kind) {
			continue
		}
		c, err := r.connect(ctx, o.Config)
		if err != nil {
			return err
		}
		namespaces[clusterNamespace{c, ref.Namespace}] = true
	}
	for at := range namespaces {
		claims, err := at.cluster.claimsIn(ctx, at.namespace)
		if err != nil {
			return err
		}
		for _, claim := range claims {
			if claim.GetDeletionTimestamp() != nil {
				continue
			}
			if err := r.noteOwners(ctx, at.cluster, claim); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayOwnClaims reports whether a kind is worth a list of claims before it is deleted.
func mayOwnClaims(kind object.Kind) bool {
	return isCustom(kind) || kind.Group() == "apps" || kind.Group() == "batch"
}

// noteOwners notes the owners of an object as owners of a claim, and theirs in turn.
func (r *runtime) noteOwners(ctx context.Context, c *cluster, owned metav1.Object) error {
	for _, owner := range owned.GetOwnerReferences() {
		kind := object.KindNamed(owner.Kind, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group)
		// A Pod's own claim is scratch space, which goes with every restart of that Pod.
		if kind == object.Pod {
			continue
		}
		if _, noted := r.claimOwners.LoadOrStore(string(owner.UID), true); noted {
			continue
		}
		served, ok := c.Lookup(string(kind))
		if !ok {
			continue
		}
		item := api.Item{Collection: api.Collection{Resource: served}, Name: owner.Name}
		if served.Namespaced {
			item.Namespace = owned.GetNamespace()
		}
		meta, err := c.GetMeta(ctx, item)
		if err == nil && meta != nil {
			err = r.noteOwners(ctx, c, meta)
		}
		if err != nil && !apierrors.IsForbidden(err) {
			r.claimOwners.Delete(string(owner.UID)) // so that another try looks again
			return err
		}
	}
	return nil
}

// markLeftClaims marks the claims that a StatefulSet is about to leave behind. Nothing
// else shows a later run that they came from this stack, and may go with its Namespace.
func (r *runtime) markLeftClaims(ctx context.Context, a address, set runtimes.Instance) error {
	if len(claimTemplates(set.Outputs)) == 0 || r.DataIn(set).Guarded {
		return nil
	}
	claims, err := a.cluster.claimsIn(ctx, a.Namespace)
	if err != nil {
		return err
	}
	claims = slices.DeleteFunc(claims, func(claim metav1.Object) bool { return !madeFor(set.Outputs, claim) || r.leftByStack(claim) })
	if len(claims) == 0 {
		return nil
	}
	meta, err := a.cluster.GetMeta(ctx, a.Item)
	if err != nil || meta == nil || string(meta.GetUID()) != set.ID || r.takenOver(set, meta) {
		return err
	}
	for _, claim := range claims {
		item := api.Item{Collection: api.Collection{Resource: api.Claims, Namespace: a.Namespace}, Name: claim.GetName()}
		err := a.cluster.Annotate(ctx, item, string(claim.GetUID()), object.LeftByAnnotation, set.Stamp)
		// A claim that refuses the mark is merely taken for someone else's.
		if _, passing := runtimes.IsTransient(classify(err)); passing {
			return err
		}
	}
	return nil
}

// leftByStack reports whether a claim was left behind by a StatefulSet of this stack.
func (r *runtime) leftByStack(claim metav1.Object) bool {
	return r.stamped(claim.GetAnnotations()[object.LeftByAnnotation])
}
