package load_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/spec/transform"
	"github.com/reckon/reckon/journal/resource"
)

// enter writes the files of an archive to a new folder, and makes that the current one.
func enter(tb testing.TB, archive string) {
	tb.Helper()
	dir := tb.TempDir()
	must(tb, txtar.Write(txtar.Parse([]byte(archive)), dir))
	tb.Chdir(dir)
	for _, name := range []string{"HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG"} {
		tb.Setenv(name, tb.TempDir())
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func firstRun() spec.Env {
	return spec.Env{
		Now: noon,
		Release: func(string) (resource.Release, bool) {
			return resource.Release{Revision: 1, Occasion: resource.Install}, false
		},
		Previous: func() ([]spec.Resource, error) { return nil, nil },
	}
}

func paths(names ...string) load.Options { return load.Options{Stack: "shop/dev", Paths: names} }

// loaded is an input with helpers for checking it.
type loaded struct {
	*spec.Input
	t *testing.T
}

func loadIn(t *testing.T, env spec.Env, o load.Options) loaded {
	t.Helper()
	in, err := load.New(o).Load(t.Context(), env)
	must(t, err)
	return loaded{in, t}
}

func mustLoad(t *testing.T, o load.Options) loaded {
	t.Helper()
	return loadIn(t, firstRun(), o)
}

func refused(t *testing.T, o load.Options, parts ...string) {
	t.Helper()
	_, err := load.New(o).Load(t.Context(), firstRun())
	for _, part := range parts {
		if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), part) {
			t.Errorf("%q is not in: %v", part, err)
		}
	}
}

func (l loaded) has(ids ...string) {
	l.t.Helper()
	var got []string
	for _, r := range l.Resources {
		got = append(got, r.ID)
	}
	if fmt.Sprint(got) != fmt.Sprint(ids) {
		l.t.Fatalf("got %v, want %v", got, ids)
	}
}

func (l loaded) get(id string) spec.Resource {
	l.t.Helper()
	for _, r := range l.Resources {
		if r.ID == id {
			return r
		}
	}
	l.t.Fatalf("there is no %s in %v", id, l.Resources)
	return spec.Resource{}
}

// is compares a value with its JSON form, in which a secret is its mask.
func is(t *testing.T, got any, want string) {
	t.Helper()
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func configMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}

func TestAFolderIsWalkedAndStopsAtChartsAndKustomizations(t *testing.T) {
	enter(t, "-- a.yaml --\n"+configMap("a")+"-- deep/b.YML --\n"+configMap("b")+"-- .git/c.yaml --\nbad\n-- ._a.yaml --\nbad\n-- reckon.yaml --\nproject: x\n-- notes.txt --\nbad\n"+
		"-- k/kustomization.yaml --\nnamePrefix: k-\nresources: [d.yaml]\n-- k/d.yaml --\n"+configMap("d")+
		"-- prod.yaml --\nname: e\n-- chart/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n-- chart/templates/e.yaml --\n"+configMap(`"{{ .Values.name }}"`))
	_ = os.Symlink("..", "deep/loop") // Windows may refuse
	o := paths(".")
	o.Values = []string{"prod.yaml"}
	mustLoad(t, o).has("v1:ConfigMap:k-d", "v1:ConfigMap:a", "v1:ConfigMap:b", "v1:ConfigMap:e")
}

func TestListsAreFlattenedAndEachItemHasItsLine(t *testing.T) {
	enter(t, "-- l.yaml --\nkind: List\napiVersion: v1\nitems:\n- "+configMap("a")+"- kind: RoleList\n  apiVersion: rbac.authorization.k8s.io/v1\n  items:\n  - metadata: {name: b}\n---\n{kind: List, apiVersion: v1, items: null}\n")
	in := mustLoad(t, paths("l.yaml"))
	in.has("v1:ConfigMap:a", "rbac.authorization.k8s.io/v1:Role:b")
	is(t, in.Resources[1].Pos, `{"file":"l.yaml","line":8}`)
}

func TestStandardInputAndURLsAreRead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/a" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(configMap("a")))
	}))
	defer server.Close()
	o := paths("-", server.URL+"/a?token=hunter2")
	o.Stdin = strings.NewReader(configMap("b"))
	in := mustLoad(t, o)
	in.has("v1:ConfigMap:b", "v1:ConfigMap:a")
	is(t, in.Resources[1].Pos.File, `"`+server.URL+`/a"`)

	o.Paths[1], o.Stdin = server.URL+"/gone", strings.NewReader("# nothing\n")
	refused(t, o, "/gone: the server answered 404", "standard input: it is empty")
}

func TestAllProblemsAreReportedTogether(t *testing.T) {
	enter(t, `-- a.yaml --
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  labels:
    version: 1.0
---
apiversion: v1
kind: Pod
metadata: {name: 12}
---
apiVersion: v1
kind: Pod
metadata:
  name: p
  annotations:
    reckon/retian: "true"
-- b.yaml --
resorces: []
-- empty/README --
`)
	o := paths("a.yaml", "b.yaml", "gone.yaml", "empty")
	o.CreateNamespace = true
	refused(t, o, "7 problems",
		"a.yaml:6: v1:ConfigMap:a: metadata.labels.version must be text, and is a number; put it in quotes",
		`a.yaml:8: the object has no apiVersion; is "apiversion" a misspelling`, "a.yaml:10: metadata.name must be text",
		`a.yaml:17: v1:Pod:p: reckon/retian: there is no such rule; did you mean "reckon/retain"?`,
		`b.yaml:1: unknown field "resorces"; did you mean "resources"?`, "gone.yaml: ", "empty: the folder holds no")
}

func TestAnEmptyInputStaysEmpty(t *testing.T) {
	enter(t, "-- a.yaml --\n# nothing\n")
	o := paths("a.yaml")
	o.CreateNamespace = true
	mustLoad(t, o).has()
}

func TestAFileThatAFailedExportLeftEmptyGetsAWarning(t *testing.T) {
	enter(t, "-- a.yaml --\n"+configMap("a")+"-- b.yaml --\n")
	if w := mustLoad(t, paths(".")).Warnings; len(w) != 1 || !strings.HasPrefix(w[0].Error(), "b.yaml: the file is empty") {
		t.Errorf("got %v", w)
	}
}

func TestTheNamespaceIsBoundOnlyWhenItIsUsed(t *testing.T) {
	enter(t, "-- a.yaml --\n"+configMap("a")+"-- b.yaml --\n"+configMap("b, namespace: x")+"---\n{apiVersion: v1, kind: Namespace, metadata: {name: x}}\n")
	is(t, mustLoad(t, paths("b.yaml")).Bindings, `{}`)
	o := paths("a.yaml")
	o.Namespace, o.CreateNamespace = "web", true
	in := mustLoad(t, o)
	is(t, in.Bindings, `{"namespace":"web"}`)
	if r := in.get("v1:Namespace:web").Rules; !r.Equal(resource.Rules{Early: true, Adopt: true, Retain: true}) {
		t.Errorf("got %+v", r)
	}
}

func TestPatchesPickTheirTargets(t *testing.T) {
	enter(t, "-- a.yaml --\n"+configMap("a, labels: {tier: db}")+"---\n"+configMap("b, annotations: {helm.sh/hook: test}")+`-- patch.yaml --
- target: {labels: tier=db}
  merge: {data: {big: 9007199254740993}}
- target: {class: hook, kind: Config*}
  json: [{op: add, path: /data, value: {hook: "yes"}}]
-- bad.yaml --
- targte: {}
- json: [{op: remove, path: /spec}]
`)
	o := paths("a.yaml")
	o.PatchFiles, o.Transformers = []string{"patch.yaml"}, []transform.Transformer{transform.Labels(map[string]string{"team": "x"})}
	in := mustLoad(t, o)
	is(t, in.Resources[0].Inputs, `{"apiVersion":"v1","data":{"big":9007199254740993},"kind":"ConfigMap","metadata":{"labels":{"team":"x","tier":"db"},"name":"a"}}`)
	is(t, in.Resources[1].Inputs["data"], `{"hook":"yes"}`)
	o.PatchFiles = []string{"bad.yaml"}
	refused(t, o, `bad.yaml:1: unknown field "targte"; did you mean "target"?`, "a.yaml:1: v1:ConfigMap:a: the patch does not fit")
}

func TestTheFingerprintFollowsContentAndNotPlace(t *testing.T) {
	sum := func(manifest, template string, set ...string) []byte {
		enter(t, "-- a.yaml --\n"+manifest+"-- s.yaml --\nresources: [{id: g, type: Local, attributes: {kind: Group}}]\n"+
			"-- c/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n-- c/templates/t.yaml --\n"+template)
		dir, err := os.Getwd()
		must(t, err)
		o := paths(dir)
		o.Set = set
		sum, err := load.New(o).Fingerprint(t.Context())
		must(t, err)
		return sum
	}
	random := configMap("'{{ randAlpha 9 }}'")
	base := sum(configMap("a"), random)
	if !bytes.Equal(base, sum("# a comment\n"+configMap("a"), random)) {
		t.Error("another checkout has another fingerprint")
	}
	for i, other := range [][]byte{sum(configMap("b"), random), sum(configMap("a"), configMap("t")), sum(configMap("a"), random, "x=1")} {
		if bytes.Equal(base, other) {
			t.Errorf("change %d left the fingerprint as it was", i)
		}
	}
}

func BenchmarkLoadOf1000ConfigMaps(b *testing.B) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c%d\ndata:\n  text: %s\n", i, strings.Repeat("x", 1024))
	}
	enter(b, "-- a.yaml --\n"+text.String())
	for b.Loop() {
		source := load.New(paths("a.yaml"))
		_, err := source.Fingerprint(b.Context())
		must(b, err)
		_, err = source.Load(b.Context(), firstRun())
		must(b, err)
	}
}
