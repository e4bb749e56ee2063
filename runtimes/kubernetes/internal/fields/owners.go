package fields

import (
	"bytes"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Manager is the field manager that every stack writes as.
const Manager = "reckon"

// defaultProtocol is part of the key of a port that states no protocol.
const defaultProtocol = "TCP"

// Owner is one manager's claim to one field.
type Owner struct {
	Manager string
	Path    resource.Path
	// Field is the path as the server spells it in a conflict.
	Field string
}

// Owners are the claims to the fields of an object.
type Owners []Owner

// OwnersOf reads the managedFields of a live object, apart from its status.
func OwnersOf(live object.Object) (owners Owners) {
	for _, entry := range object.Meta(live).GetManagedFields() {
		if entry.Subresource == "status" {
			continue
		}
		for field := range setOf(entry).Leaves().All() {
			if path, ok := locate(live, field); ok {
				owners = append(owners, Owner{entry.Manager, path, field.String()})
			}
		}
	}
	return owners
}

// LastWrite returns when reckon last changed an object, by the server's clock and to the
// second. It is zero if that is not known.
func LastWrite(live object.Object) time.Time {
	var last time.Time
	for _, entry := range object.Meta(live).GetManagedFields() {
		if isOurs(entry) && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// Attribute says which managers other than reckon hold each changed field, by path.
func (owners Owners) Attribute(changes []resource.FieldChange) map[string]string {
	others := slices.DeleteFunc(slices.Clone(owners), func(o Owner) bool { return o.Manager == Manager })
	byPath := map[string]string{}
	for _, change := range changes {
		path, _ := resource.ParsePath(change.Path)
		var managers []string
		for _, o := range others {
			if Overlap(o.Path, path) && !slices.Contains(managers, o.Manager) {
				managers = append(managers, o.Manager)
			}
		}
		if len(managers) > 0 {
			byPath[change.Path] = strings.Join(managers, ", ")
		}
	}
	return byPath
}

// setOf reads an entry's fields. The server stores no set that it cannot read itself.
func setOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		raw, _ := entry.FieldsV1.MarshalJSON()
		_ = set.FromJSON(bytes.NewReader(raw))
	}
	return set
}

// locate finds a managed field in v.
func locate(v any, field fieldpath.Path) (path resource.Path, found bool) {
	for _, step := range field {
		if step.FieldName != nil {
			v, found = object.Map(v)[*step.FieldName]
			if !found {
				return nil, false
			}
			path = append(path, *step.FieldName)
			continue
		}
		list := object.List(v)
		i := slices.IndexFunc(list, func(element any) bool { return identifies(step, element) })
		if i < 0 {
			return nil, false
		}
		path = append(path, segmentsOf(list)[i])
		v = list[i]
	}
	return path, true
}

func identifies(step fieldpath.PathElement, element any) bool {
	if step.Key == nil {
		return step.Value != nil && value.Equals(*step.Value, value.NewValueInterface(element))
	}
	return !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
		stated := object.Get(element, key.Name)
		if stated == nil && key.Name == "protocol" {
			stated = defaultProtocol
		}
		return !value.Equals(key.Value, value.NewValueInterface(stated))
	})
}
