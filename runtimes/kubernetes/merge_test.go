package kubernetes_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal/resource"
)

const mainContainer = "spec.template.spec.containers[0]"

// web returns a Deployment with no replicas, and more fields for its spec, its Pods and their container.
func web(spec, pod, container string) string {
	manifest := workload("Deployment", "web", "v1", "replicas: 0, "+spec)
	return strings.Replace(manifest, `"app:v1"}]`, `"app:v1", `+container+"}], "+pod, 1)
}

// converges applies a manifest, and checks that it then plans empty even when the server is asked.
func (s *stack) converges(manifest string) *engine.Plan {
	s.Helper()
	p := s.apply(s.object(manifest))
	s.settled(s.object(manifest))
	s.compared(s.object(manifest))
	return p
}

// compared checks that the resources differ in nothing. A changed rule makes the plan ask the server.
func (s *stack) compared(resources ...spec.Resource) {
	s.Helper()
	for i := range resources {
		resources[i].Rules.Timeout = patience + 1
	}
	for _, step := range s.plan(resources...).Steps {
		if step.Action != plan.Unchanged && step.Action != plan.Wait {
			s.Errorf("%s still plans %s: %s %s", step.Key, step.Action, changes(step), step.Note)
		}
	}
}

func TestANullInAMapIsNoEntry(t *testing.T) {
	s := newStack(t)
	s.converges(web("", "nodeSelector: {disk: null}", "resources: {limits: {cpu: null, memory: 64Mi}}"))
	s.equal(s.live("apps/deployments/web", mainContainer+".resources"), "map[limits:map[memory:64Mi]]")
	s.equal(s.live("apps/deployments/web", "spec.template.spec.nodeSelector"), nil)
	s.converges(web("", "", "resources: {limits: {memory: null}}"))
	s.equal(s.live("apps/deployments/web", mainContainer+".resources"), "map[]")
}

func TestAMapOrListThatIsEmptiedStaysAsAnEmptyOne(t *testing.T) {
	s := newStack(t)
	definition := s.object(widgets(`properties: {spec: {type: object, required: [labels], properties: {size: {type: integer},
		labels: {type: object, additionalProperties: {type: string}},
		parts: {type: array, default: [all], x-kubernetes-list-type: set, items: {type: string}}}}}`, "v1"))
	for _, c := range []struct{ spec, live string }{
		{"labels: {a: b}, parts: [one], size: 1", "map[labels:map[a:b] parts:[one] size:1]"},
		{"labels: {}, parts: [], size: 2", "map[labels:map[] parts:[] size:2]"},
		{"labels: {}", "map[labels:map[] parts:[all]]"},
		{"labels: {}, parts: []", "map[labels:map[] parts:[]]"},
		{"labels: {a: b}, parts: [one]", "map[labels:map[a:b] parts:[one]]"},
		{"labels: {}", "map[labels:map[] parts:[all]]"},
	} {
		widget := s.object("{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}, spec: {" + c.spec + "}}")
		s.apply(definition, widget)
		s.equal(s.live("/apis/NS.example.com/v1/namespaces/NS/widgets/w", "spec"), c.live)
		s.compared(definition, widget)
	}
}

func TestFieldsThatAPatchLeftAreStillTheInputsToDrop(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(configMap("a", "kept: one")))
	s.edit("configmaps/a", "reckon", "{data: {left: one}}")
	s.contains(changes(s.apply(s.object(configMap("a", "kept: two"))).Steps[0]), "data.left")
	s.equal(s.live("configmaps/a", "data"), "map[kept:two]")
}

func TestRepeatedKeysArriveAsTheyAreWritten(t *testing.T) {
	s := newStack(t)
	const (
		extended = `env: [{name: PATH, value: /a}, {name: OLD, value: "$(PATH)"}, {name: PATH, value: "$(PATH):/b"}]`
		ports    = "ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80}]"
		secrets  = "imagePullSecrets: [{name: a}, {name: a}]"
	)
	live := func(path string) any { return s.live("apps/deployments/web", mainContainer+path) }
	s.converges(web("minReadySeconds: 5", secrets, extended+", "+ports))
	s.equal(live(".env"), "[map[name:PATH value:/a] map[name:OLD value:$(PATH)] map[name:PATH value:$(PATH):/b]]")
	s.equal(live(".ports[1].name"), "metrics")

	// One write changes what is repeated and drops the rest, and others keep their fields.
	s.edit("apps/deployments/web", "a-controller", "{spec: {revisionHistoryLimit: 3}}")
	before := s.live("apps/deployments/web", "spec.template")
	s.proxy.Reset()
	s.converges(web("strategy: {type: Recreate}", "", "env: [{name: PATH, value: /c}, {name: PATH, value: /d}]"))
	s.equal(len(s.requests(func(r testcluster.Request) bool { return r.IsWrite() && strings.Contains(string(r.Body), `"/d"`) })), 1)
	s.equal(live(".env"), "[map[name:PATH value:/c] map[name:PATH value:/d]]")
	s.equal([]any{live(".ports"), s.live("apps/deployments/web", "spec.minReadySeconds")}, []any{nil, nil})
	s.equal(s.live("apps/deployments/web", "spec.revisionHistoryLimit"), 3)

	s.fails(s.wanting(s.object(web("revisionHistoryLimit: 4", "", extended))), "spec.revisionHistoryLimit (a-controller)")
	s.converges(web("", secrets, extended+", "+ports))
	s.equal(s.live("apps/deployments/web", "spec.template"), before)
	s.converges(web("", "", "env: [{name: PATH, value: /e}]"))
	s.equal([]any{live(".env"), live(".ports")}, "[[map[name:PATH value:/e]] <nil>]")
}

func TestAnObjectWithRepeatedKeysIsAdopted(t *testing.T) {
	const repeated = "env: [{name: A, value: one}, {name: A, value: two}]"
	for name, c := range map[string]struct{ wanted, changes, env string }{
		"as it is":        {repeated, "", "[map[name:A value:one] map[name:A value:two]]"},
		"without repeats": {"env: [{name: A, value: two}]", "env", "[map[name:A value:two]]"},
		"without the key": {"", "env", "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.create("apps/deployments", "helm", web("", "", repeated))
			s.options.Adopt = true
			shown := changes(s.converges(web("", "", c.wanted)).Steps[0])
			s.contains(shown, c.changes)
			s.equal(shown == "", c.changes == "")
			s.equal(s.live("apps/deployments/web", mainContainer+".env"), c.env)
		})
	}
}

func TestADefaultGivesWayToAFieldThatExcludesIt(t *testing.T) {
	s := newStack(t)
	union := `properties: {spec: {type: object, x-kubernetes-validations: [{rule: "self.mode == 'a' || !has(self.a)"}],
		properties: {mode: {type: string}, a: {type: string}, b: {type: string}}}}`
	all := func(strategy, updateStrategy, mode string) []spec.Resource {
		return []spec.Resource{
			s.object(web(strategy, "", "")), s.object(workload("StatefulSet", "db", "v1", "replicas: 0, "+updateStrategy)),
			s.object(widgets(union, "v1")), s.object("{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}, spec: {mode: " + mode + "}}"),
		}
	}
	const widget = "/apis/NS.example.com/v1/namespaces/NS/widgets/w"
	s.apply(all("", "", "a")...)
	s.edit(widget, "someone", "{spec: {a: x, b: x}}")
	s.fails(s.wanting(all("", "", "b")...), "has set spec.a (someone);")

	s.kube.ForceConflicts = true
	s.apply(all("", "", "b")...)
	s.equal(s.live(widget, "spec"), "map[b:x mode:b]")

	s.kube.ForceConflicts = false
	changed := all("strategy: {type: Recreate}", "updateStrategy: {type: OnDelete}", "b")
	var shown []string
	for _, step := range s.apply(changed...).Steps {
		shown = append(shown, changes(step))
	}
	s.contains(fmt.Sprint(shown), "spec.strategy.rollingUpdate", "spec.updateStrategy.rollingUpdate")
	s.equal(s.live("apps/deployments/web", "spec.strategy"), "map[type:Recreate]")
	s.equal(s.live("apps/statefulsets/db", "spec.updateStrategy"), "map[type:OnDelete]")
	s.compared(changed...)
}

func TestADefaultGivesWayWhileAProbeChangesItsKind(t *testing.T) {
	s := newStack(t)
	s.converges(web("", "", "livenessProbe: {httpGet: {port: 80}}"))
	s.converges(web("strategy: {type: Recreate}", "", "livenessProbe: {tcpSocket: {port: 80}}"))
	s.equal(s.live("apps/deployments/web", "spec.strategy"), "map[type:Recreate]")
	s.equal(s.live("apps/deployments/web", mainContainer+".livenessProbe.httpGet"), nil)
}

func TestAHandEditThatExcludesAFieldIsAConflict(t *testing.T) {
	for name, c := range map[string]struct{ pod, container, path, edit, field string }{
		"a variable": {
			container: "env: [{name: WHERE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]",
			path:      "containers/0/env/0", edit: "{name: WHERE, value: here}", field: "env[name=WHERE].value",
		},
		"a probe": {
			container: "livenessProbe: {httpGet: {port: 80}}",
			path:      "containers/0/livenessProbe", edit: "{tcpSocket: {port: 80}}", field: "livenessProbe.tcpSocket.port",
		},
		"a port's number": {
			container: "ports: [{name: http, containerPort: 80}, {name: admin, containerPort: 81}]",
			path:      "containers/0/ports/0/containerPort", edit: "8080", field: "ports[name=http].containerPort",
		},
		"a volume": {
			pod:  "volumes: [{name: v, configMap: {name: a}}]",
			path: "volumes/0", edit: "{name: v, emptyDir: {}}", field: "volumes[name=v].emptyDir",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			manifest := web("", c.pod, c.container)
			s.apply(s.object(manifest))
			before := s.live("apps/deployments/web", "spec")
			s.send("PATCH", "apps/deployments/web", "application/json-patch+json", "kubectl-edit",
				"[{op: replace, path: /spec/template/spec/"+c.path+", value: "+c.edit+"}]")
			s.fails(s.wanting(s.object(manifest)), c.field+" (kubectl-edit)", "--force-conflicts")
			s.kube.ForceConflicts = true
			s.converges(manifest)
			s.equal(s.live("apps/deployments/web", "spec"), before)
		})
	}
}

func TestAFieldThatTheServerWouldKeepIsReallyDropped(t *testing.T) {
	s := newStack(t)
	service := func(spec string, rules ...resource.Rules) spec.Resource {
		return s.object("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}], "+spec+"}}", rules...)
	}
	s.apply(service("clusterIP: None"))
	s.fails(s.wanting(service("")), "spec.clusterIP cannot be changed in place", "--replace")
	s.apply(service("", resource.Rules{IgnoreFields: []string{"spec.clusterIP"}}))
	s.apply(service("", resource.Rules{Replace: resource.ReplaceIfImmutable}))
	s.contains(fmt.Sprint(s.live("services/web", "spec.clusterIP")), "10.96.")

	for _, c := range []struct{ pod, account string }{
		{"serviceAccountName: a", "a"}, {"", "<nil>"}, {"serviceAccount: b", "b"}, {"serviceAccount: c", "c"}, {"serviceAccountName: d", "d"},
	} {
		s.converges(web("", c.pod, ""))
		s.equal(s.live("apps/deployments/web", "spec.template.spec.serviceAccountName"), c.account)
	}
}

func TestFieldsMoveWithTheirObjectToAnotherVersion(t *testing.T) {
	for _, how := range []string{"in one run", "object first", "CRD first"} {
		t.Run(how, func(t *testing.T) {
			s := newStack(t)
			widget := func(version, fields string) spec.Resource {
				return s.object("{apiVersion: NS.example.com/" + version + ", kind: Widget, metadata: {name: w}, spec: {" + fields + "}}")
			}
			const old, path = "/apis/NS.example.com/v1/namespaces/NS/widgets/w", "/apis/NS.example.com/v2/namespaces/NS/widgets/w"
			both := s.object(widgets(anySchema, "v2", "v1"))
			newer := s.object(widgets(anySchema, "v2"))
			s.apply(both, widget("v1", "kept: 1, dropped: 1"))
			s.edit(old, "a-controller", "{spec: {theirs: 1}}")
			switch how {
			case "object first":
				s.equal(s.apply(both, widget("v2", "kept: 1, dropped: 1")).Steps[1].Action, plan.Update)
				s.apply(newer, widget("v2", "kept: 1, dropped: 1"))
			case "CRD first":
				s.options.Targets = []string{"customresourcedefinition.apiextensions.k8s.io/*"}
				s.apply(newer, widget("v2", "kept: 1, dropped: 1"))
				s.options.Targets = nil
			}
			if how != "in one run" {
				s.until("v1 is withdrawn", func() bool { return s.live(old, "kind") == nil })
			}
			s.contains(changes(s.apply(newer, widget("v2", "kept: 2")).Steps[1]), "spec.dropped")
			s.equal(s.live(path, "spec"), "map[kept:2 theirs:1]")
			s.compared(newer, widget("v2", "kept: 2"))
		})
	}
}

func TestAKindThatIsNotServedIsNoAbsentObject(t *testing.T) {
	s := newStack(t)
	const definition = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.NS.example.com"
	s.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "someone", widgets(anySchema, "v1"))
	discovered := func(want bool) {
		s.until("discovery has caught up", func() bool {
			_, lists, _ := s.cluster.Client.Discovery().ServerGroupsAndResources()
			return strings.Contains(fmt.Sprint(lists), s.namespace+".example.com/v1") == want
		})
	}
	discovered(true)
	s.apply(s.object(`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}}`))

	s.options.RetryFor = 1
	s.proxy.Intercept(func(r testcluster.Request) (f testcluster.Fault) {
		if strings.Contains(r.Path, "/namespaces/"+s.namespace+"/widgets") {
			f.Status = http.StatusNotFound
		}
		return f
	})
	s.fails(s.nothing, "could not find the requested resource")
	s.proxy.Intercept(nil)

	s.send("PATCH", definition, "application/json-patch+json", "someone", "[{op: replace, path: /spec/versions/0/served, value: false}]")
	discovered(false)
	s.fails(s.nothing, "its CRD still stores its objects", "reckon forget")

	s.send("PATCH", definition, "application/json-patch+json", "someone", "[{op: replace, path: /spec/versions/0/served, value: true}]")
	s.delete(definition)
	s.until("the CRD is gone", func() bool { return s.live(definition, "kind") == nil })
	discovered(false)
	s.destroy()
}

func TestAValueThatIsTakenNamesItsHolder(t *testing.T) {
	s := newStack(t)
	service := func(name, spec string) spec.Resource {
		return s.object("{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {" + spec + "}}")
	}
	const anyPort = "type: NodePort, ports: [{port: 80}]"
	s.apply(service("old", anyPort))
	port := s.live("services/old", "spec.ports[0].nodePort")
	address := s.live("services/old", "spec.clusterIP")
	holder := "service/" + s.namespace + "/old"
	for _, s.options.Thorough = range []bool{true, false} {
		s.fails(s.wanting(service("new", fmt.Sprintf("type: NodePort, ports: [{port: 80, nodePort: %v}]", port))),
			fmt.Sprintf("the node port %v is held by %s", port, holder), "reckon destroy --target "+holder)
		s.fails(s.wanting(service("new", fmt.Sprintf("clusterIP: %v, ports: [{port: 80}]", address))), "is held by "+holder)
	}
}

func TestAFirstInstallIsCheckedAgainstItsSchemasBeforeAnyWrite(t *testing.T) {
	s := newStack(t)
	const sized = "properties: {spec: {type: object, properties: {size: {type: integer}}}}"
	s.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "someone", strings.ReplaceAll(widgets(sized, "v1"), "example.com", "example.org"))
	s.until("the schema is published", func() bool {
		return s.live("/openapi/v3/apis/NS.example.org/v1", "components") != nil && s.live("/apis/NS.example.org/v1", "resources") != nil
	})
	all := []spec.Resource{
		s.object(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-new}}`),
		s.object(widgets(sized, "v1")),
		s.object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: typo, namespace: NS-new}, datta: {a: b}}`),
		s.object(configMap("number", "port: 80")),
		s.object(web("", "", "resources: {limits: {cpu: plenty}}")),
		s.object(`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: new}, spec: {size: large, shape: round}}`),
		s.object(`{apiVersion: NS.example.org/v1, kind: Widget, metadata: {name: known}, spec: {colour: red}}`),
	}
	for _, s.options.Thorough = range []bool{false, true} {
		s.fails(s.wanting(all...), "datta: field not declared", "data.port: expected string", "quantities must match",
			"spec.shape: field not declared", "spec.size: expected integer, got string", "spec.colour: field not declared")
		s.fails(s.wanting(s.object(`{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{port: 80}]}}`),
			s.object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: later}, datta: {a: "${reckon:service-db.spec.clusterIP}"}}`)), "datta")
	}
	s.equal(s.proxy.Writes(), "[]")
}

func TestAUserWhoMayOnlyReadGetsAnUncheckedPlan(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(configMap("changed", "v: one")), s.object(configMap("drifted", "v: one")), s.object(configMap("same", "v: one")))
	s.edit("configmaps/drifted", "someone", "{data: {v: edited}}")
	s.edit("configmaps/same", "someone", "{data: {more: added}}")
	s.actAs("viewer", `{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}`)
	all := []spec.Resource{
		s.object(configMap("changed", "v: two")), s.object(configMap("drifted", "v: one")), s.object(configMap("new", "")), s.object(configMap("same", "v: one")),
	}
	s.fails(s.wanting(all...), "cannot patch")

	s.config.Exclusive = false
	p := s.plan(all...)
	var shown []string
	for _, step := range p.Steps {
		shown = append(shown, fmt.Sprintf("%s %s (%s)", step.Action, changes(step), step.Note))
	}
	const unchecked = " (not checked: you may not write it)"
	s.equal(shown, []string{`update data.v: "one" -> "two"` + unchecked, `update data.v: "edited" -> "one" someone` + unchecked, "create " + unchecked, "unchanged  ()"})
	s.contains(fmt.Sprint(p.Warnings), "the server has not checked")
}

func TestANullThatWasStoredAsAnEmptyEntryStaysOne(t *testing.T) {
	s := newStack(t)
	manifests := func(image string) []string {
		labels := "{app: web, tier: null}"
		return []string{
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: " + labels + "}," +
				" template: {metadata: {labels: " + labels + "}, spec: {containers: [{name: app, image: " + image + "}]}}}}",
			"{apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {a: null}, stringData: {b: null, image: " + image + "}}",
		}
	}
	s.create("/apis/apps/v1/namespaces/NS/deployments", "helm", manifests("v1")[0])
	s.create("/api/v1/namespaces/NS/secrets", "helm", manifests("v1")[1])

	s.options.Adopt = true
	for _, image := range []string{"v2", "v3"} {
		deployment := s.object(manifests(image)[0])
		secret := s.object(manifests(image)[1])
		s.apply(deployment, secret)
		s.equal(s.live("apps/deployments/web", mainContainer+".image"), image)
		s.equal(s.live("apps/deployments/web", "spec.selector.matchLabels"), "map[app:web tier:]")
		s.equal(s.live("secrets/keys", "data.a"), "")
		s.equal(s.live("secrets/keys", "data.b"), "")
		s.compared(deployment, secret)
	}
}

func TestANullRemovesAnEntryThatWasWrittenEmpty(t *testing.T) {
	s := newStack(t)
	s.converges(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "", b: x}}`)
	s.converges(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: null, b: x}}`)
	s.equal(s.live("configmaps/c", "data"), "map[b:x]")
}

func TestAnObjectTakesAFieldThatOnlyItsNewVersionHas(t *testing.T) {
	version := func(name, storage, fields string) string {
		return "{name: " + name + ", served: true, storage: " + storage +
			", schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {" + fields + "}}}}}}"
	}
	const common = "dropped: {type: integer}, theirs: {type: integer}"
	definition := "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.NS.example.com}," +
		" spec: {group: NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}," +
		" versions: [" + version("v2", "true", common+", added: {type: integer}") + ", " + version("v1", "false", common) + "]}}"

	// Someone else's fields in the old version stand in the way just as the stack's own do.
	for _, first := range []string{"v1", "v2"} {
		t.Run("made in "+first, func(t *testing.T) {
			s := newStack(t)
			widget := func(version, fields string) spec.Resource {
				return s.object("{apiVersion: NS.example.com/" + version + ", kind: Widget, metadata: {name: w}, spec: {" + fields + "}}")
			}
			s.apply(s.object(definition), widget(first, "dropped: 1"))
			s.edit("/apis/NS.example.com/v1/namespaces/NS/widgets/w", "a-controller", "{spec: {theirs: 1}}")
			s.apply(s.object(definition), widget("v2", "added: 1"))
			s.equal(s.live("/apis/NS.example.com/v2/namespaces/NS/widgets/w", "spec"), "map[added:1 theirs:1]")
			s.compared(s.object(definition), widget("v2", "added: 1"))
		})
	}
}
