package kapp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

const (
	versionMark     = "-ver-"
	defaultVersions = 5
)

// History is what came before this deploy.
type History struct {
	Now       time.Time
	Namespace string
	// Previous returns the stack's latest input.
	Previous func() ([]spec.Resource, error)
	// Live lists the objects of h's kind and namespace, for a stack that takes over
	// from kapp. It returns nothing if it cannot look.
	Live func(h manifest.Head) []resource.Body
}

// identity is a head as two deploys of one object share it.
func (h History) identity(b resource.Body) manifest.Head {
	head := manifest.HeadOf(b).In(h.Namespace)
	head.APIVersion = head.Group() + "/"
	return head
}

// Renew handles the annotations that make an object differ from the last deploy:
// nonce, renew-duration and versioned.
func Renew(objects []*manifest.Object, h History) (out []*manifest.Object, problems spec.Problems, err error) {
	var previous []spec.Resource
	if slices.ContainsFunc(objects, func(o *manifest.Object) bool { return has(o.Inputs, "versioned") || has(o.Inputs, "renew-duration") }) {
		previous, err = h.Previous()
		if err != nil {
			return nil, nil, err
		}
	}
	renamed := map[manifest.Head]string{}
	var versioned []*manifest.Object
	for _, o := range objects {
		out = append(out, o)
		if o.Runtime == spec.Kubernetes && has(o.Inputs, "versioned") {
			versioned = append(versioned, o)
		} else if o.Runtime == spec.Kubernetes {
			h.stamp(o, h.find(previous, h.identity(o.Inputs)))
		}
	}
	// What others refer to comes first, since a new name changes its holders.
	holds := func(o *manifest.Object) int {
		if referenceFields[o.Head().GroupKind()] != nil {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(versioned, func(a, b *manifest.Object) int { return holds(a) - holds(b) })
	for _, o := range versioned {
		problems = append(problems, h.redirect(o, renamed)...)
		id := h.identity(o.Inputs)
		out = append(out, h.version(o, previous)...)
		renamed[id] = o.Head().Name
	}
	for _, o := range objects {
		if len(renamed) > 0 && o.Runtime == spec.Kubernetes && !slices.Contains(versioned, o) {
			problems = append(problems, h.redirect(o, renamed)...)
		}
	}
	return out, problems, nil
}

func (h History) find(previous []spec.Resource, id manifest.Head) resource.Body {
	for _, r := range previous {
		if r.Runtime == spec.Kubernetes && h.identity(r.Inputs) == id {
			return resource.RevealBody(r.Inputs)
		}
	}
	return nil
}

func annotate(b resource.Body, name, text string) resource.Body {
	return manifest.Set(b, text, "metadata", "annotations", prefix+name)
}

func (h History) stamp(o *manifest.Object, before resource.Body) {
	if has(o.Inputs, "nonce") {
		o.Inputs = annotate(o.Inputs, "nonce", strconv.FormatInt(h.Now.UnixNano(), 10))
		o.Rendered = true
	}
	if period, err := time.ParseDuration(value(o.Inputs, "renew-duration")); err == nil {
		renewed, err := time.Parse(time.RFC3339, value(before, "last-renewed-time"))
		if err != nil || !h.Now.Before(renewed.Add(period)) {
			renewed = h.Now
		}
		o.Inputs = annotate(o.Inputs, "last-renewed-time", renewed.UTC().Format(time.RFC3339))
		o.Rendered = true
	}
}

// number returns which version of id the manifest b is, or 0 if it is none.
func (h History) number(b resource.Body, id manifest.Head) int {
	other := h.identity(b)
	suffix, named := strings.CutPrefix(other.Name, id.Name+versionMark)
	n, _ := strconv.Atoi(suffix)
	other.Name = id.Name
	if !named || other != id {
		return 0
	}
	return n
}

// version gives o its versioned name, and returns the copies to keep beside it.
func (h History) version(o *manifest.Object, previous []spec.Resource) (kept []*manifest.Object) {
	id := h.identity(o.Inputs)
	versions := map[int]spec.Resource{}
	for _, r := range previous {
		n := h.number(r.Inputs, id)
		if r.Runtime == spec.Kubernetes && n > 0 {
			versions[n] = r
		}
	}
	newest := 0
	latest := resource.Body(nil)
	if len(versions) > 0 {
		newest = slices.Max(slices.Collect(maps.Keys(versions)))
		latest = resource.RevealBody(versions[newest].Inputs)
	} else {
		for _, b := range h.Live(o.Head().In(h.Namespace)) {
			n := h.number(b, id)
			if n > newest {
				newest = n
				latest = withoutKapp(b)
			}
		}
	}
	h.stamp(o, latest)
	if has(o.Inputs, "versioned-keep-original") {
		original := *o
		original.Inputs = manifest.Without(o.Inputs, "metadata", "annotations", prefix+"versioned")
		kept = append(kept, &original)
	}
	if latest == nil || !resource.Equal(content(latest), content(o.Inputs)) {
		newest++
	}
	o.Inputs = manifest.Set(o.Inputs, id.Name+versionMark+strconv.Itoa(newest), "metadata", "name")
	if len(kept) > 0 { // the original keeps the id
		o.ID = o.Head().ID()
	}
	count, _ := strconv.Atoi(value(o.Inputs, "num-versions"))
	for _, n := range slices.Sorted(maps.Keys(versions)) {
		old := versions[n]
		if n < newest && n > newest-cmp.Or(count, defaultVersions) {
			kept = append(kept, &manifest.Object{Resource: spec.Resource{
				ID: old.ID, Runtime: old.Runtime, Inputs: old.Inputs, Config: o.Config, Rules: o.Rules, Pos: o.Pos,
			}})
		}
	}
	return kept
}

// withoutKapp returns a live object less what kapp wrote on it.
func withoutKapp(b resource.Body) resource.Body {
	for _, name := range []string{"identity", "original", "original-diff-md5", "original-diff", "original-diff-full"} {
		b = manifest.Without(b, "metadata", "annotations", prefix+name)
	}
	return manifest.Without(manifest.Without(b, "metadata", "labels", prefix+"app"), "metadata", "labels", prefix+"association")
}

// content is what makes one version differ from another. It is the same for a
// manifest as it was written and as it was recorded.
func content(b resource.Body) resource.Body {
	b = resource.RevealBody(b)
	metadata := resource.Body{}
	for _, field := range []string{"labels", "annotations"} {
		for key, v := range manifest.Map(b, "metadata", field) {
			if !strings.HasPrefix(key, "reckon/") {
				metadata[field+" "+key] = manifest.Text(v)
			}
		}
	}
	if manifest.HeadOf(b).GroupKind() == "Secret" {
		for key, v := range manifest.Map(b, "stringData") {
			b = manifest.Set(b, base64.StdEncoding.EncodeToString([]byte(fmt.Sprint(v))), "data", key)
		}
		b = manifest.Set(manifest.Without(b, "stringData"), cmp.Or(manifest.Text(b, "type"), "Opaque"), "type")
	}
	return manifest.Set(manifest.Without(b, "status"), metadata, "metadata")
}

// referenceFields holds the fields that name a ConfigMap or a Secret, wherever in
// an object they stand. Each is a map with a name, or a list of those.
var referenceFields = map[string][]string{
	"ConfigMap": {"configMap", "configMapRef", "configMapKeyRef"},
	"Secret":    {"secret", "secretRef", "secretKeyRef", "secrets", "imagePullSecrets"},
}

// redirect points o's references at the current versions.
func (h History) redirect(o *manifest.Object, renamed map[manifest.Head]string) (problems spec.Problems) {
	namespace := h.identity(o.Inputs).Namespace
	o.Inputs = manifest.Map(rename(o.Inputs, "", func(field, name string) string {
		for kind, fields := range referenceFields {
			if slices.Contains(fields, field) {
				return renamed[manifest.Head{APIVersion: "/", Kind: kind, Namespace: namespace, Name: name}]
			}
		}
		return ""
	}))
	for key, text := range manifest.Annotations(o.Inputs) {
		if !strings.HasPrefix(key, prefix+"versioned-explicit-ref") {
			continue
		}
		var ref map[string]string
		if err := yaml.Unmarshal([]byte(manifest.Text(text)), &ref); err != nil || ref["kind"] == "" || ref["name"] == "" {
			problems.Addf(o.Pos, o.ID, "%s: its value must be YAML with apiVersion, kind and name", key)
			continue
		}
		target := manifest.Head{APIVersion: ref["apiVersion"], Kind: ref["kind"], Namespace: cmp.Or(ref["namespace"], namespace), Name: ref["name"]}
		name := renamed[h.identity(target.Body())]
		if name != "" {
			ref["name"] = name
			encoded, _ := yaml.Marshal(ref) // a map of strings
			o.Inputs = manifest.Set(o.Inputs, string(encoded), "metadata", "annotations", key)
		}
	}
	return problems
}

// rename returns v, which stands under field, with the new names that current gives.
func rename(v any, field string, current func(field, name string) string) any {
	switch t := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(t))
		for key, child := range t {
			out[key] = rename(child, key, current)
			if name, ok := child.(string); ok && (key == "name" || key == "secretName") {
				out[key] = cmp.Or(current(field, name), name)
			}
		}
		return out
	case []any:
		out := make([]any, len(t))
		for i, child := range t {
			out[i] = rename(child, field, current)
		}
		return out
	}
	return v
}
