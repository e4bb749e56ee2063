package kubernetes_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

func claim(name, class string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}}`, name, class)
}

func TestWaitsShareOneWatchForEachKind(t *testing.T) {
	s := newStack(t)
	all := []spec.Resource{
		s.object(workload("StatefulSet", "db", "ready", "replicas: 2")),
		s.object(workload("DaemonSet", "agent", "ready", "")),
		s.object(job("name: once", "complete", "")),
		s.object(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`),
		s.object(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NS}, provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer}`),
		s.object(claim("unused", "storageClassName: NS")),
	}
	for i := range 4 {
		all = append(all, s.object(workload("Deployment", fmt.Sprint("web", i), "ready", "")))
	}
	s.apply(all...)
	s.equal(s.live("apps/statefulsets/db", "status.readyReplicas"), 2)
	s.equal(s.live("apps/daemonsets/agent", "status.numberAvailable"), 1)
	s.equal(s.live("apps/deployments/web3", "status.availableReplicas"), 1)
	s.equal(s.live("batch/jobs/once", "status.succeeded"), 1)
	s.equal(len(object.List(s.live("services/web", "status.loadBalancer.ingress"))), 1)
	watched := map[string]bool{}
	for _, r := range s.requests(testcluster.Request.IsWatch) {
		if watched[r.Path] {
			t.Errorf("%s was watched twice", r.Path)
		}
		watched[r.Path] = true
	}

	s.proxy.Reset()
	s.settled(all...)
	s.equal(s.requests(func(r testcluster.Request) bool { return r.IsDryRun() && strings.HasPrefix(r.Path, "/apis/") }), "[]")
}

func TestACrashLoopFailsEarlyWithItsCauseAndAFixIsNotHeldUpByIt(t *testing.T) {
	s := newStack(t)
	crashing := s.object(workload("Deployment", "web", "crash", ""))
	crashing.Inputs = object.With(crashing.Inputs, "starting\nnoise\nno database", "spec", "template", "metadata", "annotations", testcluster.LogAnnotation)
	crashing.Rules.Logs = &resource.Logs{Filters: []resource.LogFilter{{Pattern: "^noise", Drop: true}}}
	working := s.object(workload("Deployment", "web", "ready", ""))
	s.apply(working)
	s.fails(s.wanting(crashing), "container main of Pod web-", "CrashLoopBackOff", "exited with code 1", "recent events:", "starting\n  no database")
	s.apply(working)
}

func TestAStatefulSetNamesTheBrokenPodThatHoldsUpItsFix(t *testing.T) {
	s := newStack(t)
	s.fails(s.wanting(s.object(workload("StatefulSet", "db", "crash", ""))), "CrashLoopBackOff")
	s.must(s.during(s.wanting(s.object(workload("StatefulSet", "db", "ready", ""))), "until it is ready or you delete it", func() {
		s.delete("pods/db-0")
	}))
	s.equal(s.live("pods/db-0", "spec.containers[0].image"), "app:ready")
}

func TestAPassedProgressDeadlineFailsTheWaitButNotTheWayBack(t *testing.T) {
	s := newStack(t)
	working := s.object(workload("Deployment", "web", "ready", ""))
	s.apply(working)
	s.fails(s.wanting(s.object(workload("Deployment", "web", "unready", "progressDeadlineSeconds: 1"))), "progress deadline has passed")
	s.apply(working)
}

func TestAPullErrorFailsEarly(t *testing.T) {
	s := newStack(t)
	rules := resource.Rules{Readiness: &resource.Readiness{FailuresPerReplica: new(0)}}
	s.fails(s.wanting(s.object(workload("StatefulSet", "db", "pull-error", ""), rules)), "Pod db-0 is in ImagePullBackOff for the image app:pull-error")
}

func TestAThrottledPullIsWaitedOut(t *testing.T) {
	s := newStack(t)
	rules := resource.Rules{Readiness: &resource.Readiness{FailuresPerReplica: new(0)}}
	s.must(s.during(s.wanting(s.object(workload("StatefulSet", "db", "throttled", ""), rules)), "pull QPS exceeded", func() {
		s.edit("pods/db-0", "test", "{metadata: {annotations: {"+testcluster.BehaviorAnnotation+": ready}}}")
	}))
}

func TestAnEarlierDeadlineDoesNotFailTheFixOfARecreateDeployment(t *testing.T) {
	s := newStack(t)
	s.fails(s.wanting(s.object(workload("Deployment", "web", "unready", "strategy: {type: Recreate}, progressDeadlineSeconds: 1"))), "deadline has passed")
	s.apply(s.object(workload("Deployment", "web", "ready", "strategy: {type: Recreate}")))
	s.equal(s.live("apps/deployments/web", "status.availableReplicas"), 1)
}

func TestAnEvictedPodDoesNotFailAScaleUp(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(workload("Deployment", "web", "slow", "replicas: 1")))
	s.edit(s.path(fmt.Sprint("pods/", s.live("pods", "items[0].metadata.name")))+"/status", "kubelet", `{status: {phase: Failed, reason: Evicted,
		containerStatuses: [{name: main, image: app, imageID: "", ready: false, restartCount: 2, state: {terminated: {exitCode: 137}}}]}}`)
	s.apply(s.object(workload("Deployment", "web", "slow", "replicas: 2")))
	s.equal(s.live("apps/deployments/web", "status.availableReplicas"), 2)
}

func TestAFailureShowsOnlyTheEventsOfItsOwnRollout(t *testing.T) {
	s := newStack(t)
	rules := resource.Rules{Readiness: &resource.Readiness{Ready: `self.data.phase == "up"`, Failed: `self.data.phase == "broken"`}}
	s.apply(s.object(configMap("a", "phase: up"), rules))
	for name, at := range map[string]time.Time{"earlier": time.Now().Add(-time.Hour), "current": time.Now().Add(time.Hour)} {
		s.create("events", "", fmt.Sprintf(`{metadata: {name: %s}, message: the %[1]s event, lastTimestamp: %q,
			involvedObject: {kind: ConfigMap, namespace: NS, name: a, uid: %q}}`, name, at.Format(time.RFC3339), s.live("configmaps/a", "metadata.uid")))
	}
	for range 2 { // The second run only waits.
		failure := s.fails(s.wanting(s.object(configMap("a", "phase: broken"), rules)), "its failure rule holds", "the current event")
		s.equal(strings.Contains(failure, "the earlier event"), false)
	}
}

func TestALookShowsThatAnUnreadyObjectHasComeThrough(t *testing.T) {
	s := newStack(t)
	env := runtimetest.Env(t)
	o := s.made(env, workload("Deployment", "web", "ready", ""))
	o.Status = resource.Unready
	rt := s.runtime(env)
	s.until("a look shows it ready", func() bool {
		lives, err := rt.Observe(t.Context(), []runtimes.Probe{{Instance: o, Why: runtimes.Recorded}})
		s.must(err)
		return lives[0].Status == resource.Ready
	})
}

func TestATimeoutSaysWhatItWasWaitingFor(t *testing.T) {
	s := newStack(t)
	stuck := `{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {testcluster/behavior: pending}}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`
	s.fails(s.wanting(s.object(stuck, resource.Rules{Timeout: time.Second})), "timeout of 1s passed", "its load balancer to get an address")
	s.fails(s.wanting(s.object(stuck, resource.Rules{Readiness: &resource.Readiness{NoActivity: time.Second}})), "nothing has happened for 1s")
}

func TestAFailedJobIsRunAgainByTheNextApply(t *testing.T) {
	s := newStack(t)
	r := s.object(job("name: migrate", "fail", ""))
	s.fails(s.wanting(r), "BackoffLimitExceeded", "exited with code 1", "last log lines of migrate-")
	s.equal(s.plan(r).Steps[0].Action, plan.Replace)
}

func TestAJobGetsItsTimeToLiveLastAndMayThenVanish(t *testing.T) {
	s := newStack(t)
	r := s.object(job("name: once", "v1", "ttlSecondsAfterFinished: 0"), resource.Rules{Logs: &resource.Logs{Follow: true}})
	s.apply(r)
	writes := s.requests(func(r testcluster.Request) bool { return r.IsWrite() && r.Method == http.MethodPatch })
	if len(writes) != 2 || strings.Contains(string(writes[0].Body), "ttlSeconds") || !strings.Contains(string(writes[1].Body), "ttlSeconds") {
		t.Errorf("want a write without the time to live and then one with it, got %s", writes)
	}
	s.contains(s.output(), "/main: ")
	s.until("the Job expires", func() bool { return s.live("batch/jobs/once", "kind") == nil })
	s.settled(r)
	s.equal(s.apply(s.object(job("name: once", "v2", ""))).Steps[0].Action, plan.Replace)
	s.equal(s.live("batch/jobs/once", "status.succeeded"), 1)
}

func TestACELRuleJudgesAnObjectThroughBrokenWatches(t *testing.T) {
	s := newStack(t)
	var watches atomic.Int32
	faults := []int{http.StatusGone, http.StatusServiceUnavailable, http.StatusUnauthorized}
	s.proxy.Intercept(func(r testcluster.Request) (f testcluster.Fault) {
		if r.IsWatch() {
			if n := int(watches.Add(1)); n <= len(faults) {
				f.Status = faults[n-1]
			}
		}
		return f
	})
	rules := resource.Rules{Readiness: &resource.Readiness{Ready: `self.data.phase == "up"`, Failed: `self.data.phase == "broken"`}}
	r := s.object(configMap("a", "size: small"), rules)
	err := s.during(s.wanting(r), "no such key: phase", func() {
		s.until("a watch gets through", func() bool { return int(watches.Load()) > len(faults) })
		s.edit("configmaps/a", "a-controller", "{data: {phase: broken}}")
	})
	s.contains(fmt.Sprint(err), "its failure rule holds")
	s.edit("configmaps/a", "a-controller", "{data: {phase: up}}")
	s.apply(r)
}

func TestEventsAreShownOnceEachWhenTheRulesAskForThem(t *testing.T) {
	s := newStack(t)
	r := s.object(configMap("a", ""), resource.Rules{Logs: &resource.Logs{Events: true}, Readiness: &resource.Readiness{Ready: "has(self.data)"}})
	s.must(s.during(s.wanting(r), "has(self.data)", func() {
		uid := s.live("configmaps/a", "metadata.uid")
		for i, subject := range []any{"the-uid-of-another", uid, uid} {
			s.create("events", "", fmt.Sprintf(`{metadata: {name: e%d}, reason: Filling, message: step %[1]d,
				involvedObject: {kind: ConfigMap, namespace: NS, name: a, uid: "%s"}}`, i, subject))
			s.until("the event is shown", func() bool {
				return i == 0 || strings.Contains(s.output(), fmt.Sprint("Filling configmap/a: step ", i))
			})
		}
		s.edit("configmaps/a", "a-controller", "{data: {a: b}}")
	}))
	s.equal(strings.Count(s.output(), "Filling"), 2)
}

func TestAnObjectThatSomeoneElseMakesIsOnlyAwaited(t *testing.T) {
	s := newStack(t)
	all := []spec.Resource{
		s.object(configMap("theirs", ""), resource.Rules{ReadOnly: true}),
		s.object(configMap("ours", `copy: "${reckon:configmap-theirs.data.host}"`)),
	}
	s.must(s.during(s.wanting(all...), "someone else to create it", func() { s.create("configmaps", "them", configMap("theirs", "host: db")) }))
	s.equal(s.live("configmaps/ours", "data.copy"), "db")
	s.settled(all...)
	s.destroy()
	s.equal(s.live("configmaps/theirs", "data.host"), "db")
}

func TestADeleteThatHangsNamesTheFinalizerAndLeavesIt(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(configMap("a", "")))
	s.edit("configmaps/a", "a-controller", "{metadata: {finalizers: [example.com/hold]}}")
	s.must(s.during(s.nothing, "finalizer example.com/hold", func() {
		s.equal(s.live("configmaps/a", "metadata.finalizers"), "[example.com/hold]")
		s.edit("configmaps/a", "a-controller", "{metadata: {finalizers: null}}")
	}))
}

func TestCustomObjectsGoBeforeWhatMayRunTheirController(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(widgets(anySchema, "v1")), s.object(workload("Deployment", "operator", "ready", "replicas: 0")),
		s.object(`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w, finalizers: [example.com/hold]}}`))
	s.must(s.during(s.nothing, "finalizer example.com/hold", func() {
		s.equal(s.live("apps/deployments/operator", "kind"), "Deployment")
		s.edit("/apis/NS.example.com/v1/namespaces/NS/widgets/w", "a-controller", "{metadata: {finalizers: null}}")
	}))
}

func TestANamespaceOrCRDThatHoldsMoreIsNotPruned(t *testing.T) {
	s := newStack(t)
	inside := s.object(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: NS-inner}, automountServiceAccountToken: false}`)
	s.apply(s.object(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-inner}}`), inside, s.object(widgets(anySchema, "v1")),
		s.object(`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS-inner}, spec: {selector: {app: web}, ports: [{port: 80}]}}`))
	s.fails(s.wanting(inside), "serviceaccount/"+s.namespace+"-inner/default, which the stack keeps")

	s.create("/api/v1/namespaces/NS-inner/configmaps", "someone", configMap("theirs", ""))
	s.create("/api/v1/namespaces/NS-inner/secrets", "someone", "{metadata: {name: theirs}}")
	s.send("PATCH", "/apis/NS.example.com/v1/namespaces/NS/widgets/theirs", "application/apply-patch+yaml", "someone",
		`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: theirs}}`)
	s.fails(s.nothing, fmt.Sprintf("also delete configmap/%s-inner/theirs, secret/%[1]s-inner/theirs, which the stack does not own", s.namespace),
		fmt.Sprintf("also delete widget.%s.example.com/%[1]s/theirs,", s.namespace))
}
