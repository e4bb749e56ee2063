// Package fields works on single fields of an object: which ones a rule's paths
// select, who manages them, and how they pass from one manager to another. It does
// no I/O and changes nothing in place.
package fields

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Pattern is a path in which "*" matches any key or element, and a key that meets
// a list applies to each of its elements.
type Pattern resource.Path

// ParsePatterns reads the paths of a rule.
func ParsePatterns(texts []string) ([]Pattern, error) {
	patterns := make([]Pattern, len(texts))
	for i, text := range texts {
		path, err := resource.ParsePath(text)
		if err != nil {
			return nil, err
		}
		patterns[i] = Pattern(path)
	}
	return patterns, nil
}

// intoKey returns what is left of p inside the given key of a map. A key with dots
// matches when p spells it as several segments.
func (p Pattern) intoKey(key string) (Pattern, bool) {
	if p[0] == "*" {
		return p[1:], true
	}
	for n := 1; n <= len(p); n++ {
		if strings.Join(p[:n], ".") == key {
			return p[n:], true
		}
	}
	return nil, false
}

// intoElement returns what is left of p inside one element of a list.
func (p Pattern) intoElement(index int, element any) (Pattern, bool) {
	if name, ok := strings.CutPrefix(p[0], "name="); ok {
		return p[1:], object.String(element, "name") == name
	}
	if n, err := strconv.Atoi(p[0]); err == nil {
		return p[1:], n == index
	}
	if p[0] == "*" {
		return p[1:], true
	}
	return p, true
}

// Select lists the paths in v that p matches.
func (p Pattern) Select(v any) (found []resource.Path) {
	if len(p) == 0 {
		return []resource.Path{nil}
	}
	descend := func(segment string, child any, rest Pattern) {
		for _, tail := range rest.Select(child) {
			found = append(found, append(resource.Path{segment}, tail...))
		}
	}
	for key, child := range object.Map(v) {
		if rest, ok := p.intoKey(key); ok {
			descend(key, child, rest)
		}
	}
	list := object.List(v)
	for i, segment := range segmentsOf(list) {
		if rest, ok := p.intoElement(i, list[i]); ok {
			descend(segment, list[i], rest)
		}
	}
	return found
}

// Remove returns o without the fields that the patterns match.
func Remove(o object.Object, patterns ...Pattern) object.Object {
	for _, p := range patterns {
		selected := p.Select(o)
		slices.Reverse(selected) // so that a removal moves no element that is yet to go
		for _, path := range selected {
			o = object.Map(edit(o, path, nil, true))
		}
	}
	return o
}

// Keep returns want with the live value of each matched field that reckon manages.
// Leaving such a field out of an apply would remove it. A field that only others
// manage stays by itself.
func Keep(want, live object.Object, patterns ...Pattern) object.Object {
	owners := OwnersOf(live)
	for _, p := range patterns {
		for _, path := range p.Select(live) {
			if slices.ContainsFunc(owners, func(o Owner) bool { return o.Manager == Manager && Overlap(o.Path, path) }) {
				value, _ := resource.Lookup(live, path)
				want = object.Map(edit(want, path, value, false))
			}
		}
	}
	return want
}

// edit returns v with the value at path set or removed. It makes the maps that lead
// to a new value, but no list element other than the value itself.
func edit(v any, path resource.Path, value any, remove bool) any {
	if len(path) == 0 {
		return value
	}
	head := path[0]
	last := len(path) == 1
	list, isList := v.([]any)
	_, err := strconv.Atoi(head)
	namesElement := err == nil || strings.HasPrefix(head, "name=")
	if isList || (v == nil && namesElement) {
		i := indexOf(list, head)
		switch {
		case i < 0 && last && !remove:
			return append(slices.Clip(list), value)
		case i < 0:
			return v
		case last && remove:
			return slices.Delete(slices.Clone(list), i, i+1)
		default:
			list = slices.Clone(list)
			list[i] = edit(list[i], path[1:], value, remove)
			return list
		}
	}
	m, isMap := v.(map[string]any)
	_, has := m[head]
	isScalar := !isMap && v != nil
	nothingToRemove := remove && !has
	if isScalar || nothingToRemove {
		return v
	}
	out := make(map[string]any, len(m)+1)
	maps.Copy(out, m)
	out[head] = edit(m[head], path[1:], value, remove)
	if out[head] == nil {
		delete(out, head)
	}
	return out
}

func indexOf(list []any, segment string) int {
	if name, ok := strings.CutPrefix(segment, "name="); ok {
		return slices.IndexFunc(list, func(element any) bool { return object.String(element, "name") == name })
	}
	if i, err := strconv.Atoi(segment); err == nil && i < len(list) {
		return i
	}
	return -1
}

// segmentsOf names the elements of a list as a diff does: by name if all have their own.
func segmentsOf(list []any) []string {
	segments := make([]string, len(list))
	seen := make(map[string]bool, len(list))
	for i, element := range list {
		name := object.String(element, "name")
		if name == "" || seen[name] {
			for i := range segments {
				segments[i] = strconv.Itoa(i)
			}
			return segments
		}
		seen[name] = true
		segments[i] = "name=" + name
	}
	return segments
}

// Overlap reports whether one of two paths leads through the other.
func Overlap(a, b resource.Path) bool {
	n := min(len(a), len(b))
	return slices.Equal(a[:n], b[:n])
}
