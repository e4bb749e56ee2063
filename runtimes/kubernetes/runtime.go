package kubernetes

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// New returns the factory of Kubernetes runtimes. A runtime reads its kubeconfig,
// and contacts a cluster, only once a resource needs that.
func New(options Options) runtimes.Factory {
	return func(env runtimes.Env) (runtimes.Runtime, error) {
		return &runtime{options: options, env: env, label: labelValue(env.Stack), clusters: map[target]*cluster{}, named: map[object.Ref]bool{}}, nil
	}
}

// runtime serves one plan and the run that carries it out.
type runtime struct {
	options Options
	env     runtimes.Env
	// label is the stack's name as a label value.
	label string

	mu       sync.Mutex
	clusters map[target]*cluster

	// named holds the objects of the input. Only Prepare writes to it.
	named map[object.Ref]bool
	// planned holds the manifests of the Namespaces, CRDs and Services that the run may
	// yet create or change. A dry run cannot take those into account.
	planned sync.Map
	// changing holds the objects that have been planned to be written.
	changing sync.Map
	// lifted holds the patterns of the refusals that those writes may end.
	lifted sync.Map
	// gone holds the UIDs that are known to exist no longer.
	gone sync.Map
	// vouched holds, by UID, the latest resource version at which an object was seen
	// to be this stack's.
	vouched sync.Map
	// patched holds the UIDs of the objects in which a patch of reckon's may hold fields.
	patched sync.Map
	// written holds, by UID, the server's time of this run's latest write.
	written sync.Map
	// claimOwners holds the UIDs of the objects that were found to own a claim.
	claimOwners sync.Map
	// warned holds the warnings that have been given.
	warned sync.Map
}

var _ interface {
	runtimes.Preparer
	runtimes.Identifier
	runtimes.Ranker
	runtimes.CreateChecker
	runtimes.Waiter
	runtimes.Finisher
	runtimes.DeleteChecker
	runtimes.DataKeeper
	runtimes.Importer
	runtimes.Describer
} = (*runtime)(nil)

// Close ends the runtime's watches and connections.
func (r *runtime) Close() error {
	for _, c := range r.connected() {
		c.Close()
	}
	return nil
}

func (r *runtime) connected() []*cluster {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(r.clusters)), func(c *cluster) bool { return !c.reached.Load() })
}

// Describe asks each cluster that planning used who the client is.
func (r *runtime) Describe(context.Context) runtimes.Description {
	var names []string
	for _, c := range r.connected() {
		name := c.user()
		if name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return runtimes.Description{Authenticated: strings.Join(slices.Compact(names), ", ")}
}

// Identify returns the key, which no two objects share, unless the name is yet to be made up.
func (r *runtime) Identify(wanted runtimes.Instance) string {
	if generatesName(wanted.Key) {
		return ""
	}
	return string(wanted.Key)
}

func (r *runtime) warnOnce(key resource.Key, message string) {
	if _, given := r.warned.LoadOrStore(message, true); !given {
		r.env.Warn(key, message)
	}
}

func (r *runtime) isGone(uid string) bool {
	_, gone := r.gone.Load(uid)
	return gone
}

func (r *runtime) selector() string { return object.StackLabel + "=" + r.label }

// labelValue fits a stack's name into a label.
func labelValue(stack string) string {
	value := strings.ReplaceAll(stack, "/", ".")
	if len(validation.IsValidLabelValue(value)) == 0 {
		return value
	}
	sum := sha256.Sum256([]byte(stack))
	return fmt.Sprintf("%x", sum[:10])
}
