package kubernetes

import (
	"context"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// listing is the answer to one query of a search across kinds.
type listing struct {
	api.Query
	found []metav1.Object
	// denied is set if the user may not list it, or what serves it is down or gone.
	denied error
}

func (l listing) refOf(cluster string, meta metav1.Object) object.Ref {
	return object.Ref{Cluster: cluster, Kind: object.KindNamed(l.Kind, l.Group), Namespace: meta.GetNamespace(), Name: meta.GetName()}
}

// listAll reads the metadata that each query selects.
func (c *cluster) listAll(ctx context.Context, queries []api.Query) ([]listing, error) {
	listings := make([]listing, len(queries))
	lists, ctx := errgroup.WithContext(ctx)
	lists.SetLimit(parallelReads)
	for i, q := range queries {
		lists.Go(func() error {
			found, err := c.ListMeta(ctx, q, 0)
			listings[i] = listing{q, found, err}
			if apierrors.IsForbidden(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	return listings, lists.Wait()
}
