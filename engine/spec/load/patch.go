package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/transform"
	"github.com/reckon/reckon/journal/resource"
)

func (f *files) readPatches(ctx context.Context, name string) {
	file := f.parse(ctx, name)
	f.report(file.Problems, file.Warnings)
	for _, doc := range file.Documents {
		if resource.Contains[resource.Secret](doc.Value) {
			f.problems.Addf(doc.Pos(), "", "a patch cannot be encrypted; have it refer to a secret setting")
			continue
		}
		nodes := doc.Items()
		if _, isList := doc.Value.([]any); !isList {
			nodes = []document.Node{doc}
		}
		for _, n := range nodes {
			f.readPatch(n)
		}
	}
}

func (f *files) readPatch(n document.Node) {
	var patch transform.Patch
	body := manifest.Map(n.Value)
	h := manifest.HeadOf(body)
	if h.Kind != "" && h.Name != "" {
		// It is part of a manifest, as kustomize and kubectl take a strategic merge patch.
		patch.Target = transform.Selector{Group: h.Group(), Kind: h.Kind, Namespace: h.Namespace, Name: h.Name}
		patch.Strategic = manifest.Without(body, "apiVersion")
	} else {
		problems := n.Decode(&patch)
		if problems != nil {
			f.problems = append(f.problems, problems...)
			return
		}
	}
	if _, err := patch.Compile(); err != nil {
		f.problems.Addf(n.Pos(), "", "%v", err)
		return
	}
	f.patches = append(f.patches, patch)
}

// warnOfDrops has a merge patch say when it drops fields of a list's item that it
// seems meant to add to, such as the image of a container.
func (b *builder) warnOfDrops(patch transform.PatchFunc) transform.PatchFunc {
	return func(before resource.Body) (resource.Body, error) {
		after, err := patch(before)
		dropped := droppedFromItems(before, after, nil)
		if err == nil && dropped != nil {
			b.warnings.Addf(spec.Pos{}, manifest.HeadOf(before).ID(),
				`a "merge" patch replaces a list whole, so this one removes %s; to change one item of a list, use "strategic"`, strings.Join(dropped, ", "))
		}
		return after, err
	}
}

// droppedFromItems lists the fields that named items of lists have before, and lack after.
func droppedFromItems(before, after any, at resource.Path) (dropped []string) {
	fields := manifest.Map(before)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		dropped = append(dropped, droppedFromItems(fields[key], manifest.Get(after, key), append(slices.Clip(at), key))...)
	}

	oldItems, _ := before.([]any)
	newItems, _ := after.([]any)
	for _, was := range oldItems {
		name := manifest.Text(was, "name")
		i := slices.IndexFunc(newItems, func(item any) bool { return manifest.Text(item, "name") == name })
		if name == "" || i < 0 {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(manifest.Map(was))) {
			if _, kept := manifest.Map(newItems[i])[key]; !kept {
				dropped = append(dropped, fmt.Sprintf("%s[name=%s].%s", at, name, key))
			}
		}
	}
	return dropped
}
