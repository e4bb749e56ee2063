package fields

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// deployers are the managers that stand for an earlier way of deploying the same
// input. Controllers and hand edits are not among them.
var deployers = []string{
	"helm", "nelm", "kapp", "kusion",
	"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", "kubectl-create", "kubectl-replace", "before-first-apply",
}

func superseded(entry metav1.ManagedFieldsEntry) bool {
	name := strings.TrimSuffix(entry.Manager, ".exe")
	return entry.Subresource == "" && (slices.Contains(deployers, name) || strings.HasPrefix(name, "werf"))
}

// NamesDeployer reports whether the server's text for a conflict is about an earlier deployer.
func NamesDeployer(conflict string) bool {
	parts := strings.Split(conflict, `"`) // conflict with "helm" using apps/v1
	return len(parts) == 3 && superseded(metav1.ManagedFieldsEntry{Manager: parts[1]})
}

// TakeOver returns live with the fields of earlier deployers given to reckon, so
// that an apply removes those which it leaves out. It reports whether there were any.
func TakeOver(live object.Object) (object.Object, bool) {
	entries := object.Meta(live).GetManagedFields()
	first := slices.IndexFunc(entries, superseded)
	if first < 0 {
		return live, false
	}
	ours, set := entries[first], fieldpath.NewSet()
	ours.Manager, ours.Operation = Manager, metav1.ManagedFieldsOperationApply
	entries = slices.DeleteFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		taken := superseded(entry) || entry.Manager == Manager && entry.Subresource == ""
		if taken {
			set = set.Union(setOf(entry))
		}
		return taken
	})
	raw, _ := set.ToJSON() // it was read from JSON
	ours.FieldsV1 = &metav1.FieldsV1{}
	_ = ours.FieldsV1.UnmarshalJSON(raw)
	taken := object.With(live, nil, "metadata", "managedFields")
	object.Meta(taken).SetManagedFields(append(entries, ours))
	return taken, true
}

// Prune returns the result of an apply without what only earlier deployers hold in
// it. That is what the same apply gives after [TakeOver], before defaults are set.
func Prune(applied object.Object) object.Object {
	left, held := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range object.Meta(applied).GetManagedFields() {
		if superseded(entry) {
			left = left.Union(setOf(entry))
		} else {
			held = held.Union(setOf(entry))
		}
	}
	for field := range left.All() {
		if path, ok := locate(applied, field); ok && !reaches(held, field) {
			applied = object.Map(edit(applied, path, nil, true))
		}
	}
	return applied
}

// reaches reports whether set holds field, or anything inside it.
func reaches(set *fieldpath.Set, field fieldpath.Path) bool {
	if set.Has(field) {
		return true
	}
	for _, step := range field {
		set = set.WithPrefix(step)
	}
	return !set.Empty()
}
