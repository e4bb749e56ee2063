package transform

import (
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// Patch is a patch as reckon.yaml and a patch file state it. It has Merge or JSON.
type Patch struct {
	Target Selector       `json:"target,omitzero" jsonschema_description:"The objects to patch; all of them by default."`
	Merge  map[string]any `json:"merge,omitempty" jsonschema_description:"A JSON merge patch (RFC 7386)."`
	JSON   []any          `json:"json,omitempty" jsonschema_description:"The operations of a JSON patch (RFC 6902)."`
}

// Compile checks p and returns it as a function.
func (p Patch) Compile() (PatchFunc, error) {
	if (p.Merge == nil) == (p.JSON == nil) {
		return nil, errors.New(`a patch needs one of "merge" and "json"`)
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

// throughJSON patches the JSON form of a body. What was secret stays secret.
func throughJSON(apply func(doc []byte) ([]byte, error)) PatchFunc {
	return func(b resource.Body) (resource.Body, error) {
		doc, err := json.Marshal(resource.RevealBody(b))
		if err != nil {
			return nil, err
		}
		if doc, err = apply(doc); err != nil {
			return nil, fmt.Errorf("the patch does not fit: %w; narrow its target", err)
		}
		patched, err := document.FromJSON(doc)
		if err != nil {
			return nil, err
		}
		return manifest.KeepIdentity(resource.Conceal(manifest.Map(patched), b), "kubernetes"), nil
	}
}
