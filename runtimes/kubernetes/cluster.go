package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
)

// contactTimeout bounds the first request, which shows whether there is a cluster at all.
const contactTimeout = 20 * time.Second

// addressed starts the location of a cluster whose UID the user may not read.
const addressed = "server "

// cluster is one API server, with what has been learnt of it.
type cluster struct {
	*api.Client
	// location is the UID of kube-system, or else the server's address.
	location string
	// namespace returns the namespace of objects that name none.
	namespace func() (string, error)
	// user returns the name that the server knows the client by, or "".
	user func() string

	// aliases holds the other locations that have turned out to be this cluster.
	aliases sync.Map
	// redefined holds when this run updated each CRD, by name.
	redefined sync.Map
	// schemas holds, by API version, the function that reads its OpenAPI document once.
	schemas sync.Map
	// searched says that it has been searched for the objects of a lost state.
	searched atomic.Bool
	// helmSearched holds the Helm releases whose records an adoption has read.
	helmSearched sync.Map

	connecting sync.Mutex
	reached    atomic.Bool
	// failure is why it could not be reached. It stands until failedUntil, so that
	// callers who queued up do not each wait for a timeout of their own.
	failure     error
	failedUntil time.Time
}

// known returns the cluster that a resource's Config names, without contacting it.
func (r *runtime) known(config resource.Body) (*cluster, target, error) {
	t, err := r.options.targetOf(config)
	if err != nil {
		return nil, t, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clusters[t] == nil {
		r.clusters[t] = &cluster{namespace: sync.OnceValues(func() (string, error) {
			if r.options.Namespace != "" {
				return r.options.Namespace, nil
			}
			return t.namespace()
		})}
	}
	return r.clusters[t], t, nil
}

// connect returns the cluster that a resource's Config names, ready for requests.
func (r *runtime) connect(ctx context.Context, config resource.Body) (*cluster, error) {
	c, t, err := r.known(config)
	if err != nil || c.reached.Load() {
		return c, err
	}
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if !c.reached.Load() && time.Now().After(c.failedUntil) {
		c.failure = r.contact(ctx, c, t)
		c.failedUntil = time.Now().Add(50 * time.Millisecond)
		c.reached.Store(c.failure == nil)
		if c.failure != nil && c.Client != nil {
			c.Close()
		}
	}
	return c, c.failure
}

func (r *runtime) contact(ctx context.Context, c *cluster, t target) error {
	config, err := t.restConfig()
	if err != nil {
		return err
	}
	c.Client, err = api.New(config, r.env.Log, func(ctx context.Context, text string) {
		// A look at a deprecated kind is no news. A write of one is.
		if key, ok := ctx.Value(writing{}).(resource.Key); ok {
			r.warnOnce(key, text)
		}
	})
	if err != nil {
		return fmt.Errorf("read the kubeconfig: %w", err)
	}
	c.OnSilence(func(silence time.Duration) {
		message := fmt.Sprintf("the API server at %s has not answered for %s", config.Host, silence)
		if r.options.Listener != nil {
			r.options.Listener.Waiting(message)
		} else {
			r.env.Output("cluster", message)
		}
	})
	system, err := c.GetMeta(api.Within(ctx, contactTimeout), api.Item{Collection: api.Collection{Resource: api.Namespaces}, Name: "kube-system"})
	switch {
	case system != nil:
		c.location = string(system.GetUID())
	case err == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		c.location = addressed + c.Server
	default:
		return c.unreachable(err)
	}
	c.user = sync.OnceValue(c.WhoAmI)
	if r.env.Exclusive {
		go c.user() // a run will ask, and need not wait for it then
	}
	if err := c.Discover(ctx); err != nil {
		return c.unreachable(err)
	}
	return nil
}

// writing keys the context value that names the resource which a request writes.
type writing struct{}

// unreachable explains a failed first contact. Only a server that answered is worth
// another try: anything else is most likely a wrong setting.
func (c *cluster) unreachable(err error) error {
	if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) {
		return fmt.Errorf("the cluster at %s does not accept the kubeconfig's credentials (%w); log in again, or check the context", c.Server, err)
	}
	if credentials, ok := errors.AsType[*api.CredentialError](err); ok {
		return classify(fmt.Errorf("logging in to the cluster at %s failed: %w; see whether 'kubectl version' works", c.Server, credentials))
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the cluster at %s cannot be reached: %w; check the kubeconfig, its context and the network", c.Server, request.Err)
	}
	return classify(fmt.Errorf("the cluster at %s cannot be used: %w", c.Server, err))
}

// elsewhere reports whether a location is certainly not this cluster.
func (c *cluster) elsewhere(location string) bool {
	return c.differs(location) && !strings.HasPrefix(location, addressed) && !strings.HasPrefix(c.location, addressed)
}

// differs reports whether a location may not be this cluster. Addresses change, and
// not every user sees the UID.
func (c *cluster) differs(location string) bool { return location != "" && location != c.location }

// holds reports whether a location is known to be this cluster.
func (c *cluster) holds(location string) bool {
	_, alias := c.aliases.Load(location)
	return alias || !c.differs(location)
}

// locationAfter returns what to record for an object found here. A UID is never
// given up for an address.
func (c *cluster) locationAfter(recorded string) string {
	if strings.HasPrefix(c.location, addressed) && !strings.HasPrefix(recorded, addressed) {
		return cmp.Or(recorded, c.location)
	}
	return c.location
}

func (c *cluster) wrongCluster(o runtimes.Instance) error {
	return fmt.Errorf("%s was deployed to another cluster (%s) than the one at %s; choose that cluster with --context or --kubeconfig, "+
		"or pass --move to deploy here and leave the old objects behind", o.Key, o.Location, c.Server)
}
