package chart

import (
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
	"github.com/reckon/reckon/journal/resource"
)

// Release is what a chart is rendered for.
type Release struct {
	Name, Namespace string
	resource.Release
	// Values may hold secrets.
	Values  resource.Body
	Cluster *Cluster
}

// Output is a rendered chart.
type Output struct {
	Objects            []*manifest.Object
	Notes              string
	Problems, Warnings spec.Problems
}

// Render renders the chart. Whatever depends on a secret value is marked as such.
func (c *Chart) Render(r Release) (Output, error) {
	var redactor resource.Redactor
	redactor.Learn(r.Values)
	out, err := c.render(r, resource.RevealBody(r.Values))
	redactor.Learn(r.Cluster.secrets)
	if err != nil {
		return Output{}, errors.New(redactor.Redact(err.Error()))
	}
	if resource.Contains[resource.Secret](r.Values) {
		other, _ := c.render(r, disguise(r.Values)) // if it fails, everything differs
		out.markDiffering(other)
	}
	for _, o := range out.Objects {
		if (len(r.Cluster.secrets) > 0 || o.Twin != nil) && o.Head().GroupKind() != "Secret" {
			o.SecretPaths = append(o.SecretPaths, pathsHolding(o.Inputs, &redactor)...)
		}
	}
	for i, p := range out.Problems {
		out.Problems[i].Message = redactor.Redact(p.Message)
	}
	out.Notes = redactor.Redact(out.Notes)
	return out, nil
}

func (c *Chart) render(r Release, values resource.Body) (out Output, err error) {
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
	if wanted, have := ch.Metadata.KubeVersion, capabilities.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, have.String()) {
		return out, fmt.Errorf("the chart needs Kubernetes %s, and this is %s", wanted, have.Version)
	}
	for _, crd := range ch.CRDObjects() {
		for _, o := range out.add(c.file(crd.Filename), string(crd.File.Data)) {
			o.Rules.Early, o.Rules.Retain, o.Rules.Adopt = true, true, true
			// Helm installs these before it looks at what the cluster can do.
			capabilities.APIVersions = slices.Concat(capabilities.APIVersions, served(o))
		}
	}
	top, err := commonutil.ToRenderValues(ch, values, common.ReleaseOptions{
		Name: r.Name, Namespace: r.Namespace, Revision: r.Revision, IsInstall: r.Occasion == resource.Install, IsUpgrade: r.Occasion != resource.Install,
	}, capabilities)
	if err != nil {
		return out, errors.New(strings.TrimSpace(err.Error()))
	}
	var files map[string]string
	if r.Cluster.Config == nil {
		files, err = engine.Render(ch, top)
	} else {
		files, err = engine.RenderWithClientProvider(ch, top, r.Cluster)
	}
	if err != nil {
		return out, err
	}
	out.Notes = strings.TrimSpace(files[path.Join(ch.Name(), "templates", "NOTES.txt")])
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, "NOTES.txt") && !strings.HasPrefix(path.Base(name), "_") {
			for _, o := range out.add(c.file(name)+" (rendered)", strings.TrimLeft(files[name], " \t")) {
				o.Rendered = true
			}
		}
	}
	return out, nil
}

func (out *Output) add(name, text string) (added []*manifest.Object) {
	file := document.Parse(name, []byte(text))
	out.Problems, out.Warnings = append(out.Problems, file.Problems...), append(out.Warnings, file.Warnings...)
	for _, doc := range file.Documents {
		added = append(added, manifest.Objects(doc)...)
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
