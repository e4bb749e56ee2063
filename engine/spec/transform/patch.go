package transform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// Patch is a patch as reckon.yaml and a patch file state it. It has one of
// Merge, JSON and Strategic.
type Patch struct {
	Target Selector       `json:"target,omitzero" jsonschema_description:"The objects to patch; all of them by default."`
	Merge  map[string]any `json:"merge,omitempty" jsonschema_description:"A JSON merge patch (RFC 7386)."`
	JSON   []any          `json:"json,omitempty" jsonschema_description:"The operations of a JSON patch (RFC 6902)."`

	Strategic map[string]any `json:"strategic,omitempty" jsonschema_description:"A strategic merge patch, which merges lists such as containers by name."`
}

// Compile checks p and returns it as a function.
func (p Patch) Compile() (PatchFunc, error) {
	given := 0
	for _, form := range []bool{p.Merge != nil, p.JSON != nil, p.Strategic != nil} {
		if form {
			given++
		}
	}
	if given != 1 {
		return nil, errors.New(`a patch needs one of "merge", "strategic" and "json"`)
	}
	if p.Strategic != nil {
		patch, err := json.Marshal(p.Strategic)
		if err != nil {
			return nil, err
		}
		return Where(p.Target, strategic(patch))
	}
	if p.Merge != nil {
		patch, err := json.Marshal(p.Merge)
		if err != nil {
			return nil, err
		}
		return Where(p.Target, throughJSON(func(doc []byte) ([]byte, error) { return jsonpatch.MergePatch(doc, patch) }))
	}
	encoded, err := json.Marshal(p.JSON)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, fmt.Errorf("the JSON patch: %w", err)
	}
	return Where(p.Target, throughJSON(patch.Apply))
}

// strategic merges lists by the keys that the built-in kinds declare. A custom kind
// declares none here, so for it the patch is a merge patch, as it is in kustomize.
func strategic(patch []byte) PatchFunc {
	return func(b resource.Body) (resource.Body, error) {
		h := manifest.HeadOf(b)
		builtIn, unknown := scheme.Scheme.New(schema.FromAPIVersionAndKind(h.APIVersion, h.Kind))
		return throughJSON(func(doc []byte) ([]byte, error) {
			if unknown == nil {
				return strategicpatch.StrategicMergePatch(doc, patch, builtIn)
			}
			if bytes.Contains(patch, []byte(`"$patch":`)) {
				return nil, fmt.Errorf(`"$patch" works only on built-in kinds, and %s is none`, h.Kind)
			}
			return jsonpatch.MergePatch(doc, patch)
		})(b)
	}
}

// throughJSON patches the JSON form of a body. What was secret stays secret.
func throughJSON(apply func(doc []byte) ([]byte, error)) PatchFunc {
	return func(b resource.Body) (resource.Body, error) {
		doc, err := json.Marshal(resource.RevealBody(b))
		if err != nil {
			return nil, err
		}
		doc, err = apply(doc)
		if err != nil {
			return nil, fmt.Errorf("the patch does not fit: %w; narrow its target", err)
		}
		patched, err := document.FromJSON(doc)
		if err != nil {
			return nil, err
		}
		return manifest.KeepIdentity(resource.Conceal(manifest.Map(patched), b), "kubernetes"), nil
	}
}
