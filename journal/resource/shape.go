package resource

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Shape is what a target's schema adds to the comparison of two bodies. With the zero
// Shape, every list has an order, and every value differs from every other.
type Shape struct {
	// Sets names the lists whose order means nothing, by the keys that lead to them and
	// with no index, as in "ingress.cidr_blocks".
	Sets []string `msgpack:"sets,omitempty"`
	// Loose says that the target makes no difference between null, empty and missing.
	Loose bool `msgpack:"loose,omitempty"`
}

// IsZero reports whether the shape adds nothing.
func (s Shape) IsZero() bool { return len(s.Sets) == 0 && !s.Loose }

// Equal reports whether two shapes would be stored the same.
func (s Shape) Equal(other Shape) bool {
	return s.Loose == other.Loose && slices.Equal(s.Sets, other.Sets)
}

// Join returns the shape that compares a body of shape s with one of the other shape.
func (s Shape) Join(other Shape) Shape {
	sets := slices.Concat(s.Sets, other.Sets)
	slices.Sort(sets)
	return Shape{Sets: slices.Compact(sets), Loose: s.Loose || other.Loose}
}

// IsSet reports whether the list at a path is a set.
func (s Shape) IsSet(path Path) bool {
	if len(s.Sets) == 0 {
		return false
	}
	keys := slices.DeleteFunc(slices.Clone(path), bracketSegment.MatchString)
	return slices.Contains(s.Sets, strings.Join(keys, "."))
}

// Diff is like [Diff] for bodies of this shape. An element of a set is never changed: it
// is removed at its old index, or added at an index after all the old ones.
func (s Shape) Diff(before, after Body) []FieldChange {
	d := differ{shape: s}
	d.values(nil, before, after)
	return d.changes
}

// Content returns text that is equal for two values at a path only if they mean the same.
// It may hold secrets in clear, so it is for comparing and never for showing.
func (s Shape) Content(path Path, value any) string {
	switch value := value.(type) {
	case Secret:
		return s.Content(path, value.value)
	case Sealed:
		return fmt.Sprintf("sealed %x", value.MAC)
	case string:
		return strconv.Quote(value)
	case map[string]any:
		var fields []string
		for _, key := range slices.Sorted(maps.Keys(value)) {
			// Older providers fill what an element leaves out with false or 0.
			unset := isBlank(value[key]) || Equal(value[key], false) || Equal(value[key], 0) || Equal(value[key], json.Number("0"))
			if !s.Loose || !unset {
				fields = append(fields, strconv.Quote(key)+":"+s.Content(append(slices.Clip(path), key), value[key]))
			}
		}
		return "{" + strings.Join(fields, ",") + "}"
	case []any:
		elements := make([]string, len(value))
		for i, element := range value {
			elements[i] = s.Content(path, element)
		}
		if s.IsSet(path) {
			slices.Sort(elements)
		}
		return "[" + strings.Join(elements, ",") + "]"
	}
	return fmt.Sprint(value)
}

// sets lists the elements that only one of two sets has.
func (d *differ) sets(p Path, before, after []any) {
	for _, i := range d.unmatched(p, before, after) {
		d.changes = append(d.changes, change(append(p, strconv.Itoa(i)), d.tidy(before[i]), missing{}))
	}
	for n, i := range d.unmatched(p, after, before) {
		d.changes = append(d.changes, change(append(p, strconv.Itoa(len(before)+n)), missing{}, d.tidy(after[i])))
	}
}

// unmatched returns the indexes of the elements of a set that have no equal in another.
func (d *differ) unmatched(p Path, set, other []any) (indexes []int) {
	available := map[string]int{}
	for _, element := range other {
		available[d.shape.Content(p, element)]++
	}
	for i, element := range set {
		content := d.shape.Content(p, element)
		if available[content] > 0 && !Contains[Unknown](element) {
			available[content]--
		} else {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// tidy returns an element of a set without the fields that say nothing.
func (d *differ) tidy(element any) any {
	fields, isMap := element.(map[string]any)
	if !isMap || !d.shape.Loose {
		return element
	}
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return isBlank(value) })
	return fields
}

// isBlank reports whether a value is null, empty or missing.
func isBlank(value any) bool {
	switch value := value.(type) {
	case Secret:
		return isBlank(value.value)
	case nil, missing:
		return true
	case string:
		return value == ""
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return false
}

// SetOf returns the path of the set to which a change adds an element, or from which it
// removes one. It reports false for any other change.
func (s Shape) SetOf(change FieldChange) (Path, bool) {
	path, err := ParsePath(change.Path)
	if err != nil || change.Before != nil && change.After != nil {
		return nil, false
	}
	set := path[:len(path)-1]
	return set, bracketSegment.MatchString(path[len(set)]) && s.IsSet(set)
}

// IndexOf returns which element of a set, as an input wrote it, stands for one side of a
// change, or -1. The target may have added fields to that.
func (s Shape) IndexOf(set Path, written []any, side json.RawMessage) int {
	var live any
	decoder := json.NewDecoder(bytes.NewReader(side))
	decoder.UseNumber()
	if decoder.Decode(&live) != nil {
		return -1
	}
	return slices.IndexFunc(written, func(element any) bool {
		stated, isMap := element.(map[string]any)
		if !isMap {
			return s.Content(set, element) == s.Content(set, live)
		}
		all, _ := live.(map[string]any)
		relevant := map[string]any{}
		for name := range stated {
			relevant[name] = all[name]
		}
		return s.Content(set, stated) == s.Content(set, relevant)
	})
}
