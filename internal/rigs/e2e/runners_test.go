//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// allAtOnce runs subtests together, whatever -parallel allows. These mostly wait for leases.
func allAtOnce[T any](t *testing.T, cases map[string]T, run func(*testing.T, T)) {
	var all sync.WaitGroup
	for name, c := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { run(t, c) }) })
	}
	all.Wait()
}

var stores = map[string]pipelineMaker{"kube": pipelineInCluster, "s3": pipelineInS3}

func TestBlankRunners(t *testing.T) {
	t.Parallel()
	allAtOnce(t, map[string]func(*testing.T, pipelineMaker){
		"a killed run is finished":                func(t *testing.T, newPipeline pipelineMaker) { killRunners(t, newPipeline, 2, 1) },
		"a paused run adds nothing after a merge": pauseARunner,
		"ten that race leave one whole history":   raceTenRunners,
		"an object of a mebibyte is deployed":     deployAMebibyte,
		"a no-op takes at most 25 requests":       countANoOp,
		"watch, the page and events follow them":  followRunners,
	}, func(t *testing.T, test func(*testing.T, pipelineMaker)) { allAtOnce(t, stores, test) })
}

func TestSoakOfKillsOnBlankRunners(t *testing.T) {
	if !testenv.Soak() {
		t.Skip("it takes minutes; set RECKON_SOAK=1")
	}
	allAtOnce(t, stores, func(t *testing.T, newPipeline pipelineMaker) { killRunners(t, newPipeline, 10, 10) })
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

// killRunners strikes at writes, whether of a step, a segment, a merge or the lease.
func killRunners(t *testing.T, newPipeline pipelineMaker, stacks uint64, killsEach int) {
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
}

func pauseARunner(t *testing.T, newPipeline pipelineMaker) {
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
}

func raceTenRunners(t *testing.T, newPipeline pipelineMaker) {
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
}

func deployAMebibyte(t *testing.T, newPipeline pipelineMaker) {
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
}

func countANoOp(t *testing.T, newPipeline pipelineMaker) {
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
}

func followRunners(t *testing.T, newPipeline pipelineMaker) {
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
}
