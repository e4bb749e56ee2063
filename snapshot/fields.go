package snapshot

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reckon/reckon/journal/resource"
)

// This file takes a body apart into the fields that blame accounts for.

// field is a leaf of a body, or an empty map or list.
type field struct {
	path resource.Path
	// name is the same for this field in each version of the body. It is the path, with
	// the content of a set's element in place of its index.
	name  string
	value any
}

// fieldsIn lists the fields of a body, in path order.
func fieldsIn(body resource.Body, shape resource.Shape) (fields []field) {
	var visit func(v any, path, name resource.Path)
	visit = func(v any, path, name resource.Path) {
		m, _ := v.(map[string]any)
		for _, k := range slices.Sorted(maps.Keys(m)) {
			visit(m[k], append(slices.Clip(path), k), append(name, k))
		}
		list, _ := v.([]any)
		isSet := len(list) > 0 && shape.IsSet(path)
		for i, segment := range segments(list) {
			known := segment
			if isSet {
				known = shape.Content(path, list[i])
			}
			visit(list[i], append(slices.Clip(path), segment), append(name, known))
		}
		if len(m)+len(list) == 0 && len(path) > 0 {
			fields = append(fields, field{path: path, name: name.String(), value: v})
		}
	}
	visit(body, nil, nil)
	return fields
}

// valuesByName returns the value of each field of a body.
func valuesByName(body resource.Body, shape resource.Shape) map[string]any {
	values := map[string]any{}
	for _, f := range fieldsIn(body, shape) {
		values[f.name] = f.value
	}
	return values
}

// placeDrift returns drift, which was found in an object's outputs, with the paths that it
// has in the inputs. An element that left a set is found there by its content. One that
// joined a set has no place there, and is returned apart.
func placeDrift(drift []resource.FieldChange, inputs resource.Body, shape resource.Shape) (placed, apart []resource.FieldChange) {
	for _, change := range drift {
		set, inSet := shape.SetOf(change)
		if !inSet {
			placed = append(placed, change)
			continue
		}
		written, _ := resource.Lookup(inputs, set)
		elements, _ := written.([]any)
		i := shape.IndexOf(set, elements, change.Before)
		if i < 0 {
			apart = append(apart, change)
			continue
		}
		change.Path = append(set, segments(elements)[i]).String()
		placed = append(placed, change)
	}
	return placed, apart
}

// changeAt returns the change to a field or to something that holds it, or nil.
func changeAt(changes []resource.FieldChange, path string) *resource.FieldChange {
	for _, change := range changes {
		if (resource.FieldChange{Path: path}).Within(change.Path) {
			return &change
		}
	}
	return nil
}

// segments names a list's elements by their names if each has its own, so that a
// field keeps its path when a neighbour comes or goes.
func segments(list []any) []string {
	names := make([]string, len(list))
	indexes := make([]string, len(list))
	distinct := map[string]bool{}
	for i, element := range list {
		m, _ := element.(map[string]any)
		name, _ := m["name"].(string)
		if name != "" {
			names[i] = "name=" + name
			distinct[name] = true
		}
		indexes[i] = strconv.Itoa(i)
	}
	if len(distinct) == len(list) {
		return names
	}
	return indexes
}
