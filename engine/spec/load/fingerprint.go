package load

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"runtime"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/reference"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal/resource"
)

// A fingerprint covers content and choices, and no path or comment, so that another
// checkout of the same input continues the same rollout. Stacks store it, so what it
// makes of an input must never change: a new option counts only where it is used.

// summer hashes a series of values.
type summer struct {
	sums []byte
	err  error
}

func (s *summer) add(values ...any) {
	for _, v := range values {
		h := sha256.New()
		s.err = cmp.Or(s.err, json.NewEncoder(h).Encode(resource.Reveal(v)))
		s.sums = h.Sum(s.sums)
	}
}

func (s *summer) result() ([]byte, error) {
	sum := sha256.Sum256(s.sums)
	return sum[:], s.err
}

// sumDocuments hashes each document once, for the whole input and for its part.
func (f *files) sumDocuments() (errs error) {
	for _, p := range f.parts {
		errs = errors.Join(errs, cmp.Or(parallel.Each(len(p.documents), runtime.GOMAXPROCS(0), func(i int) error {
			var s summer
			s.add(p.documents[i].Value)
			p.documents[i].sum = s.sums
			return s.err
		})...))
	}
	return errs
}

func (s *summer) addDocuments(p *part) {
	for _, doc := range p.documents {
		s.sums = append(s.sums, doc.sum...)
	}
	for _, k := range p.unsteady {
		s.add(k.inputs)
	}
}

func (s *summer) addChart(p *part, c *openChart) {
	for _, file := range c.Files {
		s.add(file.Name, sha256.Sum256(file.Data))
	}
	if len(p.PostRenderer) > 0 {
		s.add(p.PostRenderer)
	}
}

// Fingerprint implements [spec.Source].
func (s *source) Fingerprint(ctx context.Context) ([]byte, error) {
	f := s.read(ctx)
	if f.unreadable != nil {
		return nil, f.unreadable
	}
	var sum summer
	sum.add(f.settings.Config, f.settings.Secrets, f.patches, f.project.Labels, f.project.Annotations, f.project.Outputs)
	sum.add(f.IgnoreFields, f.UpdateStrategy)
	for _, p := range f.parts {
		sum.add(p.Name, p.Release, p.Namespace, p.CreateNamespace, p.DependsOn, p.values)
		sum.addDocuments(p)
		for _, c := range p.charts {
			sum.addChart(p, c)
		}
	}
	if len(f.Sources) > 0 {
		sum.add(f.Sources)
	}
	return sum.result()
}

// Outline implements [spec.Outliner].
func (s *source) Outline(ctx context.Context) (spec.Outline, error) {
	f := s.read(ctx)
	if f.unreadable != nil {
		return spec.Outline{}, f.unreadable
	}
	shared, err := f.sumShared()
	outline := spec.Outline{Chosen: f.Sources, Config: f.Config}
	add := func(part spec.Part, sum *summer) {
		var failure error
		part.Shared = shared
		part.Fingerprint, failure = sum.result()
		err = cmp.Or(err, failure)
		outline.Parts = append(outline.Parts, part)
	}

	for _, p := range f.parts {
		if len(p.documents)+len(p.unsteady) > 0 {
			add(spec.Part{Name: p.Name}, f.sumManifests(p))
		}
		for _, c := range p.charts {
			// A setting that cannot be filled in is for Load to report.
			values, _ := reference.Fill(p.values, f.setting)
			add(spec.Part{Name: c.source, Chart: c.Chart.Chart, Values: manifest.Map(values), Defaults: c.OwnValues}, f.sumRelease(p, c))
		}
	}
	return outline, err
}

// sumShared covers what is applied to the objects of every part.
func (f *files) sumShared() ([]byte, error) {
	var sum summer
	sum.add(f.patches, f.project.Labels, f.project.Annotations, f.IgnoreFields, f.UpdateStrategy)
	text, err := json.Marshal([]any{f.patches, f.project.Labels, f.project.Annotations})
	sum.err = cmp.Or(sum.err, err)
	sum.add(f.settingsIn(string(text)))
	return sum.result()
}

func (f *files) sumManifests(p *part) *summer {
	var sum summer
	sum.add(cmp.Or(p.Namespace, f.Namespace))
	sum.addDocuments(p)
	var texts []any
	for _, doc := range p.allDocuments() {
		texts = append(texts, doc.Value)
	}
	sum.add(f.settingsIn(texts))
	return &sum
}

func (f *files) sumRelease(p *part, c *openChart) *summer {
	var sum summer
	sum.add(p.Release, cmp.Or(p.Namespace, f.Namespace), p.values)
	sum.addChart(p, c)
	texts := []any{p.values}
	for _, file := range c.Files {
		if bytes.Contains(file.Data, []byte("${reckon:")) {
			texts = append(texts, string(file.Data))
		}
	}
	sum.add(f.settingsIn(texts))
	return &sum
}

// settingsIn returns the settings that v refers to, with each secret one still
// encrypted. A part's fingerprint covers only these, so that a setting of one source
// is no change to the next.
func (f *files) settingsIn(v any) map[string]any {
	used := map[string]any{}
	if len(f.settings.Config)+len(f.settings.Secrets) == 0 {
		return used
	}
	_, _ = reference.Fill(v, func(key string) (any, bool, error) { // this function never fails
		if encrypted, secret := f.settings.Secrets[key]; secret {
			used[key] = encrypted
		} else {
			used[key], _ = f.settings.Get(key, nil)
		}
		return nil, false, nil
	})
	return used
}
