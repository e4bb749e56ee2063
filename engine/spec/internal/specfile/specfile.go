// Package specfile reads and writes Specs: Kusion's format, with one more type of
// resource and with reckon's rules among the extensions.
package specfile

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/annotation"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// File is the top level of a Spec.
type File struct {
	Providers   map[string]Provider `json:"providers,omitempty" jsonschema:"nullable" jsonschema_description:"Providers with their settings, which the resources of the same source choose by name."`
	Resources   []Entry             `json:"resources,omitempty" jsonschema_description:"What should exist."`
	SecretStore *SecretStore        `json:"secretStore,omitempty" jsonschema:"nullable" jsonschema_description:"Where ref:// references are looked up."`
	Context     map[string]any      `json:"context,omitempty" jsonschema:"nullable" jsonschema_description:"KUBECONFIG_PATH or KUBECONFIG_CONTENT, and environment variables for providers."`
}

// Entry is one resource.
type Entry struct {
	ID         string         `json:"id" jsonschema_description:"How the rest of the input names this resource."`
	Type       string         `json:"type" jsonschema:"enum=Kubernetes,enum=Terraform,enum=Local"`
	Attributes map[string]any `json:"attributes,omitempty" jsonschema:"nullable" jsonschema_description:"The manifest, or the resource's arguments."`
	DependsOn  []string       `json:"dependsOn,omitempty" jsonschema:"nullable" jsonschema_description:"The ids of what must be ready first."`
	Extensions map[string]any `json:"extensions,omitempty" jsonschema:"nullable" jsonschema_description:"The provider, and rules whose names start with reckon/."`
}

// SecretStore names the one store that a Spec's secrets are in.
type SecretStore struct {
	Provider map[string]any `json:"provider" jsonschema_description:"One of vault, env, file and fake, with its settings."`
}

// The extensions that Kusion defines.
const (
	extProvider     = "provider"
	extProviderMeta = "providerMeta"
	extResourceType = "resourceType"
	extImportID     = "kusionstack.io/import-id"
	extKubeconfig   = "kubeConfig"
)

var runtimeOf = map[string]string{"Kubernetes": spec.Kubernetes, "Terraform": spec.Terraform, "Local": spec.Local}

// KusionExtensions lists the extensions of Kusion's that are understood, by type.
var KusionExtensions = map[string][]string{
	"Kubernetes": {"GVK", extKubeconfig, "kusion.io/is-workload"},
	"Terraform":  {extProvider, extProviderMeta, extResourceType, extImportID, "kusion.io/is-workload"},
}

// Is reports whether a document is a Spec.
func Is(n document.Node) bool {
	b := manifest.Map(n.Value)
	_, hasResources := b["resources"]
	_, hasProviders := b["providers"]
	return (hasResources || hasProviders) && b["kind"] == nil
}

// Spec is what a Spec document declares.
type Spec struct {
	Objects []*manifest.Object
	// Store is the provider of its secret store, if it has one.
	Store              resource.Body
	Problems, Warnings spec.Problems
	// Written holds the settings and the environment of each provider's resource, as they
	// were before the project's settings were filled in.
	Written map[*manifest.Object]resource.Body

	dir     string
	context resource.Body
	written any
	own     map[string]declaration
	shared  Providers
}

// AnchorPrefix starts the top-level keys that are ignored, and so can hold YAML anchors.
const AnchorPrefix = "x-"

// Read reads a Spec whose relative paths start from the absolute folder dir. written is
// the document before the project's settings were filled in.
func Read(n document.Node, written any, dir string, shared Providers) *Spec {
	fields := maps.Clone(manifest.Map(n.Value))
	maps.DeleteFunc(fields, func(key string, _ any) bool { return strings.HasPrefix(key, AnchorPrefix) })
	var f File
	s := &Spec{
		Problems: slices.Concat(n.Repeats(), n.With(fields).Decode(&f)),
		Written:  map[*manifest.Object]resource.Body{},
		dir:      dir,
		written:  written,
		own:      declarationsIn(n, written),
		shared:   shared,
	}
	s.checkProviders()
	s.context = f.Context
	if f.SecretStore != nil {
		s.Store = f.SecretStore.Provider
	}
	for i, node := range n.Get("resources").Items() {
		o := s.entry(f.Resources[i], node)
		if o != nil {
			s.Objects = append(s.Objects, o)
		}
	}
	return s
}

func (s *Spec) entry(e Entry, n document.Node) *manifest.Object {
	o := &manifest.Object{Node: n.Get("attributes"), Extensions: n.Get("extensions"), Resource: spec.Resource{
		ID: e.ID, Runtime: runtimeOf[e.Type], Inputs: e.Attributes, Pos: n.Pos(),
	}}
	if e.ID == "" {
		s.Problems.Addf(o.Pos, "", "the resource has no id; give it one")
		return nil
	}
	if o.Runtime == "" {
		s.Problems.Addf(n.Get("type").Pos(), e.ID, "unknown type %q; %s", e.Type, document.Suggest(e.Type, slices.Collect(maps.Keys(runtimeOf))))
		return nil
	}
	if o.Inputs == nil {
		o.Inputs = resource.Body{}
	}
	for _, id := range e.DependsOn {
		o.DependsOn = append(o.DependsOn, spec.Dependency{ID: id})
	}
	s.checkExtensions(e, o)
	switch o.Runtime {
	case spec.Kubernetes:
		s.kubernetes(o)
	case spec.Terraform:
		s.terraform(o)
	case spec.Local:
		o.Config = resource.Body{"dir": s.dir}
		o.Type = manifest.Text(o.Inputs, "kind")
		if o.Type == "" {
			s.Problems.Addf(o.Node.Pos(), o.ID, "attributes.kind is missing; choose from Command, File, Group, Value")
		}
	}
	return o
}

// checkExtensions refuses what looks like a misspelling, and warns of the rest,
// since Kusion's modules may add extensions of their own.
func (s *Spec) checkExtensions(e Entry, o *manifest.Object) {
	known := KusionExtensions[e.Type]
	for _, key := range slices.Sorted(maps.Keys(e.Extensions)) {
		if slices.Contains(known, key) || strings.HasPrefix(key, annotation.Prefix) {
			continue
		}
		near := document.Nearest(key, slices.Concat(known, annotation.OwnKeys()))
		if slices.Contains(annotation.OwnKeys(), annotation.Prefix+key) {
			near = annotation.Prefix + key
		}
		pos := o.Extensions.Get(key).Pos()
		switch {
		case near != "":
			s.Problems.Addf(pos, o.ID, "unknown extension %q; did you mean %q?", key, near)
		case key == "healthPolicy":
			s.Warnings.Addf(pos, o.ID, "healthPolicy is not honoured: reckon runs no KCL; state the condition in CEL as reckon/ready-when")
		default:
			s.Warnings.Addf(pos, o.ID, "the extension %s is not honoured: reckon does not know it", key)
		}
	}
}

func (s *Spec) extension(o *manifest.Object, key string) (text string) {
	s.Problems = append(s.Problems, o.Extensions.Get(key).Decode(&text)...)
	return text
}

func (s *Spec) kubernetes(o *manifest.Object) {
	content := manifest.Text(s.context, "KUBECONFIG_CONTENT")
	if content != "" {
		o.Config = resource.Body{"kubeconfigContent": content}
	} else {
		path := cmp.Or(manifest.Text(s.context, "KUBECONFIG_PATH"), s.extension(o, extKubeconfig))
		if path != "" {
			o.Config = resource.Body{"kubeconfig": path}
		}
	}
}

func (s *Spec) terraform(o *manifest.Object) {
	o.Type = s.extension(o, extResourceType)
	if o.Type == "" {
		parts := strings.Split(o.ID, ":")
		if len(parts) == 4 {
			o.Type = parts[2]
		} else {
			s.Problems.Addf(o.Pos, o.ID, `extensions.resourceType is missing; name the type, such as "random_password"`)
		}
	}
	id := s.extension(o, extImportID)
	if id != "" {
		o.Rules.DeclaredID = id
		o.Rules.Adopt = true
		o.Rules.Retain = true
	}
	settings := resource.Body{}
	env := resource.Body{}
	s.Problems = append(s.Problems, o.Extensions.Get(extProviderMeta).Decode(&settings)...)
	for key, value := range s.context {
		if !strings.HasPrefix(key, "KUBECONFIG_") && value != nil {
			env[key] = value
		}
	}
	provider := s.providerOf(o)
	o.Config = resource.Body{"provider": provider.address(), "settings": overlaid(provider.Settings, settings), "env": env}
	s.Written[o] = resource.Body{
		"settings": overlaid(provider.written, manifest.Map(o.Extensions.Get(extProviderMeta).In(s.written))),
		"env":      manifest.Get(s.written, "context"),
	}
}

// Resolve makes a path that was written in the folder dir absolute. A reference
// is left as it is.
func Resolve(dir, path string) string {
	if path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "$") || strings.HasPrefix(path, "~") {
		return path
	}
	return filepath.Join(dir, path)
}
