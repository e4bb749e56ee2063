package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

const (
	objectPage = 500
	metaPage   = 2000
	// listTries bounds how often a list starts over because its pages expired.
	listTries = 3
)

// ErrTooMany ends a list that has more objects than its caller would read.
var ErrTooMany = errors.New("the list is too long")

// Query selects part of a collection.
type Query struct {
	Collection
	Labels, Fields string
}

// page is one reply to a list.
type page[T any] struct {
	items         []T
	next, version string
}

// paged reads every page. It gives up if there are more after most items; zero
// stands for no limit.
func paged[T any](most int, fetch func(next string) (page[T], error)) (all page[T], err error) {
	for tries := 1; ; {
		p, err := fetch(all.next)
		switch {
		case apierrors.IsResourceExpired(err) && tries < listTries:
			all = page[T]{}
			tries++
			continue
		case err != nil:
			return all, err
		}
		all = page[T]{append(all.items, p.items...), p.next, p.version}
		if p.next == "" {
			return all, nil
		}
		if most > 0 && len(all.items) > most {
			return all, ErrTooMany
		}
	}
}

// List returns the objects that q selects, or [ErrTooMany] if pages remain after
// most of them. With most zero it reads all.
func (c *Client) List(ctx context.Context, q Query, most int) ([]object.Object, error) {
	all, err := c.list(ctx, q, most)
	return all.items, err
}

func (c *Client) list(ctx context.Context, q Query, most int) (page[object.Object], error) {
	return paged(most, func(next string) (page[object.Object], error) {
		reply, err := c.do(ctx, c.on(http.MethodGet, q.Collection).Param("limit", strconv.Itoa(objectPage)).
			Param("labelSelector", q.Labels).Param("fieldSelector", q.Fields).Param("continue", next))
		p := page[object.Object]{next: object.String(reply, "metadata", "continue"), version: object.String(reply, "metadata", "resourceVersion")}
		for _, item := range object.List(reply, "items") {
			o := object.Map(item)
			if o != nil {
				o["apiVersion"] = q.APIVersion()
				o["kind"] = q.Kind // built-in kinds leave these out of items
				p.items = append(p.items, o)
			}
		}
		return p, err
	})
}

// ListMeta is like List for metadata alone.
func (c *Client) ListMeta(ctx context.Context, q Query, most int) ([]metav1.Object, error) {
	all, err := paged(most, func(next string) (p page[metav1.Object], err error) {
		ctx = c.bound(ctx)
		reply, err := c.metadata.Resource(q.name()).Namespace(q.Namespace).
			List(ctx, metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields, Limit: metaPage, Continue: next})
		if err != nil {
			return p, err
		}
		for i := range reply.Items {
			p.items = append(p.items, &reply.Items[i])
		}
		p.next = reply.Continue
		return p, nil
	})
	return all.items, err
}
