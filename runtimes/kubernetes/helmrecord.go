package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/helmrelease"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Helm keeps its own record of a release, which outlasts an adoption.

var _ helmrelease.Keeper = (*runtime)(nil)

// helmHistory holds the metadata of the Secrets with one release's revisions, oldest first.
type helmHistory []metav1.Object

func revisionOf(secret metav1.Object) int {
	revision, _ := strconv.Atoi(secret.GetLabels()[helmrelease.RevisionLabel])
	return revision
}

func isDeployed(secret metav1.Object) bool {
	return secret.GetLabels()[helmrelease.StatusLabel] == helmrelease.Deployed
}

// standing returns the revisions whose objects may exist: the last one that was
// deployed, and those that have failed since.
func (h helmHistory) standing() helmHistory {
	for i, secret := range slices.Backward(h) {
		if isDeployed(secret) {
			return h[i:]
		}
	}
	return h[max(len(h)-1, 0):]
}

func secretAt(meta metav1.Object) api.Item {
	return api.Item{Collection: api.Collection{Resource: secrets, Namespace: meta.GetNamespace()}, Name: meta.GetName()}
}

// helmHistories returns the releases of a namespace, by name.
func (c *cluster) helmHistories(ctx context.Context, namespace string) (map[string]helmHistory, error) {
	query := api.Query{Collection: api.Collection{Resource: secrets, Namespace: namespace}, Labels: helmrelease.Selector}
	found, err := c.ListMeta(ctx, query, 0)
	if err != nil {
		return nil, fmt.Errorf("list Helm's records in the namespace %s: %w", namespace, err)
	}
	slices.SortFunc(found, func(a, b metav1.Object) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
	histories := map[string]helmHistory{}
	for _, secret := range found {
		name := secret.GetLabels()[helmrelease.NameLabel]
		histories[name] = append(histories[name], secret)
	}
	return histories, nil
}

func (c *cluster) helmRecord(ctx context.Context, meta metav1.Object) (helmrelease.Record, error) {
	secret, err := c.Get(ctx, secretAt(meta))
	var record helmrelease.Record
	if err == nil {
		record, err = helmrelease.Read(secret)
	}
	if err != nil {
		return record, fmt.Errorf("read Helm's record %s/%s: %w", meta.GetNamespace(), meta.GetName(), err)
	}
	return record, nil
}

// helmObjects returns the address of each object that a release's standing revisions list.
func (c *cluster) helmObjects(ctx context.Context, clusterName string, history helmHistory) (map[object.Ref]api.Item, error) {
	listed := map[object.Ref]api.Item{}
	for _, secret := range history.standing() {
		record, err := c.helmRecord(ctx, secret)
		if err != nil {
			return nil, err
		}
		manifests, err := record.Objects()
		if err != nil {
			return nil, fmt.Errorf("read Helm's record %s/%s: %w", secret.GetNamespace(), secret.GetName(), err)
		}
		for _, m := range manifests {
			ref := object.Ref{Cluster: clusterName, Kind: object.KindOf(m), Name: object.Name(m)}
			served, found, err := c.Resolve(ctx, ref.Kind, object.Type(m).Version)
			if err != nil {
				return nil, err
			}
			if served.Namespaced {
				ref.Namespace = cmp.Or(object.String(m, "metadata", "namespace"), secret.GetNamespace())
			}
			if found && ref.Name != "" {
				listed[ref] = api.Item{Collection: api.Collection{Resource: served, Namespace: ref.Namespace}, Name: ref.Name}
			}
		}
	}
	return listed, nil
}

// unclaimed returns the keys of the listed objects that exist, and that neither this
// stack nor another has. ours reports whether this one does.
func (c *cluster) unclaimed(ctx context.Context, listed map[object.Ref]api.Item, ours func(object.Ref) bool) (keys []resource.Key, err error) {
	for ref, item := range listed {
		if ours(ref) {
			continue
		}
		meta, err := c.GetMeta(ctx, item)
		if err != nil {
			return nil, fmt.Errorf("look for %s: %w", ref.Key(), err)
		}
		if meta != nil && meta.GetDeletionTimestamp() == nil && stampOf(meta) == "" {
			keys = append(keys, ref.Key())
		}
	}
	slices.Sort(keys)
	return keys, nil
}

// HelmRecords looks in the default cluster.
func (r *runtime) HelmRecords(ctx context.Context, namespaces []string, keys []resource.Key) (overlaps []helmrelease.Overlap, err error) {
	c, err := r.connect(ctx, nil)
	if err != nil {
		return nil, err
	}
	known := map[resource.Key]bool{}
	for _, key := range keys {
		known[key] = true
	}
	ours := func(ref object.Ref) bool { return known[ref.Key()] }

	for _, namespace := range namespaces {
		histories, err := c.helmHistories(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(histories)) {
			listed, err := c.helmObjects(ctx, "", histories[name])
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(slices.Collect(maps.Keys(listed)), ours) {
				continue
			}
			others, err := c.unclaimed(ctx, listed, ours)
			if err != nil {
				return nil, err
			}
			overlaps = append(overlaps, helmrelease.Overlap{Name: name, Namespace: namespace, Others: others})
		}
	}
	return overlaps, nil
}

// RetireHelmRecord deletes the standing revisions last, so that the release is found
// again if it is cut short.
func (r *runtime) RetireHelmRecord(ctx context.Context, name, namespace string) error {
	c, err := r.connect(ctx, nil)
	if err != nil {
		return err
	}
	histories, err := c.helmHistories(ctx, namespace)
	if err != nil {
		return err
	}
	for _, secret := range histories[name] {
		deletion := api.Deletion{UID: string(secret.GetUID()), Propagation: metav1.DeletePropagationBackground}
		if _, err := c.Delete(ctx, secretAt(secret), deletion); err != nil {
			return fmt.Errorf("delete Helm's record %s/%s: %w", namespace, secret.GetName(), err)
		}
	}
	return nil
}

// warnOfHelm says how to finish the adoption of a Helm release, once for each release.
func (w *write) warnOfHelm(ctx context.Context) {
	name := object.Annotation(w.old.Outputs, object.HelmRelease)
	namespace := object.Annotation(w.old.Outputs, object.HelmNamespace)
	// A saved plan is not prepared again, and gave these warnings when it was made.
	if name == "" || len(w.named) == 0 {
		return
	}
	if _, searched := w.cluster.helmSearched.LoadOrStore(namespace+"/"+name, true); searched {
		return
	}
	danger := fmt.Sprintf("Helm still has a record of the release %s, and 'helm uninstall' would delete its objects. ", name)
	retire := fmt.Sprintf("kubectl delete secret -n %s -l owner=helm,name=%s", namespace, name)

	left, err := w.leftInHelm(ctx, name, namespace)
	switch {
	case err != nil:
		w.warnOnce("", fmt.Sprintf("%sIt may list more than the input does, which could not be checked: %v. "+
			"Compare 'helm get manifest' with the input, and then retire it with: %s", danger, err, retire))
	case len(left) > 0:
		w.warnOnce("", danger+w.adviceOnLeft(left))
	case len(w.new.Config) > 0:
		w.warnOnce("", danger+"Once they are adopted, retire it with: "+retire)
	default:
		w.warnOnce("", danger+"To retire the record once they are adopted, apply with --retire-helm, or run: "+retire)
	}
}

// leftInHelm lists the objects that a release has and the input has not.
func (w *write) leftInHelm(ctx context.Context, name, namespace string) ([]resource.Key, error) {
	histories, err := w.cluster.helmHistories(ctx, namespace)
	if err != nil {
		return nil, err
	}
	listed, err := w.cluster.helmObjects(ctx, w.ref.Cluster, histories[name])
	if err != nil {
		return nil, err
	}
	return w.cluster.unclaimed(ctx, listed, func(ref object.Ref) bool { return w.named[ref] })
}

// adviceOnLeft names objects that nobody would track without Helm's record, and says
// what to do about them.
func (w *write) adviceOnLeft(left []resource.Key) string {
	advice := "It also lists these, which are not in the input and stay as they are:"
	var keys []string
	for _, key := range left {
		advice += "\n  " + string(key)
		keys = append(keys, string(key))
	}
	advice += "\nTo take them, add them to the input and apply with --adopt."
	if len(w.new.Config) > 0 { // The commands have no words for a resource's own cluster settings.
		return advice + " Otherwise delete them before you retire the record."
	}
	return advice + "\nTo remove them, import them, and the next apply deletes them: " + w.importCommand(keys) +
		"\nAfter either, apply with --retire-helm to retire the record."
}
