package kubernetes

import (
	"context"
	"fmt"
	"strings"

	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Import finds the object that a key names. The kind may be spelt in any way that
// kubectl takes, and the namespace may be left out.
func (r *runtime) Import(ctx context.Context, o runtimes.Instance) (found runtimes.Imported, err error) {
	ref, err := object.ParseRef(o.ID)
	if err != nil {
		return found, err
	}
	name := object.String(o.Config, "cluster")
	if ref.Cluster != "" && ref.Cluster != name {
		return found, fmt.Errorf("%q is in the cluster %s, which this import has no settings for; import it from a file that gives them", o.ID, ref.Cluster)
	}
	c, err := r.connect(ctx, o.Config)
	if err != nil {
		return found, err
	}
	served, ok := c.Lookup(string(ref.Kind))
	if !ok {
		if _, err := c.Versions(object.Kind(strings.ToLower(string(ref.Kind)))); err != nil {
			return found, err
		}
		return found, fmt.Errorf("the cluster serves no kind %q; see 'kubectl api-resources'", ref.Kind)
	}
	ref.Cluster = name
	ref.Kind = object.KindNamed(served.Kind, served.Group)
	o.Key = ref.Key()
	o.Identity = ""
	a, err := r.locate(ctx, o)
	if err != nil {
		return found, err
	}
	live, err := c.Get(ctx, a.Item)
	if err != nil || live == nil {
		return found, classify(err)
	}
	owner := object.Label(live, object.StackLabel)
	if owner != "" && owner != r.label {
		r.warnOnce(o.Key, fmt.Sprintf("%s is labelled as part of the stack %s; have that stack forget it, or either may delete it", o.Key, owner))
	}
	a.ref.Namespace = a.Namespace
	o.Inputs = object.Importable(live)
	found = runtimes.Imported{Live: judged(a, o, live), Key: a.ref.Key(), Type: served.Kind, Inputs: o.Inputs}
	return found, nil
}
