package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
)

// CheckPath returns an error if no state of the block's type can have a value at path.
func (b *Block) CheckPath(path resource.Path) error {
	t := b.Type
	for i, segment := range path {
		_, notAnIndex := strconv.Atoi(segment)
		switch {
		case t == cty.DynamicPseudoType || t.IsTupleType():
			return nil
		case t.IsObjectType() && t.HasAttribute(segment):
			t = t.AttributeType(segment)
		case t.IsObjectType():
			return fmt.Errorf("has no attribute %s%s", path[:i+1], Suggest(segment, slices.Sorted(maps.Keys(t.AttributeTypes()))))
		case t.IsMapType():
			return nil // A key may have dots in it, and so take any number of segments.
		case t.IsCollectionType() && (notAnIndex == nil || strings.HasPrefix(segment, "name=")):
			t = t.ElementType()
		case t.IsCollectionType():
			return fmt.Errorf("has a list at %s; write %s", path[:i], slices.Concat(path[:i], resource.Path{"0"}, path[i:]))
		default:
			return fmt.Errorf("has a %s at %s, with no fields in it", t.FriendlyName(), path[:i])
		}
	}
	return nil
}
