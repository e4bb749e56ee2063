// Package kubebucket keeps segment logs in one namespace of a Kubernetes cluster.
//
// Each object of a stack is an immutable Secret of the type reckon/segment, and
// its lease is a Lease. All are named reckon.ID, a Secret with ".NAME" after that,
// and all have the label reckon/journal=ID. The ID is made from the stack's name.
//
// To spare the cluster, a listing asks for metadata alone, and a Secret's data is
// only ever fetched by name.
package kubebucket

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reckon/reckon/internal/segmentlog"
	"github.com/reckon/reckon/internal/statemark"
)

const (
	// stackAnnotation holds the stack's name, which a label's value cannot.
	stackAnnotation = "reckon/journal-of"
	// pageSize is how many objects one request lists.
	pageSize = 2000
)

// Namespace is a namespace that holds stacks. It is safe for concurrent use.
type Namespace struct {
	name     string
	server   string
	http     *http.Client
	core     rest.Interface
	leases   rest.Interface
	metadata metadata.Interface
}

// Open returns a namespace of a cluster. It sends nothing yet.
func Open(config *rest.Config, name string) (*Namespace, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The log bounds its own requests, and backs off when it is asked to.
	config.ContentType = runtime.ContentTypeProtobuf
	config.UserAgent = "reckon-state"
	config.WarningHandler = rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateRecorder{next} })
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	coordination, err := coordinationclient.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	lister, err := metadata.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return &Namespace{
		name:     name,
		server:   config.Host,
		http:     client,
		core:     core.RESTClient(),
		leases:   coordination.RESTClient(),
		metadata: lister,
	}, nil
}

// Close ends the idle connections.
func (n *Namespace) Close() { utilnet.CloseIdleConnectionsFor(n.http.Transport) }

// ID returns what stands for a stack in names and labels. It starts with what those
// allow of the stack's name, for people, and ends with a digest of all of it.
func ID(stack string) string {
	readable := strings.NewReplacer("/", "-", "_", "-", ".", "-").Replace(stack)
	digest := sha256.Sum256([]byte(stack))
	return fmt.Sprintf("%.40s-%x", readable, digest[:6])
}

// Bucket returns the part of the namespace that holds a stack.
func (n *Namespace) Bucket(stack string) segmentlog.Bucket {
	return &bucket{namespace: n, stack: stack, id: ID(stack)}
}

// Stacks returns the names of the stacks that have anything stored. A small stack
// has a single Secret, and if that is lost only its Lease tells of it. So the Leases
// count too, for whoever may list them.
func (n *Namespace) Stacks(ctx context.Context) ([]string, error) {
	secrets, err := n.listSecrets(ctx, statemark.JournalLabel)
	if err != nil {
		return nil, err
	}
	leases, err := n.list(ctx, coordinationv1.SchemeGroupVersion.WithResource("leases"), statemark.JournalLabel)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, n.explain("list the Leases in namespace "+n.name, err)
	}
	var names []string
	for _, object := range slices.Concat(secrets, leases) {
		names = append(names, object.Annotations[stackAnnotation])
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (n *Namespace) listSecrets(ctx context.Context, selector string) ([]metav1.PartialObjectMetadata, error) {
	secrets, err := n.list(ctx, corev1.SchemeGroupVersion.WithResource("secrets"), selector)
	return secrets, n.explain("list the Secrets in namespace "+n.name, err)
}

// list returns the metadata of the objects whose labels match.
func (n *Namespace) list(ctx context.Context, resource schema.GroupVersionResource, selector string) ([]metav1.PartialObjectMetadata, error) {
	objects := n.metadata.Resource(resource).Namespace(n.name)
	options := metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
	var all []metav1.PartialObjectMetadata
	for {
		page, err := objects.List(quiet(ctx), options)
		if apierrors.IsUnauthorized(err) {
			page, err = objects.List(quiet(ctx), options)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, page.Items...)
		options.Continue = page.Continue
		if options.Continue == "" {
			return all, nil
		}
	}
}

// make creates the namespace, unless someone else just has.
func (n *Namespace) make(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.name}}
	err := send(ctx, n.core.Post().Resource("namespaces").Body(namespace), nil)
	switch {
	case err == nil, apierrors.IsAlreadyExists(err):
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("namespace %s does not exist, and cannot be made: %w; have it made, or name one that exists", n.name, err)
	}
	return n.explain("make namespace "+n.name, err)
}

// send makes a request, and decodes the reply unless into is nil. It leaves repeating
// to the log, which has to know whenever a write may have been sent twice.
func send(ctx context.Context, request *rest.Request, into runtime.Object) error {
	result := request.MaxRetries(0).Do(quiet(ctx))
	if apierrors.IsUnauthorized(result.Error()) {
		// The request had no effect, and client-go has now run the login plugin again.
		result = request.Do(quiet(ctx))
	}
	if into == nil {
		return result.Error()
	}
	return result.Into(into)
}

// quiet keeps client-go's own log off the terminal.
func quiet(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }

// explain sorts the failure of a request as a bucket must, and adds the way out.
func (n *Namespace) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	wrapped := fmt.Errorf("%s: %w", doing, err)
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return &segmentlog.TransientError{Err: wrapped}
	}
	code := int(status.ErrStatus.Code)
	// A conflict that reaches this point is over the count of a quota, which many write.
	isBusy := code == http.StatusTooManyRequests || code == http.StatusConflict || apierrors.IsResourceExpired(err)
	switch {
	case isBusy, code >= http.StatusInternalServerError:
		seconds, _ := apierrors.SuggestsClientDelay(err)
		return &segmentlog.TransientError{Err: wrapped, Answered: true, RetryAfter: time.Duration(seconds) * time.Second}
	case code == http.StatusUnauthorized:
		return fmt.Errorf("%s: the cluster at %s does not accept the credentials, which may have expired; log in again, and run the same command", doing, n.server)
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fmt.Errorf("%s: the namespace is being deleted, and the state with it", doing)
	case code == http.StatusForbidden && strings.Contains(err.Error(), "quota"):
		return fmt.Errorf("%w; raise the quota or free some of it, and run the same command", wrapped)
	case code == http.StatusForbidden:
		return fmt.Errorf("%w; a run needs get, list, create and delete on secrets, and get, create and update on leases, in namespace %s", wrapped, n.name)
	}
	return wrapped
}

// dateKey is the context key of a *time.Time, which is set to the Date of the reply.
type dateKey struct{}

// dateRecorder tells a request what the server's clock says, which client-go does not.
type dateRecorder struct{ next http.RoundTripper }

func (d dateRecorder) WrappedRoundTripper() http.RoundTripper { return d.next }

func (d dateRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(request)
	date, wanted := request.Context().Value(dateKey{}).(*time.Time)
	if err == nil && wanted {
		*date, _ = http.ParseTime(response.Header.Get("Date"))
	}
	return response, err
}
