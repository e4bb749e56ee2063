package object

// use is a place in a manifest that names an object of some kind. A path passes
// through any lists on its way.
type use struct {
	kind Kind
	path []string
}

func uses(kind Kind, path ...string) use { return use{kind, path} }

var podUses = []use{
	uses(ServiceAccount, "serviceAccountName"),
	uses(ServiceAccount, "serviceAccount"),
	uses(Secret, "imagePullSecrets", "name"),
	uses("priorityclass.scheduling.k8s.io", "priorityClassName"),
	uses("runtimeclass.node.k8s.io", "runtimeClassName"),
	uses(Claim, "volumes", "persistentVolumeClaim", "claimName"),
	uses(ConfigMap, "volumes", "configMap", "name"),
	uses(ConfigMap, "volumes", "projected", "sources", "configMap", "name"),
	uses(Secret, "volumes", "secret", "secretName"),
	uses(Secret, "volumes", "projected", "sources", "secret", "name"),
}

var containerUses = []use{
	uses(ConfigMap, "envFrom", "configMapRef", "name"),
	uses(ConfigMap, "env", "valueFrom", "configMapKeyRef", "name"),
	uses(Secret, "envFrom", "secretRef", "name"),
	uses(Secret, "env", "valueFrom", "secretKeyRef", "name"),
}

var kindUses = map[Kind][]use{
	StatefulSet: {uses(Service, "spec", "serviceName"), uses(StorageClass, "spec", "volumeClaimTemplates", "spec", "storageClassName")},
	Claim:       {uses(StorageClass, "spec", "storageClassName"), uses("persistentvolume", "spec", "volumeName")},
	Secret:      {uses(ServiceAccount, "metadata", "annotations", "kubernetes.io/service-account.name")},

	"persistentvolume":          {uses(StorageClass, "spec", "storageClassName")},
	"ingress.networking.k8s.io": {uses("ingressclass.networking.k8s.io", "spec", "ingressClassName"), uses(Secret, "spec", "tls", "secretName")},
	"validatingadmissionpolicybinding.admissionregistration.k8s.io": {
		uses("validatingadmissionpolicy.admissionregistration.k8s.io", "spec", "policyName"),
	},
}

// PodSpec returns the spec of the Pods that o stands for, or nil.
func PodSpec(o Object) map[string]any {
	switch KindOf(o) {
	case Pod:
		return Map(o, "spec")
	case CronJob:
		return Map(o, "spec", "jobTemplate", "spec", "template", "spec")
	}
	return Map(o, "spec", "template", "spec")
}

// Uses lists the objects that o, which is self, names and cannot work without.
func Uses(self Ref, o Object) (refs []Ref) {
	add := func(kind Kind, namespace, name string) {
		if !LooksNamespaced(kind) {
			namespace = ""
		}
		refs = append(refs, Ref{self.Cluster, kind, namespace, name})
	}
	scan := func(v any, table []use) {
		for _, u := range table {
			for _, name := range all(v, u.path...) {
				add(u.kind, self.Namespace, String(name))
			}
		}
	}
	scan(o, kindUses[self.Kind])
	pod := PodSpec(o)
	if pod != nil {
		scan(pod, podUses)
		scan(pod["containers"], containerUses)
		scan(pod["initContainers"], containerUses)
	}
	role := Map(o, "roleRef")
	if role != nil {
		add(KindNamed(String(role, "kind"), RoleBinding.Group()), self.Namespace, String(role, "name"))
	}
	target := Map(o, "spec", "scaleTargetRef")
	if String(target, "kind") != "" {
		add(KindOf(target), self.Namespace, String(target, "name"))
	} else if target != nil { // KEDA's default
		add(Deployment, self.Namespace, String(target, "name"))
	}
	backends := all(o, "webhooks", "clientConfig", "service")
	if self.Kind == APIService {
		backends = all(o, "spec", "service")
	}
	for _, service := range backends {
		add(Service, String(service, "namespace"), String(service, "name"))
	}
	return refs
}

// Grantees lists the service accounts that a role binding grants its role to.
func Grantees(self Ref, binding Object) (refs []Ref) {
	for _, subject := range List(binding, "subjects") {
		if String(subject, "kind") == "ServiceAccount" {
			account := Ref{self.Cluster, ServiceAccount, String(subject, "namespace"), String(subject, "name")}
			if account.Namespace == "" {
				account.Namespace = self.Namespace
			}
			refs = append(refs, account)
		}
	}
	return refs
}

// all returns every value at path, passing through lists.
func all(v any, path ...string) (found []any) {
	switch v := open(v).(type) {
	case nil:
	case []any:
		for _, element := range v {
			found = append(found, all(element, path...)...)
		}
	default:
		if len(path) == 0 {
			return []any{v}
		}
		return all(Get(v, path[0]), path[1:]...)
	}
	return found
}
