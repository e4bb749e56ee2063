package manifest

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// Seal marks what the passes found to be secret. An identity stays readable.
func (o *Object) Seal() {
	if !o.Sensitive && len(o.SecretPaths) == 0 {
		return
	}
	paths := o.SecretPaths
	if o.Sensitive {
		for key := range o.Inputs {
			if key != "metadata" || o.Runtime != spec.Kubernetes {
				paths = append(paths, resource.Path{key})
			}
		}
	}
	sealed := o.Inputs
	for _, p := range paths {
		sealed, _ = sealAt(sealed, p).(resource.Body)
	}
	o.Inputs = KeepIdentity(sealed, o.Runtime)
}

// KeepIdentity takes the secret marks off the fields that say what b is.
func KeepIdentity(b resource.Body, runtime string) resource.Body {
	identity := map[string][]resource.Path{
		spec.Local:      {{"kind"}},
		spec.Kubernetes: {{"apiVersion"}, {"kind"}, {"metadata"}, {"metadata", "name"}, {"metadata", "generateName"}, {"metadata", "namespace"}},
	}
	for _, p := range identity[runtime] {
		if s, ok := Get(b, p...).(resource.Secret); ok {
			v := resource.Reveal(s)
			if Map(v) != nil {
				v = sealAt(v, resource.Path{"*"})
			}
			b = Set(b, v, p...)
		}
	}
	return b
}

func sealAt(v any, p resource.Path) any {
	if len(p) == 0 {
		if v == nil {
			return nil
		}
		return resource.NewSecret(v)
	}
	switch t := v.(type) {
	case map[string]any:
		out := maps.Clone(t)
		for key, child := range t {
			if p[0] == "*" || p[0] == key {
				out[key] = sealAt(child, p[1:])
			}
		}
		return out
	case []any:
		out := slices.Clone(t)
		for i, child := range t {
			if p[0] == "*" || p[0] == strconv.Itoa(i) || p[0] == "name="+Text(child, "name") {
				out[i] = sealAt(child, p[1:])
			}
		}
		return out
	}
	return v
}
