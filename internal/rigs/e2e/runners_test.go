//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testminio"
)

// pipeline is a stack whose every command runs on a blank machine.
type pipeline struct {
	t         *testing.T
	cluster   *testcluster.Cluster
	namespace string
	// env is all that a runner is given, beside its kubeconfig.
	env []string
}

// onEachStore runs a test with the state in the cluster, and again with it in S3. They
// mostly wait for leases, so they run together whatever -parallel allows.
func onEachStore(t *testing.T, test func(t *testing.T, newPipeline func(*testing.T) *pipeline)) {
	t.Parallel()
	var both sync.WaitGroup
	defer both.Wait()
	for name, stateOf := range map[string]func(*testing.T) []string{"kube": stateInCluster, "s3": stateInS3} {
		both.Go(func() {
			t.Run(name, func(t *testing.T) {
				test(t, func(t *testing.T) *pipeline {
					cluster := testcluster.Shared(t)
					return &pipeline{t: t, cluster: cluster, namespace: cluster.Namespace(t), env: append(stateOf(t), "RECKON_STACK="+fleetStack)}
				})
			})
		})
	}
}

func stateInCluster(t *testing.T) []string {
	return []string{"RECKON_STATE=kube://" + testcluster.Shared(t).Namespace(t)}
}

func stateInS3(t *testing.T) []string {
	server := testminio.Shared(t)
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return append(server.Env(), "RECKON_STATE=s3://"+server.Bucket(t)+"/ci", "RECKON_KEY="+key.String())
}

// runner returns a machine that has never run anything.
func (p *pipeline) runner() *user {
	u := newUser(p.t)
	u.cluster = p.cluster
	u.proxy = p.cluster.Proxy(p.t)
	u.namespace = p.namespace
	u.env = append(u.env, p.env...)
	u.check(testcluster.WriteKubeconfig(filepath.Join(u.home, "kubeconfig"), u.proxy.Config, u.namespace))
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

func randomFleet(random *rand.Rand) fleet {
	if random.IntN(8) == 0 {
		return nil
	}
	want := fleet{"map-always": "a"}
	for _, name := range slices.Sorted(maps.Keys(fleetOf("map", 0, 8, "").and(fleetOf("fixed", 0, 2, "")))) {
		revision := []string{"", "a", "b"}[random.IntN(3)]
		if revision != "" {
			want[name] = revision
		}
	}
	return want
}

// Each kill strikes a write, whether of a step, a segment, a merge or the lease.
func TestSoakOfKillsOnBlankRunners(t *testing.T) {
	stacks, killsEach := uint64(2), 1
	if testenv.Soak() {
		stacks, killsEach = 10, 10
	}
	onEachStore(t, func(t *testing.T, newPipeline func(*testing.T) *pipeline) {
		var kills, recovered atomic.Int64
		var all sync.WaitGroup
		for seed := *soakSeed; seed < *soakSeed+stacks; seed++ {
			all.Go(func() {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					p := newPipeline(t)
					random := rand.New(rand.NewPCG(seed, 1))
					for left := killsEach; left > 0; {
						want := randomFleet(random)
						doomed := p.startStruckAt(1+random.IntN(30), random.IntN(2) == 0, (*process).kill, towardsWithGenerated(want, "--parallel=3"))
						if doomed.wait().code == 0 {
							continue
						}
						doomed.exits(-1)
						doomed.u.proxy.Drain()
						left--
						kills.Add(1)
						// The next job may bring another input, and then must clear up after this one.
						if random.IntN(2) == 0 {
							want = randomFleet(random)
						}
						p.finish(want)
					}
					p.finish(fleet{"map-always": "a"})
					p.finish(nil)
					last := p.runner()
					last.ok("verify")
					recovered.Add(int64(strings.Count(last.ok("history", "--limit", "1000").stdout, "interrupted")))
				})
			})
		}
		all.Wait()
		t.Logf("%d kills, of which %d cut a run off between its first entry and its last", kills.Load(), recovered.Load())
	})
}

func TestAPausedRunnerWakesAfterItsSegmentsWereMergedAndAddsNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, newPipeline func(*testing.T) *pipeline) {
		p := newPipeline(t)
		want := fleetOf("map", 0, 30, "a")
		var stopped atomic.Bool
		paused := p.startStruckAt(20, true, func(running *process) {
			running.signal(syscall.SIGSTOP)
			stopped.Store(true)
		}, towardsWithGenerated(want, "--parallel=2"))
		paused.u.until("the runner is paused", func() bool { return stopped.Load() || paused.ended() })
		p.finish(want)

		reader := p.runner()
		before := reader.ok("export", "-").stdout
		paused.signal(syscall.SIGCONT)
		paused.exits(1).mustSay(t, "this run lost its lease")
		if reader.ok("export", "-").stdout != before {
			t.Error("the paused run added to the journal")
		}
		p.finish(nil)
		reader.ok("verify")
	})
}

func TestTenRacingRunnersLeaveOneWholeHistory(t *testing.T) {
	onEachStore(t, func(t *testing.T, newPipeline func(*testing.T) *pipeline) {
		p := newPipeline(t)
		var racing []*process
		for i := range 10 {
			u := p.runner()
			own := fleet{"map-shared": fmt.Sprint(i), fmt.Sprint("map-", i): "a"}
			racing = append(racing, u.start(u.towards(own, "--lock-timeout", "10m", "--operator", fmt.Sprint("runner-", i))...))
		}
		for _, running := range racing {
			running.exits(0)
		}
		u := p.runner()
		u.ok("verify")
		history := u.ok("history").stdout
		for i := range racing {
			if strings.Count(history, fmt.Sprint("runner-", i)) != 1 {
				t.Errorf("runner %d is not in the history once:\n%s", i, history)
			}
		}
		live, _ := u.liveFleet()
		winner := live["map-shared"]
		if !maps.Equal(live, fleet{"map-shared": winner, "map-" + winner: "a"}) || strings.Count(history, "succeeded") != len(racing) {
			t.Errorf("%v exist, after:\n%s", live, history)
		}
	})
}

func TestAnObjectOfAMebibyteIsDeployedFromBlankRunners(t *testing.T) {
	onEachStore(t, func(t *testing.T, newPipeline func(*testing.T) *pipeline) {
		p := newPipeline(t)
		// Random text hardly compresses, so its entry is above any Secret's limit.
		noise := make([]byte, 1<<20-len("revision"))
		random := rand.New(rand.NewPCG(1, 1))
		for i := range noise {
			noise[i] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"[random.IntN(64)]
		}
		large := fleet{"map-large": string(noise), "map-twin": strings.ToUpper(string(noise))}
		u := p.runner()
		u.ok(u.towards(large)...)
		if live, _ := u.liveFleet(); !maps.Equal(live, large) {
			t.Error("the objects are not as they were written")
		}
		u = p.runner()
		u.ok(u.towards(large)...).mustSay(t, "2 unchanged")
		u.ok("verify")
	})
}

func TestANoOpFromABlankRunnerTakesAtMost25Requests(t *testing.T) {
	onEachStore(t, func(t *testing.T, newPipeline func(*testing.T) *pipeline) {
		p := newPipeline(t)
		want := fleetOf("map", 0, 110, "a") // That is enough for a stored checkpoint.
		u := p.runner()
		u.ok(u.towards(want)...)

		u = p.runner()
		var mu sync.Mutex
		var requests []string
		if p.usesS3() {
			u.setenv("AWS_ENDPOINT_URL", proxyToS3(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				mu.Lock()
				requests = append(requests, r.Method+" "+r.URL.Path)
				mu.Unlock()
				forward.ServeHTTP(w, r)
			}))
		}
		u.ok(u.towards(want)...).mustSay(t, "110 unchanged")
		mu.Lock()
		defer mu.Unlock()
		for _, r := range u.proxy.Requests() {
			requests = append(requests, r.Method+" "+r.Path)
		}
		// The lease is taken and given up. How often it is renewed depends on the machine.
		others := slices.DeleteFunc(requests, func(r string) bool { return strings.HasPrefix(r, "PUT ") && strings.Contains(r, "/lease") })
		t.Log(len(others)+2, "requests")
		if len(others)+2 > 25 {
			t.Errorf("beside those of the lease, the requests were:\n%s", strings.Join(others, "\n"))
		}
	})
}

func TestWatchAndThePageFollowAStateOfEachStore(t *testing.T) {
	onEachStore(t, func(t *testing.T, newPipeline func(*testing.T) *pipeline) {
		p := newPipeline(t)
		p.finish(fleet{"map-0": "a"})
		watch := p.runner().start("watch", "--from", "start", "-o", "json")
		serve := p.runner().start("serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0", "-o", "json")
		serve.waitFor("}")
		var at struct{ URL, Web string }
		serve.u.check(json.Unmarshal([]byte(serve.sofar().stdout), &at))
		subscriber := p.runner().start("watch", "--nats", at.URL, "--from", "start", "-o", "json")

		u := p.runner()
		u.ok(u.towards(fleet{"map-later": "a"}, "--nats", at.URL)...)
		for _, follower := range []*process{watch, subscriber} {
			u.until("both runs have been shown", func() bool { return follower.ended() || strings.Count(follower.sofar().stdout, "run-finished") >= 2 })
			follower.waitFor("map-later")
		}
		response, err := http.Get(at.Web + "/api/v1/stacks")
		u.check(err)
		defer response.Body.Close()
		if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), `"`+fleetStack+`"`) {
			t.Errorf("the page's list is %s", page)
		}
	})
}
