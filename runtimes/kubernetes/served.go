package kubernetes

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/schema"
)

// outOfReachError says that the cluster does not serve a kind, and may still store its objects.
type outOfReachError struct {
	kind object.Kind
	why  string
}

func (e *outOfReachError) Error() string {
	return fmt.Sprintf("the cluster does not serve the kind %s, and %s; have it served again, or let go of the object with 'reckon forget'", e.kind, e.why)
}

// accountFor finds out why discovery does not show a kind. It returns nil if the kind is
// served after all, errNotServed if its objects have gone with its CRD, and otherwise an
// [outOfReachError].
func (c *cluster) accountFor(ctx context.Context, kind object.Kind) error {
	if schema.IsBuiltinGroup(kind.Group()) {
		return &outOfReachError{kind, "an API that is switched off keeps its objects"}
	}
	crds := api.Collection{Resource: api.CRDs}
	metas, err := c.ListMeta(ctx, api.Query{Collection: crds}, 0)
	if apierrors.IsForbidden(err) {
		return &outOfReachError{kind, "you may not list CRDs to see whether its objects are gone"}
	}
	if err != nil {
		return err
	}
	for _, meta := range metas {
		_, group, _ := strings.Cut(meta.GetName(), ".")
		if group != kind.Group() {
			continue
		}
		crd, err := c.Get(ctx, api.Item{Collection: crds, Name: meta.GetName()})
		if err != nil {
			return err
		}
		if object.DefinedBy(crd) != kind {
			continue
		}
		c.Define(crd)
		versions, _ := c.Versions(kind)
		if len(versions) == 0 {
			return &outOfReachError{kind, "its CRD still stores its objects"}
		}
		return nil
	}
	return fmt.Errorf("%w the kind %s", errNotServed, kind)
}

// rediscover asks afresh what the cluster serves, if err shows that this has changed.
// The error is transient then, and the next try takes a version that is served.
func (c *cluster) rediscover(ctx context.Context, err error) {
	if api.IsUnserved(err) {
		_ = c.Discover(ctx) // If this fails, so does the next try, which then comes here again.
	}
}
