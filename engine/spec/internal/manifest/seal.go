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
	if !o.Sensitive && o.Twin == nil && len(o.SecretPaths) == 0 {
		return
	}
	sealed := maps.Clone(o.Inputs)
	for key, value := range o.Inputs {
		switch {
		case key == "metadata" && o.Runtime == spec.Kubernetes:
		case o.Sensitive:
			sealed[key] = sealAt(value, nil)
		case o.Twin != nil:
			sealed[key] = sealUnlike(value, o.Twin[key])
		}
	}
	for _, p := range o.SecretPaths {
		sealed, _ = sealAt(sealed, p).(resource.Body)
	}
	o.Inputs = KeepIdentity(sealed, o.Runtime)
}

// Conceal makes secret whatever stands where one of sources has a secret, or contains
// one. Later passes read a manifest's metadata, so that is left for [Object.Seal].
func (o *Object) Conceal(sources ...resource.Body) {
	concealed := KeepIdentity(resource.Conceal(o.Inputs, sources...), o.Runtime)
	if o.Runtime == spec.Kubernetes && o.Inputs["metadata"] != nil {
		for _, field := range []string{"labels", "annotations"} {
			for key, value := range Map(concealed, "metadata", field) {
				if resource.Contains[resource.Secret](value) {
					o.SecretPaths = append(o.SecretPaths, resource.Path{"metadata", field, key})
				}
			}
		}
		concealed = Set(concealed, o.Inputs["metadata"], "metadata")
	}
	o.Inputs = concealed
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

// sealUnlike seals the parts of v that twin lacks. A map with other keys, or a list
// of another length, is sealed whole, since its shape may tell of a secret.
func sealUnlike(v, twin any) any {
	if resource.Equal(v, twin) {
		return v
	}
	switch t := v.(type) {
	case map[string]any:
		other := Map(twin)
		if maps.EqualFunc(t, other, func(_, _ any) bool { return true }) {
			out := maps.Clone(t)
			for key, child := range t {
				out[key] = sealUnlike(child, other[key])
			}
			return out
		}
	case []any:
		other, _ := twin.([]any)
		if len(t) == len(other) {
			out := slices.Clone(t)
			for i, child := range t {
				out[i] = sealUnlike(child, other[i])
			}
			return out
		}
	}
	return sealAt(v, nil)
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
