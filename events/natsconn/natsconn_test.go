package natsconn_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/natsserver"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func file(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// admits checks that the first options connect, and that none of the others do.
func admits(t *testing.T, right natsconn.Options, wrong ...natsconn.Options) {
	t.Helper()
	conn, err := natsconn.Connect(right)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	for i, o := range wrong {
		if conn, err := natsconn.Connect(o); err == nil {
			conn.Close()
			t.Errorf("wrong options %d were admitted", i)
		} else if strings.Contains(err.Error(), "s3cr") {
			t.Errorf("the error holds the secret: %v", err)
		}
	}
}

func TestTokenAndPassword(t *testing.T) {
	url := testnats.Start(t, func(o *natsd.Options) { o.Authorization = "s3cret" }).URL
	admits(t, natsconn.Options{URL: url, Token: "s3cret"}, natsconn.Options{URL: url}, natsconn.Options{URL: url, Token: "s3crux"})
	admits(t, natsconn.Options{URL: url, TokenFile: file(t, []byte("\ufeffs3cret\r\n"))}, natsconn.Options{URL: url, TokenFile: "s3cret"})
	url = testnats.Start(t, func(o *natsd.Options) { o.Username, o.Password = "ci", "s3cr/t" }).URL
	as := func(user string) natsconn.Options {
		return natsconn.Options{URL: strings.Replace(url, "//", "//"+user+"@", 1)}
	}
	admits(t, as("ci:s3cr%2Ft"), as("ci:s3crux"), as("s3crux"))
}

func TestNKey(t *testing.T) {
	user, stranger := must(nkeys.CreateUser()), must(nkeys.CreateUser())
	url := testnats.Start(t, func(o *natsd.Options) { o.Nkeys = []*natsd.NkeyUser{{Nkey: must(user.PublicKey())}} }).URL
	admits(t, natsconn.Options{URL: url, NKeyFile: file(t, append(must(user.Seed()), "\r\n"...))},
		natsconn.Options{URL: url, NKeyFile: file(t, must(stranger.Seed()))},
		natsconn.Options{URL: url, NKeyFile: file(t, []byte("SUs3cret"))},
		natsconn.Options{URL: url, NKeyFile: "SUs3cret"})
}

func TestCredentialsFile(t *testing.T) {
	operator, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount())
	resolver := &natsd.MemAccResolver{}
	_ = resolver.Store(must(account.PublicKey()), must(jwt.NewAccountClaims(must(account.PublicKey())).Encode(operator)))
	url := testnats.Start(t, func(o *natsd.Options) {
		o.JetStream, o.TrustedKeys, o.AccountResolver = false, []string{must(operator.PublicKey())}, resolver
	}).URL
	issuedBy := func(account nkeys.KeyPair) natsconn.Options {
		user := must(nkeys.CreateUser())
		token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
		return natsconn.Options{URL: url, CredentialsFile: file(t, must(jwt.FormatUserConfig(token, must(user.Seed()))))}
	}
	admits(t, issuedBy(account), issuedBy(must(nkeys.CreateAccount())), natsconn.Options{URL: url, CredentialsFile: file(t, []byte("s3cret"))})
}

func TestTLSAndMutualTLS(t *testing.T) {
	cert, key := testnats.Certificate(t)
	clientCert, clientKey := testnats.Certificate(t)
	plain := must(natsserver.Start(natsserver.Options{CertFile: cert, KeyFile: key}))
	defer plain.Close()
	admits(t, natsconn.Options{URL: plain.URL(), CAFile: cert}, natsconn.Options{URL: plain.URL(), CAFile: clientCert})

	mutual := must(natsserver.Start(natsserver.Options{CertFile: cert, KeyFile: key, ClientCAFile: clientCert}))
	defer mutual.Close()
	admits(t, natsconn.Options{URL: mutual.URL(), CAFile: cert, CertFile: clientCert, KeyFile: clientKey},
		natsconn.Options{URL: mutual.URL(), CAFile: cert},
		natsconn.Options{URL: mutual.URL(), CAFile: cert, CertFile: cert, KeyFile: key})
	must(mutual.Connect()).Close()
}

// noDial fails a test that reaches for the network.
type noDial struct{ t *testing.T }

func (d noDial) Dial(_, address string) (net.Conn, error) {
	d.t.Errorf("it dialled %s", address)
	return nil, errors.New("not dialled")
}

func TestUnclearURLIsNeitherDialledNorQuoted(t *testing.T) {
	for _, url := range []string{
		"", " ", ",", "nats://", "nats://:4222", "nats://s3cret@", "nats://a.invalid,", "a.invalid:4222", "http://a.invalid",
		"nats://s3cr/et@a.invalid", "nats://ci:s3cr#et@a.invalid", "nats://s3cr,et@a.invalid", "nats://ci:s3cr%t@a.invalid",
	} {
		o := natsconn.Options{URL: url}
		if _, err := natsconn.Connect(o, nats.SetCustomDialer(noDial{t}), nats.SkipHostLookup()); err == nil || strings.Contains(fmt.Sprint(err, o), "s3cr") {
			t.Errorf("%q gives %v, and prints as %v", url, err, o)
		}
	}
}

func TestOptionsPrintWithoutCredentials(t *testing.T) {
	o := natsconn.Options{URL: "nats://ci:s3cret@a.invalid:4222, tls://s3cret@b.invalid", Token: "s3cret"}
	var out strings.Builder
	fmt.Fprintf(&out, "%v %+v %#v ", o, &o, o)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("connect", "nats", o)
	if strings.Contains(out.String(), "s3cret") || strings.Count(out.String(), "nats://a.invalid:4222,tls://b.invalid") != 4 {
		t.Error(out.String())
	}
}
