package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testminio"
)

const (
	// fewRuns is how many small runs the history has that a long one is compared with.
	fewRuns = 10
	// countAfter is how many small runs come before the stored objects are counted.
	countAfter = 100
)

// sharedState is an empty state that blank machines can reach.
type sharedState struct {
	// join returns the variables that lead a program at a site to the state.
	join func(at *site) ([]string, error)
	// objects counts what is stored.
	objects func(ctx context.Context) (int, error)
}

// stateKind makes states of one scheme.
type stateKind struct {
	scheme string
	make   func(*bench, context.Context) (sharedState, error)
}

var (
	inCluster = stateKind{"kube://", (*bench).stateInCluster}
	inS3      = stateKind{"s3://", (*bench).stateInS3}
)

func (b *bench) stateInCluster(ctx context.Context) (sharedState, error) {
	namespace, err := b.cluster.NewNamespace(ctx)
	// With no key given, a run fetches the one that the cluster keeps.
	join := func(*site) ([]string, error) { return []string{"RECKON_STATE=kube://" + namespace, "RECKON_KEY="}, nil }
	objects := func(ctx context.Context) (int, error) {
		secrets, err := b.cluster.Client.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return 0, err
		}
		leases, err := b.cluster.Client.CoordinationV1().Leases(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return 0, err
		}
		return len(secrets.Items) + len(leases.Items), nil
	}
	return sharedState{join: join, objects: objects}, err
}

func (b *bench) stateInS3(ctx context.Context) (sharedState, error) {
	if b.minio == nil {
		server, err := testminio.Start(ctx)
		if err != nil {
			return sharedState{}, err
		}
		b.minio = server
		b.cleanups = append(b.cleanups, server.Stop)
	}
	bucket, err := b.minio.NewBucket(ctx)
	join := func(at *site) ([]string, error) {
		env := append(b.minio.Env(), "RECKON_STATE=s3://"+bucket+"/bench")
		if !at.counted {
			return env, nil
		}
		proxy, err := b.countingProxy(at, b.minio.URL)
		return append(env, "AWS_ENDPOINT_URL="+proxy), err
	}
	objects := func(ctx context.Context) (int, error) {
		listed, err := b.minio.Client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &bucket})
		if err != nil {
			return 0, err
		}
		return len(listed.Contents), nil
	}
	return sharedState{join: join, objects: objects}, err
}

// countingProxy returns the URL of a proxy that counts and slows requests as the
// cluster's proxy does at that site.
func (b *bench) countingProxy(at *site, server string) (string, error) {
	target, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: 32}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		at.otherRequests.Add(1)
		time.Sleep(at.latency)
		forward.ServeHTTP(w, r)
	}))
	b.cleanups = append(b.cleanups, proxy.Close)
	return proxy.URL, nil
}

// blank gives the site's programs a home folder that holds nothing.
func (s *site) blank() error {
	home, err := os.MkdirTemp(s.dir, "home-")
	s.env = append(s.env, "HOME="+home)
	return err
}

// stateSuite compares blank machines that share a state with a machine that keeps its own.
func (b *bench) stateSuite(latency time.Duration) suite {
	s := suite{title: fmt.Sprintf("%d ConfigMaps of 1 KiB, from a blank machine each time", b.objects), latency: latency}
	s.contenders = []contender{configMaps(b.reckonWith(), "(folder)", b.objects), b.fromBlank(inCluster), b.fromBlank(inS3)}
	if latency > 0 {
		s.title += fmt.Sprintf(", with %v added to each round trip", latency)
	} else {
		s.contenders = append(s.contenders, configMaps(deployer{"helm", helm}, "", b.objects))
	}
	return s
}

func (b *bench) fromBlank(kind stateKind) contender {
	plain := configMaps(b.reckonWith(), kind.scheme, b.objects)
	return contender{tool: plain.tool, variant: plain.variant, steps: func(at *site) ([]step, error) {
		state, err := kind.make(b, context.Background())
		if err != nil {
			return nil, err
		}
		env, err := state.join(at)
		if err != nil {
			return nil, err
		}
		at.env = append(at.env, env...)
		steps, err := plain.steps(at)
		for i := range steps {
			steps[i].blank = true
		}
		return steps, err
	}}
}

// runsSuite compares a blank machine's no-op after a few small runs and after many.
func (b *bench) runsSuite(kind stateKind) suite {
	s := suite{title: fmt.Sprintf("%d ConfigMaps of 1 KiB in %s, after runs that each changed one", b.objects, kind.scheme), notes: new([]string)}
	for _, runs := range []int{fewRuns, b.runs} {
		stack := &agedStack{bench: b, kind: kind, runs: runs, notes: s.notes}
		s.contenders = append(s.contenders, contender{tool: "reckon", variant: fmt.Sprintf("(%d runs)", runs), steps: stack.steps})
	}
	return s
}

// agedStack is a stack that is made and changed once, for all passes.
type agedStack struct {
	bench *bench
	kind  stateKind
	runs  int
	notes *[]string

	once      sync.Once
	failure   error
	state     sharedState
	namespace string
}

func (a *agedStack) apply() []string {
	return []string{a.bench.reckon, "apply", "-y", "-s", "aged", "-n", a.namespace, "-f", restFile}
}

func (a *agedStack) writeInput(at *site, run int) error {
	return at.writeManifests(nil, configMapFile(a.bench.objects, fmt.Sprint("run-", run), "a"))
}

func (a *agedStack) steps(at *site) ([]step, error) {
	a.once.Do(func() { a.failure = a.age(context.Background(), at) })
	if a.failure != nil {
		return nil, a.failure
	}
	env, err := a.state.join(at)
	if err != nil {
		return nil, err
	}
	at.env = append(at.env, env...)
	at.namespace = a.namespace
	check := func(ctx context.Context) error {
		want := map[string]int{fmt.Sprint("run-", a.runs): 1}
		if a.bench.objects > 1 {
			want["a"] = a.bench.objects - 1
		}
		return at.checkRevisions(ctx, want)
	}
	return []step{{name: noChange, blank: true, commands: [][]string{a.apply()}, check: check}}, a.writeInput(at, a.runs)
}

// age makes the runs at a site of its own, which no proxy counts.
func (a *agedStack) age(ctx context.Context, pass *site) (err error) {
	a.namespace = pass.namespace
	a.state, err = a.kind.make(a.bench, ctx)
	if err != nil {
		return err
	}
	at := &site{dir: filepath.Join(pass.dir, "aging")}
	kubeconfig := filepath.Join(at.dir, "kubeconfig")
	if err := testcluster.WriteKubeconfig(kubeconfig, pass.cluster.Config, a.namespace); err != nil {
		return err
	}
	env, err := a.state.join(at)
	if err != nil {
		return err
	}
	at.env = slices.Concat(pass.env, env, []string{"KUBECONFIG=" + kubeconfig})
	for run := range 1 + a.runs {
		if err := a.writeInput(at, run); err != nil {
			return err
		}
		if _, err := at.output(ctx, a.apply()...); err != nil {
			return err
		}
		if run != countAfter && run != a.runs {
			continue
		}
		stored, err := a.state.objects(ctx)
		if err != nil {
			return err
		}
		*a.notes = append(*a.notes, fmt.Sprintf("After the create and %d small runs, %d objects are stored.", run, stored))
	}
	return nil
}
