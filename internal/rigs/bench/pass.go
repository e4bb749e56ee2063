package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"filippo.io/age"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testminio"
)

// bench is one run of the benchmark.
type bench struct {
	settings
	self     string // this program, for its helpers
	dir      string
	key      string
	cluster  *testcluster.Cluster
	minio    *testminio.Server
	cleanups []func()
}

func newBench(s settings) (*bench, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "reckon-bench-")
	return &bench{settings: s, self: self, dir: dir, key: identity.String()}, err
}

func (b *bench) close() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
	_ = os.RemoveAll(b.dir)
}

// result is what one contender's passes showed, by case.
type result struct {
	name     string
	cases    []string
	samples  map[string][]usage
	requests map[string][]int
	// failure is why a peer dropped out, after the cases that it has samples for.
	failure error
}

func (b *bench) runSuite(ctx context.Context, s suite) ([]*result, error) {
	contenders := slices.DeleteFunc(s.contenders, func(c contender) bool { return !b.tools.picks(c.tool) })
	results := make([]*result, len(contenders))
	for i, c := range contenders {
		results[i] = &result{name: c.String(), samples: map[string][]usage{}, requests: map[string][]int{}}
	}
	rounds := slices.Repeat([]round{{timed: true, counted: s.latency > 0}}, b.repeats)
	if s.latency == 0 && s.cluster != noCluster {
		rounds = slices.Insert(rounds, 0, round{counted: true})
	}
	for n, r := range rounds {
		for turn := range contenders {
			i := (turn + n) % len(contenders)
			fmt.Fprintf(os.Stderr, "%s: pass %d of %d: %s\n", s.title, n+1, len(rounds), contenders[i])
			err := b.pass(ctx, s, contenders[i], r, results[i])
			if err != nil && (ctx.Err() != nil || contenders[i].tool == "reckon" || contenders[i].tool == "floor") {
				return nil, fmt.Errorf("%s: %w", contenders[i], err)
			}
			if err != nil {
				results[i].failure = err
			}
		}
	}
	return results, nil
}

// round says what the passes of one turn of every contender are for.
type round struct{ timed, counted bool }

// site is where one pass happens.
type site struct {
	dir       string // the working folder, and the home folder of every program
	env       []string
	cluster   *testcluster.Cluster
	namespace string

	// counted says that requests go through proxies, which add the latency.
	counted bool
	latency time.Duration
	// otherRequests counts those that went to another server than the cluster's.
	otherRequests atomic.Int64
	// cleanups end what was started for this pass.
	cleanups []func()
}

func (s *site) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// stack returns a name that no other pass has.
func (s *site) stack() string { return filepath.Base(s.dir) }

func (s *site) write(name string, content []byte) error {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

func (b *bench) pass(ctx context.Context, s suite, c contender, r round, into *result) error {
	dir, err := os.MkdirTemp(b.dir, "pass-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	kubeconfig := filepath.Join(dir, "kubeconfig")
	at := &site{dir: dir, counted: r.counted, latency: s.latency, env: []string{
		"PATH=" + testenv.BinDir() + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + dir, "KUBECONFIG=" + kubeconfig, "RECKON_KEY=" + b.key,
	}}

	defer at.close()

	var proxy *testcluster.Proxy
	if s.cluster != noCluster {
		release, err := b.joinCluster(ctx, at, s.cluster)
		defer release()
		if err != nil {
			return err
		}
		config := at.cluster.Config
		if r.counted {
			if proxy, err = at.cluster.NewProxy(); err != nil {
				return err
			}
			defer proxy.Close()
			proxy.SetLatency(s.latency)
			config = proxy.Config
		}
		if err := testcluster.WriteKubeconfig(kubeconfig, config, at.namespace); err != nil {
			return err
		}
	}

	steps, err := c.steps(at)
	if err != nil {
		return err
	}
	steps = slices.DeleteFunc(steps, func(st step) bool { return st.name != create && !b.cases.picks(st.name) })
	into.cases = nil
	for _, st := range steps {
		into.cases = append(into.cases, st.name)
	}
	for _, st := range steps {
		used, err := b.runStep(ctx, at, st)
		if err != nil {
			return fmt.Errorf("%s: %w", st.name, err)
		}
		if r.timed {
			into.samples[st.name] = append(into.samples[st.name], used)
		}
		if proxy != nil {
			into.requests[st.name] = append(into.requests[st.name], len(proxy.Requests())+int(at.otherRequests.Swap(0)))
			proxy.Reset()
		}
	}
	return nil
}

// joinCluster gives the site a cluster and a namespace in it. The caller calls release even after an error.
func (b *bench) joinCluster(ctx context.Context, at *site, use clusterUse) (release func(), err error) {
	release = func() {}
	if at.cluster = b.cluster; use == clusterPerPass || b.cluster == nil {
		if at.cluster, err = testcluster.Start(ctx, testcluster.Options{Durable: true}); err != nil {
			return release, err
		}
		if use == clusterPerPass {
			release = at.cluster.Stop
		} else {
			b.cluster, b.cleanups = at.cluster, append(b.cleanups, at.cluster.Stop)
		}
	}
	at.namespace, err = at.cluster.NewNamespace(ctx)
	return release, err
}

func (b *bench) runStep(ctx context.Context, at *site, st step) (total usage, err error) {
	if st.blank {
		if err := at.blank(); err != nil {
			return total, err
		}
	}
	if st.before != nil {
		if err := st.before(); err != nil {
			return total, err
		}
	}
	for _, command := range st.commands {
		used, err := b.measure(ctx, at, command)
		if err != nil {
			return total, err
		}
		total.Wall += used.Wall
		total.CPU += used.CPU
		total.PeakBytes = max(total.PeakBytes, used.PeakBytes)
		total.OwnPeakBytes = max(total.OwnPeakBytes, used.OwnPeakBytes)
	}
	return total, st.check(ctx)
}
