package expr

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/reckon/reckon/journal/resource"
)

// Masked returns a body for an expression whose result will be shown: each
// secret, and each value that is not known yet, is the text that stands for it.
func Masked(b resource.Body) any {
	return convert(b, resource.UnknownMask)
}

// Revealed returns a body with its secrets in clear, and with CEL's unknown for
// what is not known yet. Nothing computed from it may be shown, errors included.
func Revealed(b resource.Body) any {
	return convert(resource.RevealBody(b), types.NewUnknown(0, nil))
}

// convert makes a body fit for CEL. unknown takes the place of each value that is not known yet.
func convert(b resource.Body, unknown any) any {
	if b == nil {
		return resource.Body{}
	}
	out, _ := resource.Rewrite(b, func(leaf any) (any, bool) {
		switch v := leaf.(type) {
		case resource.Secret, resource.Sealed:
			return resource.SecretMask, true
		case resource.Unknown, resource.Reference:
			return unknown, true
		case json.Number:
			f, _ := v.Float64()
			return f, true
		}
		return nil, false
	})
	return out
}

// Plain returns a result as a value that can be written as JSON.
func Plain(v ref.Val) (any, error) {
	switch v := v.(type) {
	case *types.Err:
		return nil, v.Unwrap()
	case types.Null:
		return nil, nil
	case types.Bool, types.Int, types.Uint, types.Double, types.String, types.Bytes:
		return v.Value(), nil
	case types.Timestamp:
		return v.Format(time.RFC3339Nano), nil
	case types.Duration:
		return v.String(), nil
	case *types.Type:
		return v.TypeName(), nil
	case *types.Optional:
		if !v.HasValue() {
			return nil, nil
		}
		return Plain(v.GetValue())
	case traits.Mapper:
		return plainMap(v)
	case traits.Lister:
		return plainList(v)
	}
	return nil, fmt.Errorf("a %s cannot be shown", v.Type().TypeName())
}

func plainMap(m traits.Mapper) (any, error) {
	out := map[string]any{}
	for it := m.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		value, err := Plain(m.Get(key))
		if err != nil {
			return nil, err
		}
		out[fmt.Sprint(key.Value())] = value
	}
	return out, nil
}

func plainList(l traits.Lister) (any, error) {
	out := []any{}
	for it := l.Iterator(); it.HasNext() == types.True; {
		item, err := Plain(it.Next())
		if err != nil {
			return nil, err
		}
		out = append(out, item)
	}
	return out, nil
}
