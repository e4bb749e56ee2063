package object

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/journal/resource"
)

// The marks that reckon puts on what it writes.
const (
	// StampAnnotation says which journal made or adopted the object.
	StampAnnotation = "reckon/stamp"
	// LeftByAnnotation is on a claim, and holds the stamp of the deleted StatefulSet
	// that it was made for.
	LeftByAnnotation = "reckon/left-by"
	// StackLabel narrows lists and watches. It proves nothing.
	StackLabel = "reckon/stack"
)

// The marks of other tools and controllers.
const (
	HelmRelease        = "meta.helm.sh/release-name"
	HelmNamespace      = "meta.helm.sh/release-namespace"
	KappApp            = "kapp.k14s.io/app"
	KappAssociation    = "kapp.k14s.io/association"
	LastApplied        = "kubectl.kubernetes.io/last-applied-configuration"
	DeploymentRevision = "deployment.kubernetes.io/revision"
	DaemonSetRevision  = "deprecated.daemonset.template.generation"
)

var (
	metadata    = []string{"metadata"}
	annotations = []string{"metadata", "annotations"}
	labels      = []string{"metadata", "labels"}

	serverSet = []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
		"managedFields", "selfLink",
	}
	// copies are annotations in which tools keep a whole manifest, or a digest of
	// it, with its secrets in clear.
	copies = []string{
		LastApplied, "kapp.k14s.io/original", "kapp.k14s.io/original-diff", "kapp.k14s.io/original-diff-full",
		"kapp.k14s.io/original-diff-md5", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied",
	}
	counters = []string{DeploymentRevision, DaemonSetRevision}
)

// Volatile lists the paths that change while an object stays as it is wanted.
var Volatile = []string{
	"status", "metadata.resourceVersion", "metadata.generation",
	resource.Path{"metadata", "annotations", DeploymentRevision}.String(),
	resource.Path{"metadata", "annotations", DaemonSetRevision}.String(),
}

// WithoutCopies returns o without the copies of it that other tools keep in its annotations.
func WithoutCopies(o Object) Object { return Without(o, annotations, copies...) }

func withoutServerFields(o Object) Object {
	o = Without(Without(o, nil, "status"), metadata, serverSet...)
	return Without(WithoutCopies(o), annotations, counters...)
}

// Manifest returns what is sent for the given inputs, with its secrets revealed.
func Manifest(inputs resource.Body) Object {
	// A null in a map is no entry, as for kubectl. An apply would store a zero in its place.
	o := Map(withoutNulls(resource.RevealBody(inputs)))
	o = withoutServerFields(o)
	switch KindOf(o) {
	case Secret:
		return foldStringData(o)
	case ClusterRole:
		if o["aggregationRule"] != nil { // a controller owns the rules
			return Without(o, nil, "rules")
		}
	}
	return o
}

// WithoutUnknowns returns a manifest without the values that are not known yet.
func WithoutUnknowns(o Object) Object {
	known, _ := resource.Rewrite(o, func(leaf any) (any, bool) {
		_, unknown := leaf.(resource.Unknown)
		return nil, unknown
	})
	return Map(withoutNulls(known))
}

// withoutNulls returns a copy of v without the entries of maps that are null.
func withoutNulls(v any) any {
	switch v := v.(type) {
	case map[string]any:
		kept := make(map[string]any, len(v))
		for key, value := range v {
			if value != nil {
				kept[key] = withoutNulls(value)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(v))
		for i, element := range v {
			kept[i] = withoutNulls(element)
		}
		return kept
	}
	return v
}

// Outputs returns what is recorded of a live object.
func Outputs(live Object) resource.Body {
	return MarkSecret(WithoutCopies(Without(live, metadata, "managedFields")))
}

// Comparable returns the part of an object that a plan compares and shows.
func Comparable(o Object) Object {
	o = Without(Without(withoutServerFields(o), annotations, StampAnnotation), labels, StackLabel)
	return MarkSecret(o)
}

// Importable returns a manifest that would leave a live object as it is, and that
// could make it afresh.
func Importable(live Object) Object {
	o := Without(Comparable(live), metadata, "generateName", "ownerReferences", "finalizers")
	o = Without(o, annotations, HelmRelease, HelmNamespace, "kapp.k14s.io/identity")
	o = Without(o, labels, KappApp, KappAssociation)
	spec := []string{"spec"}
	switch KindOf(o) {
	case Namespace:
		return Without(Without(o, nil, "spec"), labels, "kubernetes.io/metadata.name")
	case Service:
		o = Without(o, spec, "clusterIPs")
		if String(o, "spec", "clusterIP") != "None" {
			return Without(o, spec, "clusterIP")
		}
	case Claim:
		return Without(o, annotations, "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
			"volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner")
	case Job:
		if !Bool(o, "spec", "manualSelector") {
			generated := []string{"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"}
			o = Without(Without(o, spec, "selector"), labels, generated...)
			return Without(o, []string{"spec", "template", "metadata", "labels"}, generated...)
		}
	}
	return o
}

// Version changes whenever an object may have stopped satisfying inputs. Where the
// kind has a generation, writes to its status do not move it.
func Version(kind Kind, live metav1.Object, inputs resource.Body) string {
	// These groups keep whatever generation a client once sent, and never count.
	counts := live.GetGeneration() > 0 && kind.Group() != "" && !strings.HasPrefix(kind.Group(), "rbac.")
	// The digest below has no key, so it must cover no secret.
	if !counts || resource.Contains[resource.Secret](inputs["metadata"]) {
		return live.GetResourceVersion()
	}
	notes := map[string]string{}
	for key, value := range live.GetAnnotations() {
		if !slices.Contains(copies, key) && !slices.Contains(counters, key) {
			notes[key] = value
		}
	}
	rest, _ := json.Marshal([]any{live.GetUID(), live.GetLabels(), notes, live.GetFinalizers(), live.GetOwnerReferences()})
	sum := sha256.Sum256(rest)
	return fmt.Sprintf("g%d-%x", live.GetGeneration(), sum[:8])
}

// Covers reports whether live has everything that want states.
func Covers(live, want any) bool {
	switch w := want.(type) {
	case nil:
		return true
	case map[string]any:
		for key, value := range w {
			if !Covers(Get(live, key), value) {
				return false
			}
		}
		return true
	case []any:
		return slices.EqualFunc(List(live), w, Covers)
	}
	return resource.Equal(live, want)
}
