package kapp

import (
	"slices"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

const groupPrefix = "change-groups.kapp.k14s.io/"

// defaultGroups holds the groups that each kind is in.
var defaultGroups = map[string][]string{
	manifest.CRD: {"crds"},
	"Namespace":  {"namespaces"},

	"StorageClass.storage.k8s.io": {"storage-class"},
	"PersistentVolume":            {"storage"},
	"PersistentVolumeClaim":       {"storage"},

	"Role.rbac.authorization.k8s.io":               {"rbac-roles", "rbac"},
	"ClusterRole.rbac.authorization.k8s.io":        {"rbac-roles", "rbac"},
	"RoleBinding.rbac.authorization.k8s.io":        {"rbac-role-bindings", "rbac"},
	"ClusterRoleBinding.rbac.authorization.k8s.io": {"rbac-role-bindings", "rbac"},

	"ServiceAccount":                  {"serviceaccount", "pod-related"},
	"Secret":                          {"pod-related"},
	"ConfigMap":                       {"pod-related"},
	"ResourceQuota":                   {"pod-related"},
	"LimitRange":                      {"pod-related"},
	"NetworkPolicy.networking.k8s.io": {"pod-related"},
	"PodDisruptionBudget.policy":      {"pod-related"},
	"PodSecurityPolicy.policy":        {"pod-related"},
	"PriorityClass.scheduling.k8s.io": {"pod-related"},
	"RuntimeClass.node.k8s.io":        {"pod-related"},

	"App.kappctrl.k14s.io":                {"kapp-controller-app"},
	"PackageInstall.packaging.carvel.dev": {"kapp-controller-packageinstall"},
}

// defaultOrder gives o kapp's default groups and soft rules. Its two hard rules, a
// CRD and a Namespace before what needs them, hold for every input.
func defaultOrder(o *manifest.Object, namespace string) {
	h := o.Head().In(namespace)
	groups := defaultGroups[h.GroupKind()]
	in := func(group string) bool { return slices.Contains(groups, group) }
	rule := func(r resource.OrderRule, groups ...string) {
		for _, group := range groups {
			r.Group = groupPrefix + group
			r.Soft = true
			o.Rules.Order = append(slices.Clip(o.Rules.Order), r)
		}
	}
	applyAfter := resource.OrderRule{}
	deleteAfter := resource.OrderRule{OnDelete: true, GroupDeletes: true}
	deleteBefore := resource.OrderRule{OnDelete: true, GroupDeletes: true, Before: true}

	switch {
	case in("crds"):
		groups = append(slices.Clip(groups), "crds-"+manifest.Text(o.Inputs, "spec", "group")+"-"+manifest.Text(o.Inputs, "spec", "names", "kind"))
	case in("namespaces"):
		groups = append(slices.Clip(groups), "namespaces-"+h.Name)
	case in("storage"):
		rule(applyAfter, "storage-class")
	case h.Namespace != "" && !in("pod-related") && !in("rbac"):
		rule(applyAfter, "pod-related", "rbac", "storage")
	}
	for _, group := range groups {
		o.Rules.Groups = append(slices.Clip(o.Rules.Groups), groupPrefix+group)
	}
	if has(o.Inputs, "disable-default-change-group-and-rules") {
		return
	}
	if in("rbac-role-bindings") {
		rule(applyAfter, "rbac-roles")
	}
	if in("rbac") || in("serviceaccount") {
		rule(deleteAfter, "kapp-controller-app", "kapp-controller-packageinstall")
	}
	// A conversion webhook must outlive the custom resources that it serves.
	if isCustom(h) {
		rule(deleteBefore, "crds")
	} else if !in("crds") {
		rule(deleteAfter, "crds")
	}
}
