package ready

import (
	"cmp"
	"fmt"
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
	overdue := apps + "Deployment, spec: {progressDeadlineSeconds: 60}, status: {" + seen +
		"conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}"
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
		{name: "an earlier Ready", object: custom + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", reason: "generation 2"},
		{name: "a current Ready", object: custom + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}", state: Ready},
		{name: "an earlier stall", object: custom + "status: {conditions: [{type: Stalled, status: 'True', observedGeneration: 1}]}", reason: "generation 2"},
		{name: "an earlier rollout's deadline", object: overdue, facts: Facts{Waited: time.Second}, reason: "0 of 1"},
		{name: "this rollout's deadline", object: overdue, facts: Facts{Waited: time.Minute}, state: Failed, reason: "deadline has passed"},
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

func TestOnlyRepeatedFailuresSinceTheWaitBeganEndIt(t *testing.T) {
	deployment := parse(t, "apiVersion: apps/v1, kind: Deployment")
	job := parse(t, "apiVersion: batch/v1, kind: Job")
	const (
		crashing = "state: {waiting: {reason: CrashLoopBackOff}}, restartCount: "
		backOff  = `state: {waiting: {reason: ImagePullBackOff, message: 'Back-off pulling image "denied/app:1"'}}`
	)
	pulling := func(message string) string {
		return "state: {waiting: {reason: ErrImagePull, message: '" + message + "'}}"
	}
	for _, c := range []struct {
		name  string
		owner object.Object
		// first and then are the container's status at the first look, and at one after some time.
		first, then string
		after       time.Duration
		// oldPod was made before the write, and unwritten says that there was none.
		oldPod, unwritten, ignore bool
		// failure is part of the reason, or empty if the wait goes on.
		failure string
	}{
		{name: "two crashes", first: crashing + "1"},
		{name: "three crashes", first: crashing + "2", failure: "CrashLoopBackOff"},
		{name: "three crashes that are ignored", first: crashing + "2", ignore: true},
		{name: "running again", first: "state: {running: {}}, restartCount: 5"},
		{name: "a Job within its own limit", owner: job, first: crashing + "5"},
		{name: "old restarts and one crash", oldPod: true, first: "ready: true, restartCount: 2", then: crashing + "2"},
		{name: "old restarts and three crashes", oldPod: true, first: "ready: true, restartCount: 2", then: crashing + "4", failure: "CrashLoopBackOff"},
		{name: "crashes before a wait with no write", unwritten: true, first: crashing + "9"},
		{name: "crashes during a wait with no write", unwritten: true, first: crashing + "9", then: crashing + "12", failure: "CrashLoopBackOff"},
		{name: "an image that may be on its way", first: pulling("not found"), after: pullInterval},
		{name: "a missing image", first: pulling("manifest unknown"), then: backOff, after: 2 * pullInterval, failure: "denied/app:1: manifest unknown"},
		{name: "a forbidden image", owner: job, first: pulling("401 Unauthorized"), after: 2 * pullInterval, failure: "denied/app:1"},
		{name: "a busy kubelet", first: pulling("pull QPS exceeded"), then: backOff, after: time.Hour},
		{name: "a busy registry", first: pulling("denied: toomanyrequests"), after: time.Hour},
		{name: "a registry that is down", first: pulling("denied/app:1: dial tcp: i/o timeout"), after: time.Hour},
		{name: "a back-off with no cause", first: backOff, after: time.Hour},
		{name: "a cause that has just changed", first: pulling("pull QPS exceeded"), then: pulling("not found"), after: time.Hour},
		{name: "a Secret that may yet come", first: "state: {waiting: {reason: CreateContainerConfigError}}", after: time.Hour},
	} {
		j := newJudge(t, resource.Rules{Readiness: &resource.Readiness{IgnoreChildren: c.ignore}})
		start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		created := start
		if c.oldPod {
			created = start.Add(-time.Hour)
		}
		if !c.unwritten {
			j.Written = start
		}
		if c.owner == nil {
			c.owner = deployment
		}
		pods := func(container string) []object.Object {
			return []object.Object{parse(t, fmt.Sprintf("metadata: {creationTimestamp: %q}, status: {containerStatuses: [{name: a, image: 'denied/app:1', %s}]}",
				created.Format(time.RFC3339), container))}
		}
		j.Refine(Verdict{}, c.owner, pods(c.first), start)
		v := j.Refine(Verdict{}, c.owner, pods(cmp.Or(c.then, c.first)), start.Add(c.after))
		if (v.State == Failed) != (c.failure != "") || !strings.Contains(v.Reason, c.failure) {
			t.Errorf("%s: got %+v, want the failure %q", c.name, v, c.failure)
		}
	}
}
