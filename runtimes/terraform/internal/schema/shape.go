package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
)

// ShapeOf returns how some states of one object are compared. It names only the sets that
// have several elements in one of them, since the order of the others cannot change.
func ShapeOf(states ...cty.Value) resource.Shape {
	sets := map[string]bool{}
	for _, state := range states {
		_ = cty.Walk(state, func(path cty.Path, v cty.Value) (bool, error) { // The function returns no error.
			if usable(v) && v.Type().IsSetType() && v.LengthInt() > 1 {
				sets[keysOf(state, path)] = true
			}
			return true, nil
		})
	}
	return resource.Shape{Sets: slices.Sorted(maps.Keys(sets)), Loose: true}
}

// keysOf returns the names and map keys along a path into v, and leaves out the indexes.
func keysOf(v cty.Value, path cty.Path) string {
	var keys []string
	for _, step := range path {
		switch step := step.(type) {
		case cty.GetAttrStep:
			keys = append(keys, step.Name)
			v = v.GetAttr(step.Name)
		case cty.IndexStep:
			if v.Type().IsSetType() {
				v = step.Key // An element of a set is its own key.
				continue
			}
			if v.Type().IsMapType() {
				keys = append(keys, step.Key.AsString())
			}
			v = v.Index(step.Key)
		}
	}
	return strings.Join(keys, ".")
}

// Added returns the attributes of a planned state that the arguments do not give, and that
// have a value worth showing.
func Added(planned, arguments resource.Body) resource.Body {
	added := resource.Body{}
	for name, v := range planned {
		plain := resource.Reveal(v)
		says := plain != nil && plain != false && plain != int64(0) && !empty(plain)
		if arguments[name] == nil && says && plain != (resource.Unknown{}) {
			added[name] = v
		}
	}
	return added
}

// Retired returns the attributes that are deprecated and that the arguments do not give.
// They mirror what other resources manage now, where their drift shows.
func (b *Block) Retired(arguments resource.Body) (names []string) {
	for name, f := range b.Fields {
		if f.Deprecated && arguments[name] == nil {
			names = append(names, name)
		}
	}
	return names
}
