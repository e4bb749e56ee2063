package ready

import (
	"cmp"
	"strings"
	"time"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

type rule struct {
	judge func(subject) Verdict
	// observed says that the status means nothing until it has an observedGeneration,
	// and unobserved that this field is to be ignored.
	observed, unobserved bool
	// stored says that the object is ready as soon as it exists.
	stored bool
}

var (
	onceStored   = rule{judge: func(subject) Verdict { return Verdict{State: Ready} }, stored: true}
	byConvention = rule{judge: conventional}
	kappApp      = rule{judge: reconciled, observed: true}
)

var kinds = map[object.Kind]rule{
	object.Deployment:  {judge: deployment, observed: true},
	object.StatefulSet: {judge: statefulSet, observed: true},
	object.DaemonSet:   {judge: daemonSet, observed: true},
	object.ReplicaSet:  {judge: replicaSet, observed: true},
	object.Replication: {judge: replicaSet, observed: true},
	object.Job:         {judge: job},
	object.Pod:         {judge: pod, unobserved: true},
	object.Service:     {judge: service},
	object.Claim:       {judge: claim},
	object.CRD:         {judge: definition, unobserved: true},
	object.APIService:  {judge: apiService},

	object.CronJob:                        onceStored,
	"horizontalpodautoscaler.autoscaling": onceStored,
	"poddisruptionbudget.policy":          onceStored,

	"app.kappctrl.k14s.io":                   kappApp,
	"packageinstall.packaging.carvel.dev":    kappApp,
	"packagerepository.packaging.carvel.dev": kappApp,
	"canary.flagger.app":                     {judge: canary},
}

func (s subject) status(field string) int64 { return object.Int(s.o, "status", field) }

func (s subject) condition(conditionType string) object.Condition {
	return object.ConditionOf(s.o, conditionType)
}

func (s subject) replicas() int64 {
	if n, ok := object.Get(s.o, "spec", "replicas").(int64); ok {
		return n
	}
	return 1
}

// because puts a condition's words after a reason.
func because(c object.Condition) string {
	if c.String() == "" {
		return ""
	}
	return " (" + c.String() + ")"
}

func deployment(s subject) Verdict {
	progress := s.condition("Progressing")
	v := rollout(s)
	if v.State != Waiting || !progress.False() || progress.Reason != "ProgressDeadlineExceeded" {
		return v
	}
	// The controller leaves this condition standing into the next rollout, and counts that
	// one's deadline from the last progress of the one before.
	deadline := time.Duration(object.Int(s.o, "spec", "progressDeadlineSeconds")) * time.Second
	if s.Waited < deadline {
		v.Recheck = deadline - s.Waited
		return v
	}
	// It also lingers for a moment after a return to a revision that is up.
	want := s.replicas()
	newestIsUp := s.Newest == nil || object.Int(s.Newest, "status", "availableReplicas") >= want
	if s.status("updatedReplicas") >= want && s.status("availableReplicas") >= want && newestIsUp {
		return v
	}
	return verdict(Failed, "its progress deadline has passed: %s%s", strings.TrimSuffix(progress.Message, "."), troubleAmong(s.Pods))
}

// rollout judges a Deployment by its counts of replicas.
func rollout(s subject) Verdict {
	want := s.replicas()
	updated := s.status("updatedReplicas")
	available := s.status("availableReplicas")
	newest := object.Int(s.Newest, "status", "availableReplicas")
	enough, _ := s.minAvailable(want)
	switch {
	case object.Bool(s.o, "spec", "paused"):
		return verdict(Ready, "it is paused")
	case enough > 0 && newest >= enough:
		return Verdict{State: Ready}
	case s.condition("ReplicaFailure").True() && updated < want:
		return verdict(Waiting, "Pods that cannot be created%s", because(s.condition("ReplicaFailure")))
	case updated < want:
		return verdict(Waiting, "replicas to be updated (%d of %d)", updated, want)
	case s.status("replicas") > updated && newest < want && s.Newest != nil:
		return verdict(Waiting, "replicas to be available (%d of %d)", newest, want)
	case s.status("replicas") > updated:
		return verdict(Waiting, "old replicas to stop (%d left)", s.status("replicas")-updated)
	}
	return readyIf(available >= want, "replicas to be available (%d of %d)", available, want)
}

func statefulSet(s subject) Verdict {
	want := s.replicas()
	updated := s.status("updatedReplicas")
	due := want - object.Int(s.o, "spec", "updateStrategy", "rollingUpdate", "partition")
	available := s.status("availableReplicas")
	switch {
	case !s.onDelete() && updated < due:
		return verdict(Waiting, "replicas to be updated (%d of %d)%s", updated, due, s.brokenOldPod())
	case available < want:
		return verdict(Waiting, "replicas to be available (%d of %d)", available, want)
	case s.status("replicas") > want:
		return verdict(Waiting, "surplus replicas to stop (%d left)", s.status("replicas")-want)
	}
	return s.readyWithOld(want-updated, want)
}

// brokenOldPod names, as a further clause, a Pod that holds up a StatefulSet's rollout. The
// controller replaces no Pod while one is not ready, even if the new revision would mend it.
func (s subject) brokenOldPod() string {
	if object.String(s.o, "spec", "podManagementPolicy") == "Parallel" {
		return ""
	}
	for _, old := range s.OldPods {
		leaving := object.Get(old, "metadata", "deletionTimestamp") != nil || object.String(old, "status", "phase") == "Failed"
		trouble := troubleAmong([]object.Object{old})
		if trouble != "" && !leaving {
			return trouble + "; that Pod is of an earlier revision, and holds up the rollout until it is ready or you delete it"
		}
	}
	return ""
}

func daemonSet(s subject) Verdict {
	want := s.status("desiredNumberScheduled")
	updated := s.status("updatedNumberScheduled")
	available := s.status("numberAvailable")
	switch {
	case !s.onDelete() && updated < want:
		return verdict(Waiting, "Pods to be updated (%d of %d)", updated, want)
	case available < want:
		return verdict(Waiting, "Pods to be available (%d of %d)", available, want)
	}
	return s.readyWithOld(want-updated, want)
}

func (s subject) onDelete() bool {
	return object.String(s.o, "spec", "updateStrategy", "type") == "OnDelete"
}

func (s subject) readyWithOld(old, all int64) Verdict {
	if old > 0 {
		return verdict(Ready, "%d of %d Pods still run the old revision, as its update strategy says", old, all)
	}
	return Verdict{State: Ready}
}

func replicaSet(s subject) Verdict {
	want := s.replicas()
	available := s.status("availableReplicas")
	return readyIf(available >= want && s.status("replicas") <= want, "replicas to be available (%d of %d)%s", available, want, because(s.condition("ReplicaFailure")))
}

func job(s subject) Verdict {
	failed := s.condition("Failed")
	switch {
	case failed.True():
		return verdict(Dead, "the Job has failed: %s%s", failed, troubleAmong(s.Pods))
	case object.Bool(s.o, "spec", "suspend") && !s.hook:
		return verdict(Ready, "it is suspended")
	}
	return readyIf(s.condition("Complete").True(), "it to complete (%d running, %d succeeded, %d failed)", s.status("active"), s.status("succeeded"), s.status("failed"))
}

func pod(s subject) Verdict {
	phase := object.String(s.o, "status", "phase")
	switch {
	case phase == "Failed":
		return verdict(Dead, "the Pod has failed%s", troubleAmong([]object.Object{s.o}))
	case phase == "Succeeded":
		return Verdict{State: Ready}
	case s.hook && object.String(s.o, "spec", "restartPolicy") != "Always":
		return verdict(Waiting, "it to complete")
	}
	return readyIf(s.condition("Ready").True(), "its containers to be ready")
}

func service(s subject) Verdict {
	balanced := object.String(s.o, "spec", "type") == "LoadBalancer"
	return readyIf(!balanced || len(object.List(s.o, "status", "loadBalancer", "ingress")) > 0, "its load balancer to get an address")
}

func claim(s subject) Verdict {
	phase := object.String(s.o, "status", "phase")
	if phase == "Lost" {
		return verdict(Failed, "the claim has lost its volume")
	}
	return readyIf(phase == "Bound" || s.BindsOnUse, "a volume to be bound to it")
}

func definition(s subject) Verdict {
	names := s.condition("NamesAccepted")
	if names.False() {
		return verdict(Failed, "its names are not accepted: %s", names)
	}
	return readyIf(s.condition("Established").True(), "its kind to be served")
}

func apiService(s subject) Verdict {
	available := s.condition("Available")
	return readyIf(available.True(), "its server to answer%s", because(available))
}

func reconciled(s subject) Verdict {
	for _, conditionType := range []string{"ReconcileFailed", "DeleteFailed"} {
		c := s.condition(conditionType)
		if c.True() {
			return verdict(Failed, "%s: %s", conditionType, cmp.Or(object.String(s.o, "status", "usefulErrorMessage"), c.Message))
		}
	}
	return readyIf(!s.condition("Reconciling").True(), "it to be reconciled")
}

func canary(s subject) Verdict {
	phase := object.String(s.o, "status", "phase")
	if phase == "Failed" {
		return verdict(Failed, "the canary has failed%s", because(s.condition("Promoted")))
	}
	return readyIf(phase == "Initialized" || phase == "Succeeded", "its analysis to end")
}

// conventional judges any other kind by the conditions that most controllers use.
func conventional(s subject) Verdict {
	stalled := s.condition("Stalled")
	reconciling := s.condition("Reconciling")
	ready := s.condition("Ready")
	switch {
	case ready.Stale || stalled.True() && stalled.Stale:
		return verdict(Waiting, "its controller to see generation %d", object.Int(s.o, "metadata", "generation"))
	case stalled.True():
		return verdict(Failed, "it has stalled%s", because(stalled))
	case reconciling.True():
		return verdict(Waiting, "it to be reconciled%s", because(reconciling))
	case ready.Status != "":
		return readyIf(ready.True(), "its Ready condition%s", because(ready))
	}
	return Verdict{State: Ready}
}
