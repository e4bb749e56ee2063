package load

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/engine/spec/internal/specfile"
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
	for _, doc := range p.documents {
		filled, err := reference.Fill(doc.Value, b.plainSetting)
		if err != nil {
			b.problems.Addf(doc.Pos(), "", "%v", err)
			continue
		}
		n, from := doc.With(filled), &origin{part: p, dir: doc.dir, store: b.store}
		if !specfile.Is(n) {
			b.admit(manifest.Objects(n), from, p.Name)
			continue
		}
		s := specfile.Read(n, doc.dir)
		b.report(s.Problems, s.Warnings)
		if from.inSpec = true; s.Store != nil {
			from.store = &reference.Store{Provider: s.Store, Dir: doc.dir}
		}
		b.admit(s.Objects, from, p.Name)
	}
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
	r := chart.Release{Name: p.Release, Namespace: cmp.Or(p.Namespace, b.Namespace), Values: manifest.Map(values), Cluster: b.cluster}
	var known bool
	if r.Release, known = b.env.Release(c.source); !known {
		revision, err := b.cluster.HelmRevision(ctx, r.Name, r.Namespace)
		if err != nil {
			return err
		}
		if revision > 0 {
			r.Release = resource.Release{Revision: revision + 1, Occasion: resource.Upgrade}
			b.input.Releases[c.source] = r.Release
			b.warnings.Addf(c.pos, "", "Helm has the release %s at revision %d, so this is an upgrade of it, which needs --adopt. "+
				"Afterwards, never run helm uninstall, which would still delete everything; retire Helm's record with: kubectl delete secret -n %s -l owner=helm,name=%[1]s",
				r.Name, revision, r.Namespace)
		}
	}
	out, err := c.Render(r)
	if err != nil {
		return err
	}
	b.report(out.Problems, out.Warnings)
	b.admit(out.Objects, &origin{part: p, dir: absolute("."), store: b.store}, c.source)
	b.input.Notes = strings.TrimSpace(b.input.Notes + "\n\n" + out.Notes)
	b.input.Bindings[path.Join("release", p.Name)] = r.Name
	b.bindNamespace(p)
	return nil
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
		if o.Rules.Source = source; o.Runtime != spec.Kubernetes {
			b.add(o, from)
			continue
		}
		if b.kapp.Take(o) || !b.check(o, o.Node) {
			continue
		}
		bodies, err := b.transform(o.Inputs)
		if err != nil {
			b.problems.Addf(o.Pos, cmp.Or(o.ID, o.Head().ID()), "%v", err)
		}
		for i, body := range bodies {
			next := *o
			if next.Inputs = body; len(b.transformers) > 0 && !b.check(o, document.At(o.Pos, body)) {
				continue
			}
			if h := next.Head(); h.Namespace == "" && !h.ClusterScoped() {
				if b.bindNamespace(from.part); from.part.Namespace != "" {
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
		if h := o.Head(); o.ID != "" || h.Name != "" && h.Kind != "" && h.APIVersion != "" {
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
	b.objects, b.origins[o] = append(b.objects, o), from
}
