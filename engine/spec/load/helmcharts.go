package load

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// withChartsRendered returns a kustomization in which each of its helmCharts has become
// a file among its resources. Kustomize itself would run the helm program for them.
func (k *kustomization) withChartsRendered(path string, text []byte) ([]byte, error) {
	var file types.Kustomization
	if !bytes.Contains(text, []byte("helmChart")) || file.Unmarshal(text) != nil {
		return text, nil // a fault in it is for kustomize to report
	}
	file.FixKustomization()
	if len(file.HelmCharts) == 0 {
		return text, nil
	}

	dir := filepath.Dir(path)
	for i, entry := range file.HelmCharts {
		entry.Namespace = cmp.Or(entry.Namespace, file.Namespace)
		manifests, err := k.renderChart(dir, cmp.Or(file.HelmGlobals, &types.HelmGlobals{}).ChartHome, entry)
		if err != nil {
			return nil, fmt.Errorf("its chart %s: %w", entry.Name, err)
		}
		name := fmt.Sprintf("rendered-chart-%d-%s.yaml", i, filepath.Base(entry.Name))
		k.rendered[filepath.Join(dir, name)] = manifests
		file.Resources = append(file.Resources, name)
	}
	file.HelmCharts = nil
	file.HelmGlobals = nil
	return yaml.Marshal(file)
}

// renderChart gives what "helm template" does, so it reads no cluster.
func (k *kustomization) renderChart(dir, chartHome string, entry types.HelmChart) ([]byte, error) {
	if entry.NameTemplate != "" {
		return nil, errors.New("nameTemplate is not supported; give a releaseName")
	}
	c, err := k.openChart(dir, chartHome, entry)
	if err != nil {
		return nil, err
	}
	values, err := k.chartValues(dir, c, entry)
	if err != nil {
		return nil, err
	}
	out, err := c.Render(k.ctx, chart.Release{
		Name:      cmp.Or(entry.ReleaseName, "release-name"),
		Namespace: cmp.Or(entry.Namespace, "default"),
		Release:   resource.Release{Revision: 1, Occasion: resource.Install},
		Values:    values,
		Cluster:   &chart.Cluster{KubeVersion: entry.KubeVersion, APIVersions: entry.ApiVersions},
		Contrast:  k.contrast,
	})
	if err := cmp.Or(err, out.Problems.Err()); err != nil {
		return nil, err
	}
	k.warnings = append(k.warnings, out.Warnings...)
	k.inputs = append(k.inputs, c.Digest)
	k.unsteady = k.unsteady || out.Unsteady

	var manifests []byte
	for _, o := range out.Objects {
		if !wantedBy(entry, o) {
			continue
		}
		text, err := yaml.Marshal(o.Node.Value)
		if err != nil {
			return nil, err
		}
		manifests = fmt.Appendf(manifests, "---\n%s", text)
		o.Seal()
		if resource.Contains[resource.Secret](o.Inputs) {
			k.decrypted = append(k.decrypted, o.Inputs)
		}
	}
	return manifests, nil
}

func wantedBy(entry types.HelmChart, o *manifest.Object) bool {
	events := manifest.Text(manifest.Annotations(o.Inputs), "helm.sh/hook")
	switch {
	case !o.Rendered: // it is from crds/
		return entry.IncludeCRDs
	case strings.Contains(events, "test") && entry.SkipTests:
		return false
	}
	return events == "" || !entry.SkipHooks
}

// openChart takes a chart from where kustomize keeps it, or else from its repository.
func (k *kustomization) openChart(dir, chartHome string, entry types.HelmChart) (*chart.Chart, error) {
	home := cmp.Or(chartHome, types.HelmDefaultHome)
	if !filepath.IsAbs(home) {
		home = filepath.Join(dir, home)
	}
	if entry.Repo != "" && entry.Version != "" {
		home = filepath.Join(home, entry.Name+"-"+entry.Version)
	}
	folder := filepath.Join(home, entry.Name)
	if _, err := os.Stat(folder); err == nil || entry.Repo == "" {
		return k.fetcher.Open(chart.Location{Ref: folder}, folder)
	}
	at := chart.Location{Ref: entry.Name, Repo: entry.Repo, Version: entry.Version}
	if entry.Devel {
		at.Version = cmp.Or(at.Version, ">0.0.0-0")
	}
	return k.fetcher.Open(at, entry.Name)
}

// chartValues layers valuesFile and valuesInline as valuesMerge says, and then
// additionalValuesFiles.
func (k *kustomization) chartValues(dir string, c *chart.Chart, entry types.HelmChart) (values resource.Body, err error) {
	var base resource.Body
	if entry.ValuesFile != "" {
		base, err = k.valuesFile(dir, entry.ValuesFile)
	} else if entry.ValuesMerge == "merge" {
		base, err = c.Defaults()
	}
	if err != nil {
		return nil, err
	}

	switch entry.ValuesMerge {
	case "", "override":
		values = chart.Merge(base, entry.ValuesInline)
	case "merge":
		values = chart.Merge(entry.ValuesInline, base)
	case "replace":
		values = base
		if len(entry.ValuesInline) > 0 {
			values = entry.ValuesInline
		}
	default:
		return nil, fmt.Errorf("valuesMerge is %q; choose from merge, override, replace", entry.ValuesMerge)
	}

	for _, name := range entry.AdditionalValuesFiles {
		more, err := k.valuesFile(dir, name)
		if err != nil {
			return nil, err
		}
		values = chart.Merge(values, more)
	}
	return values, nil
}

func (k *kustomization) valuesFile(dir, name string) (values resource.Body, _ error) {
	if !isURL(name) {
		// Kustomize keeps a base, which may be someone else's, from reading other files.
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		relative, err := filepath.Rel(dir, canonical(name))
		if err != nil || !filepath.IsLocal(relative) {
			return nil, fmt.Errorf("the values file %s is outside the kustomization's folder; move it there", name)
		}
	}
	data, err := readAddress(k.ctx, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", chart.Printable(name), err)
	}
	file := parseDecrypted(k.ctx, chart.Printable(name), data)
	for _, doc := range file.Documents {
		values = chart.Merge(values, manifest.Map(doc.Value))
	}
	var sum summer
	sum.add(values)
	k.inputs = append(k.inputs, fmt.Sprintf("%x", sum.sums))
	return values, file.Problems.Err()
}
