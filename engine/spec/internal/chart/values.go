package chart

import (
	"encoding/json"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/journal/resource"
)

// exactFloat is the largest whole number below which a float64 holds every other.
const exactFloat = 1 << 53

// Merge lays values from a file over base. Their numbers become floats, as they
// do in Helm and as charts test for, unless that would round them.
func Merge(base, over resource.Body) resource.Body {
	floats, _ := resource.Rewrite(over, asFloat)
	return loader.MergeMaps(base, floats.(resource.Body)) //nolint:forcetypeassert // a map stays one
}

func asFloat(leaf any) (any, bool) {
	n, whole := resource.Reveal(leaf).(int64)
	if !whole || n < -exactFloat || n > exactFloat {
		return nil, false
	}
	if _, secret := leaf.(resource.Secret); secret {
		return resource.NewSecret(float64(n)), true
	}
	return float64(n), true
}

// Sets holds the values of Helm's --set flags, each a list of key=value pairs.
type Sets struct{ JSON, Typed, String, File, Literal []string }

// Apply returns values with the flags applied in Helm's order. read gives the
// content of a file. An error never quotes a value, which may be secret.
func (s Sets) Apply(values resource.Body, read func(name string) ([]byte, error)) (resource.Body, error) {
	values = clone(values).(resource.Body) //nolint:forcetypeassert // a map stays one
	var unreadable error
	flags := []struct {
		name  string
		texts []string
		parse func(text string, into map[string]any) error
	}{
		{"--set-json", s.JSON, setJSON},
		{"--set", s.Typed, strvals.ParseInto},
		{"--set-string", s.String, strvals.ParseIntoString},
		{"--set-file", s.File, func(text string, into map[string]any) error {
			return strvals.ParseIntoFile(text, into, func(name []rune) (any, error) {
				data, err := read(string(name))
				if err != nil {
					unreadable = fmt.Errorf("--set-file: %s: %w", string(name), err)
				}
				return string(data), err
			})
		}},
		{"--set-literal", s.Literal, strvals.ParseLiteralInto},
	}
	for _, flag := range flags {
		for _, text := range flag.texts {
			if err := flag.parse(text, values); unreadable != nil {
				return nil, unreadable
			} else if err != nil {
				key, _, _ := strings.Cut(text, "=")
				return nil, fmt.Errorf(`%s %.40s: it is not of the form key=value[,key=value], or does not fit the values so far; write a comma in a value as \,`, flag.name, key)
			}
		}
	}
	return values, nil
}

func setJSON(text string, into map[string]any) error {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") || !json.Valid([]byte(text)) {
		return strvals.ParseJSON(text, into)
	}
	whole, err := document.FromJSON([]byte(text))
	if err != nil {
		return err
	}
	for key, value := range Merge(into, whole.(resource.Body)) { //nolint:forcetypeassert // it starts with a brace
		into[key] = value
	}
	return nil
}

// clone copies a value for Helm, which changes maps in place.
func clone(v any) any {
	switch t := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(t))
		for key, child := range t {
			out[key] = clone(child)
		}
		return out
	case []any:
		out := make([]any, len(t))
		for i, child := range t {
			out[i] = clone(child)
		}
		return out
	}
	return v
}
