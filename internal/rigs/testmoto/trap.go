package testmoto

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync"
)

// Trap stands before a server, and catches one write on its way there.
type Trap struct {
	front *httptest.Server
	moto  http.Handler

	mu sync.Mutex
	// left counts down the writes that match, to the one that is caught.
	left    int
	matches *regexp.Regexp
	spring  func(land func())
}

// AnyWrite matches the requests that change something.
var AnyWrite = regexp.MustCompile(`^PUT |(Action=|\.)(Create|Put|Attach|Associate|Authorize|Revoke|Modify|Set|Tag)`)

// NewTrap returns a trap that is not set. The caller closes it.
func (s *Server) NewTrap() *Trap {
	target, _ := url.Parse(s.URL) // It was made from an address.
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // The client has been killed.
	t := &Trap{moto: proxy}
	t.front = httptest.NewServer(t)
	return t
}

// Env is like [Server.Env], by way of the trap.
func (t *Trap) Env() []string { return (&Server{URL: t.front.URL}).Env() }

// Close ends the trap.
func (t *Trap) Close() { t.front.Close() }

// Set catches the nth request from now that matches. spring is called in its place, and may
// let it land, then or later. Whoever sent the request gets no answer.
func (t *Trap) Set(n int, matches *regexp.Regexp, spring func(land func())) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.left = n
	t.matches = matches
	t.spring = spring
}

func (t *Trap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	spring := t.catch(r.Method + " " + r.Header.Get("X-Amz-Target") + " " + string(body))
	if spring == nil {
		t.moto.ServeHTTP(w, r)
		return
	}
	held := r.Clone(context.WithoutCancel(r.Context()))
	spring(func() { t.moto.ServeHTTP(httptest.NewRecorder(), held) })
	<-r.Context().Done()
}

func (t *Trap) catch(request string) func(land func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.left == 0 || !t.matches.MatchString(request) {
		return nil
	}
	t.left--
	if t.left > 0 {
		return nil
	}
	return t.spring
}
