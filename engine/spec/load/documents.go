package load

import (
	"cmp"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/engine/spec/internal/specfile"
	"github.com/reckon/reckon/journal/resource"
)

// This file turns the documents of one source into objects: manifests, and Specs, which a
// person has written or a chart has rendered.

// documentGroup is the documents of one source, with what its Specs share.
type documentGroup struct {
	part   *part
	source string
	// release is the name of the chart's release that rendered them, or "".
	release string

	providers specfile.Providers
	// store is that of the first Spec which declares both providers and a store. Their
	// settings may need it wherever they are used.
	store *reference.Store
	// providerSecrets holds the Specs that declare providers, with their secrets marked.
	providerSecrets []resource.Body
}

func (b *builder) gatherDocuments(group documentGroup, documents []parsed) {
	filled := make([]document.Node, len(documents))
	for i, doc := range documents {
		value, err := reference.Fill(doc.Value, b.plainSetting)
		if err != nil {
			b.problems.Addf(doc.Pos(), "", "%v", err)
			continue
		}
		filled[i] = doc.With(value)
		if specfile.Is(filled[i]) && group.providers.Declare(filled[i], doc.Value) {
			group.store = cmp.Or(group.store, storeOf(manifest.Map(value, "secretStore", "provider"), doc))
			group.providerSecrets = append(group.providerSecrets, doc.secrets...)
		}
	}
	for i, doc := range documents {
		switch {
		case filled[i].Value == nil:
		case specfile.Is(filled[i]):
			b.gatherSpec(group, doc, filled[i])
		default:
			objects := manifest.Objects(filled[i])
			concealInputs(objects, doc.secrets)
			b.admit(objects, &origin{part: group.part, dir: doc.dir, store: b.store}, group.source)
		}
	}
}

func (b *builder) gatherSpec(group documentGroup, doc parsed, filled document.Node) {
	s := specfile.Read(filled, doc.Value, doc.dir, group.providers)
	b.report(s.Problems, s.Warnings)
	concealInputs(s.Objects, doc.secrets)
	for _, o := range s.Objects {
		if o.Runtime == spec.Terraform {
			o.Config = noteSettingOrigins(o.Config, s.Written[o])
		}
		concealConfig(o, append(asideOf(doc.secrets), asideOf(group.providerSecrets)...))
		if group.release != "" {
			o.ID = idInRelease(o.ID, group.release)
			o.Scope = group.release
			o.Rendered = true
		}
	}
	store := cmp.Or(storeOf(s.Store, doc), group.store, b.store)
	b.admit(s.Objects, &origin{part: group.part, dir: doc.dir, store: store, inSpec: true}, group.source)
}

// storeOf returns the secret store that a Spec names, or nil.
func storeOf(provider resource.Body, doc parsed) *reference.Store {
	if provider == nil {
		return nil
	}
	return &reference.Store{Provider: resource.Conceal(provider, asideOf(doc.secrets)...), Dir: doc.dir}
}

// idInRelease keeps the resources of two releases of a chart apart. An id that the chart
// has made from the release's name, as is the custom in Helm, is apart already.
func idInRelease(id, release string) string {
	if strings.HasPrefix(id, release+"-") || strings.HasPrefix(id, release+"/") {
		return id
	}
	return release + "/" + id
}

// concealInputs marks what objects hold of the secrets in their documents.
func concealInputs(objects []*manifest.Object, marked []resource.Body) {
	if marked == nil {
		return
	}
	for _, o := range objects {
		var sources []resource.Body
		for _, doc := range marked {
			sources = append(sources, manifest.Map(o.Node.In(doc)))
		}
		o.Conceal(sources...)
	}
}

// concealConfig marks the secrets in a Config by their text, since it is gathered from
// several places. What names the target stays readable.
func concealConfig(o *manifest.Object, sources []resource.Body) {
	if len(sources) == 0 {
		return
	}
	for key, value := range resource.Conceal(o.Config, sources...) {
		if manifest.Map(value) != nil || key == "kubeconfigContent" {
			o.Config = manifest.Set(o.Config, value, key)
		}
	}
}

// asideOf returns documents as sources whose secrets count by their text alone.
func asideOf(documents []resource.Body) (sources []resource.Body) {
	for _, doc := range documents {
		sources = append(sources, resource.Body{"(another object)": doc})
	}
	return sources
}
