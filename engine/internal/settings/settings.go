// Package settings compares and combines the settings through which a provider
// reaches its target. It does no I/O.
//
// A credential may change while the target stays the same. Any other setting may lead
// to another target, where an object of the same name is someone else's. Package
// credential tells the two apart.
package settings

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reckon/reckon/journal/resource"
)

// Layout names the fields of a Config that hold settings, and gives for each the name
// by which its users know it.
type Layout map[string]string

// setting is one value of a Config, with no mark of secrecy.
type setting struct {
	path  resource.Path
	value any
}

// flatten returns the settings of a Config, by the text of their paths.
func (l Layout) flatten(config resource.Body) map[string]setting {
	all := map[string]setting{}
	var visit func(path resource.Path, value any)
	visit = func(path resource.Path, value any) {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			for name, child := range value {
				visit(append(slices.Clip(path), name), child)
			}
		case []any:
			for i, child := range value {
				visit(append(slices.Clip(path), strconv.Itoa(i)), child)
			}
		default:
			all[path.String()] = setting{path, value}
		}
	}
	for field := range l {
		visit(resource.Path{field}, resource.Reveal(config[field]))
	}
	return all
}

// at returns the value at a path of a Config, with no mark of secrecy, or nil.
func at(config resource.Body, path resource.Path) any {
	value, _ := resource.Lookup(config, path)
	return resource.Reveal(value)
}

// with returns a copy of a Config that has the given value, as a secret, at a path.
func with(config resource.Body, path resource.Path, value any) resource.Body {
	changed, _ := set(config, path, resource.NewSecret(value)).(resource.Body)
	return changed
}

func set(container any, path resource.Path, value any) any {
	if len(path) == 0 {
		return value
	}
	switch container := container.(type) {
	case resource.Secret:
		return resource.NewSecret(set(resource.Reveal(container), path, value))
	case map[string]any:
		changed := maps.Clone(container)
		changed[path[0]] = set(container[path[0]], path[1:], value)
		return changed
	case []any:
		changed := slices.Clone(container)
		i, err := strconv.Atoi(path[0])
		if err == nil && i < len(changed) {
			changed[i] = set(changed[i], path[1:], value)
		}
		return changed
	}
	return container
}
