package credential

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
)

// Unmask returns a provider's Config with the mark of secrecy taken off each setting that
// may be shown. All settings are stored sealed, but only those that stay marked here are
// masked in messages. Any other body is returned as it is.
func Unmask(body resource.Body) resource.Body {
	if !provenance.IsProviderConfig(body) {
		return body
	}
	// The text around a project's setting is part of a value that is judged as a whole.
	unmasked := provenance.Store(body, nil)
	origins := provenance.Load(body)
	for field := range provenance.SettingFields() {
		if body[field] != nil {
			unmasked[field] = unmask(resource.Path{field}, body[field], false, origins)
		}
	}
	return unmasked
}

func unmask(path resource.Path, value any, marked bool, origins []provenance.Origin) any {
	switch value := value.(type) {
	case resource.Secret:
		return unmask(path, resource.Reveal(value), true, origins)
	case map[string]any:
		fields := maps.Clone(value)
		for name, child := range value {
			fields[name] = unmask(append(slices.Clip(path), name), child, marked, origins)
		}
		return fields
	case []any:
		elements := slices.Clone(value)
		for i, child := range value {
			elements[i] = unmask(append(slices.Clip(path), strconv.Itoa(i)), child, marked, origins)
		}
		return elements
	}
	if !marked || MayShow(path, value) && !provenance.FromSecret(origins, path) {
		return value
	}
	return resource.NewSecret(value)
}
