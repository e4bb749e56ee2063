package specfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v2"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/annotation"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/internal/credential"
	"github.com/reckon/reckon/journal/resource"
)

// writer keeps the environment variables that stand in for secret values.
type writer struct {
	variables map[string]string
	context   resource.Body
	// providers is nil if each resource states its provider in full.
	providers map[string]Provider
}

// Write returns resources as a Spec. Each secret value becomes a reference to an
// environment variable, which a comment at the top names.
func Write(resources []spec.Resource) ([]byte, error) {
	return writer{variables: map[string]string{}, context: resource.Body{}}.write(resources)
}

// WriteWithProviders is like [Write], and states each provider once, under providers.
func WriteWithProviders(resources []spec.Resource) ([]byte, error) {
	return writer{variables: map[string]string{}, context: resource.Body{}, providers: map[string]Provider{}}.write(resources)
}

func (w writer) write(resources []spec.Resource) ([]byte, error) {
	entries := make([]yaml.MapSlice, len(resources))
	for i, r := range resources {
		var err error
		entries[i], err = w.entry(r)
		if err != nil {
			return nil, err
		}
	}
	var out bytes.Buffer
	file := yaml.MapSlice{{Key: "resources", Value: entries}}
	if len(w.providers) > 0 {
		file = slices.Insert(file, 0, yaml.MapItem{Key: "providers", Value: w.providersBlock()})
	}
	if len(w.context) > 0 {
		file = append(file, yaml.MapItem{Key: "context", Value: w.context})
	}
	if len(w.variables) > 0 {
		file = append(file, yaml.MapItem{Key: "secretStore", Value: resource.Body{"provider": resource.Body{"env": resource.Body{}}}})
		out.WriteString("# Secret values are not shown. Set these environment variables to them:\n")
		for _, name := range slices.Sorted(maps.Keys(w.variables)) {
			fmt.Fprintf(&out, "#   %s  %s\n", name, w.variables[name])
		}
	}
	text, err := yaml.Marshal(file)
	return append(out.Bytes(), text...), err
}

func (w writer) entry(r spec.Resource) (yaml.MapSlice, error) {
	typ := ""
	for name, runtime := range runtimeOf {
		if runtime == r.Runtime {
			typ = name
		}
	}
	if typ == "" {
		return nil, fmt.Errorf("%s belongs to the runtime %q, for which a Spec has no type", r.ID, r.Runtime)
	}
	extensions := annotation.Extensions(r)
	if r.Runtime == spec.Terraform {
		extensions[extResourceType] = r.Type
		maps.Copy(extensions, w.providerExtensions(r))
		for name, value := range manifest.Map(r.Config, "env") {
			w.context[name] = w.withhold(value, "context", resource.Path{name}, false)
		}
	}
	entry := yaml.MapSlice{
		{Key: "id", Value: r.ID}, {Key: "type", Value: typ},
		{Key: "attributes", Value: w.withhold(reference.Escape(manifest.KeepIdentity(r.Inputs, r.Runtime)), r.ID, nil, false)},
	}
	var ids []string
	for _, d := range r.DependsOn {
		ids = append(ids, d.ID)
	}
	if len(ids) > 0 {
		entry = append(entry, yaml.MapItem{Key: "dependsOn", Value: ids})
	}
	if len(extensions) > 0 {
		entry = append(entry, yaml.MapItem{Key: "extensions", Value: w.withhold(extensions, r.ID, nil, false)})
	}
	return entry, nil
}

// providerExtensions returns the extensions that give a resource its provider.
func (w writer) providerExtensions(r spec.Resource) resource.Body {
	settings := r.Config["settings"]
	switch {
	case w.providers != nil:
		return resource.Body{extProvider: w.declare(r.Config)}
	case len(manifest.Map(resource.Reveal(settings))) > 0:
		return resource.Body{extProvider: r.Config["provider"], extProviderMeta: settings}
	}
	return resource.Body{extProvider: r.Config["provider"]}
}

// declare returns the name of a Config's provider, and declares that if it is new.
func (w writer) declare(config resource.Body) string {
	source, version := path.Split(manifest.Text(config, "provider"))
	provider := Provider{Source: path.Clean(source), Version: version, Settings: manifest.Map(credential.Unmask(config), "settings")}
	name := path.Base(source)
	for n := 2; w.providers[name].Source != "" && !w.providers[name].same(provider); n++ {
		name = fmt.Sprintf("%s-%d", path.Base(source), n)
	}
	w.providers[name] = provider
	return name
}

func (w writer) providersBlock() (block yaml.MapSlice) {
	for _, name := range slices.Sorted(maps.Keys(w.providers)) {
		provider := w.providers[name]
		fields := yaml.MapSlice{{Key: "source", Value: provider.Source}, {Key: "version", Value: provider.Version}}
		if len(provider.Settings) > 0 {
			fields = append(fields, yaml.MapItem{Key: "settings", Value: w.withhold(provider.Settings, name, nil, false)})
		}
		block = append(block, yaml.MapItem{Key: name, Value: fields})
	}
	return block
}

var (
	notInName = regexp.MustCompile(`[^A-Z0-9]+`)
	// onlyReference matches text that tells nothing of a secret's value.
	onlyReference = regexp.MustCompile(`^\$\{reckon:[^}]*\}$`)
)

// withhold returns v with a reference in place of each secret value.
func (w writer) withhold(v any, id string, at resource.Path, secret bool) any {
	switch t := v.(type) {
	case resource.Secret:
		return w.withhold(resource.Reveal(t), id, at, true)
	case resource.Sealed:
		secret = true
	case map[string]any:
		out := make(map[string]any, len(t))
		for _, key := range slices.Sorted(maps.Keys(t)) {
			out[key] = w.withhold(t[key], id, append(slices.Clip(at), key), secret)
		}
		return out
	case []any:
		out := make([]any, len(t))
		for i, child := range t {
			out[i] = w.withhold(child, id, append(slices.Clip(at), strconv.Itoa(i)), secret)
		}
		return out
	case resource.Reference:
		return w.withhold(t.String(), id, at, secret)
	case json.Number:
		v = string(t) // quoted, since a YAML reader would round it
	case string:
		secret = secret && t != "" && !onlyReference.MatchString(t)
	}
	if !secret || v == nil {
		return v
	}
	base := cmp.Or(strings.Trim(notInName.ReplaceAllString(strings.ToUpper(id+" "+at.String()), "_"), "_"), "VALUE")
	meaning := fmt.Sprintf("%s of %q", at, id)
	name := "SECRET_" + base
	for n := 2; w.variables[name] != "" && w.variables[name] != meaning; n++ {
		name = fmt.Sprintf("SECRET_%s_%d", base, n)
	}
	w.variables[name] = meaning
	return "ref://" + name
}
