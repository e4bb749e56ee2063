package load

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
)

// This file notes where the values of a provider's settings came from, before they are
// all sealed alike. The engine needs that to tell a credential, and to learn of a new one.

// noteSettingOrigins notes which values of a provider's Config are made from settings of
// the project. written holds them as they were before those were filled in.
func noteSettingOrigins(config, written resource.Body) resource.Body {
	var origins []provenance.Origin
	eachValue(nil, written, func(path resource.Path, value any) {
		text, _ := value.(string)
		_, used := resource.Lookup(config, path)
		parts := reference.SettingParts(text)
		if used && parts != nil {
			origins = append(origins, provenance.Origin{Path: path, Parts: parts})
		}
	})
	return provenance.Store(config, origins)
}

// noteSecretOrigins notes which values of a Config came from a secret.
func noteSecretOrigins(config resource.Body) resource.Body {
	origins := provenance.Load(config)
	eachValue(nil, resource.Body{"settings": config["settings"], "env": config["env"]}, func(path resource.Path, value any) {
		if _, secret := value.(resource.Secret); !secret {
			return
		}
		i := slices.IndexFunc(origins, func(o provenance.Origin) bool { return slices.Equal(o.Path, path) })
		if i < 0 {
			origins = append(origins, provenance.Origin{Path: path, Secret: true})
		} else {
			origins[i].Secret = true
		}
	})
	return provenance.Store(config, origins)
}

// eachValue calls visit for everything in a value that is neither a map nor a list, in a
// fixed order.
func eachValue(path resource.Path, value any, visit func(resource.Path, any)) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			eachValue(append(slices.Clip(path), name), value[name], visit)
		}
	case []any:
		for i, child := range value {
			eachValue(append(slices.Clip(path), strconv.Itoa(i)), child, visit)
		}
	default:
		visit(path, value)
	}
}
