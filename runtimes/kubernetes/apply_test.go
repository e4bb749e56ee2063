package kubernetes_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/snapshot"
)

func TestRequestsGrowWithWhatChanged(t *testing.T) {
	s := newStack(t)
	s.options.Thorough = false
	const n = 200
	var maps []spec.Resource
	for i := range n {
		maps = append(maps, s.object(configMap(fmt.Sprint("c", i), "a: b")))
	}
	costs := func(what string, want int, run func()) {
		t.Helper()
		s.proxy.Reset()
		if run(); len(s.proxy.Requests()) != want {
			t.Errorf("%s took %d requests, want %d; the first were %v", what, len(s.proxy.Requests()), want, s.proxy.Requests()[:5])
		}
	}
	const fixed = 5 // the cluster's identity, discovery twice, one list, and the user's identity
	costs("create", fixed+n, func() { s.apply(maps...) })
	costs("no change", fixed, func() { s.apply(maps...) })
	maps[7] = s.object(configMap("c7", "a: c"))
	costs("one change", fixed+2, func() { s.apply(maps...) })
	costs("destroy", fixed+n, s.destroy)
}

func TestAPreviewWritesNothingAndChecksCreates(t *testing.T) {
	s := newStack(t)
	s.plan(s.object(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-new}}`),
		s.object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NS-new}}`),
		s.object(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}`),
		s.object(`{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {serviceAccountName: runner, containers: [{name: a, image: a}]}}`))
	s.fails(s.wanting(
		s.object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NS-none}}`),
		s.object(workload("Deployment", "typo", "ready", "replikas: 2")),
		s.object(workload("Deployment", "negative", "ready", "replicas: -1")),
	), "-none does not exist", "spec.replikas: field not declared", "spec.replicas: Invalid value: -1")
	s.equal(s.requests(func(r testcluster.Request) bool { return r.IsWrite() && !strings.HasSuffix(r.Path, "reviews") }), "[]")
}

func TestACreateNeverOverwritesWhatAppearedSinceThePlan(t *testing.T) {
	s := newStack(t)
	s.fails(func(opened *engine.Stack) (*engine.Plan, error) {
		defer s.create("configmaps", "someone", configMap("a", "owner: them"))
		return s.wanting(s.object(configMap("a", "owner: us")))(opened)
	}, "appeared since the plan", "written by someone")
	s.equal(s.live("configmaps/a", "data.owner"), "them")
}

func TestAnUpdateOrDeleteNeverTouchesAnotherObjectOfTheSameName(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(configMap("a", "owner: us")), s.object(configMap("b", "owner: us")))
	s.options.ContinueOnError, s.kube.ForceConflicts = true, true
	s.fails(func(opened *engine.Stack) (*engine.Plan, error) {
		p, err := s.wanting(s.object(configMap("a", "owner: us again")))(opened)
		for _, name := range []string{"a", "b"} {
			s.delete("configmaps/" + name)
			s.create("configmaps", "someone", configMap(name, "owner: them"))
		}
		return p, err
	}, "deleted or replaced by someone else")
	s.equal(s.live("configmaps/a", "data.owner"), "them")
	s.equal(s.live("configmaps/b", "data.owner"), "them")
}

func TestAWriteSurvivesEachKindOfFault(t *testing.T) {
	for name, fault := range map[string]testcluster.Fault{
		"too many requests": {Status: http.StatusTooManyRequests, RetryAfter: 1},
		"expired token":     {Status: http.StatusUnauthorized},
		"late error":        {Status: http.StatusGatewayTimeout, Acted: true},
		"dropped reply":     {DropReply: true},
		"lost connection":   {Disconnect: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			failOnce := func() {
				var once sync.Once
				s.proxy.Intercept(func(r testcluster.Request) (f testcluster.Fault) {
					if r.IsWrite() && strings.Contains(r.Path, "configmaps") {
						once.Do(func() { f = fault })
					}
					return f
				})
			}
			for _, value := range []string{"first", "second"} {
				failOnce()
				s.apply(s.object(configMap("a", "v: "+value)))
				s.equal(s.live("configmaps/a", "data.v"), value)
			}
			failOnce()
			s.destroy()
			s.equal(s.live("configmaps/a", "data"), nil)
		})
	}
}

func TestEveryCharacterSurvivesAnApply(t *testing.T) {
	s := newStack(t)
	const text = "del\x7f next-line\u0085 c1\u009b bom\ufeff \uffff sep\u2028 \x00 <&> 😀"
	r := s.object(configMap("a", ""))
	r.Inputs = object.With(r.Inputs, text, "data", "text")
	s.apply(r)
	s.equal(s.live("configmaps/a", "data.text"), text)
}

func TestAnImmutableFieldReplacesOnlyWhereThatIsAllowed(t *testing.T) {
	s := newStack(t)
	s.options.NoWait = true
	claims := func(size string) string {
		return workload("StatefulSet", "db", "ready", "replicas: 0, volumeClaimTemplates: [{metadata: {name: data}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}}]")
	}
	s.apply(s.object(job("name: migrate", "v1", "")), s.object(claims("1Gi")))
	first := s.live("batch/jobs/migrate", "metadata.uid")
	s.fails(s.wanting(s.object(job("name: migrate", "v1", "")), s.object(claims("2Gi"))),
		"spec.volumeClaimTemplates[0].spec.resources.requests.storage cannot be changed in place", "--replace", "Orphan")

	p := s.apply(s.object(job("name: migrate", "v2", "")), s.object(claims("2Gi"), resource.Rules{Replace: resource.ReplaceIfImmutable}))
	for _, step := range p.Steps {
		if s.equal(step.Action, plan.Replace); step.Type == "Job" {
			s.equal(step.Forces, "[spec.template.spec.containers[name=main].image]")
		}
	}
	if s.live("batch/jobs/migrate", "metadata.uid") == first {
		t.Error("the Job is the same object")
	}
}

func TestAConflictNamesItsManagerAndCanBeForcedOrYielded(t *testing.T) {
	s := newStack(t)
	manifest := configMap("a", "tls.crt: ours, size: small")
	s.apply(s.object(manifest))
	s.edit("configmaps/a", "injector", "{data: {tls.crt: theirs, size: large}}")
	s.fails(s.wanting(s.object(manifest)), `data["tls.crt"] (injector)`, "data.size (injector)", "--force-conflicts")
	s.fails(s.wanting(s.object(manifest, resource.Rules{ForceFields: []string{"data.size"}})), `has set data["tls.crt"] (injector);`)

	p := s.apply(s.object(manifest, resource.Rules{ForceFields: []string{"data.size"}, IgnoreFields: []string{"data.tls.crt"}}))
	s.equal(changes(p.Steps[0]), `data.size: "large" -> "small" injector`)
	s.equal(s.live("configmaps/a", "data"), "map[size:small tls.crt:theirs]")
	s.kube.ForceConflicts = true
	s.apply(s.object(manifest))
	s.equal(s.live("configmaps/a", "data"), "map[size:small tls.crt:ours]")
}

func TestIgnoredAndCreateOnlyFieldsStayAsTheyAre(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(configMap("a", "seed: one, later: one, plain: one"), resource.Rules{CreateOnlyFields: []string{"data.seed"}}))
	rules := resource.Rules{CreateOnlyFields: []string{"data.seed"}, IgnoreFields: []string{"data.later", "data.never"}}
	s.apply(s.object(configMap("a", "seed: two, later: two, never: two, plain: two"), rules))
	s.equal(s.live("configmaps/a", "data"), "map[later:one plain:two seed:one]")
}

func TestDroppingTheReplicaCountKeepsTheLiveOne(t *testing.T) {
	s := newStack(t)
	s.options.NoWait = true
	s.apply(s.object(workload("Deployment", "web", "v1", "replicas: 3, paused: true")))
	s.apply(s.object(workload("Deployment", "web", "v2", "paused: true")))
	s.equal(s.live("apps/deployments/web", "spec.replicas"), 3)
	s.edit("apps/deployments/web/scale", "autoscaler", "{spec: {replicas: 2}}")
	s.equal(changes(s.apply(s.object(workload("Deployment", "web", "v3", "paused: true"))).Steps[0]),
		`spec.template.spec.containers[name=main].image: "app:v2" -> "app:v3"`)
	s.equal(s.live("apps/deployments/web", "spec.replicas"), 2)
}

func TestOnlyTheTokenOfAServiceAccountsSecretIsMasked(t *testing.T) {
	s := newStack(t)
	all := []spec.Resource{
		s.object(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
			metadata: {name: s, annotations: {kubernetes.io/service-account.name: default}}}`),
		s.object(configMap("copy", `token: "${reckon:secret-s.data.token}", namespace: "${reckon:secret-s.data.namespace}"`)),
	}
	s.until("the account exists", func() bool { return s.live("serviceaccounts/default", "kind") != nil })
	s.apply(all[0])
	s.until("the token is filled in", func() bool { return s.live("secrets/s", "data.token") != nil })
	s.apply(all[0], s.object(configMap("copy", "other: x")))
	s.contains(changes(s.plan(all...).Steps[1]), `data.token:  -> "(secret)"`, fmt.Sprintf("data.namespace:  -> %q", s.live("secrets/s", "data.namespace")))
	s.edit("secrets/s", "someone", "{metadata: {annotations: {helm.sh/resource-policy: keep}}}")
	s.fails(s.nothing, "secret/"+s.namespace+"/s")
}

func TestASecretLosesRemovedKeysAndShowsNoValue(t *testing.T) {
	s := newStack(t)
	s.debug()
	secret := func(rest string) spec.Resource {
		return s.object("{apiVersion: v1, kind: Secret, metadata: {name: s}, " + rest + "}")
	}
	s.apply(secret("stringData: {a: hunter2-a, b: hunter2-b}"))
	s.equal(changes(s.apply(secret("stringData: {a: hunter2-a}")).Steps[0]), `data.b: "(secret)" ->`)
	s.equal(s.live("secrets/s", "data"), "map[a:aHVudGVyMi1h]")
	seen := s.fails(s.wanting(secret("stringData: {pin: 20252025}")), "stringData.pin is not a string") +
		s.fails(s.wanting(secret("data: {a: hunter2!}")), "data.a is not base64") +
		s.fails(s.wanting(secret("type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}")), "data[.dockerconfigjson]") + s.output()
	s.contains(seen, "kubernetes request", "method=PATCH", "kubernetes apply")
	for _, leak := range []string{"hunter2", "aHVudGVyM", "20252025"} {
		if strings.Contains(seen, leak) {
			t.Errorf("%s shows in:\n%s", leak, seen)
		}
	}
}

func TestACRDAndItsObjectsChangeTogether(t *testing.T) {
	s := newStack(t)
	schema := func(fields string) string { return "properties: {spec: {type: object, properties: {" + fields + "}}}" }
	widget := func(version, fields string) spec.Resource {
		return s.object("{apiVersion: NS.example.com/" + version + ", kind: Widget, metadata: {name: w}, spec: {" + fields + "}}")
	}
	const path = "/apis/NS.example.com/v2/namespaces/NS/widgets/w"
	s.apply(widget("v1", "size: 9007199254740993"), s.object(widgets(schema("size: {type: integer}"), "v1")))
	uid := s.live(strings.Replace(path, "v2", "v1", 1), "metadata.uid")

	wider := schema("size: {type: integer}, colour: {type: string}")
	s.apply(widget("v1", "size: 9007199254740993, colour: red"), s.object(widgets(wider, "v1")))
	moved := []spec.Resource{widget("v2", "size: 9007199254740993, colour: blue"), s.object(widgets(wider, "v1", "v2"))}
	s.apply(moved...)
	s.equal(s.live(path, "spec"), "map[colour:blue size:9007199254740993]")
	s.equal(s.live(path, "metadata.uid"), uid)
	s.settled(moved...)
	s.fails(s.wanting(widget("v2", "shape: round"), moved[1]), "spec.shape: field not declared")
}

func TestARollbackMayMakeWhatOnlyItsOwnCRDAllows(t *testing.T) {
	s := newStack(t)
	definition := func(field string) spec.Resource {
		return s.object(widgets("properties: {spec: {type: object, properties: {"+field+": {type: integer}}}}", "v1"))
	}
	s.apply(definition("size"), s.object("{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 3}}"))
	past, err := snapshot.Load(t.Context(), s.config.Log, nil)
	s.must(err)
	s.apply(definition("weight"))
	_, err = s.run(true, func(opened *engine.Stack) (*engine.Plan, error) {
		return opened.PlanRollback(t.Context(), past, s.options)
	})
	s.must(err)
	s.equal(s.live("/apis/NS.example.com/v1/namespaces/NS/widgets/w", "spec.size"), 3)
}

func TestObjectsFollowTheirCRDWithoutWaitingForDiscovery(t *testing.T) {
	s := newStack(t)
	s.proxy.Intercept(func(r testcluster.Request) (fault testcluster.Fault) {
		if r.Path == "/apis/"+s.namespace+".example.com/v1" {
			fault.Status = http.StatusNotFound
		}
		return fault
	})
	s.apply(s.object("{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 3}}"),
		s.object(widgets("x-kubernetes-preserve-unknown-fields: true", "v1")))
	s.equal(s.live("/apis/NS.example.com/v1/namespaces/NS/widgets/w", "spec.size"), 3)
}

func TestAGeneratedNameIsChosenBeforeTheCreate(t *testing.T) {
	s := newStack(t)
	s.proxy.Intercept(testcluster.AtWrite(2, testcluster.Fault{DropReply: true}))
	r := s.object(job("generateName: report-", "v1", ""))
	s.equal(s.apply(r).Steps[0].Key, "job.batch/"+s.namespace+"/report-*")
	s.settled(r)
	s.equal(len(object.List(s.live("batch/jobs/", "items"))), 1)
	first := s.live("batch/jobs/", "items[0].metadata.name")
	s.apply(s.object(job("generateName: report-", "v2", "")))
	s.equal(s.live("batch/jobs/", "items[0].spec.template.spec.containers[0].image"), "app:v2")
	s.equal(s.live(fmt.Sprint("batch/jobs/", first), "kind"), nil)
}

func TestAServerSetValueReachesWhatRefersToIt(t *testing.T) {
	s := newStack(t)
	service := func(kind string) spec.Resource {
		return s.object("{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: " + kind + ", ports: [{port: 5432}]}}")
	}
	s.apply(service("ClusterIP"), s.object(configMap("a", `to: "${reckon:v1:Service:NS:db.spec.clusterIP}"`)))
	s.equal(s.live("configmaps/a", "data.to"), s.live("services/db", "spec.clusterIP"))
	s.apply(service("NodePort"), s.object(configMap("a", `to: "node:${reckon:service-db.spec.ports[0].nodePort}"`)))
	s.equal(s.live("configmaps/a", "data.to"), fmt.Sprint("node:", s.live("services/db", "spec.ports[0].nodePort")))
}
