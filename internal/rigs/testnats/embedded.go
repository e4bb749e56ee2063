// Package testnats starts NATS servers for tests: inside the test's process, or
// as real nats-server processes built from the module that go.mod pins. All have
// JetStream, listen on loopback, and stop when the test ends.
package testnats

import (
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events/natsconn"
)

// patience bounds every wait for a server. It allows for a busy machine.
const patience = 90 * time.Second

// Server is a server in the test's own process.
type Server struct {
	// URL stays the same across restarts.
	URL string

	t       testing.TB
	options *natsd.Options
	running *natsd.Server
}

// Start starts an embedded server. Each function may change its options first.
func Start(t testing.TB, configure ...func(*natsd.Options)) *Server {
	t.Helper()
	s := &Server{t: t, options: &natsd.Options{
		Host: "127.0.0.1", Port: freePort(t), JetStream: true, StoreDir: t.TempDir(),
		NoLog: true, NoSigs: true, AuthTimeout: 30, TLSTimeout: 30,
	}}
	for _, f := range configure {
		f(s.options)
	}
	t.Cleanup(s.Stop)
	s.Restart()
	s.URL = s.running.ClientURL()
	return s
}

// Stop shuts the server down and keeps its streams.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

// Restart starts the server again, on the same port and with the same streams.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	var err error
	if s.running, err = natsd.NewServer(s.options.Clone()); err != nil {
		s.t.Fatal(err)
	}
	s.running.Start()
	if !s.running.ReadyForConnections(patience) {
		s.t.Fatal("the embedded NATS server did not start")
	}
}

// Connect returns a connection that is closed when the test ends.
func Connect(t testing.TB, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := natsconn.Connect(natsconn.Options{URL: url}, append([]nats.Option{nats.Timeout(patience)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// freePort returns a port that nothing listens on. It lies below the range that
// the system hands out, so nothing else is given it while its server is down.
func freePort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := firstPort + int(nextPort.Add(1))%ports
		if l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}); err == nil {
			_ = l.Close()
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}

const firstPort, ports = 12000, 18000

var nextPort atomic.Int32

func init() { nextPort.Store(rand.Int32N(ports)) }
