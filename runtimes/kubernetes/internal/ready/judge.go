// Package ready decides whether a live object is ready, from the object and from
// facts that its caller gathers. It does no I/O and reads no clock. A new kind is a
// row in the table of kinds.go.
package ready

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// State is how far an object has got.
type State int

const (
	// Waiting means that it may yet become ready.
	Waiting State = iota
	// Ready means that what depends on it may start.
	Ready
	// Failed means that waiting is pointless until something is changed.
	Failed
	// Dead means that only a new object can succeed.
	Dead
)

// Verdict is a state with its reason. For Waiting, the reason completes "waiting for".
type Verdict struct {
	State  State
	Reason string
	// Recheck, unless zero, is how soon the verdict changes if nothing else does.
	Recheck time.Duration
}

func verdict(state State, format string, args ...any) Verdict {
	return Verdict{State: state, Reason: fmt.Sprintf(format, args...)}
}

func readyIf(ok bool, awaited string, args ...any) Verdict {
	if ok {
		return Verdict{State: Ready}
	}
	return verdict(Waiting, awaited, args...)
}

// Facts are what some kinds need besides the object. Without them, such an object
// is never judged ready too early.
type Facts struct {
	// Pods are those of the newest revision.
	Pods []object.Object
	// OldPods are the object's other Pods.
	OldPods []object.Object
	// Newest is a Deployment's newest ReplicaSet.
	Newest object.Object
	// BindsOnUse says that a claim stays pending until a Pod uses it.
	BindsOnUse bool
	// Waited is how long the wait has lasted.
	Waited time.Duration
}

// Judge applies the rules of one resource, during one wait.
type Judge struct {
	rule          resource.Readiness
	hook          bool
	ready, failed *expression
	// Written is when the write that is waited for was made, by the server's clock. Pods that
	// are older have a past of their own. If it is zero, those are the ones first seen.
	Written time.Time
	// refined says that Pods have been looked at before.
	refined bool
	// past holds how often each container had failed before the wait.
	past map[string]int64
	// pulls holds the containers that are failing to pull their images.
	pulls map[string]pull
}

// NewJudge checks and compiles the rules.
func NewJudge(rules resource.Rules) (j *Judge, err error) {
	j = &Judge{hook: rules.Hook != nil, past: map[string]int64{}}
	if rules.Readiness == nil {
		return j, nil
	}
	j.rule = *rules.Readiness
	if _, err := j.minAvailable(1); err != nil {
		return nil, fmt.Errorf("the minimum of available replicas, %q, is neither a count nor a percentage", j.rule.MinAvailable)
	}
	j.ready, err = compile(j.rule.Ready)
	if err != nil {
		return nil, err
	}
	j.failed, err = compile(j.rule.Failed)
	return j, err
}

// minAvailable returns how many of a Deployment's replicas are enough, or 0 for all.
func (j *Judge) minAvailable(replicas int64) (int64, error) {
	if j.rule.MinAvailable == "" {
		return 0, nil
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(j.rule.MinAvailable)), int(replicas), true)
	return min(max(int64(n), 1), replicas), err
}

// subject is an object with all that its rule may look at.
type subject struct {
	*Judge
	Facts
	o object.Object
}

// Object judges an object by its own status.
func (j *Judge) Object(o object.Object, facts Facts) Verdict {
	rule, known := kinds[object.KindOf(o)]
	if !known {
		rule = byConvention
	}
	generation := object.Int(o, "metadata", "generation")
	observed, reports := object.Get(o, "status", "observedGeneration").(int64)
	if object.Get(o, "metadata", "deletionTimestamp") != nil {
		return verdict(Waiting, "its deletion to end")
	}
	if rule.stored && j.ready == nil && j.failed == nil {
		return Verdict{State: Ready}
	}
	tracksGeneration := rule.observed || (reports && !rule.unobserved)
	if tracksGeneration && observed < generation { // The status is about an earlier spec.
		return verdict(Waiting, "its controller to see generation %d", generation)
	}
	failed, _ := j.failed.holds(o)
	if failed {
		return verdict(Failed, "its failure rule holds: %s%s", j.rule.Failed, conditionMessages(o))
	}
	if j.ready == nil {
		return rule.judge(subject{j, facts, o})
	}
	ok, err := j.ready.holds(o)
	builtin := rule.judge(subject{j, facts, o})
	if !ok && builtin.State == Dead {
		return builtin
	}
	if err != nil { // most often a field that the controller has yet to write
		return verdict(Waiting, "%s (%v)", j.rule.Ready, err)
	}
	return readyIf(ok, "%s", j.rule.Ready)
}

// conditionMessages quotes the conditions that have something to say.
func conditionMessages(o object.Object) (text string) {
	for _, c := range object.List(o, "status", "conditions") {
		message := object.String(c, "message")
		if message != "" {
			text += fmt.Sprintf("; %s=%s: %s", object.String(c, "type"), object.String(c, "status"), message)
		}
	}
	return text
}
