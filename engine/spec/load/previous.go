package load

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// previous is the stack's latest input, which is opened only if a pass asks for it.
type previous struct {
	open      func() ([]spec.Resource, error)
	resources []spec.Resource
	byHead    map[manifest.Head]spec.Resource
	err       error
}

func (p *previous) all() ([]spec.Resource, error) {
	if p.byHead == nil {
		p.resources, p.err = p.open()
		p.byHead = map[manifest.Head]spec.Resource{}
		for _, r := range p.resources {
			if r.Runtime == spec.Kubernetes {
				p.byHead[anyVersion(manifest.HeadOf(r.Inputs))] = r
			}
		}
	}
	return p.resources, p.err
}

func anyVersion(h manifest.Head) manifest.Head {
	h.APIVersion = h.Group() + "/"
	return h
}

// find returns the object of a name. It need not be known whether the kind has a namespace.
func (p *previous) find(h manifest.Head) (spec.Resource, bool) {
	if _, err := p.all(); err != nil { // the load then fails with p.err
		return spec.Resource{}, false
	}
	r, ok := p.byHead[anyVersion(h)]
	if !ok {
		h.Namespace = ""
		r, ok = p.byHead[anyVersion(h)]
	}
	return r, ok
}

// madeBy reports whether a live object is one of a source's, and is as it was declared.
func (p *previous) madeBy(source string, live resource.Body) bool {
	r, ok := p.find(manifest.HeadOf(live))
	if !ok || r.Rules.Source != source {
		return false
	}
	declared := manifest.Without(resource.RevealBody(r.Inputs), "apiVersion")
	for key, text := range manifest.Map(declared, "stringData") {
		declared = manifest.Set(declared, base64.StdEncoding.EncodeToString(fmt.Append(nil, text)), "data", key)
	}
	return holds(live, manifest.Without(declared, "stringData"))
}

// holds reports whether live has every value of declared.
func holds(live, declared any) bool {
	switch t := declared.(type) {
	case nil:
		return true
	case map[string]any:
		for key, child := range t {
			if !holds(manifest.Get(live, key), child) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, t, holds)
	}
	return resource.Equal(live, declared)
}

// addUnchosen adds the resources of the sources that were not read, as the stack has
// them, so that those which were read can refer to them.
func (b *builder) addUnchosen() error {
	resources, err := b.previous.all()
	if err != nil {
		return err
	}
	loaded := map[string]bool{}
	for _, r := range b.input.Resources {
		loaded[r.ID] = true
	}
	// A manifest that named no namespace goes by an id without one.
	shortID := func(r spec.Resource) string {
		h := manifest.HeadOf(r.Inputs)
		h.Namespace = ""
		return h.ID()
	}
	claims := map[string]int{}
	for _, r := range resources {
		claims[shortID(r)]++
	}

	for _, r := range resources {
		if b.chosen(r.Rules.Source) || loaded[r.ID] && spec.Serves(r.ID, r.Rules) {
			continue
		}
		id := shortID(r)
		if r.Runtime == spec.Kubernetes && claims[id] == 1 && !loaded[id] {
			r.ID = id
		}
		r.DependsOn = nil
		r.Pos = spec.Pos{File: fmt.Sprintf("the source %q, as it was last applied", r.Rules.Source)}
		b.input.Resources = append(b.input.Resources, r)
	}
	return nil
}
