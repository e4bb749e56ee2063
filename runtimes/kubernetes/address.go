package kubernetes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// errNotServed says that the cluster has no such kind or version. For a recorded object,
// locate returns it only if that has gone with its CRD.
var errNotServed = errors.New("the cluster does not serve")

// address says where the object of a resource is.
type address struct {
	cluster *cluster
	ref     object.Ref
	api.Item
}

func generatesName(key resource.Key) bool { return strings.HasSuffix(string(key), "*") }

// refOf returns the name of an instance's object.
func refOf(o runtimes.Instance) (object.Ref, error) {
	return object.ParseRef(cmp.Or(o.Identity, string(o.Key)))
}

// versionOf returns the API version that an instance was written or seen in.
func versionOf(o runtimes.Instance) string {
	return cmp.Or(object.Type(o.Inputs).Version, object.Type(o.Outputs).Version)
}

// locate returns the address of an instance. If the cluster no longer serves its
// version, that is through one which it does.
func (r *runtime) locate(ctx context.Context, o runtimes.Instance) (a address, err error) {
	a.ref, err = refOf(o)
	if err != nil {
		return a, err
	}
	a.cluster, err = r.connect(ctx, o.Config)
	if err != nil {
		return a, err
	}
	if a.cluster.elsewhere(o.Location) && !r.env.Move && !o.Rules.ReadOnly {
		return a, a.cluster.wrongCluster(o)
	}
	served, found, err := a.cluster.Resolve(ctx, a.ref.Kind, versionOf(o))
	recordedHere := o.ID != "" && !o.Rules.ReadOnly && !a.cluster.elsewhere(o.Location)
	if err == nil && !found && recordedHere {
		err = a.cluster.accountFor(ctx, a.ref.Kind)
		if err == nil {
			served, found, err = a.cluster.Resolve(ctx, a.ref.Kind, versionOf(o))
		}
	}
	if err != nil {
		return a, err
	}
	if !found {
		return a, fmt.Errorf("%w the kind %s", errNotServed, a.ref.Kind)
	}
	a.Resource = served
	a.Name = a.ref.Name
	if served.Namespaced {
		a.Namespace = a.ref.Namespace
	}
	if served.Namespaced && a.Namespace == "" {
		a.Namespace, err = a.cluster.namespace()
	}
	return a, err
}

// named returns the instance that a change makes, with its name made up if need be.
func named(c runtimes.Change) runtimes.Instance {
	o := c.New
	switch {
	case c.Old != nil:
		o.Identity = cmp.Or(c.Old.Identity, o.Identity)
		o.Location = c.Old.Location
	case o.Identity == "" && generatesName(o.Key):
		o.Identity = generateName(o.Key, c.Seed)
	}
	return o
}

// generateName does what the server does for metadata.generateName, but gives the
// same name for the same seed.
func generateName(key resource.Key, seed string) string {
	const alphabet, suffix, longest = "bcdfghjklmnpqrstvwxz2456789", 5, 63
	start := strings.LastIndex(string(key), "/") + 1
	name := []byte(key[:min(len(key)-1, start+longest-suffix)])
	sum := sha256.Sum256([]byte(seed))
	for _, b := range sum[:suffix] {
		name = append(name, alphabet[int(b)%len(alphabet)])
	}
	return string(name)
}
