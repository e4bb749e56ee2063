package load_test

import (
	"bytes"
	"os"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/internal/rigs/testenv"
)

const twoContainers = `-- app.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
        - {name: web, image: "web:1", env: [{name: A, value: a}]}
        - {name: proxy, image: "proxy:1"}
`

func TestAStrategicPatchGivesWhatKubectlGives(t *testing.T) {
	const change = `spec: {template: {spec: {containers: [{name: web, env: [{name: B, value: b}]}, {name: proxy, $patch: delete}]}}}`
	enter(t, twoContainers+"-- bare.yaml --\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"+change+
		"\n-- targeted.yaml --\ntarget: {kind: Deployment}\nstrategic: {"+change+"}\n")
	want := tool(t, "kubectl", "patch", "--local", "-f", "app.yaml", "--type", "strategic", "--patch-file", "bare.yaml", "-o", "yaml")
	for _, name := range []string{"bare.yaml", "targeted.yaml"} {
		o := paths("app.yaml")
		o.PatchFiles = []string{name}
		mustLoad(t, o).equals(want)
	}
}

func TestAMergePatchThatDropsAContainersImageSaysSo(t *testing.T) {
	enter(t, twoContainers+"-- p.yaml --\nmerge: {spec: {template: {spec: {containers: [{name: web, env: []}]}}}}\n")
	o := paths("app.yaml")
	o.PatchFiles = []string{"p.yaml"}
	warnings := mustLoad(t, o).Warnings
	if len(warnings) != 1 || !strings.Contains(warnings[0].Message, "removes spec.template.spec.containers[name=web].image;") {
		t.Errorf("got %v", warnings)
	}
}

func TestAPostRendererRewritesAllButHooksAndCRDs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the post-renderers here are shell commands")
	}
	enter(t, webChart+`-- web/templates/hook.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: facts-hook, annotations: {helm.sh/hook: pre-install}}}
-- secrets.yaml --
show: {password: hunter2}
-- reckon.yaml --
sources: [{name: web, path: web, postRenderer: [./rename.sh, "s/name: show/name: shown/"], secretValuesFiles: [secrets.yaml]}]
`)
	must(t, os.WriteFile("rename.sh", []byte("#!/bin/sh\nexec sed -e \"$1\" -e s/facts/truths/ -e s/things/stuff/\n"), 0o700))
	in := mustLoad(t, inProject(t, "dev"))
	in.has(thingCRD, "v1:ConfigMap:facts-hook", "v1:ConfigMap:truths", "v1:ConfigMap:shown")
	is(t, in.get("v1:ConfigMap:shown").Inputs["data"], `{"password":"(secret)"}`)

	o := paths("web")
	o.SecretValues = []string{"secrets.yaml"}
	o.PostRenderer = "sh"
	o.PostRendererArgs = []string{"-c", "grep hunter >&2; exit 3"}
	refused(t, o, "failed: exit status 3", "password: string (secret)")
	o.PostRendererArgs = []string{"-c", "cat >/dev/null"}
	refused(t, o, "printed no object")
	o.PostRenderer = "./missing.sh"
	refused(t, o, "the post-renderer cannot be run")
}

func TestHelmChartsInAKustomizationGiveWhatKustomizeAndHelmGive(t *testing.T) {
	r := newRepository(t)
	r.publish("db", "1.0.0", "")
	enter(t, strings.ReplaceAll(webChart, "-- web/", "-- base/charts/web/")+`-- base/kustomization.yaml --
helmCharts:
  - name: web
    releaseName: shop
    namespace: north
    kubeVersion: "1.31"
    apiVersions: [example.com/v1/Thing]
    includeCRDs: true
    valuesFile: first.yaml
    valuesInline: {show: {b: inline, c: inline}}
    additionalValuesFiles: [last.yaml]
  - {name: db, repo: "`+r.URL+`", version: 1.0.0, releaseName: db}
-- base/first.yaml --
show: {a: first, b: first}
-- base/last.yaml --
show: {c: last}
-- overlay/kustomization.yaml --
nameSuffix: -prod
resources: [../base]
`)
	in := mustLoad(t, paths("overlay"))

	options := krusty.MakeDefaultOptions()
	options.PluginConfig.HelmConfig.Enabled = true
	options.PluginConfig.HelmConfig.Command = testenv.Program(t, "helm")
	t.Setenv("KUBECONFIG", "none")
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), "overlay")
	must(t, err)
	want, err := built.AsYaml()
	must(t, err)
	in.equals(string(want))
}

func TestARandomChartInAKustomizationKeepsItsFingerprint(t *testing.T) {
	enter(t, webChart+`-- web/templates/token.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: token}, data: {a: "{{ randAlpha 20 }}"}}
-- kustomization.yaml --
helmGlobals: {chartHome: .}
helmCharts: [{name: web}]
`)
	fingerprint := func() []byte {
		sum, err := load.New(paths(".")).Fingerprint(t.Context())
		must(t, err)
		return sum
	}
	before := fingerprint()
	if !bytes.Equal(before, fingerprint()) {
		t.Error("two reads differ")
	}
	must(t, os.WriteFile("web/values.yaml", []byte("show: {a: 1}\ncache: {enabled: false}\n"), 0o600))
	if bytes.Equal(before, fingerprint()) {
		t.Error("an edit to the chart makes no difference")
	}
	is(t, mustLoad(t, paths(".")).Unsteady, `[""]`)
}
