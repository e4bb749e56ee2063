package load_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/journal/resource"
)

const webChart = `-- web/Chart.yaml --
apiVersion: v2
name: web
version: 1.2.0
dependencies: [{name: cache, version: 1.0.0, condition: cache.enabled}]
-- web/values.yaml --
replicas: 1
cache: {enabled: false}
show: {}
-- web/values.schema.json --
{"properties": {"replicas": {"type": "integer"}}}
-- web/crds/thing.yaml --
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec: {group: example.com, names: {kind: Thing}, versions: [{name: v1, served: true}]}
-- web/templates/NOTES.txt --
Installed {{ .Release.Name }}.
{{ with .Values.show.password }}Log in with {{ b64enc . }}{{ end }}
-- web/templates/facts.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  release: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.Revision }} {{ .Release.IsUpgrade }}
  cluster: {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "example.com/v1/Thing" }} {{ len (lookup "v1" "Secret" "a" "b") }}
-- web/templates/show.yaml --
apiVersion: v1
kind: ConfigMap
metadata:
  name: show
  annotations: {sum: {{ toJson .Values.show | sha256sum | quote }}, fixed: text}
data:
  {{- range $key, $value := .Values.show }}
  {{ $key }}: {{ printf "%s %v" (kindOf $value) $value | quote }}
  {{- end }}
-- web/charts/cache/Chart.yaml --
{apiVersion: v2, name: cache, version: 1.0.0}
-- web/charts/cache/templates/c.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: cache}}
`

const thingCRD = "apiextensions.k8s.io/v1:CustomResourceDefinition:things.example.com"

func TestAChartIsRenderedForItsRelease(t *testing.T) {
	enter(t, webChart)
	env, o := firstRun(), paths("web")
	env.Release = func(string) (resource.Release, bool) {
		return resource.Release{Revision: 7, Occasion: resource.Upgrade}, true
	}
	o.Namespace, o.KubeVersion, o.Set = "shop", "1.31", []string{"cache.enabled=true"}
	in := loadIn(t, env, o)
	in.has(thingCRD, "v1:ConfigMap:cache", "v1:ConfigMap:facts", "v1:ConfigMap:show")
	facts := in.get("v1:ConfigMap:facts")
	is(t, facts.Inputs["data"], `{"cluster":"31 true 0","release":"dev shop 7 true"}`)
	is(t, in.Bindings, `{"namespace":"shop","release":"dev"}`)
	if !facts.Rendered || in.Notes != "Installed dev." || !in.get(thingCRD).Rules.Equal(resource.Rules{Source: "web", Early: true, Retain: true, Adopt: true}) {
		t.Errorf("got %+v", in.Input)
	}
}

func TestValuesAreLayeredAsHelmLayersThem(t *testing.T) {
	enter(t, webChart+"-- a.yaml --\nshow: {a: 1, b: 1, huge: 9007199254740993}\n-- b.yaml --\n\uFEFFshow: {b: two}\r\n-- text --\nfile\n")
	o := paths("web")
	o.Values, o.Set, o.SetString = []string{"a.yaml", "b.yaml"}, []string{"show.c=3,show.d=x"}, []string{"show.d=4"}
	o.SetJSON, o.SetFile, o.SetLiteral = []string{`{"show": {"e": true}}`}, []string{"show.f=text"}, []string{"show.g=a,b"}
	is(t, mustLoad(t, o).get("v1:ConfigMap:show").Inputs["data"],
		`{"a":"float64 1","b":"string two","c":"int64 3","d":"string 4","e":"bool true","f":"string file\n","g":"string a,b","huge":"int64 9007199254740993"}`)
}

func TestChartFaultsNameTheirCause(t *testing.T) {
	enter(t, webChart+"-- a.yaml --\n"+configMap("a"))
	o := paths("web")
	o.Set = []string{"replicas=many"}
	refused(t, o, "web: values don't meet", "replicas")
	o.Paths = []string{"a.yaml"}
	refused(t, o, "no chart to take them")
	o = paths("web")
	o.Release = "Not_A_Name"
	refused(t, o, "--release")
	must(t, os.RemoveAll("web/charts"))
	refused(t, paths("web"), "its dependency cache: it is missing from charts/, and Chart.yaml gives it no repository")
}

func TestAChartComesFromAnArchiveARepositoryOrARegistry(t *testing.T) {
	enter(t, webChart)
	chart, err := loader.Load("web")
	must(t, err)
	file, err := chartutil.Save(chart, ".")
	must(t, err)
	archive, err := os.ReadFile(file)
	must(t, err)

	served := map[string][]byte{
		"/web.tgz":    archive,
		"/index.yaml": []byte("apiVersion: v1\nentries: {web: [{apiVersion: v2, name: web, version: 2.0.0, urls: [gone.tgz]}, {apiVersion: v2, name: web, version: 1.2.0, urls: [web.tgz]}]}"),
	}
	digest := func(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
	blob := func(mediaType string, data []byte) map[string]any {
		served["/v2/charts/web/blobs/"+digest(data)] = data
		return map[string]any{"mediaType": mediaType, "digest": digest(data), "size": len(data)}
	}
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	manifest, err := json.Marshal(map[string]any{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": blob(registry.ConfigMediaType, []byte(`{"name":"web","version":"1.2.0"}`)), "layers": []any{blob(registry.ChartLayerMediaType, archive)},
	})
	must(t, err)
	served["/v2/charts/web/manifests/1.2.0"], served["/v2/charts/web/manifests/"+digest(manifest)] = manifest, manifest
	served["/v2/charts/web/tags/list"] = []byte(`{"name": "charts/web", "tags": ["1.2.0", "2.0.0"]}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, ok := served[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if strings.Contains(r.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", manifestType)
		}
		w.Header().Set("Docker-Content-Digest", digest(data))
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		_, _ = w.Write(data)
	}))
	defer server.Close()

	registryAddress := "oci://" + server.Listener.Addr().String() + "/charts"
	must(t, os.Mkdir("parent", 0o700))
	parent := `{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: web, version: ^1, repository: "` + registryAddress + `"}]}`
	must(t, os.WriteFile("parent/Chart.yaml", []byte(parent), 0o600))
	must(t, os.WriteFile("reckon.yaml", []byte(`sources: [{name: web, chart: "`+registryAddress+`/web", version: ^1}]`), 0o600))
	pinned := inProject(t, "dev")
	pinned.PlainHTTP = true

	for _, o := range []load.Options{
		pinned,
		{Paths: []string{"parent"}, PlainHTTP: true},
		{Paths: []string{file}},
		{Paths: []string{server.URL + "/web.tgz"}},
		{Chart: "web", Repo: server.URL, ChartVersion: "^1"},
		{Paths: []string{registryAddress + "/web:1.2.0"}, PlainHTTP: true},
	} {
		o.Stack = "dev"
		mustLoad(t, o).has(thingCRD, "v1:ConfigMap:facts", "v1:ConfigMap:show")
	}
	server.Close()
	mustLoad(t, pinned).get("v1:ConfigMap:facts")
}
