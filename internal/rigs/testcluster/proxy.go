package testcluster

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Request is one request that a [Proxy] received.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Body   []byte
}

// IsWrite reports whether the request changes the cluster. A dry run does not,
// nor does a review, which asks who the client is or what it may do.
func (r Request) IsWrite() bool {
	review := strings.HasPrefix(r.Path, "/apis/authentication.k8s.io/") || strings.HasPrefix(r.Path, "/apis/authorization.k8s.io/")
	return r.Method != http.MethodGet && !r.IsDryRun() && !review
}

// IsDryRun reports whether the request only asks what a write would do.
func (r Request) IsDryRun() bool {
	return r.Query.Has("dryRun") || r.Method == http.MethodDelete && bytes.Contains(r.Body, []byte(`"dryRun"`))
}

// IsWatch reports whether the request opens a watch.
func (r Request) IsWatch() bool { return r.Query.Get("watch") == "true" || r.Query.Get("watch") == "1" }

func (r Request) String() string {
	return r.Method + " " + (&url.URL{Path: r.Path, RawQuery: r.Query.Encode()}).String()
}

// Fault says what a [Proxy] does to one request. The zero value passes it on.
type Fault struct {
	// Status, if set, is answered in place of the server's reply, and RetryAfter
	// goes with it in seconds. The server never sees the request, unless Acted is set.
	Status     int
	RetryAfter int
	// Acted lets the server act on the request before Status is answered.
	Acted bool
	// DropReply lets the server act, and then resets the request's stream.
	DropReply bool
	// Disconnect lets the server act, and then closes the client's connection,
	// which fails the other requests in flight on it too.
	Disconnect bool
	// After is called once the server has acted, before the client can know.
	After func()
}

// Proxy stands between a client and the API server, to record requests, slow
// them and make them fail. A request that it has passed on runs to its end even
// if the client dies, as one on a real network may.
type Proxy struct {
	// Kubeconfig and Config are those of the cluster, but lead through the proxy.
	Kubeconfig string
	Config     *rest.Config

	server  *httptest.Server
	forward *httputil.ReverseProxy

	mu        sync.Mutex
	requests  []Request
	latency   time.Duration
	intercept func(Request) Fault
	writing   int
	idle      *sync.Cond
}

type connKey struct{}

// NewProxy starts a proxy on loopback. The caller closes it.
func (c *Cluster) NewProxy() (*Proxy, error) {
	target, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config)) // the client's own credentials pass through
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(c.dir, "proxy-")
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0) // killed clients and dropped replies are the point
	p := &Proxy{
		Kubeconfig: filepath.Join(dir, "kubeconfig"),
		forward: &httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
			Transport: transport, ErrorLog: quiet,
		},
	}
	p.idle = sync.NewCond(&p.mu)
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = quiet
	p.server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	p.server.StartTLS()

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	p.Config = restConfig(p.server.URL, c.Config.BearerToken, authority)
	if err := WriteKubeconfig(p.Kubeconfig, p.Config, ""); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends the proxy and the requests that pass through it.
func (p *Proxy) Close() {
	_ = p.server.Config.Close() // else a client that reopens its watch would hold up the next line
	p.server.Close()
}

// SetLatency adds d to each round trip.
func (p *Proxy) SetLatency(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latency = d
}

// Intercept has f decide the fate of each request from now on; nil passes them
// all. Calls of f are concurrent, and one that blocks holds its request back.
func (p *Proxy) Intercept(f func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = f
}

// AtWrite returns an interceptor that gives fault to the nth write, counted from 1.
func AtWrite(n int, fault Fault) func(Request) Fault {
	var writes atomic.Int64
	return func(r Request) Fault {
		if r.IsWrite() && writes.Add(1) == int64(n) {
			return fault
		}
		return Fault{}
	}
}

// Requests returns what has arrived since the last Reset, in order.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Writes returns those of Requests that change the cluster.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return !r.IsWrite() })
}

// Reset forgets the requests so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

// Drain waits until no write is on its way through the proxy.
func (p *Proxy) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.writing > 0 {
		p.idle.Wait()
	}
}

func (p *Proxy) countWriting(delta int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writing += delta
	p.idle.Broadcast()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Body: body}
	if request.IsWrite() {
		p.countWriting(1)
		defer p.countWriting(-1)
		// The context needs a Done channel, or the reverse proxy watches the connection itself.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(ctx)
	}
	p.mu.Lock()
	p.requests = append(p.requests, request)
	latency, intercept := p.latency, p.intercept
	p.mu.Unlock()

	time.Sleep(latency)
	var fault Fault
	if intercept != nil {
		fault = intercept(request)
	}
	switch {
	case fault.Status != 0 && !fault.Acted:
		refuse(w, request, fault)
	case fault.Status != 0 || fault.DropReply || fault.Disconnect || fault.After != nil:
		p.withhold(w, r, request, fault)
	default:
		p.forward.ServeHTTP(w, r)
	}
}

// withhold passes a request on, and applies the fault once the server's reply has begun.
func (p *Proxy) withhold(w http.ResponseWriter, r *http.Request, request Request, fault Fault) {
	forward := *p.forward
	forward.ModifyResponse = func(*http.Response) error {
		if fault.After != nil {
			fault.After()
		}
		if fault.Status != 0 || fault.DropReply || fault.Disconnect {
			return http.ErrAbortHandler
		}
		return nil
	}
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
		if fault.Status != 0 {
			refuse(w, request, fault)
			return
		}
		if fault.Disconnect {
			_ = r.Context().Value(connKey{}).(net.Conn).Close()
		}
		panic(http.ErrAbortHandler)
	}
	forward.ServeHTTP(w, r)
}

// refuse answers as the API server does when it fails.
func refuse(w http.ResponseWriter, request Request, fault Fault) {
	status := apierrors.NewGenericServerResponse(fault.Status, request.Method, schema.GroupResource{}, "",
		"injected by the test proxy", fault.RetryAfter, false).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	if fault.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(fault.RetryAfter))
	}
	w.WriteHeader(fault.Status)
	_ = json.NewEncoder(w).Encode(status) // the client may be gone
}
