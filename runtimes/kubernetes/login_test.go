package kubernetes_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reckon/reckon/internal/rigs/testcluster"
)

// logInWith makes later runs take their credentials from a shell script. It has the
// number of its run in $run, and a good token in $token, and calls answer with its own.
func (s *stack) logInWith(script string) {
	s.Helper()
	shell, err := exec.LookPath("sh")
	if err != nil {
		s.Skip("the plugin is a shell script")
	}
	file, err := clientcmd.LoadFromFile(s.proxy.Kubeconfig)
	s.must(err)
	const preamble = `echo >>"$1"; run=$(wc -l <"$1"); token=$2
		answer() { echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$1'"'$2'}}'; }; `
	for _, auth := range file.AuthInfos {
		auth.Exec = &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: shell,
			Args: []string{"-c", preamble + script, "plugin", filepath.Join(s.TempDir(), "runs"), auth.Token},
		}
		auth.Token = ""
	}
	s.kube.Kubeconfig = filepath.Join(s.TempDir(), "kubeconfig")
	s.must(clientcmd.WriteToFile(*file, s.kube.Kubeconfig))
}

func TestARunOutlivesFailedRenewalsOfItsToken(t *testing.T) {
	t.Run("when it has expired", func(t *testing.T) {
		s := newStack(t)
		s.logInWith(`[ $((run % 5)) -eq 0 ] && exit 1; answer $token ',"expirationTimestamp":"2000-01-01T00:00:00Z"'`)
		s.apply(s.object(configMap("a", "v: one")), s.object(workload("Deployment", "web", "ready", "")))
		s.equal(s.live("configmaps/a", "data.v"), "one")
	})
	t.Run("when the server refuses it", func(t *testing.T) {
		s := newStack(t)
		s.logInWith(`[ $run -eq 2 ] && exit 1; answer $token`)
		var writes atomic.Int32
		s.proxy.Intercept(func(r testcluster.Request) (f testcluster.Fault) {
			if r.IsWrite() && writes.Add(1) <= 2 {
				f.Status = http.StatusUnauthorized
			}
			return f
		})
		s.apply(s.object(configMap("a", "v: one")))
		s.equal(s.live("configmaps/a", "data.v"), "one")
	})
}

func TestALoginThatFailsIsNotCalledAnUnreachableCluster(t *testing.T) {
	s := newStack(t)
	s.logInWith("exit 1")
	s.fails(s.wanting(s.object(configMap("a", ""))), "logging in to the cluster at", "exit code 1")
}

func TestAnOIDCTokenIsRefreshedAndSaved(t *testing.T) {
	s := newStack(t)
	token := func(expiry time.Time) string {
		return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, expiry.Unix())) + ".c2ln"
	}
	fresh := token(time.Now().Add(time.Hour))
	cluster, err := url.Parse(s.cluster.Config.Host)
	s.must(err)
	asAdmin, err := rest.TransportFor(s.cluster.Config)
	s.must(err)

	// One server is the issuer, and lets requests with its token through to the cluster.
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(cluster) }, Transport: asAdmin}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "openid-configuration"):
			_, _ = fmt.Fprintf(w, `{"token_endpoint":"https://%s/token"}`, r.Host)
		case r.URL.Path == "/token":
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"access_token":"a","id_token":%q}`, fresh)
		case r.Header.Get("Authorization") == "Bearer "+fresh:
			r.Header.Del("Authorization")
			forward.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(server.Close)
	authority := s.proxy.Config.CAData // All of httptest's servers have one certificate.
	s.kube.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	s.must(clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: server.URL, CertificateAuthorityData: authority}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "user"}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"user": {AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{
			"idp-issuer-url": server.URL, "idp-certificate-authority-data": base64.StdEncoding.EncodeToString(authority),
			"client-id": "reckon", "refresh-token": "r", "id-token": token(time.Now().Add(-time.Hour)),
		}}}},
	}, s.kube.Kubeconfig))

	s.apply(s.object(configMap("a", "v: one")))
	s.equal(s.live("configmaps/a", "data.v"), "one")
	saved, err := clientcmd.LoadFromFile(s.kube.Kubeconfig)
	s.must(err)
	s.equal(saved.AuthInfos["user"].AuthProvider.Config["id-token"], fresh)
}

func TestASilentServerIsMentionedWhileItIsWaitedFor(t *testing.T) {
	s := newStack(t)
	answer := make(chan struct{})
	s.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.IsWrite() {
			<-answer
		}
		return testcluster.Fault{}
	})
	s.must(s.during(s.wanting(s.object(configMap("a", ""))), "has not answered for 10s", func() { close(answer) }))
}
