// Package api talks to one Kubernetes API server. Objects travel as trees of maps,
// so that every kind takes the same path.
//
// Reads and dry runs are repeated when the server asks for that. A write is sent
// once, because only the caller can account for a try whose outcome is unknown.
package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

const (
	dialTimeout = 10 * time.Second
	// requestTimeout is a little over the minute after which a server gives up.
	requestTimeout = 70 * time.Second
	// whoAmITimeout keeps a question that the run can do without from holding it up.
	whoAmITimeout = 5 * time.Second
	// serverWarning is the code of an API server's warnings. Others are a cache's.
	serverWarning = 299
)

// Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	// Server is the address that it talks to.
	Server string

	http      *http.Client
	rest      *rest.RESTClient
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	log       logr.Logger
	catalog   catalog
	pulse     *pulse
	pinging   atomic.Bool

	mu    sync.Mutex
	feeds map[Query]*Feed
	// life ends with Close, and the feeds with it.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// New returns a client that has sent nothing yet. warn gets the server's warnings.
func New(config *rest.Config, log *slog.Logger, warn func(ctx context.Context, text string)) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // the engine bounds concurrency, and the transport backs off
	config.UserAgent = fields.Manager
	config.WarningHandlerWithContext = warnings(warn)
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	}
	heard := &pulse{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return wire{next, heard} })
	authenticated, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	renews := config.ExecProvider != nil || config.AuthProvider != nil || config.BearerTokenFile != ""
	c := &Client{
		Server: config.Host, http: &http.Client{Transport: &transport{next: authenticated, log: log, renews: renews}}, pulse: heard,
		log: logr.FromSlogHandler(log.Handler()), feeds: map[Query]*Feed{},
	}
	c.metadata, err = metadata.NewForConfigAndClient(config, c.http)
	if err != nil {
		return nil, err
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, c.http)
	if err != nil {
		return nil, err
	}
	config = dynamic.ConfigFor(config)
	config.ContentType = "application/json"
	config.AcceptContentTypes = "application/json"
	c.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, c.http)
	if err != nil {
		return nil, err
	}
	c.life, c.end = context.WithCancel(logr.NewContext(context.Background(), c.log))
	return c, nil
}

// Close ends every watch.
func (c *Client) Close() {
	c.end()
	c.running.Wait()
	utilnet.CloseIdleConnectionsFor(c.http.Transport)
}

type warnings func(ctx context.Context, text string)

func (w warnings) HandleWarningHeaderWithContext(ctx context.Context, code int, _, text string) {
	if code == serverWarning {
		w(ctx, text)
	}
}

// bound limits a request unless its caller has, and keeps client-go's own log off the terminal.
func (c *Client) bound(ctx context.Context) context.Context {
	if ctx.Value(timeLimit{}) == nil {
		ctx = Within(ctx, requestTimeout)
	}
	return logr.NewContext(ctx, c.log)
}

// Collection is the objects of one resource in one namespace, or in all.
type Collection struct {
	Resource
	Namespace string
}

// Item is the address of one object.
type Item struct {
	Collection
	Name string
}

func (c *Client) on(verb string, in Collection) *rest.Request {
	return c.rest.Verb(verb).AbsPath(in.root(), in.Version).NamespaceIfScoped(in.Namespace, in.Namespace != "").Resource(in.Plural)
}

func (c *Client) do(ctx context.Context, request *rest.Request) (reply object.Object, err error) {
	ctx = c.bound(ctx)
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	if len(body) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	err = utiljson.Unmarshal(body, &reply)
	return reply, err
}

// Get returns an object, or nil if there is none. That its version is not served is an
// error, which [IsUnserved] knows.
func (c *Client) Get(ctx context.Context, it Item) (object.Object, error) {
	o, err := c.do(ctx, c.on(http.MethodGet, it.Collection).Name(it.Name))
	if isAbsent(err) {
		return nil, nil
	}
	return o, err
}

// GetMeta returns an object's metadata, or nil if there is no such object.
func (c *Client) GetMeta(ctx context.Context, it Item) (metav1.Object, error) {
	ctx = c.bound(ctx)
	meta, err := c.metadata.Resource(it.name()).Namespace(it.Namespace).Get(ctx, it.Name, metav1.GetOptions{})
	switch {
	case isAbsent(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return meta, nil
}

// Write says how a write is made.
type Write struct {
	// DryRun has the server answer without storing anything.
	DryRun bool
	// Force takes fields from other managers.
	Force bool
}

func (c *Client) write(ctx context.Context, request *rest.Request, body any, w Write) (object.Object, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	request.Param("fieldManager", fields.Manager).Body(escapeForYAML(data))
	if w.Force {
		request.Param("force", "true")
	}
	if w.DryRun {
		return c.do(ctx, request.Param("dryRun", metav1.DryRunAll))
	}
	return c.do(ctx, request.MaxRetries(0))
}

// escapeForYAML escapes the characters that JSON may hold as they are and YAML may
// not. The server reads an apply as YAML.
func escapeForYAML(data []byte) []byte {
	var out []byte
	copied := 0
	for i, r := range string(data) {
		isControl := 0x7f <= r && r <= 0x9f
		if isControl || r == 0xfeff || r == 0xfffe || r == 0xffff {
			out = fmt.Appendf(append(out, data[copied:i]...), `\u%04x`, r)
			copied = i + len(string(r))
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// Apply makes a server-side apply.
func (c *Client) Apply(ctx context.Context, it Item, manifest object.Object, w Write) (object.Object, error) {
	request := c.on(http.MethodPatch, it.Collection).Name(it.Name).SetHeader("Content-Type", string(types.ApplyPatchType))
	// An apply always refuses unknown fields. All that validation adds is a second
	// parse of the body, in search of repeated keys, which a map cannot have.
	return c.write(ctx, request.Param("fieldValidation", metav1.FieldValidationIgnore), manifest, w)
}

// Create makes an object by a plain create, which fails if the name is taken.
func (c *Client) Create(ctx context.Context, in Collection, manifest object.Object, w Write) (object.Object, error) {
	return c.write(ctx, c.on(http.MethodPost, in).Param("fieldValidation", metav1.FieldValidationStrict), manifest, w)
}

// Patch changes an object by a JSON merge patch.
func (c *Client) Patch(ctx context.Context, it Item, patch object.Object, w Write) (object.Object, error) {
	request := c.on(http.MethodPatch, it.Collection).Name(it.Name).SetHeader("Content-Type", string(types.MergePatchType))
	return c.write(ctx, request.Param("fieldValidation", metav1.FieldValidationStrict), patch, w)
}

// Annotate sets one annotation of the object with the given UID.
func (c *Client) Annotate(ctx context.Context, it Item, uid, key, value string) error {
	patch := object.Object{"metadata": map[string]any{"uid": uid, "annotations": map[string]any{key: value}}}
	_, err := c.Patch(ctx, it, patch, Write{})
	return err
}

// OpenAPI returns the OpenAPI 3 document of a resource's API version.
func (c *Client) OpenAPI(ctx context.Context, r Resource) (object.Object, error) {
	return c.do(ctx, c.rest.Get().AbsPath("/openapi/v3", r.root(), r.Version))
}

// Deletion says which object a delete means, and what becomes of those that it owns.
type Deletion struct {
	UID string
	// Version is the resource version that the object must have, unless it is empty.
	Version     string
	Propagation metav1.DeletionPropagation
}

// Delete asks for an object to go, and reports whether the reply shows that it has.
func (c *Client) Delete(ctx context.Context, it Item, d Deletion) (gone bool, err error) {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(d.UID), PropagationPolicy: &d.Propagation}
	if d.Version != "" {
		options.Preconditions.ResourceVersion = &d.Version
	}
	body, err := json.Marshal(options)
	if err != nil {
		return false, err
	}
	reply, err := c.do(ctx, c.on(http.MethodDelete, it.Collection).Name(it.Name).Body(body).MaxRetries(0))
	switch {
	case isAbsent(err):
		return true, nil
	case err != nil:
		return false, err
	}
	return object.Get(reply, "metadata", "deletionTimestamp") == nil, nil
}

// WhoAmI returns the name that the server knows the client by, or "" if it does
// not say so promptly.
func (c *Client) WhoAmI() string {
	ctx, cancel := context.WithTimeout(c.life, whoAmITimeout)
	defer cancel()
	reviews := Collection{Resource: Resource{Group: "authentication.k8s.io", Version: "v1", Plural: "selfsubjectreviews"}}
	reply, _ := c.do(ctx, c.on(http.MethodPost, reviews).Body([]byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`)))
	return object.String(reply, "status", "userInfo", "username")
}

// Log says which lines of a container to read.
type Log struct {
	Namespace, Pod, Container string
	// Previous reads the run before the last restart.
	Previous bool
	Follow   bool
	// Tail is how many lines to go back.
	Tail int
}

// Logs opens a container's log.
func (c *Client) Logs(ctx context.Context, l Log) (io.ReadCloser, error) {
	return c.on(http.MethodGet, Collection{Pods, l.Namespace}).Name(l.Pod).SubResource("log").MaxRetries(0).
		SetHeader("Accept", "*/*").Param("container", l.Container).Param("tailLines", strconv.Itoa(l.Tail)).
		Param("previous", strconv.FormatBool(l.Previous)).Param("follow", strconv.FormatBool(l.Follow)).
		Stream(logr.NewContext(ctx, c.log))
}
