package chart

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// Spec is a Spec that a template has rendered.
type Spec struct {
	document.Node
	// Marked holds copies of the document in which its secrets are marked.
	Marked []resource.Body
}

var (
	// specEntry matches text that only a Spec is likely to have.
	specEntry = regexp.MustCompile(`type"?:\s*["']?(Terraform|Local)\b`)
	// clusterQuestion matches the two ways in which a template learns of a cluster.
	clusterQuestion = regexp.MustCompile(`Capabilities|\blookup\s+["$.(]`)
)

// NeedsNoCluster reports whether a release consists of Specs alone, whatever the cluster.
func (c *Chart) NeedsNoCluster(ctx context.Context, r Release) bool {
	if !slices.ContainsFunc(c.Files, mayHoldSpec) {
		return false
	}
	loaded, err := c.load()
	if err != nil || !mentions(loaded, specEntry) {
		return false
	}
	values := resource.RevealBody(r.Values)
	// A value can be a template too.
	if mentions(loaded, clusterQuestion) || clusterQuestion.MatchString(fmt.Sprint(values)) {
		return false
	}
	r.Cluster = &Cluster{}
	r.PostRenderer = PostRenderer{}
	out, err := c.render(ctx, r, values)
	if err != nil {
		// It asks no cluster, so only its demand for a version could fare better with one.
		return loaded.Metadata.KubeVersion == ""
	}
	return len(out.Objects) == 0 && !slices.ContainsFunc(out.Specs, hasKubernetesEntry)
}

// mayHoldSpec spares an ordinary chart the closer look.
func mayHoldSpec(file *archive.BufferedFile) bool {
	return path.Ext(file.Name) == ".tgz" || bytes.Contains(file.Data, []byte("Terraform")) || bytes.Contains(file.Data, []byte("Local"))
}

func hasKubernetesEntry(s Spec) bool {
	return slices.ContainsFunc(s.Get("resources").Items(), func(entry document.Node) bool {
		return manifest.Text(entry.Value, "type") == "Kubernetes"
	})
}

func mentions(loaded *v2.Chart, pattern *regexp.Regexp) bool {
	for _, file := range slices.Concat(loaded.Templates, loaded.Files) {
		if pattern.Match(file.Data) {
			return true
		}
	}
	inSubchart := func(subchart *v2.Chart) bool { return mentions(subchart, pattern) }
	return pattern.MatchString(fmt.Sprint(loaded.Values)) || slices.ContainsFunc(loaded.Dependencies(), inSubchart)
}

// markSpecs marks as secret what comes out differently in the Specs of another render.
func (out *Output) markSpecs(other Output) {
	for i, s := range out.Specs {
		var twin any
		if len(other.Specs) == len(out.Specs) {
			twin = other.Specs[i].Value
		}
		marked := manifest.Map(markChanged(s.Value, twin))
		out.Specs[i].Marked = append(out.Specs[i].Marked, marked)
		for _, entry := range s.Get("resources").Items() {
			if twin != nil && resource.Contains[resource.Secret](entry.Get("id").In(marked)) {
				out.Problems.Addf(entry.Pos(), "", "the resource's id depends on a secret value, and an id cannot be kept secret; use a plain value")
			}
		}
	}
}

// markChanged returns v with each leaf marked that its twin does not have in the same place.
func markChanged(v, twin any) any {
	switch v := v.(type) {
	case map[string]any:
		marked := make(map[string]any, len(v))
		for key, child := range v {
			marked[key] = markChanged(child, manifest.Get(twin, key))
		}
		return marked
	case []any:
		twins, _ := twin.([]any)
		marked := make([]any, len(v))
		for i, child := range v {
			marked[i] = markChanged(child, nil)
			if i < len(twins) {
				marked[i] = markChanged(child, twins[i])
			}
		}
		return marked
	}
	if resource.Equal(v, twin) {
		return v
	}
	return resource.NewSecret(v)
}
