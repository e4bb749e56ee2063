package resource

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// FieldChange is one difference between two bodies. It holds no secret.
type FieldChange struct {
	Path string `msgpack:"path" json:"path"`
	// Before and After are JSON. One is missing for an added or removed field.
	Before json.RawMessage `msgpack:"before,omitempty" json:"before,omitempty"`
	After  json.RawMessage `msgpack:"after,omitempty" json:"after,omitempty"`
	// Secret says that the values are masked.
	Secret bool `msgpack:"secret,omitempty" json:"secret,omitempty"`
	// Unknown says that After is not known yet.
	Unknown bool `msgpack:"unknown,omitempty" json:"unknown,omitempty"`
	// Shortened says that a long value was cut down to its start.
	Shortened bool `msgpack:"shortened,omitempty" json:"shortened,omitempty"`
	// Manager is who set the live value, where the target tells.
	Manager string `msgpack:"manager,omitempty" json:"manager,omitempty"`
}

// Diff lists how after differs from before, in path order. Lists whose elements
// all have names are compared name by name.
func Diff(before, after Body) []FieldChange {
	var d differ
	d.values(nil, before, after)
	return d.changes
}

// Equal reports whether two values are the same, secret or not.
func Equal(a, b any) bool {
	if s, ok := b.(Secret); ok {
		b = s.value
	}
	switch x := a.(type) {
	case Secret:
		return Equal(x.value, b)
	case string:
		y, ok := b.(string)
		return ok && x == y
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && maps.EqualFunc(x, y, Equal)
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, Equal)
	case Sealed:
		y, ok := b.(Sealed)
		return ok && bytes.Equal(x.MAC, y.MAC)
	case Unknown:
		return false
	case int:
		return Equal(int64(x), b)
	}
	if y, ok := b.(int); ok {
		b = int64(y)
	}
	return reflect.DeepEqual(a, b)
}

type differ struct{ changes []FieldChange }

// missing stands for the side of a change on which the field does not exist.
type missing struct{}

func (d *differ) values(p Path, before, after any) {
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case wasMap && isMap:
		d.maps(p, oldMap, newMap)
	case wasList && isList:
		d.lists(p, oldList, newList)
	case !Equal(before, after):
		d.changes = append(d.changes, change(p, before, after))
	}
}

func (d *differ) maps(p Path, before, after map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	at := func(m map[string]any, k string) any {
		if v, ok := m[k]; ok {
			return v
		}
		return missing{}
	}
	for _, k := range slices.Compact(keys) {
		d.values(append(p, k), at(before, k), at(after, k))
	}
}

func (d *differ) lists(p Path, before, after []any) {
	oldNamed, newNamed := byName(before), byName(after)
	if oldNamed != nil && newNamed != nil && slices.Equal(namesIn(before, newNamed), namesIn(after, oldNamed)) {
		d.maps(p, oldNamed, newNamed)
		return
	}
	at := func(list []any, i int) any {
		if i < len(list) {
			return list[i]
		}
		return missing{}
	}
	for i := range max(len(before), len(after)) {
		d.values(append(p, strconv.Itoa(i)), at(before, i), at(after, i))
	}
}

// byName indexes a list by path segment, or is nil unless every element has a
// name of its own.
func byName(list []any) map[string]any {
	named := make(map[string]any, len(list))
	for _, element := range list {
		name := nameOf(element)
		if _, twice := named["name="+name]; name == "" || twice {
			return nil
		}
		named["name="+name] = element
	}
	return named
}

func namesIn(list []any, other map[string]any) (names []string) {
	for _, element := range list {
		if _, ok := other["name="+nameOf(element)]; ok {
			names = append(names, nameOf(element))
		}
	}
	return names
}

func change(p Path, before, after any) FieldChange {
	c := FieldChange{Path: p.String(), Unknown: Contains[Unknown](after)}
	c.Secret = Contains[Secret]([]any{before, after}) || Contains[Sealed]([]any{before, after})
	// A value that is secret on one side only is masked on both.
	c.Before = shown(concealLike(before, after))
	c.After = shown(concealLike(after, before))
	return c
}

func shown(v any) json.RawMessage {
	if _, ok := v.(missing); ok {
		return nil
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return json.RawMessage(strconv.Quote(err.Error()))
	}
	return bytes.TrimSpace(buf.Bytes())
}
