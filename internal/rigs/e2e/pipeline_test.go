//go:build unix

package e2e

import (
	"context"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"filippo.io/age"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testminio"
)

// pipeline is a stack whose every command runs on a blank machine.
type pipeline struct {
	t         *testing.T
	cluster   *testcluster.Cluster
	namespace string
	// token is that of a runner's kubeconfig, and env all else that it is given.
	token string
	env   []string
}

// pipelineMaker makes a pipeline whose state is in one kind of store.
type pipelineMaker func(*testing.T) *pipeline

// pipelineInCluster may write ConfigMaps in one namespace, and has exactly the Role
// of the manual in another.
func pipelineInCluster(t *testing.T) *pipeline {
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	stateNamespace := cluster.Namespace(t)
	manual, err := os.ReadFile(filepath.Join(repoRoot, "docs", "state.md"))
	if err != nil {
		t.Fatal(err)
	}
	var role rbacv1.Role
	if err := yaml.Unmarshal(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1], &role); err != nil {
		t.Fatal(err)
	}
	account, err := clientcmd.BuildConfigFromFlags("", cluster.KubeconfigWith(t, map[string][]rbacv1.PolicyRule{
		stateNamespace: role.Rules,
		namespace:      {{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}}},
		// Each runner has a proxy of its own, so the runtime cannot know the cluster by its address.
		"kube-system": {{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}}},
	}))
	if err != nil {
		t.Fatal(err)
	}
	return &pipeline{t: t, cluster: cluster, namespace: namespace, token: account.BearerToken, env: []string{"RECKON_STATE=kube://" + stateNamespace}}
}

func pipelineInS3(t *testing.T) *pipeline {
	cluster := testcluster.Shared(t)
	server := testminio.Shared(t)
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	env := append(server.Env(), "RECKON_STATE=s3://"+server.Bucket(t)+"/ci", "RECKON_KEY="+key.String())
	return &pipeline{t: t, cluster: cluster, namespace: cluster.Namespace(t), token: cluster.Config.BearerToken, env: env}
}

// runner returns a machine that has never run anything.
func (p *pipeline) runner() *user {
	u := newUser(p.t)
	u.cluster = p.cluster
	u.proxy = p.cluster.Proxy(p.t)
	u.namespace = p.namespace
	u.env = append(u.env, p.env...)
	u.setenv("RECKON_STACK", fleetStack)
	config := rest.CopyConfig(u.proxy.Config)
	config.BearerToken = p.token
	u.check(testcluster.WriteKubeconfig(filepath.Join(u.home, "kubeconfig"), config, u.namespace))
	return u
}

// usesS3 reports whether the state is in S3.
func (p *pipeline) usesS3() bool { return strings.Contains(strings.Join(p.env, " "), "s3://") }

// startStruckAt starts a runner, and calls strike at its nth write to the cluster or
// to the state. With landed, that write has been carried out by then.
func (p *pipeline) startStruckAt(n int, landed bool, strike func(*process), args func(*user) []string) *process {
	u := p.runner()
	var running *process
	var writes atomic.Int64
	started := make(chan struct{})
	defer close(started)
	isTheOne := func() bool { return writes.Add(1) == int64(n) }
	strikeNow := func() {
		<-started
		strike(running)
	}
	u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		switch {
		case !r.IsWrite() || !isTheOne():
			return testcluster.Fault{}
		case landed:
			return testcluster.Fault{After: strikeNow}
		}
		strikeNow()
		return refusal
	})
	if p.usesS3() {
		u.setenv("AWS_ENDPOINT_URL", proxyToS3(p.t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodGet || !isTheOne() {
				forward.ServeHTTP(w, r)
				return
			}
			if landed {
				forward.ServeHTTP(httptest.NewRecorder(), r)
			}
			strikeNow()
			w.WriteHeader(http.StatusServiceUnavailable)
		}))
	}
	running = u.start(args(u)...)
	return running
}

// proxyToS3 returns the URL of a proxy to MinIO. A request that it has passed on runs
// to its end even if the client dies.
func proxyToS3(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, forward http.Handler)) string {
	target, err := url.Parse(testminio.Shared(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		handle(w, r.WithContext(ctx), forward)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// generated is a ConfigMap whose name the server makes up, so it could be made twice.
const generated = `{apiVersion: v1, kind: ConfigMap, metadata: {generateName: once-, labels: {fleet: x}}, data: {revision: a}}`

// towardsWithGenerated is [user.towards] with that object added to any input.
func towardsWithGenerated(want fleet, flags ...string) func(*user) []string {
	return func(u *user) []string {
		if len(want) == 0 {
			return u.towards(want, flags...)
		}
		return append(u.towards(want, flags...), "-f", u.write("generated.yaml", generated))
	}
}

// finish has a blank runner reach a fleet, and checks the cluster itself.
func (p *pipeline) finish(want fleet) {
	p.t.Helper()
	u := p.runner()
	before, uidsBefore := u.liveFleet()
	r := u.ok(towardsWithGenerated(want)(u)...)
	after, uidsAfter := u.liveFleet()
	made := len(after)
	maps.DeleteFunc(after, func(name, _ string) bool { return strings.HasPrefix(name, "once-") })
	if !maps.Equal(after, want) || made != len(want)+min(len(want), 1) {
		p.t.Fatalf("%v and %d generated objects exist, want %v, after %s", after, made-len(after), want, r)
	}
	for name, revision := range want {
		if before[name] == revision && uidsBefore[name] != uidsAfter[name] {
			p.t.Errorf("%s was made again by %s", name, r)
		}
	}
}
