package kubernetes

import (
	"fmt"
	"slices"
	"strings"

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
func (r *runtime) answer(l *look) runtimes.Live {
	if l.meta == nil {
		if finishedJob(l.Instance) && (l.Why == runtimes.Recorded || l.Why == runtimes.Refreshed) && !l.cluster.differs(l.Location) {
			r.gone.Store(l.ID, true)
			return runtimes.Live{Presence: runtimes.Present, ID: l.ID, Version: l.Version, Outputs: l.Outputs, Late: true}
		}
		return runtimes.Live{Location: l.cluster.location, Late: true}
	}
	same := string(l.meta.GetUID()) == l.ID
	if !same {
		l.Location = ""
	}
	live := liveOf(l.address, l.Instance, l.meta, l.body)
	if l.body != nil {
		// An object that was ready stays so in the journal while its Pods come and go.
		if now := judged(l.address, l.Instance, l.body).Status; !same || l.Rules.ReadOnly || now == resource.Tainted || l.Why == runtimes.Touched {
			live.Status = now
		}
	}
	switch going := l.meta.GetDeletionTimestamp() != nil; {
	case l.Rules.ReadOnly:
		if live.Status == resource.Tainted {
			live.Status = resource.Unready
		}
	case !same && !r.stamped(l.meta.GetAnnotations()[object.StampAnnotation]):
		live.Presence, live.Detail = runtimes.Foreign, r.whose(l.meta)
	case going:
		live.Presence = runtimes.Terminating
	case l.Status == resource.Ready && hasTTL(l.Inputs) && !hasTTL(l.body):
		live.Version = "" // a run ended before Finish, so have the plan send the rest
	}
	if l.Why == runtimes.Refreshed && live.Version != l.Version {
		live.Managers = fields.OwnersOf(l.body).Attribute(resource.Diff(l.Outputs, live.Outputs))
	}
	return live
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

// whose says who an object that is not this journal's belongs to.
func (r *runtime) whose(meta metav1.Object) string {
	notes, labels := meta.GetAnnotations(), meta.GetLabels()
	var managers []string
	for _, entry := range meta.GetManagedFields() {
		if entry.Subresource == "" && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	switch owner := metav1.GetControllerOfNoCopy(meta); {
	case meta.GetDeletionTimestamp() != nil:
		return "it is being deleted"
	case owner != nil:
		return fmt.Sprintf("it belongs to the %s %s", owner.Kind, owner.Name)
	case labels[object.StackLabel] == r.label:
		return "it was made by a stack of the same name whose state is elsewhere or lost"
	case labels[object.StackLabel] != "":
		return "it belongs to the stack " + labels[object.StackLabel]
	case notes[object.HelmRelease] != "":
		return fmt.Sprintf("it belongs to the Helm release %s in namespace %s", notes[object.HelmRelease], notes[object.HelmNamespace])
	case labels[object.KappApp] != "":
		return "it belongs to the kapp app with the label " + labels[object.KappApp]
	case notes[object.LastApplied] != "":
		return "it was made with kubectl apply"
	case len(managers) > 0:
		return "it was written by " + strings.Join(managers, " and ")
	}
	return "nothing shows who made it"
}
