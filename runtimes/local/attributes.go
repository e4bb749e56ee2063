package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/reckon/reckon/journal/resource"
)

// attributes reads a resource's inputs and collects every fault in them. An
// unknown value reads as the zero value, and is no fault.
type attributes struct {
	body   resource.Body
	known  map[string]bool
	faults []error
}

func readAttributes(inputs resource.Body) *attributes {
	return &attributes{body: resource.RevealBody(inputs), known: map[string]bool{"kind": true}}
}

func (a *attributes) faultf(format string, args ...any) {
	a.faults = append(a.faults, fmt.Errorf(format, args...))
}

// get returns an attribute, or nil if it is missing or not known yet.
func (a *attributes) get(name string) any {
	a.known[name] = true
	if _, unknown := a.body[name].(resource.Unknown); unknown {
		return nil
	}
	return a.body[name]
}

func (a *attributes) require(name, example string) {
	v := a.body[name]
	if v == nil || v == "" {
		a.faultf("attribute %s is missing; write it like %s: %s", name, name, example)
	}
}

func (a *attributes) text(name string) string { return a.scalar(name, a.get(name)) }

// scalar takes whole numbers and booleans as they were typed. A fraction is
// refused, since 1.10 has by now become 1.1.
func (a *attributes) scalar(name string, v any) string {
	switch v.(type) {
	case nil, resource.Unknown:
		return ""
	case string, bool, int, int64, json.Number:
		return fmt.Sprint(v)
	case float64:
		a.faultf("attribute %s must be text; put the number in quotes", name)
	default:
		a.faultf("attribute %s must be text, not a list or a map", name)
	}
	return ""
}

func (a *attributes) flag(name string) bool {
	v := a.get(name)
	set, ok := v.(bool)
	if !ok && v != nil {
		a.faultf("attribute %s must be true or false", name)
	}
	return set
}

func (a *attributes) argv(name string) (argv []string) {
	v := a.get(name)
	if v == nil || isReference(v) {
		return nil
	}
	list, ok := v.([]any)
	if !ok || len(list) == 0 {
		a.faultf(`attribute %s must list a program and its arguments, like [./migrate, --up]; for a shell, write [sh, -c, "..."]`, name)
	}
	for i, arg := range list {
		_, isBool := arg.(bool)
		if isBool || arg == nil {
			a.faultf("attribute %s[%d] was read as %v, as YAML does with words such as yes, off and true; put it in quotes", name, i, arg)
		}
		argv = append(argv, a.scalar(fmt.Sprintf("%s[%d]", name, i), arg))
	}
	return argv
}

// environment returns a map attribute as NAME=value pairs.
func (a *attributes) environment(name string) (pairs []string) {
	v := a.get(name)
	if v == nil || isReference(v) {
		return nil
	}
	m, ok := v.(map[string]any)
	if !ok {
		a.faultf("attribute %s must map names to values, like {PORT: 8080}", name)
	}
	for _, k := range slices.Sorted(maps.Keys(m)) {
		if k == "" || strings.ContainsAny(k, "=\x00") {
			a.faultf("attribute %s has %q, which cannot name an environment variable", name, k)
		}
		pairs = append(pairs, k+"="+a.scalar(name+"."+k, m[k]))
	}
	return pairs
}

// isReference reports whether v is a draft's reference, which may stand for a
// value of any type.
func isReference(v any) bool {
	text, _ := v.(string)
	return strings.HasPrefix(text, "${reckon:") && strings.HasSuffix(text, "}")
}

// err returns the faults, led by the attributes that nothing has read.
func (a *attributes) err() error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(a.body)) {
		if !a.known[name] {
			faults = append(faults, fmt.Errorf("there is no attribute %q%s", name, nearest(name, a.known)))
		}
	}
	return errors.Join(append(faults, a.faults...)...)
}

// nearest returns a clause that suggests the name meant, or else lists them all.
func nearest[V any](typed string, names map[string]V) string {
	distance := func(name string) int {
		return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
	}
	best := slices.MinFunc(slices.Sorted(maps.Keys(names)), func(a, b string) int { return distance(a) - distance(b) })
	if distance(best) <= 2 {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return "; choose from " + listOf(names)
}

func listOf[V any](names map[string]V) string {
	return strings.Join(slices.Sorted(maps.Keys(names)), ", ")
}
