package natsserver

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events/natsconn"
)

func start(t *testing.T, o Options) *Server {
	t.Helper()
	s, err := Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestOnlyTheTokenAdmitsAClient(t *testing.T) {
	s := start(t, Options{Token: "right"})
	if !strings.HasPrefix(s.URL(), "nats://127.0.0.1:") {
		t.Errorf("it listens on %s", s.URL())
	}
	for _, token := range []string{"", "wrong"} {
		if _, err := natsconn.Connect(natsconn.Options{URL: s.URL(), Token: token}); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("token %q: %v", token, err)
		}
	}
	inside, err := s.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer inside.Close()
	if _, err := inside.Subscribe("ask", func(m *nats.Msg) { _ = m.Respond([]byte("here")) }); err != nil || inside.Flush() != nil {
		t.Fatal(err)
	}
	outside, err := natsconn.Connect(natsconn.Options{URL: s.URL(), Token: "right"})
	if err != nil {
		t.Fatal(err)
	}
	defer outside.Close()
	if reply, err := outside.Request("ask", nil, time.Minute); err != nil || string(reply.Data) != "here" {
		t.Errorf("got %v, %v", reply, err)
	}
}

// The configuration is checked on its own, so that no test listens beyond loopback.
func TestAddressBeyondLoopbackNeedsAuthentication(t *testing.T) {
	for _, address := range []string{":4222", "0.0.0.0:4222", "[::]:4222", "192.0.2.1:4222"} {
		if _, err := (Options{Listen: address}).config(); !errors.Is(err, ErrNoAuthentication) {
			t.Errorf("%s: %v", address, err)
		}
		if _, err := (Options{Listen: address, Token: "t"}).config(); err != nil {
			t.Errorf("%s with a token: %v", address, err)
		}
	}
}

func TestPortOrFolderInUseIsReported(t *testing.T) {
	dir := t.TempDir()
	first := start(t, Options{Dir: dir})
	if _, err := Start(Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("same folder: %v", err)
	}
	if _, err := Start(Options{Listen: strings.TrimPrefix(first.URL(), "nats://")}); err == nil || !strings.Contains(err.Error(), "listen") {
		t.Errorf("same port: %v", err)
	}
}
