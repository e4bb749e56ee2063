package load_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	v2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/repo/v1"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/journal/resource"
)

// repository is a chart repository on loopback.
type repository struct {
	*httptest.Server
	t   *testing.T
	dir string
	// down makes it fail, and private makes it ask for the password "open".
	down, private atomic.Bool
}

func newRepository(t *testing.T) *repository {
	r := &repository{t: t, dir: t.TempDir()}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, password, _ := request.BasicAuth()
		switch {
		case r.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.private.Load() && password != "open":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			http.FileServer(http.Dir(r.dir)).ServeHTTP(w, request)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

// publish adds a chart whose one ConfigMap has the chart's name, and holds its version and a note.
func (r *repository) publish(name, version, note string) {
	r.t.Helper()
	template := `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Chart.Name }}"}, data: {version: "{{ .Chart.Version }}", note: "` + note + `"}}`
	_, err := chartutil.Save(&v2.Chart{
		Metadata:  &v2.Metadata{APIVersion: "v2", Name: name, Version: version},
		Templates: []*common.File{{Name: "templates/a.yaml", Data: []byte(template)}},
		Raw:       []*common.File{{Name: "values.yaml", Data: []byte("{}\n")}},
	}, r.dir)
	must(r.t, err)
	index, err := repo.IndexDirectory(r.dir, r.URL)
	must(r.t, err)
	index.SortEntries()
	must(r.t, index.WriteFile(filepath.Join(r.dir, "index.yaml"), 0o600))
}

// tool runs a pinned program, which must succeed, and returns its output.
func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, name), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(t.TempDir(), "none"))
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, &stderr)
	}
	return string(out)
}

// equals compares the input's objects with a stream of manifests, in any order.
func (l loaded) equals(stream string) {
	l.t.Helper()
	want := map[string]bool{}
	for text := range strings.SplitSeq("\n"+stream, "\n---") {
		var body resource.Body
		must(l.t, yaml.Unmarshal([]byte(text), &body))
		if body != nil {
			want[fmt.Sprint(body)] = true
		}
	}
	for _, r := range l.Resources {
		if !want[fmt.Sprint(r.Inputs)] {
			l.t.Errorf("%v is not among %v", r.Inputs, want)
		}
	}
	if len(l.Resources) != len(want) {
		l.t.Errorf("got %d objects, want %v", len(l.Resources), want)
	}
}

func (l loaded) version(chart string) any {
	l.t.Helper()
	return l.get("v1:ConfigMap:" + chart).Inputs["data"].(resource.Body)["version"]
}

func inProject(t *testing.T, stack string) load.Options {
	t.Helper()
	file, err := project.Open(project.FileName)
	must(t, err)
	return load.Options{Stack: stack, Project: file}
}

func TestDependenciesAreFetchedAsHelmFetchesThem(t *testing.T) {
	r := newRepository(t)
	r.publish("db", "1.0.0", "")
	enter(t, `-- app/Chart.yaml --
apiVersion: v2
name: app
version: 1.0.0
dependencies:
  - {name: db, version: ^1, repository: "`+r.URL+`"}
  - {name: db, alias: replica, version: ^1, repository: "@ours"}
  - {name: common, version: 1.x, repository: "file://../common"}
-- common/Chart.yaml --
{apiVersion: v2, name: common, version: 1.0.0}
-- common/templates/a.yaml --
`+configMap("common"))
	r.private.Store(true)
	refused(t, paths("app"), "its dependency db", "401")
	tool(t, "helm", "repo", "add", "ours", r.URL, "--username", "me", "--password", "open")

	fetched := mustLoad(t, paths("app"))
	if _, err := os.Stat("app/charts"); err == nil {
		t.Error("the chart's folder was written to")
	}
	tool(t, "helm", "dependency", "update", "app")
	fetched.equals(tool(t, "helm", "template", "dev", "app"))

	// Helm has now written a Chart.lock.
	must(t, os.RemoveAll("app/charts"))
	r.publish("db", "1.5.0", "")
	is(t, mustLoad(t, paths("app")).version("replica"), `"1.0.0"`)
	r.down.Store(true)
	is(t, mustLoad(t, paths("app")).version("db"), `"1.0.0"`)

	text, err := os.ReadFile("app/Chart.yaml")
	must(t, err)
	must(t, os.WriteFile("app/Chart.yaml", []byte(strings.ReplaceAll(string(text), "^1", "^2")), 0o600))
	refused(t, paths("app"), "its version in Chart.lock is 1.0.0, and Chart.yaml asks for ^2")
}

func TestChartsThatDependOnEachOtherAreRefused(t *testing.T) {
	enter(t, `-- a/Chart.yaml --
{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: b, repository: "file://../b"}]}
-- b/Chart.yaml --
{apiVersion: v2, name: b, version: 1.0.0, dependencies: [{name: a, repository: "file://../a"}]}
`)
	refused(t, paths("a"), "it depends on itself")
}

func TestARangeIsPinnedUntilItIsUpdated(t *testing.T) {
	r := newRepository(t)
	r.publish("db", "1.0.0", "")
	r.publish("web", "1.0.0", "")
	address := strings.Replace(r.URL, "://", "://me:hunter2@", 1)
	enter(t, `-- reckon.yaml --
sources:
  - {name: db, chart: db, repo: "`+address+`", version: ^1}
  - {name: web, chart: web, repo: "`+address+`"}
`)
	o := inProject(t, "dev")
	is(t, mustLoad(t, o).version("db"), `"1.0.0"`)
	if text, _ := os.ReadFile("reckon.lock"); !strings.Contains(string(text), "version: 1.0.0") || strings.Contains(string(text), "hunter2") {
		t.Fatalf("the lock file holds:\n%s", text)
	}

	r.publish("db", "1.5.0", "")
	r.publish("db", "2.0.0", "")
	r.publish("web", "3.0.0", "")
	r.down.Store(true)
	is(t, mustLoad(t, o).version("db"), `"1.0.0"`)

	t.Setenv("HELM_CACHE_HOME", t.TempDir()) // another machine
	_, err := load.New(o).Load(t.Context(), firstRun())
	if err == nil || !strings.Contains(err.Error(), "pins version 1.0.0, which is not cached") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with no cache and no repository: %v", err)
	}
	r.down.Store(false)
	is(t, mustLoad(t, o).version("db"), `"1.0.0"`)

	pinned, err := load.Update(t.Context(), load.Options{Project: o.Project, Sources: []string{"db"}})
	must(t, err)
	if len(pinned) != 1 || pinned[0].Was != "1.0.0" || pinned[0].Version != "1.5.0" || !pinned[0].Changed {
		t.Errorf("the update gave %+v", pinned)
	}
	in := mustLoad(t, o)
	is(t, []any{in.version("db"), in.version("web")}, `["1.5.0","1.0.0"]`)

	r.publish("db", "1.5.0", "published again")
	t.Setenv("HELM_CACHE_HOME", t.TempDir())
	refused(t, o, "version 1.5.0 now has the digest", "reckon update")
}

func TestADamagedCacheIsFetchedAgainAndADamagedLockRefused(t *testing.T) {
	r := newRepository(t)
	r.publish("db", "1.0.0", "")
	enter(t, "-- reckon.yaml --\nsources: [{name: db, chart: db, repo: \""+r.URL+"\"}]\n")
	o := inProject(t, "dev")
	mustLoad(t, o)
	cached, err := filepath.Glob(filepath.Join(os.Getenv("HELM_CACHE_HOME"), "content", "*", "*.chart"))
	if err != nil || len(cached) != 1 {
		t.Fatalf("the cache holds %v, %v", cached, err)
	}
	must(t, os.WriteFile(cached[0], []byte("cut off"), 0o600))
	is(t, mustLoad(t, o).version("db"), `"1.0.0"`)

	must(t, os.WriteFile("reckon.lock", []byte("charts:\n  - {chart: db, version: 1.0.0}\n"), 0o600))
	refused(t, o, "reckon.lock:2: db: the pin needs a version and a sha256 digest")
}
