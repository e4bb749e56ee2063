package kubernetes

import (
	"slices"

	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// tiers lists the kinds in the order in which they are written. It keeps each pair of
// Helm's install order in which one kind bears on the other without being named by it.
// All other kinds come last, so that webhooks see them.
var tiers = [][]object.Kind{
	{ // What limits, defaults or isolates the rest.
		object.Namespace, object.LimitRange, object.ResourceQuota, "priorityclass.scheduling.k8s.io", "networkpolicy.networking.k8s.io",
		"podsecuritypolicy.policy", "poddisruptionbudget.policy",
	},
	{ // What a Pod reads or may do, and the classes that can be a default.
		object.ServiceAccount, object.Secret, object.ConfigMap, object.CRD, object.ClusterRole, object.ClusterRoleBinding, object.RoleBinding,
		"role.rbac.authorization.k8s.io", object.StorageClass, "persistentvolume", "ingressclass.networking.k8s.io", "runtimeclass.node.k8s.io",
	},
	{object.Claim, object.Service}, // A Pod gets variables for the Services that exist when it starts.
	{object.DaemonSet, object.Pod, object.Replication, object.ReplicaSet, object.Deployment, object.StatefulSet},
	{object.Job, object.CronJob, "horizontalpodautoscaler.autoscaling", "ingress.networking.k8s.io"},
	{object.APIService, object.MutatingWebhooks, object.ValidatingWebhooks},
}

// selfSufficientTiers counts the first tiers, whose objects become ready without any other.
const selfSufficientTiers = 2

// Rank gives an object the tier of its kind.
func (r *runtime) Rank(o runtimes.Instance) runtimes.Rank {
	kind := object.KindOf(o.Inputs)
	tier := 1 + slices.IndexFunc(tiers, func(kinds []object.Kind) bool { return slices.Contains(kinds, kind) })
	if tier == 0 {
		tier = len(tiers) + 1
	}
	plainService := kind == object.Service && object.String(o.Inputs, "spec", "type") != "LoadBalancer"
	byItsOwnRule := o.Rules.Readiness != nil || o.Rules.ReadOnly
	return runtimes.Rank{Tier: tier, SelfSufficient: (tier <= selfSufficientTiers || plainService) && !byItsOwnRule}
}
