package kubernetes_test

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

func TestALiveObjectThatAsksToBeKeptIsNotDeleted(t *testing.T) {
	s := newStack(t)
	other := s.object(configMap("other", ""))
	s.apply(other, s.object(workload("Deployment", "web", "v1", "replicas: 0")))
	for annotation, named := range map[string]string{
		"helm.sh/resource-policy: Keep":                       "helm.sh/resource-policy: keep",
		"werf.io/resource-policy: keep":                       "werf.io/resource-policy: keep",
		"werf.io/resource-policy: 'skip-update, skip-delete'": "werf.io/resource-policy: skip-delete",
		"kapp.k14s.io/delete-strategy: orphan":                "kapp.k14s.io/delete-strategy: orphan",
	} {
		s.edit("apps/deployments/web", "kubectl-annotate", "{metadata: {annotations: {"+annotation+"}}}")
		s.fails(s.wanting(other), named, "reckon forget deployment.apps/"+s.namespace+"/web")
		s.fails(s.nothing, named)
		key, _, _ := strings.Cut(annotation, ":")
		s.edit("apps/deployments/web", "kubectl-annotate", "{metadata: {annotations: {"+key+": null}}}")
	}
	s.edit("apps/deployments/web", "kubectl-annotate", "{metadata: {annotations: {werf.io/resource-policy: skip-update}}}")
	s.destroy()
	s.equal(s.live("apps/deployments/web", "kind"), nil)

	// An import records the annotation among its inputs, and no rule for it.
	s.create("configmaps", "helm", "{metadata: {name: a, annotations: {helm.sh/resource-policy: keep}}}")
	s.imports("cm/a")
	s.fails(s.nothing, "helm.sh/resource-policy: keep")
	_, err := s.run(true, func(opened *engine.Stack) (*engine.Plan, error) {
		return opened.PlanForget(t.Context(), engine.Options{Targets: []string{"configmap/" + s.namespace + "/a"}})
	})
	s.must(err)
	s.destroy()
	s.equal(s.live("configmaps/a", "kind"), "ConfigMap")
}

func TestAnObjectIsDeletedAlthoughItsVersionWasWithdrawnDuringTheRun(t *testing.T) {
	s := newStack(t)
	const old, current = "/apis/NS.example.com/v1/namespaces/NS/widgets/w", "/apis/NS.example.com/v2/namespaces/NS/widgets/w"
	widget := s.object(`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}}`)
	s.apply(s.object(widgets(anySchema, "v2", "v1")), widget)
	o := runtimes.Instance{Key: resource.Key("widget." + s.namespace + ".example.com/" + s.namespace + "/w"), Inputs: widget.Inputs}
	rt, err := kubernetes.New(s.kube)(runtimetest.Env(t))
	s.must(err)
	lives, err := rt.Observe(t.Context(), []runtimes.Probe{{Instance: o}})
	s.must(err)
	o.ID = lives[0].ID

	s.apply(s.object(widgets(anySchema, "v2")), s.object(`{apiVersion: NS.example.com/v2, kind: Widget, metadata: {name: w}}`))
	s.until("v1 is withdrawn", func() bool { return s.live(old, "kind") == nil })
	s.until("the delete is done", func() bool {
		err = rt.Delete(t.Context(), o)
		_, again := runtimes.IsTransient(err)
		return !again
	})
	s.must(err)
	s.equal(s.live(current, "kind"), nil)
}

func TestWhatAControllerPutsIntoEveryNamespaceDoesNotHoldItBack(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-inner}}`))
	s.create("/api/v1/namespaces/NS-inner/configmaps", "pilot-discovery", configMap("istio-ca-root-cert", ""))
	s.create("/api/v1/namespaces/NS-inner/configmaps", "a-controller", configMap("corporate-ca", ""))
	key := "configmap/" + s.namespace + "-inner/corporate-ca"
	s.fails(s.nothing, "also delete "+key+", which", "--delete-with-namespace "+key)
	for _, pattern := range []string{key, "ConfigMap/corporate-*"} {
		s.kube.DeleteWithNamespace = &[]string{pattern}
		_, err := s.run(false, s.nothing)
		s.must(err)
	}
}
