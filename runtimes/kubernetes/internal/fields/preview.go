package fields

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Prune returns o without the fields that only predecessors hold and that want does not
// state. For the result of an apply, that is what the same apply gives after [TakeOver],
// before defaults are set.
func Prune(o, want object.Object, from Predecessors) object.Object {
	inherited := fieldpath.NewSet()
	held := fieldpath.NewSet()
	for _, entry := range object.Meta(o).GetManagedFields() {
		if from(entry) {
			inherited = inherited.Union(setOf(entry))
		} else {
			held = held.Union(setOf(entry))
		}
	}
	for field := range inherited.All() {
		if _, stated := locate(want, field); stated || reaches(held, field) {
			continue
		}
		field = outermostDropped(field, want, held)
		// A list can have the same key more than once.
		for path, ok := locate(o, field); ok; path, ok = locate(o, field) {
			o = object.Map(edit(o, path, nil, true))
			o = withoutHusk(o, want, path[:len(path)-1])
		}
	}
	return o
}

// outermostDropped returns the outermost part of field that want does not state, and in which
// nothing is held. An apply removes that whole, with the defaults inside it.
func outermostDropped(field fieldpath.Path, want object.Object, held *fieldpath.Set) fieldpath.Path {
	for length := 1; length < len(field); length++ {
		_, stated := locate(want, field[:length])
		if !stated && !reaches(held, field[:length]) {
			return field[:length]
		}
	}
	return field
}

// Namesakes lists the list elements of live that have the name of one in want, and another
// key. That is what a port becomes when its number is edited. An apply would keep both.
func Namesakes(live, want object.Object) []resource.Path {
	held := fieldpath.NewSet()
	for _, entry := range object.Meta(live).GetManagedFields() {
		held = held.Union(setOf(entry))
	}
	var namesakes []resource.Path
	for field := range held.All() {
		path, exists := locate(live, field)
		if !exists || field[len(field)-1].Key == nil || !strings.HasPrefix(path[len(path)-1], "name=") {
			continue
		}
		_, sameKey := locate(want, field)
		_, sameName := resource.Lookup(want, path)
		if sameName && !sameKey {
			namesakes = append(namesakes, path)
		}
	}
	return namesakes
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

// Preview returns what a forced apply of want would make of live, before defaults are
// set. It serves where the server gives no answer of its own. Having no schema, it
// merges lists whose elements have names, and replaces all others.
func Preview(live, want object.Object) object.Object {
	return object.Map(overlay(Prune(live, want, isOurs), want, nil, ownersByElement(live)))
}

// ownersByElement reports whether the elements of the list at a path have owners of
// their own. If not, the list is replaced as a whole.
func ownersByElement(live object.Object) func(resource.Path) bool {
	owners := OwnersOf(live)
	return func(list resource.Path) bool {
		return slices.ContainsFunc(owners, func(o Owner) bool { return len(o.Path) > len(list) && Overlap(o.Path, list) })
	}
}

func overlay(base, want any, at resource.Path, merges func(list resource.Path) bool) any {
	switch want := want.(type) {
	case map[string]any:
		merged := map[string]any{}
		maps.Copy(merged, object.Map(base))
		for key, value := range want {
			merged[key] = overlay(merged[key], value, append(slices.Clip(at), key), merges)
		}
		return merged
	case []any:
		old := object.List(base)
		if !allNamed(want) || !allNamed(old) || !merges(at) {
			return want
		}
		merged := make([]any, len(want))
		for i, element := range want {
			segment := "name=" + object.String(element, "name")
			before, _ := resource.Lookup(old, resource.Path{segment})
			merged[i] = overlay(before, element, append(slices.Clip(at), segment), merges)
		}
		return withOthers(merged, old, func(element any) string { return object.String(element, "name") })
	}
	return want
}

func allNamed(list []any) bool {
	return !slices.ContainsFunc(list, func(element any) bool { return object.String(element, "name") == "" })
}

// withOthers returns ours with the elements of all whose keys it lacks. Those that come
// before any of ours stay in front.
func withOthers(ours, all []any, keyOf func(any) string) []any {
	stated := map[string]bool{}
	for _, element := range ours {
		stated[keyOf(element)] = true
	}
	isStated := func(element any) bool { return stated[keyOf(element)] }
	first := max(0, slices.IndexFunc(all, isStated))
	return slices.Concat(all[:first], ours, slices.DeleteFunc(slices.Clone(all[first:]), isStated))
}

// Around lists the fields of merged that want does not state, and that lie in or beside
// the one at path. If the server faults that one, they are what it may clash with.
func Around(merged, want object.Object, path resource.Path) []resource.Path {
	if len(path) == 0 {
		return nil
	}
	var found []resource.Path
	for _, parent := range []resource.Path{path[:len(path)-1], path} {
		// The server counts the elements of the merged list, which are not those of want.
		for _, parent := range Pattern(parent).Select(merged) {
			stated, _ := resource.Lookup(want, parent)
			fields, _ := resource.Lookup(merged, parent)
			if object.Map(stated) == nil || len(parent) == 0 {
				continue
			}
			for _, key := range slices.Sorted(maps.Keys(object.Map(fields))) {
				if object.Get(stated, key) == nil {
					found = append(found, append(slices.Clip(parent), key))
				}
			}
		}
	}
	return found
}

// Without returns o without the fields at the given paths.
func Without(o object.Object, paths []resource.Path) object.Object {
	for _, path := range paths {
		o = object.Map(edit(o, path, nil, true))
	}
	return o
}

// MergePatch returns the JSON merge patch that turns one object into another.
func MergePatch(from, to object.Object) object.Object {
	patch := object.Object{}
	for key := range from {
		if _, stays := to[key]; !stays {
			patch[key] = nil
		}
	}
	for key, value := range to {
		before := object.Map(from, key)
		after := object.Map(value)
		switch {
		case resource.Equal(from[key], value):
		case before != nil && after != nil:
			patch[key] = MergePatch(before, after)
		default:
			patch[key] = value
		}
	}
	return patch
}
