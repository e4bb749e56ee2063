package testcluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// startTimeout is generous because test packages run side by side on small machines.
const startTimeout = 5 * time.Minute

// Options adjusts a cluster. The zero value suits tests.
type Options struct {
	// Durable makes etcd sync its writes, as a real cluster's does.
	Durable bool
}

// Cluster is a running control plane.
type Cluster struct {
	// Kubeconfig is the path of an administrator's kubeconfig. Its context is "test".
	Kubeconfig string
	// Config reaches the API server as that administrator, with no rate limit.
	// Copy it before changing it.
	Config *rest.Config
	// Client is a typed client made from Config.
	Client kubernetes.Interface

	dir       string
	processes []*process
	cleanups  []func()
}

// Start starts a cluster and returns once its controllers are at work. The
// context bounds only the start. If a program is not installed, the error is
// testenv.ErrMissing.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "reckon-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.start(ctx, opts); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start a test cluster: %w", err)
	}
	return c, nil
}

// Stop ends the cluster's processes and deletes its data.
func (c *Cluster) Stop() {
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
	for _, p := range slices.Backward(c.processes) {
		p.kill()
	}
	c.cleanups, c.processes = nil, nil
	_ = os.RemoveAll(c.dir) // a leftover temporary folder fails no test
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) start(ctx context.Context, opts Options) error {
	ports, err := freePorts(ctx, 3)
	if err != nil {
		return err
	}
	etcdURL, peerURL, apiPort := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], ports[2]
	if err := c.configure("https://127.0.0.1:" + apiPort); err != nil {
		return err
	}
	if err := c.serveEgress(ctx); err != nil {
		return err
	}

	if err := c.run("etcd", "--data-dir="+c.path("etcd"), "--logger=zap", "--log-level=error",
		"--quota-backend-bytes=8000000000", "--unsafe-no-fsync="+strconv.FormatBool(!opts.Durable),
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL, "--listen-peer-urls="+peerURL,
	); err != nil {
		return err
	}
	if err := c.run("kube-apiserver", "--etcd-servers="+etcdURL,
		"--tls-cert-file="+c.path("tls.crt"), "--tls-private-key-file="+c.path("tls.key"),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+apiPort,
		"--endpoint-reconciler-type=none", "--egress-selector-config-file="+c.path("egress.yaml"),
		"--token-auth-file="+c.path("tokens.csv"), "--authorization-mode=RBAC", "--allow-privileged",
		"--service-cluster-ip-range=10.96.0.0/16", "--service-account-issuer=https://127.0.0.1",
		"--service-account-key-file="+c.path("accounts.key"), "--service-account-signing-key-file="+c.path("accounts.key"),
		"--disable-admission-plugins=TaintNodesByCondition", // only the node lifecycle controller would lift the taint
	); err != nil {
		return err
	}
	if err := c.await(ctx, "the API server", func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}); err != nil {
		return err
	}

	if err := c.run("kube-controller-manager", "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=*,-node-lifecycle-controller", // the stand-in's node sends no heartbeat
		"--service-account-private-key-file="+c.path("accounts.key"), "--kube-api-qps=200", "--kube-api-burst=400",
	); err != nil {
		return err
	}
	if err := c.startNode(ctx); err != nil {
		return err
	}
	return c.awaitAccount(ctx, metav1.NamespaceDefault)
}

// configure writes the keys and settings that the programs read, and makes the client.
func (c *Cluster) configure(server string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	accountsKey, err := newSigningKey()
	if err != nil {
		return err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		"tls.crt":      certificate,
		"tls.key":      key,
		"accounts.key": accountsKey,
		"tokens.csv":   []byte(token + ",admin,admin,system:masters\n"),
		"egress.yaml":  fmt.Appendf(nil, egressConfig, c.path(egressSocket)),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	c.Config = restConfig(server, token, certificate)
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	return WriteKubeconfig(c.Kubeconfig, c.Config, "")
}

func restConfig(server, token string, authority []byte) *rest.Config {
	return &rest.Config{
		Host: server, BearerToken: token, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: authority},
		WarningHandler:  rest.NoWarnings{},
	}
}

// WriteKubeconfig writes a kubeconfig for the Config of a [Cluster] or [Proxy],
// whose one context, "test", has the given namespace.
func WriteKubeconfig(path string, config *rest.Config, namespace string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "admin", Namespace: namespace}},
	}, path)
}

// awaitAccount waits for a namespace's default service account, without which Pods are refused.
func (c *Cluster) awaitAccount(ctx context.Context, namespace string) error {
	return c.await(ctx, "the service account of namespace "+namespace, func(ctx context.Context) error {
		_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// await tries probe until it succeeds, giving up early if a program has ended.
func (c *Cluster) await(ctx context.Context, what string, probe func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for _, p := range c.processes {
			if err := p.failure(); err != nil {
				return false, err
			}
		}
		last = probe(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, errors.Join(err, last))
	}
	return nil
}

func newSigningKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
}

// freePorts returns n different loopback ports that were free a moment ago.
func freePorts(ctx context.Context, n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until all are chosen, so that they differ
		if _, ports[i], err = net.SplitHostPort(listener.Addr().String()); err != nil {
			return nil, err
		}
	}
	return ports, nil
}
