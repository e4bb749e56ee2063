// Package natsconn connects to a NATS server.
//
// It dials only the addresses that it is given, and the members of their
// cluster: there is no default. Credentials never appear in its errors, nor when
// its options are printed or logged.
package natsconn

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/internal/tokenfile"
)

// Options say where a server is and how to prove who is calling.
type Options struct {
	// URL is nats://, tls://, ws:// or wss://, or several with commas between
	// them. It may hold a token, or a user and password.
	URL string
	// CredentialsFile holds a user's JWT and seed.
	CredentialsFile string
	// NKeyFile holds a user's NKey seed.
	NKeyFile string
	// TokenFile holds a token, and takes the place of Token.
	Token, TokenFile string
	// CAFile holds the authorities to trust in place of the system's.
	CAFile string
	// CertFile and KeyFile are the client's certificate, for mutual TLS.
	CertFile, KeyFile string
}

// String returns the servers' addresses, without credentials.
func (o Options) String() string {
	servers, err := o.servers()
	if err != nil {
		return "(invalid NATS URL)"
	}
	shown := make([]string, len(servers))
	for i, u := range servers {
		shown[i] = u.Scheme + "://" + u.Host
	}
	return strings.Join(shown, ",")
}

// GoString keeps credentials out of the %#v form too.
func (o Options) GoString() string { return o.String() }

// LogValue keeps credentials out of structured logs.
func (o Options) LogValue() slog.Value { return slog.StringValue(o.String()) }

// errURL quotes nothing, since a URL that cannot be parsed cannot be redacted.
var errURL = errors.New("the NATS URL is not valid; write nats://HOST:PORT or tls://HOST:PORT, " +
	"with commas between servers, and percent-encode any punctuation in a password")

func (o Options) servers() ([]*url.URL, error) {
	if strings.TrimSpace(o.URL) == "" {
		return nil, errors.New("no NATS URL is set")
	}
	var servers []*url.URL
	for text := range strings.SplitSeq(o.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil {
			return nil, errURL
		}
		knownScheme := slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme)
		// A password with a bare "/", "?" or "#" would be taken for the host, and be shown.
		cutInPassword := strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
		if !knownScheme || u.Hostname() == "" || cutInPassword {
			return nil, errURL
		}
		servers = append(servers, u)
	}
	return servers, nil
}

// Validate reports what would make [Connect] fail whatever the server did.
func (o Options) Validate() error {
	_, badURL := o.servers()
	_, badCredentials := o.credentials()
	return cmp.Or(badURL, badCredentials)
}

// ReadToken returns the token, which is empty if none is set.
func (o Options) ReadToken() (string, error) {
	if o.TokenFile == "" {
		return o.Token, nil
	}
	return tokenfile.Read("NATS", o.TokenFile)
}

// Connect dials the server. The connection reconnects until it is closed or its
// credentials are refused, and prints nothing; extra options are applied last.
func Connect(o Options, extra ...nats.Option) (*nats.Conn, error) {
	if _, err := o.servers(); err != nil {
		return nil, err
	}
	credentials, err := o.credentials()
	if err != nil {
		return nil, err
	}
	defaults := []nats.Option{
		nats.Name("reckon"), nats.Timeout(5 * time.Second),
		nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(20 * time.Second),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	conn, err := nats.Connect(o.URL, slices.Concat(defaults, credentials, extra)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s: %w", o, err)
	}
	return conn, nil
}

func (o Options) credentials() ([]nats.Option, error) {
	if o.CredentialsFile != "" && o.NKeyFile != "" {
		return nil, errors.New("both a NATS credentials file and an NKey file are set; use one")
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, errors.New("a NATS client certificate needs both its certificate file and its key file")
	}
	if err := cmp.Or(
		readable("credentials", o.CredentialsFile), readable("NKey", o.NKeyFile),
		readable("CA", o.CAFile), readable("certificate", o.CertFile), readable("key", o.KeyFile),
	); err != nil {
		return nil, err
	}
	var options []nats.Option
	if o.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(o.CredentialsFile))
	}
	if o.NKeyFile != "" {
		nkey, err := nats.NkeyOptionFromSeed(o.NKeyFile)
		if err != nil {
			return nil, fmt.Errorf("read the NATS NKey file %s: %w", o.NKeyFile, err)
		}
		options = append(options, nkey)
	}
	token, err := o.ReadToken()
	if err != nil {
		return nil, err
	}
	if token != "" {
		options = append(options, nats.Token(token))
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if o.CertFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	return options, nil
}

// readable leaves the path out of its error: a common slip is to give the secret
// itself where its file is wanted.
func readable(what, path string) error {
	if path == "" {
		return nil
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("open the NATS %s file: %w; give the file's path, not its content", what, errors.Unwrap(err))
	}
	return nil
}
