package ready

import (
	"strings"
	"testing"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

func parse(t *testing.T, text string) (o object.Object) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
	if err == nil {
		err = utiljson.Unmarshal(data, &o)
	}
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func newJudge(t *testing.T, rules resource.Rules) *Judge {
	t.Helper()
	j, err := NewJudge(rules)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestEachKindIsJudgedByItsOwnStatus(t *testing.T) {
	const (
		apps   = "apiVersion: apps/v1, metadata: {generation: 2}, kind: "
		custom = "apiVersion: example.com/v1, kind: Thing, metadata: {generation: 2}, "
		seen   = "observedGeneration: 2, "

		app     = "apiVersion: kappctrl.k14s.io/v1alpha1, kind: App, metadata: {generation: 2}, "
		carvel  = "apiVersion: packaging.carvel.dev/v1alpha1, metadata: {generation: 2}, kind: "
		flagger = "apiVersion: flagger.app/v1beta1, kind: Canary, "
	)
	half := resource.Rules{Readiness: &resource.Readiness{MinAvailable: "50%"}}
	hook := resource.Rules{Hook: &resource.Hook{}}
	cel := resource.Rules{Readiness: &resource.Readiness{Ready: "self.status.size >= 2.0", Failed: "self.status.size < 0"}}
	rolling := apps + "Deployment, spec: {replicas: 4}, status: {" + seen + "replicas: 6, updatedReplicas: 3, availableReplicas: 5}"
	running := "apiVersion: v1, kind: Pod, spec: {restartPolicy: Never}, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"
	for _, c := range []struct {
		name, object string
		rules        resource.Rules
		facts        Facts
		state        State
		reason       string
	}{
		{name: "a status of an earlier spec", object: apps + "Deployment, status: {observedGeneration: 1, updatedReplicas: 1, availableReplicas: 1}", reason: "generation 2"},
		{name: "no status yet, and no replicas wanted", object: apps + "DaemonSet", reason: "generation 2"},
		{name: "old replicas remain", object: apps + "Deployment, status: {" + seen + "replicas: 2, updatedReplicas: 1, availableReplicas: 1}", reason: "old replicas"},
		{name: "enough new replicas", object: rolling, rules: half, facts: Facts{Newest: parse(t, "status: {availableReplicas: 2}")}, state: Ready},
		{name: "only old replicas are available", object: rolling, rules: half, facts: Facts{Newest: parse(t, "status: {availableReplicas: 1}")}, reason: "3 of 4"},
		{
			name: "OnDelete", state: Ready, reason: "2 of 2 Pods still run the old revision",
			object: apps + "StatefulSet, spec: {replicas: 2, updateStrategy: {type: OnDelete}}, status: {" + seen + "replicas: 2, availableReplicas: 2}",
		},
		{
			name: "a partition", state: Ready, reason: "2 of 3 Pods",
			object: apps + "StatefulSet, spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {" + seen + "updatedReplicas: 1, availableReplicas: 3}",
		},
		{name: "a rolling DaemonSet", object: apps + "DaemonSet, status: {" + seen + "desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}", reason: "1 of 2"},
		{name: "a running Pod", object: running, state: Ready},
		{name: "a running hook", object: running, rules: hook, reason: "complete"},
		{name: "an evicted Pod", object: "apiVersion: v1, kind: Pod, status: {phase: Failed, reason: Evicted, message: no disk}", state: Dead, reason: "Evicted: no disk"},
		{name: "a pending claim", object: "apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Pending}", reason: "volume"},
		{
			name: "a name that is taken", state: Failed, reason: "PluralConflict",
			object: "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, status: {conditions: [{type: NamesAccepted, status: 'False', reason: PluralConflict}]}",
		},
		{name: "a new kapp App", object: app, reason: "generation 2"},
		{name: "a reconciling App", object: app + "status: {" + seen + "conditions: [{type: Reconciling, status: 'True'}]}", reason: "reconciled"},
		{name: "a reconciled App", object: app + "status: {" + seen + "conditions: [{type: ReconcileSucceeded, status: 'True'}]}", state: Ready},
		{name: "an App's earlier failure", object: app + "status: {observedGeneration: 1, conditions: [{type: ReconcileFailed, status: 'True'}]}", reason: "generation 2"},
		{
			name: "a failed PackageInstall", state: Failed, reason: "ReconcileFailed: no such package",
			object: carvel + "PackageInstall, status: {" + seen + "usefulErrorMessage: no such package, conditions: [{type: ReconcileFailed, status: 'True', message: error}]}",
		},
		{
			name: "a PackageRepository that cannot be deleted", state: Failed, reason: "DeleteFailed: in use",
			object: carvel + "PackageRepository, status: {" + seen + "conditions: [{type: DeleteFailed, status: 'True', message: in use}]}",
		},
		{name: "a new Canary", object: flagger, reason: "analysis"},
		{name: "a Canary under way", object: flagger + "status: {phase: Progressing}", reason: "analysis"},
		{name: "an initialized Canary", object: flagger + "status: {phase: Initialized}", state: Ready},
		{name: "a promoted Canary", object: flagger + "status: {phase: Succeeded}", state: Ready},
		{
			name: "a Canary that was rolled back", state: Failed, reason: "too many errors",
			object: flagger + "status: {phase: Failed, conditions: [{type: Promoted, status: 'False', message: too many errors}]}",
		},
		{name: "a Ready condition", object: custom + "status: {conditions: [{type: Ready, status: 'False', message: issuing}]}", reason: "issuing"},
		{name: "a stalled object", object: custom + "status: {conditions: [{type: Stalled, status: 'True'}]}", state: Failed},
		{name: "an odd status", object: custom + "status: {observedGeneration: abc123, conditions: {Ready: yes}}", state: Ready},
		{name: "a status that is text", object: custom + "status: fine", state: Ready},
		{name: "a rule that holds", object: custom + "status: {size: 2}", rules: cel, state: Ready},
		{name: "a rule with nothing to read", object: custom, rules: cel, reason: "no such key: status"},
		{name: "a failure rule", object: custom + "status: {size: -1}", rules: cel, state: Failed},
		{name: "a failure of an earlier spec", object: custom + "status: {size: -1, observedGeneration: 1}", rules: cel, reason: "generation 2"},
	} {
		if v := newJudge(t, c.rules).Object(parse(t, c.object), c.facts); v.State != c.state || !strings.Contains(v.Reason, c.reason) {
			t.Errorf("%s: got %+v, want state %d with %q", c.name, v, c.state, c.reason)
		}
	}
}

func TestOnlyRepeatedFailuresEndAWait(t *testing.T) {
	deployment, job := parse(t, "apiVersion: apps/v1, kind: Deployment"), parse(t, "apiVersion: batch/v1, kind: Job")
	const crashing = "state: {waiting: {reason: CrashLoopBackOff}}, restartCount: "
	for _, c := range []struct {
		name      string
		owner     object.Object
		container string
		after     time.Duration
		ignore    bool
		state     State
	}{
		{name: "two crashes", owner: deployment, container: crashing + "1"},
		{name: "three crashes", owner: deployment, container: crashing + "2", state: Failed},
		{name: "three crashes that are ignored", owner: deployment, container: crashing + "2", ignore: true},
		{name: "running again", owner: deployment, container: "state: {running: {}}, restartCount: 5"},
		{name: "a Job within its own limit", owner: job, container: crashing + "5"},
		{name: "a first pull error", owner: job, container: "state: {waiting: {reason: ErrImagePull}}", after: pullInterval},
		{name: "lasting pull errors", owner: job, container: "state: {waiting: {reason: ImagePullBackOff}}", after: 2 * pullInterval, state: Failed},
		{name: "a Secret that may yet come", owner: job, container: "state: {waiting: {reason: CreateContainerConfigError}}", after: time.Hour},
	} {
		j, start := newJudge(t, resource.Rules{Readiness: &resource.Readiness{IgnoreChildren: c.ignore}}), time.Unix(1, 0)
		pods := []object.Object{parse(t, "status: {containerStatuses: [{name: a, "+c.container+"}]}")}
		j.Refine(Verdict{}, c.owner, pods, start)
		if v := j.Refine(Verdict{}, c.owner, pods, start.Add(c.after)); v.State != c.state {
			t.Errorf("%s: got %+v, want state %d", c.name, v, c.state)
		}
	}
}
