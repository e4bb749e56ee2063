package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testnats"
)

func TestThePageIsServedOverTLSToWhoeverHasItsToken(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.ok("apply", "-s", "shop", "-f", u.write("shop.yaml", valuesSpec(1, 1)), "-y")
	cert, key := testnats.Certificate(t)
	server := u.start("serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key,
		"--web-token-file", u.write("token", "\ufeffs3cret\r\n"))
	server.waitFor("showing")
	base := regexp.MustCompile(`https://[\d.:]+`).FindString(server.sofar().stdout)

	trusted := x509.NewCertPool()
	if pem, err := os.ReadFile(cert); err != nil || !trusted.AppendCertsFromPEM(pem) {
		t.Fatal("the certificate cannot be read:", err)
	}
	// get returns the status and the first line of the answer.
	get := func(roots *x509.CertPool, path, authorization string) string {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
		defer transport.CloseIdleConnections()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, base+path, nil)
		request.Header.Set("Authorization", authorization)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		line, _ := bufio.NewReader(response.Body).ReadString('\n')
		return response.Status + " " + line
	}
	if got := get(x509.NewCertPool(), "/", ""); !strings.Contains(got, "unknown authority") {
		t.Errorf("a client that lacks the certificate got %q", got)
	}
	for _, c := range []struct{ path, authorization, want string }{
		{"/", "", "401"},
		{"/metrics", "Bearer s3crux", "401"},
		{"/", "Basic eDpzM2NyZXQ=", "200"}, // x:s3cret
		{"/api/v1/stacks", "bearer s3cret", "200"},
		{"/api/v1/live?stack=shop", "Bearer s3cret", `200 OK data: {"seq":`},
	} {
		if got := get(trusted, c.path, c.authorization); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s with %q gives %q, want %q", c.path, c.authorization, got, c.want)
		}
	}
	if r := server.sofar(); r.stderr != "" {
		t.Errorf("the server complained: %s", r)
	}
}
