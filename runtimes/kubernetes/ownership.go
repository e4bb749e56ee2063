package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// staleTries is how often a write is sent before it gives way to an object that
// keeps changing under it.
const staleTries = 8

func stampOf(meta metav1.Object) string { return meta.GetAnnotations()[object.StampAnnotation] }

// stamped reports whether a stamp is this journal's.
func (r *runtime) stamped(stamp string) bool { return strings.HasPrefix(stamp, r.env.Journal+"/") }

// owns reports whether what stands in the place of o belongs to this stack.
func (r *runtime) owns(o runtimes.Instance, meta metav1.Object) bool {
	if string(meta.GetUID()) != o.ID {
		return r.stamped(stampOf(meta))
	}
	return !r.takenOver(o, meta)
}

// takenOver reports whether another stack has stamped the object since o was recorded.
// An object that was imported or adopted keeps the stamp that it came with until its
// first write, so the recorded stamp is no sign of that.
func (r *runtime) takenOver(o runtimes.Instance, meta metav1.Object) bool {
	stamp := stampOf(meta)
	if stamp == "" || r.stamped(stamp) || o.Rules.ReadOnly {
		return false
	}
	return stamp != object.Annotation(o.Outputs, object.StampAnnotation)
}

// takenOverError says who has taken an object from this stack.
func (r *runtime) takenOverError(meta metav1.Object) error {
	return fmt.Errorf("%w: %s", runtimes.ErrNotOurs, r.whose(meta))
}

// vouchFor notes that the object belonged to this stack at the given resource version.
func (r *runtime) vouchFor(meta metav1.Object) {
	r.vouched.Store(string(meta.GetUID()), meta.GetResourceVersion())
}

// vouchedVersion returns the latest resource version at which o is known to have
// belonged to this stack. A write that names it cannot land after a takeover.
func (r *runtime) vouchedVersion(o runtimes.Instance) string {
	if version, ok := r.vouched.Load(o.ID); ok {
		return version.(string)
	}
	return object.String(o.Outputs, "metadata", "resourceVersion")
}

// whose says who an object that is not this journal's belongs to.
func (r *runtime) whose(meta metav1.Object) string {
	notes := meta.GetAnnotations()
	labels := meta.GetLabels()
	owner := metav1.GetControllerOfNoCopy(meta)
	managers := managersOf(meta)
	switch {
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

// managersOf lists the field managers that have written an object, apart from its status.
func managersOf(meta metav1.Object) []string {
	var managers []string
	for _, entry := range meta.GetManagedFields() {
		if entry.Subresource == "" && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}
