package specfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// Provider is a provider with its settings, which resources choose by name.
type Provider struct {
	Source   string         `json:"source" jsonschema_description:"[host/]namespace/name, as in hashicorp/aws."`
	Version  string         `json:"version" jsonschema_description:"An exact version."`
	Settings map[string]any `json:"settings,omitempty" jsonschema:"nullable" jsonschema_description:"What a provider block would hold."`
}

// declaration is a provider as one Spec declares it.
type declaration struct {
	Provider
	pos spec.Pos
	// written holds the settings before those of the project were filled in.
	written resource.Body
}

// Providers holds the named providers of the Specs of one source, which they all share.
// The zero Providers has none.
type Providers struct {
	byName map[string][]declaration
}

// Declare adds the providers of a Spec, and reports whether it has any. written is the
// document before the project's settings were filled in. [Read] reports its faults.
func (p *Providers) Declare(n document.Node, written any) bool {
	declared := declarationsIn(n, written)
	if p.byName == nil {
		p.byName = map[string][]declaration{}
	}
	for name, d := range declared {
		p.byName[name] = append(p.byName[name], d)
	}
	return len(declared) > 0
}

func declarationsIn(n document.Node, written any) map[string]declaration {
	declared := map[string]declaration{}
	for name := range manifest.Map(n.Value, "providers") {
		d := declaration{pos: n.Get("providers", name).Pos(), written: manifest.Map(written, "providers", name, "settings")}
		_ = n.Get("providers", name).Decode(&d.Provider)
		declared[name] = d
	}
	return declared
}

func (s *Spec) checkProviders() {
	for _, name := range slices.Sorted(maps.Keys(s.own)) {
		d := s.own[name]
		switch {
		case strings.Contains(name, "/"):
			s.Problems.Addf(d.pos, "", "the provider's name %q has a slash, which marks an address; give it another", name)
		case d.Source == "" || d.Version == "":
			s.Problems.Addf(d.pos, "", "the provider %s needs a source and a version, such as hashicorp/random and 3.9.0", name)
		}
	}
}

// providerOf returns the provider that a resource names, or else that its type starts with.
// The Spec's own comes before those of the rest of its source.
func (s *Spec) providerOf(o *manifest.Object) declaration {
	name := s.extension(o, extProvider)
	if strings.Contains(name, "/") {
		return declaration{Provider: Provider{Source: name}}
	}
	pos := o.Extensions.Get(extProvider).Pos()
	implied := name == ""
	if implied {
		name, _, _ = strings.Cut(o.Type, "_")
		pos = o.Pos
	}
	if own, ok := s.own[name]; ok {
		return own
	}
	shared := s.shared.byName[name]
	names := slices.Collect(maps.Keys(s.shared.byName))
	switch {
	case len(shared) == 0 && implied:
		s.Problems.Addf(pos, o.ID, `extensions.provider is missing; name the provider and its version, such as "hashicorp/random/3.7.2", or declare it under providers`)
	case len(shared) == 0 && len(names) == 0:
		s.Problems.Addf(pos, o.ID, "the provider %q is not an address, and no providers are declared; write it as [host/]namespace/name/version, or declare it under providers", name)
	case len(shared) == 0:
		s.Problems.Addf(pos, o.ID, "no provider is named %q; %s", name, document.Suggest(name, names))
	default:
		other := slices.IndexFunc(shared, func(other declaration) bool { return !other.same(shared[0].Provider) })
		if other < 0 {
			return shared[0]
		}
		s.Problems.Addf(pos, o.ID, "the provider %s is declared differently at %s and at %s; rename one of them", name, shared[0].pos, shared[other].pos)
	}
	return declaration{}
}

func (p Provider) same(other Provider) bool {
	return p.address() == other.address() && resource.Equal(p.Settings, other.Settings)
}

func (p Provider) address() string {
	if p.Version == "" {
		return p.Source
	}
	return p.Source + "/" + p.Version
}

// overlaid returns a provider's settings with a resource's own in place of any of them.
func overlaid(settings, own resource.Body) resource.Body {
	merged := resource.Body{}
	maps.Copy(merged, settings)
	maps.Copy(merged, own)
	return merged
}
