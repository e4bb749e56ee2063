package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/shell"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// formerJournal returns the journal that wrote an object under this stack's name,
// or "" if that is this one or none.
func (r *runtime) formerJournal(meta metav1.Object) string {
	stamp := meta.GetAnnotations()[object.StampAnnotation]
	if meta.GetLabels()[object.StackLabel] != r.label || r.stamped(stamp) {
		return ""
	}
	journal, _, _ := strings.Cut(stamp, "/")
	return journal
}

// warnOfLost names what else a lost state held, when one of its objects is adopted.
// It searches each cluster once, and sends nothing for any other adoption.
func (r *runtime) warnOfLost(ctx context.Context, adopted runtimes.Instance) error {
	lost := r.formerJournal(object.Meta(resource.RevealBody(adopted.Outputs)))
	// A saved plan is not prepared again, and gave this warning when it was made.
	if lost == "" || len(r.named) == 0 {
		return nil
	}
	a, err := r.locate(ctx, adopted)
	if err != nil || a.cluster.searched.Swap(true) {
		return err
	}
	left, unseen, err := r.leftBehind(ctx, a.cluster, a.ref.Cluster)
	if err != nil {
		a.cluster.searched.Store(false)
		return fmt.Errorf("look for the rest of the stack's lost state: %w", err)
	}
	for journal, keys := range left {
		slices.Sort(keys)
		// Two stacks of one name, with their states apart, can share a cluster.
		news := "the stack's lost state also held objects that the input does not name; to have the stack keep or delete them"
		if journal != lost {
			news = "other objects bear the stack's name, but come from yet another state; unless that is still in use"
		}
		way := "run: " + r.importCommand(keys)
		if len(adopted.Config) > 0 { // the command has no words for a resource's own cluster settings
			way = "add these to the input and apply with --adopt: " + strings.Join(keys, " ")
		}
		r.warnOnce("", news+", "+way)
	}
	if len(unseen) > 0 {
		r.warnOnce("", fmt.Sprintf("the stack's lost state may have held more, since these could not be listed everywhere: %s; "+
			"a user who may list them finds those objects by the label %s", listed(unseen), r.selector()))
	}
	return nil
}

// leftBehind returns, by journal, the keys of the objects that other journals wrote
// under this stack's name and that the input does not name. Where a kind may not be
// listed in the whole cluster, it looks in the input's namespaces.
func (r *runtime) leftBehind(ctx context.Context, c *cluster, clusterName string) (left map[string][]string, unseen []string, err error) {
	resources, unseen := c.Deletable()
	var everywhere, narrower []api.Query
	for _, served := range resources {
		everywhere = append(everywhere, api.Query{Collection: api.Collection{Resource: served}, Labels: r.selector()})
	}
	wide, err := c.listAll(ctx, everywhere)
	if err != nil {
		return nil, nil, err
	}
	namespaces := map[string]bool{}
	for ref := range r.named {
		if ref.Cluster == clusterName && ref.Namespace != "" {
			namespaces[ref.Namespace] = true
		}
	}
	for _, l := range wide {
		if l.denied != nil {
			unseen = append(unseen, l.Plural)
		}
		if l.Namespaced && apierrors.IsForbidden(l.denied) {
			for l.Namespace = range namespaces {
				narrower = append(narrower, l.Query)
			}
		}
	}
	narrow, err := c.listAll(ctx, narrower)
	if err != nil {
		return nil, nil, err
	}
	left = map[string][]string{}
	for _, l := range append(wide, narrow...) {
		for _, meta := range l.found {
			// Controllers copy labels and annotations onto what they make.
			ref := l.refOf(clusterName, meta)
			journal := r.formerJournal(meta)
			if journal != "" && !r.named[ref] && meta.GetDeletionTimestamp() == nil && metav1.GetControllerOfNoCopy(meta) == nil {
				left[journal] = append(left[journal], string(ref.Key()))
			}
		}
	}
	return left, unseen, nil
}

// importCommand returns the command that takes objects of the default cluster in.
func (r *runtime) importCommand(keys []string) string {
	words := []string{"reckon", "import", "-s", r.env.Stack}
	if r.options.Kubeconfig != "" {
		words = append(words, "--kubeconfig", r.options.Kubeconfig)
	}
	if r.options.Context != "" {
		words = append(words, "--context", r.options.Context)
	}
	return shell.Join(append(words, keys...)...)
}
