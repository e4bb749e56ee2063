package kubernetes_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal/resource"
)

// servedWebhook returns a webhook that fails closed on Deployments and Pods, with its server.
func (s *stack) servedWebhook(tag string) []spec.Resource {
	return []spec.Resource{
		s.object(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS},
			webhooks: [{name: check.example.com, sideEffects: None, admissionReviewVersions: [v1],
				namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}, clientConfig: {service: {namespace: NS, name: server}},
				rules: [{operations: [CREATE], apiGroups: ["", apps], apiVersions: [v1], resources: [pods, deployments, replicasets]}]}]}`),
		s.object(`{apiVersion: v1, kind: Service, metadata: {name: server}, spec: {selector: {app: server}, ports: [{port: 443}]}}`),
		s.object(workload("Deployment", "server", tag, "replicas: 3")),
	}
}

func TestAWebhookComesAfterThePodsThatServeIt(t *testing.T) {
	s := newStack(t)
	s.apply(s.servedWebhook("ready")...)
	s.equal(s.live("apps/deployments/server", "status.availableReplicas"), 3)
	writes := s.proxy.Writes()
	s.contains(fmt.Sprint(writes[len(writes)-1]), "validatingwebhookconfigurations")
}

func TestAWebhookIsMadeForAServerThatNeedsItToBecomeReady(t *testing.T) {
	s := newStack(t)
	s.options.NoWait = true
	s.apply(s.servedWebhook("unready")...)
	s.contains(s.output(), "its server server to start")
	s.equal(s.live("apps/deployments/server", "status.replicas"), 3)
	s.equal(s.live("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/NS", "kind"), "ValidatingWebhookConfiguration")
}

func TestWhatBearsOnAWorkloadWithoutBeingNamedComesFirst(t *testing.T) {
	s := newStack(t)
	s.options.NoWait = true
	s.apply(s.object(widgets(anySchema, "v1")))
	// A slow write shows whether the later ones wait for it.
	var mu sync.Mutex
	var landed []string
	s.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if !r.IsWrite() {
			return testcluster.Fault{}
		}
		if strings.Contains(r.Path, "limitranges") || strings.Contains(r.Path, "services") {
			time.Sleep(300 * time.Millisecond)
		}
		return testcluster.Fault{After: func() {
			mu.Lock()
			defer mu.Unlock()
			landed = append(landed, path.Base(path.Dir(r.Path)))
		}}
	})
	s.apply(s.object(widgets(anySchema, "v1")),
		s.object(`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}}`),
		s.object(job("name: once", "v1", "")),
		s.object(workload("Deployment", "web", "ready", "")),
		s.object(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`),
		s.object(configMap("read-at-start", "")),
		s.object(`{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, default: {memory: 64Mi}}]}}`),
		s.object(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {secrets: "9"}}}`),
		s.object(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}`))
	slices.Sort(landed[:3])
	s.equal(landed, "[limitranges networkpolicies resourcequotas configmaps services deployments jobs widgets]")
}

func TestAStepThatWaitsForAWorkloadDoesNotHoldBackWhatThatMayNeed(t *testing.T) {
	s := newStack(t)
	server := s.object(workload("StatefulSet", "db", "unready", ""))
	migration := s.object(job("name: migrate", "v1", ""))
	migration.DependsOn = []spec.Dependency{{ID: server.ID}}
	// The Widget stands for a certificate, without which the server never becomes ready.
	all := []spec.Resource{server, migration, s.object(widgets(anySchema, "v1")), s.object(`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}}`)}
	s.must(s.during(s.wanting(all...), "replicas to be", func() {
		s.until("the Widget is made", func() bool {
			return s.live("/apis/NS.example.com/v1/namespaces/NS/widgets/w", "kind") != nil && s.live("pods/db-0", "kind") != nil
		})
		s.edit("pods/db-0", "test", "{metadata: {annotations: {"+testcluster.BehaviorAnnotation+": ready}}}")
	}))
}

func TestARunThatChangesSomethingChecksItsCreatesFirst(t *testing.T) {
	s := newStack(t)
	s.options.Thorough = false
	s.options.NoWait = true
	old := s.object(configMap("a", "v: one"))
	frozen := s.object(job("name: once", "v1", "suspend: true"))
	s.apply(old, frozen)
	s.proxy.Reset()

	// No schema can tell that these are wrong.
	invalid := s.object(workload("Deployment", "negative", "ready", "replicas: -1"))
	hook := func(stage resource.Stage, spec string) spec.Resource {
		return s.object(job("name: hook", "v1", spec), resource.Rules{Hook: &resource.Hook{Moments: []resource.Moment{{Stage: stage, Occasion: resource.Upgrade}}}})
	}
	changed := s.object(configMap("a", "v: two"))
	for _, input := range [][]spec.Resource{
		{changed, frozen, invalid},
		{frozen, invalid},
		{old, frozen, hook(resource.Pre, ""), invalid},
		{changed, frozen, hook(resource.Post, "parallelism: -1")},
	} {
		s.fails(s.wanting(input...), "Invalid value: -1")
	}
	s.options.Replace = []string{"job.batch/*"}
	s.fails(s.wanting(old, s.object(job("name: once", "v1", "completions: -1"))), "Invalid value: -1")
	s.equal(s.proxy.Writes(), "[]")
}

func TestACreateThatTheSameRunMakesRoomForIsNotRefused(t *testing.T) {
	s := newStack(t)
	quota := func(secrets int) spec.Resource {
		return s.object(fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {secrets: "%d"}}}`, secrets))
	}
	secret := s.object("{apiVersion: v1, kind: Secret, metadata: {name: s}}")
	s.apply(quota(0))
	s.until("the quota is counted", func() bool { return s.live("resourcequotas/quota", "status.used") != nil })
	s.fails(s.wanting(quota(0), secret), "exceeded quota")
	s.apply(quota(1), secret)
}
