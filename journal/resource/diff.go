package resource

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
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
	// Shortened says that a long value was cut down to a part, which is given as text.
	Shortened bool `msgpack:"shortened,omitempty" json:"shortened,omitempty"`
	// Offset is the byte at which the parts of two shortened texts start. Up to
	// there the texts are the same.
	Offset int `msgpack:"offset,omitempty" json:"offset,omitempty"`
	// Manager is who set the live value, where the target tells.
	Manager string `msgpack:"manager,omitempty" json:"manager,omitempty"`
}

// Within reports whether the change is to the field at path, or to something inside it.
func (c FieldChange) Within(path string) bool {
	rest, found := strings.CutPrefix(c.Path, path)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Diff lists how after differs from before, in path order. Lists whose elements
// all have names are compared name by name. A value of more than 1 MiB is
// shortened to at most 16 KiB, from just before its first difference.
func Diff(before, after Body) []FieldChange { return Shape{}.Diff(before, after) }

// Equal reports whether two values are the same, secret or not.
func Equal(a, b any) bool {
	if secret, ok := b.(Secret); ok {
		b = secret.value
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

type differ struct {
	shape   Shape
	changes []FieldChange
}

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
	case wasList && isList && max(len(oldList), len(newList)) > 1 && d.shape.IsSet(p):
		d.sets(p, oldList, newList)
	case wasList && isList:
		d.lists(p, oldList, newList)
	case d.shape.Loose && isBlank(before) && isBlank(after):
	case !Equal(before, after):
		d.changes = append(d.changes, change(p, before, after))
	}
}

func (d *differ) maps(p Path, before, after map[string]any) {
	keys := slices.Collect(maps.Keys(before))
	keys = slices.AppendSeq(keys, maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		d.values(append(p, key), fieldOrMissing(before, key), fieldOrMissing(after, key))
	}
}

func fieldOrMissing(fields map[string]any, key string) any {
	if v, ok := fields[key]; ok {
		return v
	}
	return missing{}
}

func (d *differ) lists(p Path, before, after []any) {
	oldNamed := byName(before)
	newNamed := byName(after)
	allNamed := oldNamed != nil && newNamed != nil
	// A comparison by name would hide a change of order.
	if allNamed && slices.Equal(namesAlsoIn(before, newNamed), namesAlsoIn(after, oldNamed)) {
		d.maps(p, oldNamed, newNamed)
		return
	}
	for i := range max(len(before), len(after)) {
		d.values(append(p, strconv.Itoa(i)), elementOrMissing(before, i), elementOrMissing(after, i))
	}
}

func elementOrMissing(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return missing{}
}

// byName indexes a list by path segment, or is nil unless every element has a
// name of its own.
func byName(list []any) map[string]any {
	named := make(map[string]any, len(list))
	for _, element := range list {
		segment := nameSegment(element)
		_, repeated := named[segment]
		if repeated || nameOf(element) == "" {
			return nil
		}
		named[segment] = element
	}
	return named
}

// namesAlsoIn returns, in the order of list, the names that other has too.
func namesAlsoIn(list []any, other map[string]any) []string {
	var names []string
	for _, element := range list {
		if _, ok := other[nameSegment(element)]; ok {
			names = append(names, nameOf(element))
		}
	}
	return names
}

func change(p Path, before, after any) FieldChange {
	both := []any{before, after}
	c := FieldChange{
		Path:    p.String(),
		Secret:  Contains[Secret](both) || Contains[Sealed](both),
		Unknown: Contains[Unknown](after),
	}
	// A value that is secret on one side only is masked on both.
	shownBefore := concealLike(before, after)
	shownAfter := concealLike(after, before)

	oldText, wasText := shownBefore.(string)
	newText, isText := shownAfter.(string)
	if wasText && isText && max(len(oldText), len(newText)) > maxDiffValue {
		e := excerptOf(oldText, newText)
		shownBefore = e.before
		shownAfter = e.after
		c.Offset = e.offset
		c.Shortened = true
	}
	var cutBefore, cutAfter bool
	c.Before, cutBefore = boundedJSON(shownBefore)
	c.After, cutAfter = boundedJSON(shownAfter)
	c.Shortened = c.Shortened || cutBefore || cutAfter
	return c
}

// boundedJSON returns v as JSON, or the start of it as a JSON string if it is too long.
func boundedJSON(v any) (_ json.RawMessage, shortened bool) {
	text, isText := v.(string)
	if !isText {
		encoded := asJSON(v)
		if len(encoded) <= maxDiffValue {
			return encoded, false
		}
		text = string(encoded)
	}
	if len(text) <= maxDiffValue {
		return asJSON(text), false
	}
	return asJSON(startOf(text)), true
}

func asJSON(v any) json.RawMessage {
	if _, ok := v.(missing); ok {
		return nil
	}
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return json.RawMessage(strconv.Quote(err.Error()))
	}
	return bytes.TrimSpace(buf.Bytes())
}
