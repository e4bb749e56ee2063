package kubernetes

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/ready"
)

// liveOf describes the object of o. body may be nil.
func liveOf(a address, o runtimes.Instance, meta metav1.Object, body object.Object) runtimes.Live {
	live := runtimes.Live{
		Presence: runtimes.Present, ID: string(meta.GetUID()), Identity: string(a.ref.Key()), Location: a.cluster.locationAfter(o.Location),
		Version: object.Version(a.ref.Kind, meta, o.Inputs), Late: true, Volatile: object.Volatile,
	}
	if body != nil {
		live.Outputs = object.Outputs(body)
	}
	if hasTTL(body) {
		live.Version += ttlSent
	}
	return live
}

// judged is liveOf with the status that the object shows by itself.
func judged(a address, o runtimes.Instance, body object.Object) runtimes.Live {
	live := liveOf(a, o, object.Meta(body), body)
	live.Status = resource.Unready
	if judge, err := ready.NewJudge(o.Rules); err == nil { // AwaitReady reports a faulty rule
		live.Status = statusOf(judge.Object(body, ready.Facts{}))
	}
	return live
}

func statusOf(v ready.Verdict) resource.Status {
	switch v.State {
	case ready.Ready:
		return resource.Ready
	case ready.Dead:
		return resource.Tainted
	}
	return resource.Unready
}

// answer turns what was read into what the engine asked.
func (r *runtime) answer(l *observation) runtimes.Live {
	if l.outOfReach != nil {
		r.env.Warn(l.Key, "it is taken to be as recorded, since "+l.outOfReach.Error())
		return runtimes.Live{Presence: runtimes.CannotTell, Detail: l.outOfReach.Error()}
	}
	if l.meta == nil {
		return r.answerAbsent(l)
	}
	same := string(l.meta.GetUID()) == l.ID
	elsewhere := !same && !l.cluster.holds(l.Location)
	if !same {
		l.Location = ""
	}
	live := liveOf(l.address, l.Instance, l.meta, l.body)
	if l.body != nil {
		// An object that was ready stays so in the journal while its Pods come and go.
		now := judged(l.address, l.Instance, l.body).Status
		cameThrough := l.Status == resource.Unready && now == resource.Ready
		if !same || l.Rules.ReadOnly || cameThrough || now == resource.Tainted || l.Why == runtimes.Touched {
			live.Status = now
		}
	}
	switch {
	case l.Rules.ReadOnly:
		if live.Status == resource.Tainted {
			live.Status = resource.Unready
		}
	case !r.owns(l.Instance, l.meta):
		live.Presence = runtimes.Foreign
		live.Detail = r.whose(l.meta)
		live.Elsewhere = elsewhere
	case l.meta.GetDeletionTimestamp() != nil:
		live.Presence = runtimes.Terminating
	case l.Status == resource.Ready && hasTTL(l.Inputs) && !hasTTL(l.body):
		live.Version = "" // A run ended before Finish, so the plan must send the rest.
	}
	if live.Presence != runtimes.Foreign && !l.Rules.ReadOnly {
		r.vouchFor(l.meta)
	}
	if l.Why == runtimes.Refreshed && live.Version != l.Version {
		live.Managers = fields.OwnersOf(l.body).Attribute(resource.Diff(l.Outputs, live.Outputs))
	}
	return live
}

// answerAbsent answers a probe in whose place nothing stands.
func (r *runtime) answerAbsent(l *observation) runtimes.Live {
	recorded := l.Why == runtimes.Recorded || l.Why == runtimes.Refreshed
	if recorded && finishedJob(l.Instance) && !l.cluster.differs(l.Location) {
		r.gone.Store(l.ID, true)
		return runtimes.Live{Presence: runtimes.Present, ID: l.ID, Version: l.Version, Outputs: l.Outputs, Late: true}
	}
	elsewhere := !l.Rules.ReadOnly && !l.cluster.holds(l.Location)
	return runtimes.Live{Location: l.cluster.location, Late: true, Elsewhere: elsewhere}
}

// finishedJob reports whether o is a Job that has done its work, and may be
// cleaned away without becoming wanted again.
func finishedJob(o runtimes.Instance) bool {
	if object.KindOf(o.Outputs) != object.Job || o.Rules.Hook != nil || o.Rules.ReadOnly || o.Status != resource.Ready {
		return false
	}
	// One that is not waited for is never seen to complete, but expires only once it has ended.
	return object.ConditionOf(o.Outputs, "Complete").True() || o.Rules.NoWait && hasTTL(o.Outputs)
}
