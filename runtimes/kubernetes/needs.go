package kubernetes

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// inferNeeds orders each object after its Namespace, the definition of its kind, the
// objects that it names, and the role bindings of the account that it runs as. A webhook
// or an APIService also comes after the workloads behind its Service.
func inferNeeds(entries []*entry, defs definitions) {
	byRef := make(map[object.Ref]*entry, len(entries))
	grants := map[object.Ref][]*entry{}
	var workloads []*entry
	for _, e := range entries {
		byRef[e.ref] = e
		if slices.Contains(serverKinds, e.ref.Kind) {
			workloads = append(workloads, e)
		}
		if e.ref.Kind == object.RoleBinding || e.ref.Kind == object.ClusterRoleBinding {
			for _, account := range object.Grantees(e.ref, e.Inputs) {
				grants[account] = append(grants[account], e)
			}
		}
	}
	for _, e := range entries {
		need := func(other *entry, present bool) {
			if other == nil || other == e {
				return
			}
			// A hook comes and goes, so only another hook can count on it.
			if other.Rules.Hook != nil && e.Rules.Hook == nil {
				return
			}
			n := resource.Need{Key: other.Key, Present: present, Inferred: true}
			if !slices.Contains(e.Needs, n) {
				e.Needs = append(e.Needs, n)
			}
		}
		need(byRef[object.Ref{Cluster: e.ref.Cluster, Kind: object.Namespace, Name: e.ref.Namespace}], false)
		def, _ := defs.of(e.ref)
		need(def, false)
		for _, used := range object.Uses(e.ref, e.Inputs) {
			need(byRef[used], true)
			service := byRef[used]
			if service != nil && used.Kind == object.Service && e.ref.Kind != object.StatefulSet {
				for _, server := range serversAmong(workloads, service) {
					need(server, true)
				}
			}
		}
		pod := object.PodSpec(e.Inputs)
		if pod != nil {
			name := cmp.Or(object.String(pod, "serviceAccountName"), object.String(pod, "serviceAccount"), "default")
			account := object.Ref{Cluster: e.ref.Cluster, Kind: object.ServiceAccount, Namespace: e.ref.Namespace, Name: name}
			for _, granted := range append([]*entry{byRef[account]}, grants[account]...) {
				need(granted, true)
			}
		}
	}
}

// serversAmong returns the workloads whose Pods a Service selects.
func serversAmong(workloads []*entry, service *entry) []*entry {
	return slices.DeleteFunc(slices.Clone(workloads), func(e *entry) bool {
		beside := e.ref.Cluster == service.ref.Cluster && e.ref.Namespace == service.ref.Namespace
		return !beside || !serves(e.Inputs, service.Inputs)
	})
}
