package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
)

// Body returns an object of the provider's as a body, with no secret marked.
func Body(object cty.Value) resource.Body {
	b, _ := plain(object).(resource.Body)
	return b
}

func plain(v cty.Value) any {
	t := v.Type()
	switch {
	case !v.IsKnown():
		return resource.Unknown{}
	case v.IsNull():
		return nil
	case t == cty.String:
		return v.AsString()
	case t == cty.Bool:
		return v.True()
	case t == cty.Number:
		return number(v.AsBigFloat())
	case t.IsObjectType() || t.IsMapType():
		out := make(map[string]any, v.LengthInt())
		for k, element := range v.Elements() {
			out[k.AsString()] = plain(element)
		}
		return out
	}
	out := []any{}
	for _, element := range v.Elements() {
		out = append(out, plain(element))
	}
	return out
}

// number picks the narrowest form that loses no digit.
func number(n *big.Float) any {
	if i, accuracy := n.Int64(); n.IsInt() && accuracy == big.Exact {
		return i
	}
	text := n.Text('f', -1)
	f, _ := n.Float64()
	if !n.IsInt() && strconv.FormatFloat(f, 'f', -1, 64) == text {
		return f
	}
	return json.Number(text)
}

// literal returns a revealed value with the type that its own shape implies.
func literal(v any) (cty.Value, error) {
	switch t := v.(type) {
	case nil:
		return cty.NullVal(cty.DynamicPseudoType), nil
	case resource.Unknown:
		return cty.DynamicVal, nil
	case string:
		return cty.StringVal(t), nil
	case bool:
		return cty.BoolVal(t), nil
	case int:
		return cty.NumberIntVal(int64(t)), nil
	case int64:
		return cty.NumberIntVal(t), nil
	case float64:
		if math.IsNaN(t) || math.IsInf(t, 0) {
			return cty.NilVal, errors.New("a finite number is required")
		}
		return cty.ParseNumberVal(strconv.FormatFloat(t, 'g', -1, 64))
	case json.Number:
		return cty.ParseNumberVal(string(t))
	case []any:
		elements := make([]cty.Value, len(t))
		for i, element := range t {
			var err error
			elements[i], err = literal(element)
			if err != nil {
				return cty.NilVal, err
			}
		}
		return cty.TupleVal(elements), nil
	case map[string]any:
		elements := make(map[string]cty.Value, len(t))
		for k, element := range t {
			var err error
			elements[k], err = literal(element)
			if err != nil {
				return cty.NilVal, err
			}
		}
		return cty.ObjectVal(elements), nil
	}
	return cty.NilVal, fmt.Errorf("a %T cannot be sent to a provider", v)
}

// At returns what lies at path in v, or a null if nothing does.
func At(v cty.Value, path resource.Path) cty.Value {
	for _, segment := range path {
		if !v.IsKnown() || v.IsNull() || v.Type().IsSetType() || !v.CanIterateElements() {
			break // the elements of a set have no address, so it counts as a whole
		}
		next := cty.NullVal(cty.DynamicPseudoType)
		for k, element := range v.Elements() {
			if fmt.Sprint(plain(k)) == segment {
				next = element
			}
		}
		v = next
	}
	return v
}

// Same reports whether two values are certainly equal.
func Same(a, b cty.Value) bool {
	equal := a.Equals(b)
	return equal.IsKnown() && equal.True()
}
