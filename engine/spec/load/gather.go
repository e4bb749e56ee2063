package load

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/engine/spec/internal/sops"
	"github.com/reckon/reckon/journal/resource"
)

// origin is where an object came from.
type origin struct {
	part *part
	// dir is the absolute folder that its paths start from.
	dir    string
	store  *reference.Store
	inSpec bool
}

// gather makes the objects of one part.
func (b *builder) gather(ctx context.Context, p *part) {
	documents := slices.Clip(p.documents)
	for _, k := range p.unsteady {
		b.input.Unsteady = append(b.input.Unsteady, p.Name)
		if b.env.Contrast {
			k = b.kustomize(ctx, k.file, true)
			b.report(k.problems, nil)
		}
		documents = append(documents, k.documents...)
	}
	b.gatherDocuments(documentGroup{part: p, source: p.Name}, documents)
	for _, c := range p.charts {
		if err := b.render(ctx, p, c); err != nil {
			b.problems.Addf(c.pos, "", "%v", err)
		}
	}
}

func (b *builder) render(ctx context.Context, p *part, c *openChart) error {
	values, err := reference.Fill(p.values, b.setting)
	if err != nil {
		return err
	}
	r := chart.Release{
		Name: p.Release, Namespace: cmp.Or(p.Namespace, b.Namespace), Values: manifest.Map(values), Cluster: b.cluster, PostRenderer: p.postRenderer,
	}
	r.Release, _ = b.env.Release(c.source)
	if c.NeedsNoCluster(ctx, r) {
		r.Cluster = &chart.Cluster{}
	}
	r.Release, err = b.releaseOf(ctx, c, r)
	if err != nil {
		return err
	}
	madeByChart := func(live resource.Body) bool { return b.previous.madeBy(c.source, live) }
	if b.unchanged(c.source) {
		r.Own = madeByChart
		r.Contrast = b.env.Contrast
	}
	if r.Occasion == resource.Install && r.Revision > 1 {
		r.LeftOver = madeByChart
	}
	b.cluster.Unserved = nil
	out, err := c.Render(ctx, r)
	if err != nil {
		return err
	}

	for _, h := range b.cluster.Unserved {
		b.unserved[h] = c.pos
	}
	if out.Unsteady {
		b.input.Unsteady = append(b.input.Unsteady, c.source)
	}
	b.report(out.Problems, out.Warnings)
	var specs []parsed
	for _, rendered := range out.Specs {
		specs = append(specs, parsed{Node: rendered.Node, dir: absolute("."), secrets: rendered.Marked})
	}
	b.gatherDocuments(documentGroup{part: p, source: c.source, release: r.Name}, specs)
	if len(specs) > 0 {
		for _, o := range out.Objects {
			o.Scope = r.Name
		}
	}
	b.admit(out.Objects, &origin{part: p, dir: absolute("."), store: b.store}, c.source)
	if !slices.Contains(b.env.Idle, c.source) {
		b.input.Notes = strings.TrimSpace(b.input.Notes + "\n\n" + out.Notes)
	}
	b.input.Bindings[path.Join("release", p.Name)] = r.Name
	b.bindNamespace(p)
	return nil
}

func (b *builder) unchanged(source string) bool { return slices.Contains(b.env.Unchanged, source) }

// releaseOf returns where a chart stands. One that is new to the stack goes on from
// Helm's own record of it, if there is one.
func (b *builder) releaseOf(ctx context.Context, c *openChart, r chart.Release) (resource.Release, error) {
	release, known := b.env.Release(c.source)
	if known {
		return release, nil
	}
	revision, err := r.Cluster.HelmRevision(ctx, r.Name, r.Namespace)
	if err != nil || revision == 0 {
		return release, err
	}
	release = resource.Release{Revision: revision + 1, Occasion: resource.Upgrade}
	b.input.Releases[c.source] = release
	b.warnings.Addf(c.pos, "", "Helm has the release %s at revision %d, so this is an upgrade of it, which needs --adopt", r.Name, revision)
	return release, nil
}

// checkLookups refuses a lookup of a kind that the cluster does not serve, as Helm
// does, unless the input is about to define it.
func (b *builder) checkLookups() {
	for wanted, pos := range b.unserved {
		defines := func(o *manifest.Object) bool {
			return o.Head().GroupKind() == manifest.CRD && manifest.Text(o.Inputs, "spec", "group") == wanted.Group()
		}
		if !slices.ContainsFunc(b.objects, defines) {
			b.problems.Addf(pos, "", "a template looks up %s in %s, which the cluster does not serve; check its spelling, or add its CustomResourceDefinition to the input", wanted.Kind, wanted.APIVersion)
		}
	}
}

func (b *builder) bindNamespace(p *part) {
	if p.Namespace == "" {
		b.input.Bindings["namespace"] = b.Namespace
	} else {
		b.input.Bindings["namespace/"+p.Name] = p.Namespace
	}
}

// admit checks and transforms objects, and adds what comes of them to the input.
func (b *builder) admit(objects []*manifest.Object, from *origin, source string) {
	for _, o := range objects {
		o.Rules.Source = source
		if o.Runtime != spec.Kubernetes {
			b.add(o, from)
			continue
		}
		if b.kapp.Take(o) || !b.check(o, o.Node) {
			continue
		}
		if sops.Encrypted(o.Inputs) {
			b.problems.Addf(o.Pos, o.Head().ID(), "it is encrypted with SOPS, and only a whole file is decrypted; make it a file of the input, or move its secrets to a values file")
			continue
		}
		bodies, err := b.transform(o.Inputs)
		if err != nil {
			b.problems.Addf(o.Pos, cmp.Or(o.ID, o.Head().ID()), "%v", err)
		}
		for i, body := range bodies {
			next := *o
			next.Inputs = body
			if len(b.transformers) > 0 && !b.check(o, document.At(o.Pos, resource.Reveal(body))) {
				continue
			}
			h := next.Head()
			if h.Namespace == "" && !h.ClusterScoped() {
				b.bindNamespace(from.part)
				if from.part.Namespace != "" {
					next.Inputs = manifest.Set(body, from.part.Namespace, "metadata", "namespace")
				}
			}
			if next.ID == "" || i > 0 {
				next.ID = next.Head().ID()
			}
			b.add(&next, from)
		}
	}
}

func (b *builder) check(o *manifest.Object, n document.Node) (ok bool) {
	problems := manifest.Check(n)
	for _, p := range problems {
		h := o.Head()
		named := h.Name != "" && h.Kind != "" && h.APIVersion != ""
		if o.ID != "" || named {
			p.Resource = cmp.Or(o.ID, h.ID())
		}
		b.problems = append(b.problems, p)
	}
	return problems == nil
}

func (b *builder) transform(body resource.Body) ([]resource.Body, error) {
	bodies := []resource.Body{body}
	if len(b.transformers) == 0 {
		return bodies, nil
	}
	for _, t := range b.transformers {
		var next []resource.Body
		for _, body := range bodies {
			made, err := t.Transform(body)
			if err != nil {
				return nil, err
			}
			next = append(next, made...)
		}
		bodies = next
	}
	for i, body := range bodies { // a patch may have brought settings in
		filled, err := reference.Fill(body, b.plainSetting)
		if err != nil {
			return nil, fmt.Errorf("once it is patched: %w", err)
		}
		bodies[i] = manifest.Map(filled)
	}
	return bodies, nil
}

func (b *builder) add(o *manifest.Object, from *origin) {
	b.objects = append(b.objects, o)
	b.origins[o] = from
}
