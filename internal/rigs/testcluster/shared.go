package testcluster

import (
	"context"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Main runs a package's tests, stops the shared cluster if one of them started
// it, and returns the exit code.
func Main(m interface{ Run() int }) int {
	defer func() {
		if shared.cluster != nil {
			shared.cluster.Stop()
		}
	}()
	return m.Run()
}

// StartShared returns the process's one cluster, which the first call starts.
func StartShared() (*Cluster, error) {
	shared.once.Do(func() { shared.cluster, shared.err = Start(context.Background(), Options{}) })
	return shared.cluster, shared.err
}

// Shared is [StartShared] for a test, which ends if there can be no cluster.
func Shared(tb testing.TB) *Cluster {
	tb.Helper()
	c, err := StartShared()
	testenv.Check(tb, err)
	return c
}

// NewNamespace makes a namespace with a fresh name, ready to take Pods.
func (c *Cluster) NewNamespace(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	namespace, err := c.Client.CoreV1().Namespaces().Create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return namespace.Name, c.awaitAccount(ctx, namespace.Name)
}

// Namespace is [Cluster.NewNamespace] for a test. The namespace lasts as long
// as the cluster, since deleting it would cost more than most tests do.
func (c *Cluster) Namespace(tb testing.TB) string {
	tb.Helper()
	name, err := c.NewNamespace(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	return name
}

// Proxy is [Cluster.NewProxy] for a test, at whose end it is closed.
func (c *Cluster) Proxy(tb testing.TB) *Proxy {
	tb.Helper()
	p, err := c.NewProxy()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(p.Close)
	return p
}
