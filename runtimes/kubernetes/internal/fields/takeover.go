package fields

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Predecessors picks the field managers whose fields an apply inherits, and so removes
// if it leaves them out.
type Predecessors func(metav1.ManagedFieldsEntry) bool

// deployers are the managers that stand for an earlier way of deploying the same
// input. Controllers and hand edits are not among them.
var deployers = []string{
	"helm", "nelm", "kapp", "kusion",
	"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", "kubectl-create", "kubectl-replace", "before-first-apply",
}

// Nobody picks no manager.
func Nobody(metav1.ManagedFieldsEntry) bool { return false }

// OwnPatches picks what reckon wrote by other means than an apply. The server keeps
// that apart, as if it were another manager's.
func OwnPatches(entry metav1.ManagedFieldsEntry) bool {
	return isOurs(entry) && entry.Operation == metav1.ManagedFieldsOperationUpdate
}

// Deployers picks the tools that deployed an object before this stack did.
func Deployers(entry metav1.ManagedFieldsEntry) bool {
	name := strings.TrimSuffix(entry.Manager, ".exe")
	isTool := slices.Contains(deployers, name) || strings.HasPrefix(name, "werf")
	return entry.Subresource == "" && isTool || OwnPatches(entry)
}

func isOurs(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == Manager && entry.Subresource == ""
}

// NamedIn reports whether the server's text for a conflict is about a predecessor.
func (p Predecessors) NamedIn(conflict string) bool {
	parts := strings.Split(conflict, `"`) // conflict with "helm" using apps/v1
	return len(parts) == 3 && p(metav1.ManagedFieldsEntry{Manager: parts[1], Operation: metav1.ManagedFieldsOperationUpdate})
}

// TakeOver returns live with the fields of its predecessors given to reckon.
func TakeOver(live object.Object, from Predecessors) object.Object {
	return transfer(live, from, Manager)
}

// HandTo returns live with reckon's fields given to another manager, as if that had
// applied them along with its own.
func HandTo(live object.Object, manager string) object.Object {
	if !slices.ContainsFunc(object.Meta(live).GetManagedFields(), isOurs) {
		return live
	}
	either := func(entry metav1.ManagedFieldsEntry) bool {
		return isOurs(entry) || entry.Manager == manager && entry.Subresource == ""
	}
	return transfer(live, either, manager)
}

// transfer joins reckon's fields and those of its predecessors in one apply by manager.
func transfer(live object.Object, from Predecessors, manager string) object.Object {
	entries := object.Meta(live).GetManagedFields()
	first := slices.IndexFunc(entries, from)
	if first < 0 {
		return live
	}
	ours := entries[first]
	ours.Manager = manager
	ours.Operation = metav1.ManagedFieldsOperationApply
	taken := fieldpath.NewSet()
	var others []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if from(entry) || isOurs(entry) {
			taken = taken.Union(setOf(entry))
		} else {
			others = append(others, entry)
		}
	}
	return withEntries(live, append(others, withSet(ours, taken)))
}

// Claim returns live with the fields at the given paths held by reckon alone, so that
// an apply which leaves them out removes them. That works for a default as well, which
// nobody holds. It reports false if a path leads through a list element that nobody holds.
func Claim(live object.Object, paths []resource.Path) (object.Object, bool) {
	entries := object.Meta(live).GetManagedFields()
	known := fieldpath.NewSet()
	for _, entry := range entries {
		known = known.Union(setOf(entry))
	}
	claimed := fieldpath.NewSet()
	for _, path := range paths {
		field, ok := fieldAt(live, path, known)
		if !ok {
			return live, false
		}
		claimed.Insert(field)
	}

	ours := metav1.ManagedFieldsEntry{
		Manager: Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: object.String(live, "apiVersion"), FieldsType: "FieldsV1",
	}
	var others []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if isOurs(entry) && !OwnPatches(entry) {
			ours = entry
			continue
		}
		rest := setOf(entry).RecursiveDifference(claimed)
		if !rest.Empty() {
			others = append(others, withSet(entry, rest))
		}
	}
	return withEntries(live, append(others, withSet(ours, setOf(ours).Union(claimed)))), true
}

// fieldAt spells a path of v as a managed field. Only a schema says what identifies a
// list element, so that is borrowed from the known fields.
func fieldAt(v any, path resource.Path, known *fieldpath.Set) (field fieldpath.Path, found bool) {
	for _, segment := range path {
		step := fieldpath.PathElement{FieldName: &segment}
		if list, isList := v.([]any); isList {
			i := indexOf(list, segment)
			if i < 0 {
				return nil, false
			}
			v = list[i]
			steps := slices.Concat(slices.Collect(known.Members.All()), slices.Collect(known.Children.All()))
			n := slices.IndexFunc(steps, func(step fieldpath.PathElement) bool { return identifies(step, v) })
			if n < 0 {
				return nil, false
			}
			step = steps[n]
		} else {
			v = object.Get(v, segment)
		}
		field = append(field, step)
		known = known.WithPrefix(step)
	}
	return field, true
}

// Migrate returns live with the fields that were written in an API version which is no
// longer served moved to its own. The server cannot convert those, so it would either
// refuse an apply, or forget who holds them.
func Migrate(live object.Object, served func(apiVersion string) bool) object.Object {
	entries := object.Meta(live).GetManagedFields()
	moved := false
	for i, entry := range entries {
		if !served(entry.APIVersion) {
			entries[i].APIVersion = object.String(live, "apiVersion")
			moved = true
		}
	}
	if !moved {
		return live
	}
	return withEntries(live, entries)
}

// SameManagers reports whether two forms of an object have the same managedFields.
func SameManagers(a, b object.Object) bool {
	return resource.Equal(object.Get(a, "metadata", "managedFields"), object.Get(b, "metadata", "managedFields"))
}

func withSet(entry metav1.ManagedFieldsEntry, set *fieldpath.Set) metav1.ManagedFieldsEntry {
	raw, _ := set.ToJSON() // Every part of it was read from JSON.
	entry.FieldsV1 = &metav1.FieldsV1{}
	_ = entry.FieldsV1.UnmarshalJSON(raw)
	return entry
}

func withEntries(live object.Object, entries []metav1.ManagedFieldsEntry) object.Object {
	changed := object.With(live, nil, "metadata", "managedFields")
	object.Meta(changed).SetManagedFields(entries)
	return changed
}
