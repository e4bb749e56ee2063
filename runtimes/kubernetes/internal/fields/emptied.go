package fields

import (
	"maps"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Emptied lists the empty maps and lists that an apply of want would get wrong. It removes
// one along with its last entry, although an empty one can mean something else than none:
// its default may be a full one. And an empty one can be without an owner, so it keeps one
// that the manifest before had and want has not.
func Emptied(live, before, want object.Object) []resource.Path {
	var paths []resource.Path
	for _, path := range emptiesIn(want, nil) {
		value, found := resource.Lookup(live, path)
		if _, isList := value.([]any); found && (isList || len(object.Map(value)) > 0) {
			paths = append(paths, path)
		}
	}
	for _, path := range emptiesIn(before, nil) {
		value, _ := resource.Lookup(live, path)
		if _, wanted := resource.Lookup(want, path); isEmpty(value) && !wanted {
			paths = append(paths, path)
		}
	}
	return slices.DeleteFunc(paths, func(path resource.Path) bool { return len(path) == 0 || path[0] == "metadata" })
}

func emptiesIn(v any, at resource.Path) []resource.Path {
	if isEmpty(v) {
		return []resource.Path{at}
	}
	if !holdsEmpty(v) { // Most values do not, and need no path worked out.
		return nil
	}
	var paths []resource.Path
	for _, key := range slices.Sorted(maps.Keys(object.Map(v))) {
		paths = append(paths, emptiesIn(object.Get(v, key), append(slices.Clip(at), key))...)
	}
	list := object.List(v)
	for i, segment := range segmentsOf(list) {
		paths = append(paths, emptiesIn(list[i], append(slices.Clip(at), segment))...)
	}
	return paths
}

func holdsEmpty(v any) bool {
	for _, field := range object.Map(v) {
		if holdsEmpty(field) {
			return true
		}
	}
	return isEmpty(v) || slices.ContainsFunc(object.List(v), holdsEmpty)
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return false
}

// RestoreEmptied returns the result of an apply with what want has, or lacks, at the given
// paths, apart from what other managers than reckon hold there.
func RestoreEmptied(applied, want object.Object, paths []resource.Path) object.Object {
	owners := OwnersOf(applied)
	for _, path := range paths {
		shared := slices.ContainsFunc(owners, func(o Owner) bool {
			return o.Manager != Manager && len(o.Path) > len(path) && Overlap(o.Path, path)
		})
		empty, wanted := resource.Lookup(want, path)
		switch {
		case shared:
		case wanted:
			applied = object.Map(edit(applied, path, empty, false))
		default:
			applied = withoutHusk(applied, want, path)
		}
	}
	return applied
}

// withoutHusk removes the empty value at path, and each unwanted one that it leaves empty.
func withoutHusk(o, want object.Object, path resource.Path) object.Object {
	for ; len(path) > 0; path = path[:len(path)-1] {
		value, _ := resource.Lookup(o, path)
		if _, wanted := resource.Lookup(want, path); wanted || !isEmpty(value) {
			break
		}
		o = object.Map(edit(o, path, nil, true))
	}
	return o
}
