// Package natsserver runs a NATS server inside the process.
//
// Without a folder it is a plain server, through which a running deployment
// sends its passing events to other terminals. With one it has JetStream, and
// syncs each write before acknowledging it, so it is safe to keep journals in.
//
// It refuses to listen beyond loopback without authentication.
package natsserver

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Options configure a server. The zero Options give a plain server with no
// authentication, on a free port of the loopback address.
type Options struct {
	// Listen is HOST:PORT. Port 0 picks a free one.
	Listen string
	// Token is what clients must present. [crypto/rand.Text] makes a good one.
	Token string
	// Dir turns JetStream on, and is where it keeps its streams.
	Dir string
	// CertFile and KeyFile turn TLS on.
	CertFile, KeyFile string
	// ClientCAFile admits only clients with a certificate from these authorities.
	ClientCAFile string
}

// Server is a running server.
type Server struct {
	nats   *natsd.Server
	token  string
	scheme string
	unlock func() error
}

// Start returns once the server accepts connections.
func Start(o Options) (*Server, error) {
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	s := &Server{token: o.Token, scheme: "nats"}
	if config.TLSConfig != nil {
		s.scheme = "tls"
	}
	s.nats, err = natsd.NewServer(config)
	if err != nil {
		return nil, fmt.Errorf("start the NATS server: %w", err)
	}
	s.unlock, err = lock(o.Dir)
	if err != nil {
		return nil, err
	}
	failure := make(fatalLog, 1)
	s.nats.SetLogger(failure, false, false)
	s.nats.Start()
	for len(failure) == 0 {
		if s.nats.ReadyForConnections(50 * time.Millisecond) {
			return s, nil
		}
	}
	s.Close()
	return nil, fmt.Errorf("start the NATS server: %w", <-failure)
}

func (o Options) config() (*natsd.Options, error) {
	address, err := net.ResolveTCPAddr("tcp", cmp.Or(o.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; write HOST:PORT", o.Listen, err)
	}
	if !address.IP.IsLoopback() && o.Token == "" && o.ClientCAFile == "" {
		return nil, fmt.Errorf("%s can be reached from other machines: %w", o.Listen, ErrNoAuthentication)
	}
	config := &natsd.Options{
		Port: cmp.Or(address.Port, natsd.RANDOM_PORT), Authorization: o.Token, NoSigs: true,
		JetStream: o.Dir != "", StoreDir: o.Dir, SyncAlways: true,
		// A busy deployment must not turn a reader away for being slow to greet.
		AuthTimeout: 10, TLSTimeout: 10,
	}
	if address.IP != nil {
		config.Host = address.IP.String()
	}
	if o.CertFile == "" && o.KeyFile == "" && o.ClientCAFile == "" {
		return config, nil
	}
	if o.CertFile == "" || o.KeyFile == "" {
		return nil, errors.New("TLS needs both the server's certificate file and its key file")
	}
	config.TLSVerify = o.ClientCAFile != ""
	config.TLSConfig, err = natsd.GenTLSConfig(&natsd.TLSConfigOpts{
		CertFile: o.CertFile, KeyFile: o.KeyFile, CaFile: o.ClientCAFile, Verify: config.TLSVerify,
	})
	if err != nil {
		return nil, fmt.Errorf("set up TLS with the certificate %s and the key %s: %w", o.CertFile, o.KeyFile, err)
	}
	return config, nil
}

// lock keeps a second server out of dir, whose streams it would corrupt.
func lock(dir string) (unlock func() error, err error) {
	if dir == "" {
		return func() error { return nil }, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file := flock.New(filepath.Join(dir, "server.lock"))
	locked, err := file.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another server is using %s; stop it, or give this one another folder", dir)
	}
	return file.Unlock, err
}

// ErrNoAuthentication refuses a server that anyone on the network could use.
var ErrNoAuthentication = errors.New("it needs a token or client certificates")

// URL returns the address that the server listens on, without credentials.
func (s *Server) URL() string {
	address, _ := s.nats.Addr().(*net.TCPAddr)
	return s.scheme + "://" + net.JoinHostPort(address.IP.String(), strconv.Itoa(address.Port))
}

// Connect returns a connection from within the process, which uses no socket.
func (s *Server) Connect() (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s.nats), nats.Token(s.token), nats.NoReconnect(),
		nats.Timeout(time.Minute), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
}

// Close stops the server and waits until it has.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	_ = s.unlock()
}

// fatalLog keeps the first fatal message, which is how nats-server reports that
// it could not start, and drops the rest of its log.
type fatalLog chan error

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
