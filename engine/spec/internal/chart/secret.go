package chart

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// A template can encode, hash or cut a secret, so no search for its text finds all
// that came of it. The chart is rendered again with other secrets instead, and
// whatever comes out differently is secret.

// disguise returns values with each secret in clear, and changed throughout.
func disguise(values resource.Body) resource.Body {
	out, _ := resource.Rewrite(values, func(leaf any) (any, bool) {
		if _, ok := leaf.(resource.Secret); !ok {
			return nil, false
		}
		return resource.Rewrite(resource.Reveal(leaf), func(value any) (any, bool) { return another(value), true })
	})
	return manifest.Map(out)
}

// another returns a value of the same type, and as far as it can of the same form, so
// that a schema or a template which accepts the one accepts the other.
func another(value any) any {
	switch t := value.(type) {
	case string:
		return strings.Map(nextInClass, t)
	case bool:
		return !t
	case int64:
		return t + 1
	case float64:
		return t + 1
	case json.Number:
		return json.Number("1" + strings.TrimPrefix(string(t), "-"))
	}
	return value
}

// nextInClass keeps a digit a digit, and so on for hexadecimal and other letters.
func nextInClass(r rune) rune {
	for _, class := range []string{"0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ", "\n"} {
		i := strings.IndexRune(class, r)
		if i >= 0 {
			return rune(class[(i+1)%len(class)])
		}
	}
	return 'x'
}

func (out *Output) markDiffering(other Output) {
	// A hook may have the name of another object, so each name has a queue of twins.
	twins := map[manifest.Head][]resource.Body{}
	for _, o := range other.Objects {
		twins[o.Head()] = append(twins[o.Head()], o.Inputs)
	}
	for _, o := range out.Objects {
		var twin resource.Body
		queue := twins[o.Head()]
		if len(queue) > 0 {
			twin = queue[0]
			twins[o.Head()] = queue[1:]
		}
		if resource.Equal(o.Inputs, twin) {
			continue
		}
		o.Twin = twin
		o.Sensitive = twin == nil
		for _, field := range []string{"labels", "annotations"} {
			for key, value := range manifest.Map(o.Inputs, "metadata", field) {
				if !resource.Equal(value, manifest.Get(twin, "metadata", field, key)) {
					o.SecretPaths = append(o.SecretPaths, resource.Path{"metadata", field, key})
				}
			}
		}
	}
	lines := strings.Split(out.Notes, "\n")
	same := strings.Split(other.Notes, "\n")
	for i, line := range lines {
		if line != "" && !slices.Contains(same, line) {
			lines[i] = resource.SecretMask
		}
	}
	out.Notes = strings.Join(lines, "\n")
}

// pathsHolding lists where v has text that the redactor knows to be secret.
func pathsHolding(v any, redactor *resource.Redactor, at ...string) (paths []resource.Path) {
	switch t := v.(type) {
	case map[string]any:
		for key, child := range t {
			paths = append(paths, pathsHolding(child, redactor, append(slices.Clip(at), key)...)...)
		}
	case []any:
		for i, child := range t {
			paths = append(paths, pathsHolding(child, redactor, append(slices.Clip(at), strconv.Itoa(i))...)...)
		}
	case string:
		if redactor.Holds(t) {
			paths = append(paths, at)
		}
	}
	return paths
}
