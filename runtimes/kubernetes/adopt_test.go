package kubernetes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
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

func TestImportedObjectsPlanEmptyAndAreTakenOverAtTheirFirstWrite(t *testing.T) {
	s := newStack(t)
	s.create("apps/deployments", "kubectl-create", workload("Deployment", "web", "v1", "minReadySeconds: 1, replicas: 0"))
	s.create("batch/jobs", "kubectl-create", job("name: once", "v1", ""))
	s.create("services", "kubectl-create", `{metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}`)
	p, err := s.run(true, func(opened *engine.Stack) (*engine.Plan, error) {
		var imports []engine.Import
		for _, id := range []string{"deploy/web", "job.batch/" + s.namespace + "/once", "Service/web"} {
			imports = append(imports, engine.Import{ID: id, Resource: spec.Resource{Runtime: spec.Kubernetes}})
		}
		return opened.PlanImport(t.Context(), imports, s.options)
	})
	s.must(err)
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
