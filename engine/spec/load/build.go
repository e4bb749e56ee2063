package load

import (
	"cmp"
	"context"
	"slices"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/annotation"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/kapp"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/engine/spec/internal/specfile"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/spec/transform"
	"github.com/reckon/reckon/journal/resource"
)

// builder holds one load on its way through the passes.
type builder struct {
	*files
	env          spec.Env
	cluster      *chart.Cluster
	store        *reference.Store
	transformers []transform.Transformer
	previous     previous
	// unserved holds the kinds that charts looked up in vain, and where.
	unserved map[manifest.Head]spec.Pos

	objects            []*manifest.Object
	origins            map[*manifest.Object]*origin
	kapp               kapp.Config
	lookups            reference.Lookups
	input              spec.Input
	problems, warnings spec.Problems
}

func build(ctx context.Context, f *files, env spec.Env) (*spec.Input, error) {
	b := &builder{
		files: f, env: env, previous: previous{open: env.Previous},
		unserved: map[manifest.Head]spec.Pos{}, origins: map[*manifest.Object]*origin{},
		cluster: &chart.Cluster{Config: f.Cluster, KubeVersion: f.KubeVersion, APIVersions: f.APIVersions},
		input:   spec.Input{Bindings: map[string]string{}, Releases: map[string]resource.Release{}},
	}
	b.report(f.problems, f.warnings)
	if err := b.readProject(); err != nil {
		return nil, err
	}
	for _, p := range f.parts {
		b.gather(ctx, p)
	}
	if len(b.objects) > document.MaxObjects {
		return nil, tooMany
	}
	b.checkLookups()
	b.readAnnotations()
	if len(b.objects) > 0 { // these alone must not make an empty input look full
		b.addNamespaces()
		b.addOutputs()
	}
	for _, o := range b.objects {
		b.resolve(o)
	}
	if err := cmp.Or(b.renew(ctx), b.previous.err); err != nil {
		return nil, err
	}
	if b.problems != nil {
		return nil, inOrder(b.problems)
	}
	for _, o := range b.objects {
		o.Seal()
		b.input.Resources = append(b.input.Resources, o.Resource)
	}
	b.input.Resources = append(b.input.Resources, b.lookups.Resources...)
	b.input.Warnings = inOrder(b.warnings)
	if len(b.Sources) > 0 {
		if err := b.addUnchosen(); err != nil {
			return nil, err
		}
	}
	return &b.input, nil
}

var tooMany = spec.Problems{{Message: "the input has more than the limit of 50,000 resources; split the stack"}}

func (b *builder) report(problems, warnings spec.Problems) {
	b.problems = append(b.problems, problems...)
	b.warnings = append(b.warnings, warnings...)
}

func inOrder(problems spec.Problems) spec.Problems {
	slices.SortStableFunc(problems, func(a, b spec.Problem) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}

func (b *builder) readProject() error {
	s := b.project.SecretStore
	if s != nil {
		provider, err := reference.Fill(s.Provider, b.setting)
		if err != nil {
			b.problems.Addf(b.project.Pos("secretStore"), "", "%v", err)
		}
		b.store = &reference.Store{Provider: manifest.Map(provider), Dir: absolute(b.project.Path("."))}
	}
	if b.project.Labels != nil || b.project.Annotations != nil {
		b.transformers = append(b.transformers, transform.Labels(b.project.Labels), transform.Annotations(b.project.Annotations))
	}
	for _, patch := range b.patches {
		compiled, err := patch.Compile()
		if err != nil {
			return err
		}
		if patch.Merge != nil {
			compiled = b.warnOfDrops(compiled)
		}
		b.transformers = append(b.transformers, compiled)
	}
	b.transformers = append(b.transformers, b.Transformers...)
	return nil
}

func (b *builder) readAnnotations() {
	result := annotation.Apply(b.objects, annotation.Options{
		Namespace: b.Namespace, UpdateStrategy: b.UpdateStrategy, ApplyIgnored: b.ApplyIgnored, WaitIgnored: b.WaitIgnored,
		Occasion: func(source string) resource.Occasion {
			release, _ := b.env.Release(source)
			return cmp.Or(b.input.Releases[source].Occasion, release.Occasion)
		},
		Unchanged: b.unchanged,
		WasOrdinary: func(h manifest.Head) bool {
			r, ok := b.previous.find(h.In(b.Namespace))
			return ok && r.Rules.Hook == nil
		},
	})
	b.report(result.Problems, result.Warnings)
	b.objects = result.Objects
	b.kapp.Apply(b.objects, b.Namespace)
	b.report(b.kapp.Problems, b.kapp.Warnings)
	for _, o := range b.objects {
		if o.Runtime == spec.Kubernetes {
			o.Rules.IgnoreFields = slices.Concat(o.Rules.IgnoreFields, b.IgnoreFields)
		}
		from := b.origins[o]
		if from != nil {
			b.orderSource(o, from.part)
		}
	}
}

// orderSource applies o after the sources that its own depends on, and deletes it
// before them.
func (b *builder) orderSource(o *manifest.Object, p *part) {
	const group = "source "
	needed := slices.ContainsFunc(b.project.Sources, func(other project.Source) bool { return slices.Contains(other.DependsOn, p.Name) })
	if needed {
		o.Rules.Groups = append(slices.Clip(o.Rules.Groups), group+p.Name)
	}
	for _, name := range p.DependsOn {
		o.Rules.Order = append(slices.Clip(o.Rules.Order),
			resource.OrderRule{Group: group + name}, resource.OrderRule{Group: group + name, OnDelete: true, Before: true, GroupDeletes: true})
	}
}

func (b *builder) addNamespaces() {
	for _, p := range b.parts {
		h := manifest.Head{APIVersion: "v1", Kind: "Namespace", Name: cmp.Or(p.Namespace, b.Namespace)}
		if (p.CreateNamespace || b.CreateNamespace) && !slices.ContainsFunc(b.objects, func(o *manifest.Object) bool { return o.Head() == h }) {
			b.bindNamespace(p)
			b.objects = append(b.objects, &manifest.Object{Resource: spec.Resource{
				ID: h.ID(), Runtime: spec.Kubernetes, Inputs: h.Body(), Pos: p.pos, Rules: resource.Rules{Early: true, Adopt: true, Retain: true},
			}})
		}
	}
}

func (b *builder) addOutputs() {
	// Outputs may refer to any source, so they change only when all are read.
	if len(b.project.Outputs) == 0 || len(b.Sources) > 0 {
		return
	}
	b.add(&manifest.Object{Resource: spec.Resource{
		ID: OutputsID, Runtime: spec.Local, Type: "Value", Pos: b.project.Pos("outputs"),
		Inputs: resource.Body{"kind": "Value", "value": b.project.Outputs},
		// In a source of its own, it may refer to any stage of any other.
		Rules: resource.Rules{Source: spec.OutputsSource},
	}}, &origin{store: b.store, inSpec: true})
}

// resolve fills in secret settings and rewrites references.
func (b *builder) resolve(o *manifest.Object) {
	from := cmp.Or(b.origins[o], &origin{})
	for _, body := range []*resource.Body{&o.Inputs, &o.Config} {
		filled, err := reference.Fill(*body, b.setting)
		if err != nil {
			b.problems.Addf(o.Pos, o.ID, "%v", err)
		}
		*body = manifest.Map(filled)
	}
	if o.Runtime == spec.Kubernetes && o.Head().Name == "" {
		b.problems.Addf(o.Pos, o.ID, "its name comes from a secret setting, and a name cannot be kept secret; use a plain setting")
	}
	if err := b.lookups.Rewrite(o, from.store, from.inSpec); err != nil {
		b.problems.Addf(o.Pos, o.ID, "%v", err)
	}
	path := manifest.Text(o.Config, "kubeconfig")
	if path != "" {
		o.Config = manifest.Set(o.Config, specfile.Resolve(from.dir, path), "kubeconfig")
	}
	if o.Runtime == spec.Terraform {
		o.Config = noteSecretOrigins(o.Config)
	}
	if o.Config != nil {
		config := manifest.Object{Resource: spec.Resource{Inputs: o.Config}, SecretPaths: []resource.Path{{"kubeconfigContent"}, {"settings", "*"}, {"env", "*"}}}
		config.Seal()
		o.Config = config.Inputs
	}
}

func (b *builder) renew(ctx context.Context) error {
	objects, problems, err := kapp.Renew(b.objects, kapp.History{
		Now: b.env.Now, Namespace: b.Namespace, Previous: b.previous.all,
		Live: func(h manifest.Head) []resource.Body { return b.cluster.List(ctx, h, annotation.KappPrefix+"app") },
	})
	b.objects = objects
	b.problems = append(b.problems, problems...)
	return err
}
