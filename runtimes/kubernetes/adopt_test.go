package kubernetes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal/memlog"
)

func TestAdoptionRemovesWhatTheInputLeavesOut(t *testing.T) {
	for manager, tool := range map[string]struct{ metadata, whose string }{
		"helm": {"annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: prod}", "Helm release shop in namespace prod"},
		"kapp": {"labels: {kapp.k14s.io/app: '17'}", "kapp app"},

		"kubectl-client-side-apply": {"annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}", "kubectl apply"},
	} {
		t.Run(manager, func(t *testing.T) {
			s := newStack(t)
			s.create("configmaps", manager, "{metadata: {name: a, "+tool.metadata+"}, data: {kept: x, changed: x, dropped: x, later: x}}")
			s.edit("configmaps/a", "a-controller", "{data: {injected: x}}")
			uid, wanted := s.live("configmaps/a", "metadata.uid"), s.object(configMap("a", "kept: x, changed: z, later: x"))
			s.fails(s.wanting(wanted), tool.whose, "--adopt")

			s.options.Adopt = true
			p := s.apply(wanted)
			s.contains(changes(p.Steps[0]), `data.changed: "x" -> "z"; data.dropped: "x" ->`)
			s.equal(strings.Contains(fmt.Sprint(p.Warnings), "kubectl delete secret -n prod -l owner=helm,name=shop"), manager == "helm")
			s.options.Adopt = false
			s.apply(s.object(configMap("a", "kept: x, changed: z")))
			s.equal(s.live("configmaps/a", "data"), "map[changed:z injected:x kept:x]")
			s.equal(s.live("configmaps/a", "metadata.uid"), uid)
		})
	}
}

func TestAdoptionKeepsTheLabelsThatKappSelectsBy(t *testing.T) {
	s := newStack(t)
	s.options.Adopt = true
	labelled := strings.NewReplacer("app: web", "app: web, kapp.k14s.io/app: '17'")
	service := `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`
	s.create("apps/deployments", "kapp", labelled.Replace(workload("Deployment", "web", "v1", "")))
	s.create("services", "kapp", labelled.Replace(service))
	template := s.live("apps/deployments/web", "spec.template")

	for _, step := range s.apply(s.object(workload("Deployment", "web", "v1", "")), s.object(service)).Steps {
		s.equal(changes(step), "")
	}
	s.equal(s.live("apps/deployments/web", "spec.template"), template)
	s.apply(s.object(workload("Deployment", "web", "v2", "")), s.object(strings.Replace(service, "80", "81", 1)))
	s.equal(s.live("apps/deployments/web", "spec.template.metadata.labels"), "map[app:web kapp.k14s.io/app:17]")
	s.equal(s.live("services/web", "spec.selector"), "map[app:web kapp.k14s.io/app:17]")
}

func TestAStackWhoseStateIsLostAdoptsItsObjectsAgain(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(configMap("a", "kept: x, dropped: x")))
	s.config.Log = &memlog.Log{}
	s.fails(s.wanting(s.object(configMap("a", "kept: x"))), "state is elsewhere or lost")
	s.options.Adopt = true
	s.apply(s.object(configMap("a", "kept: x")))
	s.equal(s.live("configmaps/a", "data"), "map[kept:x]")
}

func TestAdoptingALostStateNamesTheRestOfIt(t *testing.T) {
	s := newStack(t)
	s.config.Name, s.options.Adopt = "team/"+s.namespace, true
	s.apply(s.object(configMap("namesake", "")))
	s.config.Log = &memlog.Log{}
	wanted := []spec.Resource{s.object(configMap("a", "")), s.object(configMap("b", ""))}
	s.create("configmaps", "helm", configMap("b", ""))
	s.apply(append(wanted,
		s.object(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`),
		s.object(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "NS:read all"}}`))...)
	searches := func() int {
		return len(s.requests(func(r testcluster.Request) bool { return r.Path == "/api/v1/secrets" }))
	}
	s.equal(searches(), 0)
	s.until("the Service's labels are copied", func() bool { return s.live("endpoints/web", "kind") != nil })

	s.config.Log = &memlog.Log{}
	role, service := "clusterrole.rbac.authorization.k8s.io/"+s.namespace+":read all", "service/"+s.namespace+"/web"
	admin := s.kube
	s.actAs("operator-a", `{apiGroups: [""], resources: [configmaps, services], verbs: ["*"]}`)
	s.contains(fmt.Sprint(s.plan(wanted...).Warnings), "kubeconfig "+service, "could not be listed everywhere")

	s.kube = admin
	s.proxy.Reset()
	var warnings []spec.Problem
	_, err := s.run(true, func(opened *engine.Stack) (*engine.Plan, error) {
		p, err := s.wanting(wanted...)(opened)
		s.must(err)
		file, err := p.Save()
		s.must(err)
		warnings = p.Warnings
		return opened.LoadPlan(t.Context(), file, s.options)
	})
	s.must(err)
	s.equal(searches(), 1)
	command := fmt.Sprintf("run: reckon import -s %s --kubeconfig %s ", s.config.Name, s.kube.Kubeconfig)
	for _, ending := range []string{"delete them, " + command + "'" + role + "' " + service, "still in use, " + command + "configmap/" + s.namespace + "/namesake"} {
		if !slices.ContainsFunc(warnings, func(w spec.Problem) bool { return strings.HasSuffix(w.Message, ending) }) {
			t.Errorf("no warning ends in %q: %v", ending, warnings)
		}
	}

	s.imports(role, service)
	s.apply(wanted...)
	s.equal(s.live("services/web", "kind"), nil)
	s.equal(searches(), 1)
}

func (s *stack) imports(ids ...string) *engine.Plan {
	s.Helper()
	p, err := s.run(true, func(opened *engine.Stack) (*engine.Plan, error) {
		var imports []engine.Import
		for _, id := range ids {
			imports = append(imports, engine.Import{ID: id, Resource: spec.Resource{Runtime: spec.Kubernetes}})
		}
		return opened.PlanImport(s.Context(), imports, s.options)
	})
	s.must(err)
	return p
}

func TestImportedObjectsPlanEmptyAndAreTakenOverAtTheirFirstWrite(t *testing.T) {
	s := newStack(t)
	s.create("apps/deployments", "kubectl-create", workload("Deployment", "web", "v1", "minReadySeconds: 1, replicas: 0"))
	s.create("batch/jobs", "kubectl-create", job("name: once", "v1", ""))
	s.create("services", "kubectl-create", `{metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}`)
	p := s.imports("deploy/web", "job.batch/"+s.namespace+"/once", "Service/web")
	s.settled(p.Imported...)
	s.equal(s.live("apps/deployments/web", "metadata.labels"), nil)

	s.apply(p.Imported[1], p.Imported[2], s.object(workload("Deployment", "web", "v2", "replicas: 0")))
	s.equal(s.live("apps/deployments/web", "spec.minReadySeconds"), nil)
	s.destroy()
	s.equal(s.live("batch/jobs/once", "kind"), nil)
}

func TestRefreshNamesWhoMadeTheDrift(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(workload("Deployment", "web", "v1", "replicas: 0")))
	refresh := func() plan.Step {
		p, err := s.run(false, func(opened *engine.Stack) (*engine.Plan, error) { return opened.PlanRefresh(t.Context(), s.options) })
		s.must(err)
		return p.Steps[0]
	}
	s.equal(refresh().Action, plan.Unchanged)
	s.edit("apps/deployments/web", "kubectl-edit", "{spec: {revisionHistoryLimit: 3}}")
	s.equal(changes(refresh()), "spec.revisionHistoryLimit: 10 -> 3 kubectl-edit")
}
