package link

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

// JSONTexts returns the paths, in order, at which b has JSON text with references in
// it. Their values go in as they are, so one of them can spoil the JSON.
func JSONTexts(b resource.Body) []resource.Path {
	return jsonTextsIn(resource.Reveal(b), nil)
}

func jsonTextsIn(v any, at resource.Path) (paths []resource.Path) {
	switch t := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(t)) {
			paths = append(paths, jsonTextsIn(t[key], append(at, key))...)
		}
	case []any:
		for i, element := range t {
			paths = append(paths, jsonTextsIn(element, append(at, strconv.Itoa(i)))...)
		}
	case resource.Reference:
		if isJSONText(t) {
			paths = append(paths, slices.Clone(at))
		}
	}
	return paths
}

// isJSONText reports whether ref is a JSON object or array for some values of its parts.
func isJSONText(ref resource.Reference) bool {
	var sample strings.Builder
	for _, part := range ref.Parts {
		if part.Key == "" {
			sample.WriteString(part.Text)
		} else {
			sample.WriteString("1") // This is valid both inside a string and in place of a value.
		}
	}
	text := strings.TrimSpace(sample.String())
	isDocument := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	// Without any quotation mark it is more likely an IPv6 address in brackets.
	return isDocument && strings.Contains(text, `"`) && json.Valid([]byte(text))
}
