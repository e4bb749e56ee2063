package kubernetes

import (
	"path"
	"slices"
	"strings"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// inEveryNamespace reports whether the cluster makes such an object by itself.
func inEveryNamespace(ref object.Ref) bool {
	isDefaultAccount := ref.Kind == object.ServiceAccount && ref.Name == "default"
	isRootCA := ref.Kind == object.ConfigMap && ref.Name == "kube-root-ca.crt"
	return isDefaultAccount || isRootCA
}

// fixtures are the objects that meshes, certificate controllers and distributions put into
// every namespace, with no owner, and put back if they are deleted.
var fixtures = []string{
	// Istio
	"configmap/istio-ca-root-cert", "configmap/istio-ca-crl",
	// OpenShift, with its Pipelines and AI add-ons
	"configmap/openshift-service-ca.crt", "configmap/config-service-cabundle", "configmap/config-trusted-cabundle", "configmap/odh-trusted-ca-bundle",
	"serviceaccount/builder", "serviceaccount/deployer", "serviceaccount/pipeline",
	"secret/builder-dockercfg-?????", "secret/default-dockercfg-?????", "secret/deployer-dockercfg-?????", "secret/pipeline-dockercfg-?????",
	"rolebinding/system:deployers", "rolebinding/system:image-builders", "rolebinding/system:image-pullers",
	"rolebinding/openshift-pipelines-edit", "rolebinding/pipelines-scc-rolebinding",
	// Linkerd
	"configmap/linkerd-identity-trust-roots",
}

// isFixture reports whether an object is one that may go with its namespace, whoever made it.
func (r *runtime) isFixture(ref object.Ref) bool {
	kind, _, _ := strings.Cut(string(ref.Kind), ".")
	matches := func(pattern string) bool {
		pattern = strings.ToLower(pattern)
		short, _ := path.Match(pattern, kind+"/"+ref.Name)
		long, _ := path.Match(pattern, string(ref.Kind)+"/"+ref.Name)
		key, _ := path.Match(pattern, string(ref.Key()))
		return short || long || key
	}
	given := r.options.DeleteWithNamespace
	if given != nil && slices.ContainsFunc(*given, matches) {
		return true
	}
	return inEveryNamespace(ref) || slices.ContainsFunc(fixtures, matches)
}
