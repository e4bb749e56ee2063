package chart

import (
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
		text, _ := resource.Reveal(leaf).(string)
		return strings.Map(func(r rune) rune {
			for _, class := range []string{"0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ", "\n"} {
				if i := strings.IndexRune(class, r); i >= 0 {
					return rune(class[(i+1)%len(class)])
				}
			}
			return 'x'
		}, text), true
	})
	return manifest.Map(out)
}

func (out *Output) markDiffering(other Output) {
	twins := map[manifest.Head]resource.Body{}
	for _, o := range other.Objects {
		twins[o.Head()] = o.Inputs
	}
	for _, o := range out.Objects {
		twin := twins[o.Head()]
		if resource.Equal(o.Inputs, twin) {
			continue
		}
		o.Twin, o.Sensitive = twin, twin == nil
		for _, field := range []string{"labels", "annotations"} {
			for key, value := range manifest.Map(o.Inputs, "metadata", field) {
				if !resource.Equal(value, manifest.Get(twin, "metadata", field, key)) {
					o.SecretPaths = append(o.SecretPaths, resource.Path{"metadata", field, key})
				}
			}
		}
	}
	lines, same := strings.Split(out.Notes, "\n"), strings.Split(other.Notes, "\n")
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
		if redactor.Redact(t) != t {
			paths = append(paths, at)
		}
	}
	return paths
}
