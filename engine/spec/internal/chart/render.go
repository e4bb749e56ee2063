package chart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/specfile"
	"github.com/reckon/reckon/journal/resource"
)

// Release is what a chart is rendered for.
type Release struct {
	Name, Namespace string
	resource.Release
	// Values may hold secrets.
	Values       resource.Body
	Cluster      *Cluster
	PostRenderer PostRenderer

	// Own is set for a revision that has been rendered before. It reports whether a
	// live object is one that the release made, and that nobody has changed since.
	Own func(live resource.Body) bool
	// Contrast renders such a revision with another time on the clock, and as if its
	// own objects did not exist.
	Contrast bool
	hideOwn  bool

	// LeftOver is set when an install is tried again. It reports whether an earlier try
	// made a live object.
	LeftOver func(live resource.Body) bool
}

// Output is a rendered chart.
type Output struct {
	Objects            []*manifest.Object
	Specs              []Spec
	Notes              string
	Problems, Warnings spec.Problems
	// Unsteady says that the templates drew on chance, on the clock, or on the
	// release's own objects.
	Unsteady bool

	// templates holds the name of the template that gave each object.
	templates map[*manifest.Object]string
	// foundLeftOver says that a lookup gave an object of an earlier try at the install.
	foundLeftOver bool
}

// Render renders the chart. Whatever depends on a secret value is marked as such.
func (c *Chart) Render(ctx context.Context, r Release) (Output, error) {
	var redactor resource.Redactor
	redactor.Learn(r.Values)
	values := resource.RevealBody(r.Values)

	r.hideOwn = r.Contrast
	out, err := c.renderAttempt(ctx, r, values)
	if err != nil && r.Own != nil {
		// A chart may refuse to install over its own objects, or to upgrade without them.
		r.hideOwn = !r.hideOwn
		if again, failure := c.renderAttempt(ctx, r, values); failure == nil {
			out = again
			err = nil
		}
	}
	redactor.Learn(r.Cluster.secrets)
	if err != nil {
		return Output{}, errors.New(redactor.Redact(err.Error()))
	}

	if resource.Contains[resource.Secret](r.Values) {
		other, failure := c.renderAttempt(ctx, r, disguise(r.Values))
		if failure != nil {
			other = Output{} // then everything differs
		}
		out.markDiffering(other)
		out.markSpecs(other)
	}
	if len(r.Cluster.secrets) > 0 || resource.Contains[resource.Secret](r.Values) {
		for i, s := range out.Specs {
			out.Specs[i].Marked = append(out.Specs[i].Marked, redactor.Conceal(manifest.Map(s.Value)))
		}
	}
	for _, o := range out.Objects {
		mayHoldSecret := len(r.Cluster.secrets) > 0 || o.Twin != nil
		if mayHoldSecret && o.Head().GroupKind() != "Secret" {
			o.SecretPaths = append(o.SecretPaths, pathsHolding(o.Inputs, &redactor)...)
		}
	}
	for i, p := range out.Problems {
		out.Problems[i].Message = redactor.Redact(p.Message)
	}
	out.Notes = redactor.Redact(out.Notes)
	return out, nil
}

func (c *Chart) render(ctx context.Context, r Release, values resource.Body) (out Output, err error) {
	if err := chartutil.ValidateReleaseName(r.Name); err != nil {
		return out, fmt.Errorf("%q cannot name a release, which takes up to 53 lower-case letters, digits, dots and dashes; give another with --release", r.Name)
	}
	ch, err := c.load()
	if err != nil {
		return out, err
	}
	values = manifest.Map(clone(values))
	if err := chartutil.ProcessDependencies(ch, values); err != nil {
		return out, err
	}

	capabilities, err := r.Cluster.capabilities()
	if err != nil {
		return out, err
	}
	wanted := ch.Metadata.KubeVersion
	if wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return out, fmt.Errorf("the chart needs Kubernetes %s, and this is %s", wanted, capabilities.KubeVersion.Version)
	}
	for _, crd := range ch.CRDObjects() {
		for _, o := range out.add(c.file(crd.Filename), string(crd.File.Data)) {
			o.Rules.Early = true
			o.Rules.Retain = true
			o.Rules.Adopt = true
			// Helm installs these before it looks at what the cluster can do.
			capabilities.APIVersions = slices.Concat(capabilities.APIVersions, served(o))
		}
	}

	installing := r.Occasion == resource.Install
	release := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: r.Revision, IsInstall: installing, IsUpgrade: !installing}
	top, err := commonutil.ToRenderValues(ch, values, release, capabilities)
	if err != nil {
		return out, errors.New(strings.TrimSpace(err.Error()))
	}
	helm := engine.Engine{CustomTemplateFuncs: r.functions(ctx, &out)}
	files, err := helm.RenderWithContext(ctx, ch, top)
	if err != nil {
		return out, err
	}

	out.Notes = strings.TrimSpace(files[path.Join(ch.Name(), "templates", "NOTES.txt")])
	out.templates = map[*manifest.Object]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") || strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		for _, o := range out.add(c.file(name)+" (rendered)", strings.TrimLeft(files[name], " \t")) {
			o.Rendered = true
			out.templates[o] = name
		}
	}
	if len(r.PostRenderer.Command) > 0 && out.Problems == nil {
		err = out.postRender(ctx, r.PostRenderer, c.label)
	}
	for _, o := range out.Objects {
		fillBlankKeys(o)
	}
	return out, err
}

func (out *Output) add(name, text string) (added []*manifest.Object) {
	file := document.Parse(name, []byte(text))
	out.Problems = append(out.Problems, file.Problems...)
	out.Warnings = append(out.Warnings, file.Warnings...)
	for _, doc := range file.Documents {
		if specfile.Is(doc) {
			out.Specs = append(out.Specs, Spec{Node: doc})
		} else {
			added = append(added, manifest.Objects(doc)...)
		}
	}
	out.Objects = append(out.Objects, added...)
	return added
}

// served lists what a CRD adds to a chart's Capabilities.APIVersions.
func served(crd *manifest.Object) (versions []string) {
	for _, v := range crd.Node.Get("spec", "versions").Items() {
		if manifest.Get(v.Value, "served") == true {
			groupVersion := manifest.Text(crd.Inputs, "spec", "group") + "/" + manifest.Text(v.Value, "name")
			versions = append(versions, groupVersion, groupVersion+"/"+manifest.Text(crd.Inputs, "spec", "names", "kind"))
		}
	}
	return versions
}
