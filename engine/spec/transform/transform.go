// Package transform changes Kubernetes manifests between the input and the cluster.
//
// A [Transformer] works on the input, so what it does is recorded, shown in a plan
// and rolled back. A [Patcher] given to [OnSend] changes only what is sent, which
// suits a value such as a build number that should not itself cause an update.
//
// Nothing here changes a body in place, and neither may an implementation.
package transform

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// Class is the part that an object plays in a release.
type Class string

// The classes of object.
const (
	Ordinary Class = "ordinary"
	Hook     Class = "hook"
	CRD      Class = "crd"
)

func classOf(b resource.Body) Class {
	switch {
	case manifest.HeadOf(b).GroupKind() == manifest.CRD:
		return CRD
	case manifest.Annotations(b)["helm.sh/hook"] != nil:
		return Hook
	}
	return Ordinary
}

// Transformer turns one manifest into any number of them.
type Transformer interface {
	Transform(b resource.Body) ([]resource.Body, error)
}

// Patcher changes one manifest.
type Patcher interface {
	Patch(b resource.Body) (resource.Body, error)
}

// PatchFunc makes a function a [Patcher], and a [Transformer] too.
type PatchFunc func(b resource.Body) (resource.Body, error)

// Patch calls f.
func (f PatchFunc) Patch(b resource.Body) (resource.Body, error) { return f(b) }

// Transform calls f.
func (f PatchFunc) Transform(b resource.Body) ([]resource.Body, error) {
	patched, err := f(b)
	return []resource.Body{patched}, err
}

// FlattenLists replaces a list by its items. The loader does that first of all, so
// it is needed only after a transformer that makes lists.
type FlattenLists struct{}

// Transform implements [Transformer].
func (FlattenLists) Transform(b resource.Body) (items []resource.Body, _ error) {
	for _, n := range manifest.Flatten(document.At(spec.Pos{}, b)) {
		item, ok := n.Value.(resource.Body)
		if !ok {
			return nil, fmt.Errorf("a list holds %s in place of an object", document.Describe(n.Value))
		}
		items = append(items, item)
	}
	return items, nil
}

// Labels sets labels on an object itself, and never on a selector or a template.
func Labels(values map[string]string) PatchFunc { return setMetadata("labels", values) }

// Annotations sets annotations on an object itself.
func Annotations(values map[string]string) PatchFunc { return setMetadata("annotations", values) }

func setMetadata(field string, values map[string]string) PatchFunc {
	return func(b resource.Body) (resource.Body, error) {
		for key, value := range values {
			if sealed, ok := manifest.Get(b, "metadata", field).(resource.Secret); ok {
				opened := manifest.Set(manifest.Map(resource.Reveal(sealed)), value, key)
				b = manifest.Set(b, resource.NewSecret(opened), "metadata", field)
			} else {
				b = manifest.Set(b, value, "metadata", field, key)
			}
		}
		return b, nil
	}
}

// Selector picks objects. A field that is empty matches any object.
type Selector struct {
	Class     Class  `json:"class,omitempty" jsonschema:"enum=ordinary,enum=hook,enum=crd"`
	Group     string `json:"group,omitempty" jsonschema_description:"An API group, or a glob."`
	Kind      string `json:"kind,omitempty" jsonschema_description:"A kind, or a glob."`
	Namespace string `json:"namespace,omitempty" jsonschema_description:"The namespace as the manifest has it, or a glob."`
	Name      string `json:"name,omitempty" jsonschema_description:"A name, or a glob."`
	Labels    string `json:"labels,omitempty" jsonschema_description:"A label selector, as kubectl -l takes it."`
}

// Where limits p to the objects that s picks.
func Where(s Selector, p Patcher) (PatchFunc, error) {
	if s.Class != "" && s.Class != Ordinary && s.Class != Hook && s.Class != CRD {
		return nil, fmt.Errorf("unknown class %q; %s", s.Class, document.Suggest(string(s.Class), []string{string(Ordinary), string(Hook), string(CRD)}))
	}
	byLabels, err := labels.Parse(s.Labels)
	if err != nil {
		return nil, fmt.Errorf("the label selector %q: %w", s.Labels, err)
	}
	globs := []string{s.Group, s.Kind, s.Namespace, s.Name}
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("the glob %q: %w", glob, err)
		}
	}
	return func(b resource.Body) (resource.Body, error) {
		h := manifest.HeadOf(b)
		set := labels.Set{}
		for i, value := range []string{h.Group(), h.Kind, h.Namespace, h.Name} {
			matched, _ := path.Match(globs[i], value)
			if globs[i] != "" && !matched {
				return b, nil
			}
		}
		for key, value := range manifest.Map(resource.Reveal(b["metadata"]), "labels") {
			set[key], _ = value.(string)
		}
		if s.Class != "" && s.Class != classOf(b) || !byLabels.Matches(set) {
			return b, nil
		}
		return p.Patch(b)
	}, nil
}
