package object

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reckon/reckon/journal/resource"
)

// Kind is a kind as a key spells it: "deployment.apps", or "service" in the core group.
type Kind string

// The kinds that have rules of their own.
const (
	APIService         Kind = "apiservice.apiregistration.k8s.io"
	Claim              Kind = "persistentvolumeclaim"
	ClusterRole        Kind = "clusterrole.rbac.authorization.k8s.io"
	ClusterRoleBinding Kind = "clusterrolebinding.rbac.authorization.k8s.io"
	ConfigMap          Kind = "configmap"
	CRD                Kind = "customresourcedefinition.apiextensions.k8s.io"
	CronJob            Kind = "cronjob.batch"
	DaemonSet          Kind = "daemonset.apps"
	Deployment         Kind = "deployment.apps"
	Job                Kind = "job.batch"
	LimitRange         Kind = "limitrange"
	MutatingWebhooks   Kind = "mutatingwebhookconfiguration.admissionregistration.k8s.io"
	Namespace          Kind = "namespace"
	Pod                Kind = "pod"
	ReplicaSet         Kind = "replicaset.apps"
	Replication        Kind = "replicationcontroller"
	ResourceQuota      Kind = "resourcequota"
	RoleBinding        Kind = "rolebinding.rbac.authorization.k8s.io"
	Secret             Kind = "secret"
	Service            Kind = "service"
	ServiceAccount     Kind = "serviceaccount"
	StatefulSet        Kind = "statefulset.apps"
	StorageClass       Kind = "storageclass.storage.k8s.io"
	ValidatingWebhooks Kind = "validatingwebhookconfiguration.admissionregistration.k8s.io"
)

// KindNamed returns the kind with the given name in an API group.
func KindNamed(name, group string) Kind {
	return Kind(schema.GroupKind{Group: group, Kind: strings.ToLower(name)}.String())
}

// KindOf returns the kind of o.
func KindOf(o Object) Kind {
	t := Type(o)
	return KindNamed(t.Kind, t.Group)
}

// DefinedBy returns the kind that a CustomResourceDefinition defines.
func DefinedBy(crd Object) Kind {
	return KindNamed(String(crd, "spec", "names", "kind"), String(crd, "spec", "group"))
}

// Group returns the API group of k.
func (k Kind) Group() string {
	_, group, _ := strings.Cut(string(k), ".")
	return group
}

// Ref names one object, whatever version it is read through.
type Ref struct {
	Cluster         string
	Kind            Kind
	Namespace, Name string
}

// Key writes r as "[cluster:]kind[.group]/[namespace/]name".
func (r Ref) Key() resource.Key {
	key := string(r.Kind) + "/"
	if r.Cluster != "" {
		key = r.Cluster + ":" + key
	}
	if r.Namespace != "" {
		key += r.Namespace + "/"
	}
	return resource.Key(key + r.Name)
}

// ParseRef reads what [Ref.Key] writes.
func ParseRef(key string) (Ref, error) {
	parts := strings.Split(key, "/")
	if len(parts) < 2 || len(parts) > 3 || parts[0] == "" || parts[len(parts)-1] == "" {
		return Ref{}, fmt.Errorf("%q names no Kubernetes object; write kind/name or kind/namespace/name, such as deployment/web", key)
	}
	r := Ref{Kind: Kind(parts[0]), Name: parts[len(parts)-1]}
	if cluster, kind, ok := strings.Cut(parts[0], ":"); ok {
		r.Cluster = cluster
		r.Kind = Kind(kind)
	}
	if len(parts) == 3 {
		r.Namespace = parts[1]
	}
	return r, nil
}

// LooksNamespaced guesses the scope of a kind when no cluster can be asked. It is
// right for every built-in kind.
func LooksNamespaced(k Kind) bool {
	switch k.Group() {
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "flowcontrol.apiserver.k8s.io",
		"internal.apiserver.k8s.io", "node.k8s.io", "storagemigration.k8s.io":
		return false
	case "storage.k8s.io":
		return k == "csistoragecapacity.storage.k8s.io"
	}
	switch k {
	case Namespace, "node", "persistentvolume", "priorityclass.scheduling.k8s.io", "certificatesigningrequest.certificates.k8s.io",
		"ingressclass.networking.k8s.io", "ipaddress.networking.k8s.io", "servicecidr.networking.k8s.io",
		"deviceclass.resource.k8s.io", "devicetaintrule.resource.k8s.io", "resourceslice.resource.k8s.io":
		return false
	}
	return !strings.HasPrefix(string(k), "cluster")
}
