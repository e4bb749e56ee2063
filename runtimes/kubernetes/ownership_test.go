package kubernetes_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

// rival returns a second stack in the same namespace, which adopts what it finds.
func (s *stack) rival() *stack {
	other := &stack{T: s.T, cluster: s.cluster, proxy: s.proxy, namespace: s.namespace, config: s.config, kube: s.kube, options: s.options}
	other.config.Name = "rival"
	other.config.Log = &memlog.Log{}
	other.options.Adopt = true
	return other
}

// runtime returns a runtime outside any engine.
func (s *stack) runtime(env runtimes.Env) runtimes.Runtime {
	s.Helper()
	rt, err := kubernetes.New(s.kube)(env)
	s.must(err)
	s.Cleanup(func() { _ = rt.(io.Closer).Close() })
	return rt
}

// made has a runtime create an object, and returns it as a journal would record it.
func (s *stack) made(env runtimes.Env, manifest string) runtimes.Instance {
	s.Helper()
	rt := s.runtime(env)
	draft := &runtimes.Draft{Inputs: s.object(manifest).Inputs}
	s.must(rt.(runtimes.Preparer).Prepare(s.Context(), []*runtimes.Draft{draft}))
	o := runtimes.Instance{Key: draft.Key, Type: draft.Type, Inputs: draft.Inputs, Stamp: env.Journal + "/1"}
	live, err := rt.Apply(s.Context(), runtimes.Change{New: o})
	s.must(err)
	o.ID = live.ID
	o.Location = live.Location
	o.Version = live.Version
	o.Outputs = live.Outputs
	return o
}

func TestAnObjectThatAnotherStackAdoptedIsLeftToIt(t *testing.T) {
	for name, rules := range map[string]resource.Rules{
		"with nothing else changed": {},
		"with its metadata ignored": {IgnoreFields: []string{"metadata.annotations", "metadata.labels"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.apply(s.object(configMap("a", "v: one")))
			rival := s.rival()
			rival.apply(s.object(configMap("a", "v: one"), rules))
			s.fails(s.wanting(s.object(configMap("a", "v: two"))), "belongs to the stack rival")
			s.options.NoRefresh = true
			s.fails(s.wanting(s.object(configMap("a", "v: two"))), "belongs to the stack rival")
			s.options.NoRefresh = false
			s.destroy()
			s.equal(s.live("configmaps/a", "data.v"), "one")
			rival.settled(s.object(configMap("a", "v: one"), rules))
		})
	}
}

func TestATakeoverAfterThePlanStopsTheWrite(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(configMap("a", "v: one")))
	s.kube.ForceConflicts = true
	s.fails(func(opened *engine.Stack) (*engine.Plan, error) {
		defer s.rival().apply(s.object(configMap("a", "v: theirs")))
		return s.wanting(s.object(configMap("a", "v: two")))(opened)
	}, "belongs to the stack rival")
	s.equal(s.live("configmaps/a", "data.v"), "theirs")
}

func TestATakeoverDuringAWaitIsNotRecordedAsOurs(t *testing.T) {
	s := newStack(t)
	awaited := s.object(configMap("a", ""), resource.Rules{Readiness: &resource.Readiness{Ready: "has(self.data)"}})
	err := s.during(s.wanting(awaited), "has(self.data)", func() { s.rival().apply(s.object(configMap("a", "v: theirs"))) })
	s.contains(fmt.Sprint(err), "belongs to the stack rival")
	s.destroy()
	s.equal(s.live("configmaps/a", "data.v"), "theirs")
}

func TestAnImportedObjectIsOursWithTheStampThatItCameWith(t *testing.T) {
	s := newStack(t)
	s.rival().apply(s.object(configMap("changed", "v: one")), s.object(configMap("dropped", "")))
	s.imports("cm/changed", "cm/dropped")
	s.edit("configmaps/dropped", "someone", "{data: {moved: its-version}}")
	s.apply(s.object(configMap("changed", "v: two")))
	s.equal(s.live("configmaps/changed", `metadata.labels["reckon/stack"]`), "team.app")
	s.equal(s.live("configmaps/dropped", "kind"), nil)
}

func TestADeleteLeavesWhatIsNoLongerOurs(t *testing.T) {
	s := newStack(t)
	env := runtimetest.Env(t)
	taken := s.made(env, configMap("taken", ""))
	remade := s.made(env, configMap("remade", ""))
	edited := s.made(env, configMap("edited", ""))
	s.rival().apply(s.object(configMap("taken", "")))
	s.delete("configmaps/remade")
	s.create("configmaps", "someone", configMap("remade", ""))
	s.edit("configmaps/edited", "someone", "{metadata: {annotations: {reckon/stamp: null}}}")

	rt := s.runtime(env)
	for name, o := range map[string]runtimes.Instance{"taken": taken, "remade": remade} {
		if err := rt.Delete(t.Context(), o); !errors.Is(err, runtimes.ErrNotOurs) || !runtimes.IsRefused(err) {
			t.Errorf("deleting %s gave %v, want ErrNotOurs", name, err)
		}
		s.equal(s.live("configmaps/"+name, "kind"), "ConfigMap")
	}
	s.must(rt.Delete(t.Context(), edited))
	s.equal(s.live("configmaps/edited", "kind"), nil)
}

func TestUnderMoveAnObjectOfAnotherClusterIsNotCalledDeleted(t *testing.T) {
	s := newStack(t)
	env := runtimetest.Env(t)
	env.Move = true
	here := s.made(env, configMap("a", ""))
	s.delete("configmaps/a")
	there := here
	there.Location = "the-uid-of-another-cluster"

	rt := s.runtime(env)
	lives, err := rt.Observe(t.Context(), []runtimes.Probe{{Instance: here, Why: runtimes.Recorded}, {Instance: there, Why: runtimes.Recorded}})
	s.must(err)
	s.equal([]any{lives[0].Presence, lives[0].Elsewhere}, []any{runtimes.Absent, false})
	s.equal([]any{lives[1].Presence, lives[1].Elsewhere}, []any{runtimes.Absent, true})
	s.must(rt.Delete(t.Context(), here))
	s.equal(errors.Is(rt.Delete(t.Context(), there), runtimes.ErrNotOurs), true)

	// What this cluster has under the same name says nothing of the recorded object.
	other := runtimetest.Env(t)
	other.Stack = "other"
	s.made(other, configMap("a", ""))
	there.Stamp = "the-stamp-of-the-object-there"
	lives, err = s.runtime(env).Observe(t.Context(), []runtimes.Probe{{Instance: there, Why: runtimes.Recorded}})
	s.must(err)
	s.equal([]any{lives[0].Presence, lives[0].Elsewhere}, []any{runtimes.Foreign, true})
}

const (
	claimTemplate = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	dropsClaims   = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}"
)

func TestWhatTakesAClaimWithItIsGuarded(t *testing.T) {
	s := newStack(t)
	env := runtimetest.Env(t)
	keeping := s.made(env, workload("StatefulSet", "keeping", "ready", "replicas: 0, "+claimTemplate))
	dropping := s.made(env, workload("StatefulSet", "dropping", "ready", "replicas: 0, "+claimTemplate+", "+dropsClaims))
	orphaning := dropping
	orphaning.Rules.Propagation = "Orphan"
	editedLive := dropping
	editedLive.Inputs = keeping.Inputs

	owner := s.made(env, workload("Deployment", "owner", "ready", "replicas: 0"))
	ownedBy := "{metadata: {name: %s, ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q}]}%s}"
	s.create("configmaps", "operator", fmt.Sprintf(ownedBy, "between", "apps/v1", "Deployment", "owner", owner.ID, ""))
	s.create("persistentvolumeclaims", "operator", fmt.Sprintf(ownedBy, "owned", "v1", "ConfigMap", "between",
		s.live("configmaps/between", "metadata.uid"), ", spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"))

	rt := s.runtime(env)
	s.must(rt.(runtimes.DeleteChecker).CheckDeletes(t.Context(), []runtimes.Instance{owner, keeping}, nil))
	for name, c := range map[string]struct {
		o               runtimes.Instance
		marked, guarded bool
	}{
		"a claim":                   {runtimes.Instance{Key: "persistentvolumeclaim/a/b"}, true, true},
		"a Namespace":               {runtimes.Instance{Key: "namespace/a"}, true, true},
		"a CRD":                     {runtimes.Instance{Key: "customresourcedefinition.apiextensions.k8s.io/a.b.c"}, true, true},
		"a volume":                  {runtimes.Instance{Key: "persistentvolume/a"}, true, false},
		"a ConfigMap":               {runtimes.Instance{Key: "configmap/a/b"}, false, false},
		"a set that keeps claims":   {keeping, false, false},
		"a set that drops claims":   {dropping, true, true},
		"a set that orphans":        {orphaning, false, false},
		"a set that was edited":     {editedLive, true, true},
		"an owner at second remove": {owner, true, true},
	} {
		if data := rt.(runtimes.DataKeeper).DataIn(c.o); (data.What != "") != c.marked || data.Guarded != c.guarded {
			t.Errorf("%s: got %+v", name, data)
		}
	}

	s.edit("apps/statefulsets/keeping", "kubectl-edit", "{spec: {"+dropsClaims+"}}")
	s.contains(fmt.Sprint(rt.Delete(t.Context(), keeping)), "would now take its volume claims")
	s.equal(s.live("apps/statefulsets/keeping", "kind"), "StatefulSet")
}

func TestScalingDownSaysThatItDeletesClaims(t *testing.T) {
	s := newStack(t)
	s.options.NoWait = true
	set := func(replicas int) spec.Resource {
		return s.object(workload("StatefulSet", "db", "ready", fmt.Sprintf("replicas: %d, %s, %s", replicas, claimTemplate, dropsClaims)))
	}
	s.apply(set(2))
	s.contains(s.plan(set(1)).Steps[0].Note, "deletes the volume claims of 1 of its Pods")
}

func TestANamespaceTakesOnlyTheClaimsOfTheStacksOwnStatefulSets(t *testing.T) {
	s := newStack(t)
	s.options.NoWait = true
	const sets, claims = "/apis/apps/v1/namespaces/NS-inner/statefulsets", "/api/v1/namespaces/NS-inner/persistentvolumeclaims"
	namespace := s.object(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-inner}}`)
	set := func(name string) spec.Resource {
		r := s.object(workload("StatefulSet", name, "ready", claimTemplate))
		r.Inputs["metadata"] = map[string]any{"name": name, "namespace": s.namespace + "-inner"}
		return r
	}
	s.apply(namespace, set("db"), set("pruned"))
	s.create(sets, "someone", workload("StatefulSet", "db-2", "ready", claimTemplate))
	s.until("the claims are made", func() bool { return s.live(claims, "items[2]") != nil })
	s.delete(sets + "/db-2")
	s.apply(namespace, set("db"))
	s.fails(s.nothing, fmt.Sprintf("also delete persistentvolumeclaim/%s-inner/data-db-2-0, which", s.namespace))

	s.delete(claims + "/data-db-2-0")
	_, err := s.run(false, s.nothing)
	s.must(err)
}
