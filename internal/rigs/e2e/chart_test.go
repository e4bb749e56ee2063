package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
)

func shopChart(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs("testdata/chart")
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// hooksSent lists the hooks that the cluster has been sent, in order.
func (u *user) hooksSent() (names []string) {
	for _, r := range u.proxy.Writes() {
		var o unstructured.Unstructured
		if r.Method != http.MethodDelete && o.UnmarshalJSON(r.Body) == nil && o.GetAnnotations()["helm.sh/hook"] != "" {
			names = append(names, o.GetKind()+"/"+o.GetName())
		}
	}
	return names
}

// chartObjects returns the chart's live objects, less what differs between any two installs.
func (u *user) chartObjects() map[string]any {
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON([]byte(u.tool("kubectl", "get", "deployments,configmaps,serviceaccounts,jobs", "-o", "json"))); err != nil {
		u.t.Fatal(err)
	}
	objects := map[string]any{}
	for _, o := range list.Items {
		if o.GetName() != "default" && o.GetName() != "kube-root-ca.crt" {
			labels := map[string]string{}
			maps.Copy(labels, o.GetLabels())
			delete(labels, "reckon/stack")
			delete(labels, "app.kubernetes.io/managed-by")
			objects[o.GetKind()+"/"+o.GetName()] = []any{labels, o.Object["spec"], o.Object["data"]}
		}
	}
	return objects
}

func TestAChartGivesHelmsObjectsAndHookOrder(t *testing.T) {
	t.Parallel()
	theirs, ours := newUser(t).withCluster(), newUser(t).withCluster()
	theirs.tool("helm", "install", "shop", shopChart(t), "--set", "pages=2")
	if r := ours.ok("apply", "-s", "shop", "-f", shopChart(t), "--set", "pages=2", "-y"); !strings.Contains(r.output(), "shop is at revision 1.") {
		t.Errorf("the notes are missing from %s", r)
	}
	if want, got := theirs.hooksSent(), ours.hooksSent(); len(want) != 6 || !slices.Equal(got, want) {
		t.Errorf("the hooks ran as %v, and Helm ran them as %v", got, want)
	}
	if want, got := theirs.chartObjects(), ours.chartObjects(); len(want) != 3 || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	// The token is random, so this holds only if the template's lookup finds it.
	ours.ok("plan", "-s", "shop", "-f", shopChart(t), "--set", "pages=2", "--exit-code")
}

func TestAHelmReleaseIsAdoptedInPlaceAndUpgraded(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	u.tool("helm", "install", "shop", shopChart(t), "--server-side=false")
	live := func() string {
		return u.tool("kubectl", "get", "deployment/web", "secret/token", "-o", "jsonpath={.items[*].metadata.uid} {.items[0].spec.template} {.items[1].data}")
	}
	before, apply := live(), []string{"apply", "-s", "shop", "-f", shopChart(t), "-y"}
	u.exits(1, apply...)

	u.proxy.Reset()
	r := u.ok(append(apply, "--adopt")...)
	if !strings.Contains(r.output(), "shop is at revision 2.") || !strings.Contains(r.output(), "kubectl delete secret -n "+u.namespace+" -l owner=helm,name=shop") {
		t.Errorf("the revision or the way to retire Helm's record is missing from %s", r)
	}
	if after := live(); after != before {
		t.Errorf("adoption changed\n%s\nto\n%s", before, after)
	}
	if hooks := u.hooksSent(); !slices.Equal(hooks, []string{"Job/migrate"}) {
		t.Errorf("adoption ran the hooks %v", hooks)
	}

	if r := u.ok(append(apply, "--set", "extra=false", "--set-string", "tag=2")...); !strings.Contains(r.output(), "shop is at revision 3.") {
		t.Errorf("the revision does not go on in %s", r)
	}
	if data := u.tool("kubectl", "get", "configmap/page-0", "-o", "jsonpath={.data}"); strings.Contains(data, "extra") || !strings.Contains(data, `"tag":"2"`) {
		t.Errorf("after the upgrade the page holds %s", data)
	}
}

func TestAMigrationHookIsCreatedOnceWhereverAnUpgradeIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	apply := func(tag int) []string {
		return []string{"apply", "-s", "shop", "-f", shopChart(t), "--set", "pages=8", "--set-string", fmt.Sprint("tag=", tag), "--parallel", "1", "-y"}
	}
	u.ok(apply(0)...)

	// Each Job is seen after a write has landed, and before reckon can know it.
	var tagOf sync.Map
	look := func() {
		if job, err := u.cluster.Client.BatchV1().Jobs(u.namespace).Get(t.Context(), "migrate", metav1.GetOptions{}); err == nil {
			tagOf.Store(job.UID, job.Labels["tag"])
		}
	}

	// An even point is before a write reaches the server, and an odd one just after.
	points := []int{0, 1, 3, 9}
	if testenv.Soak() {
		points = points[:0]
		for point := range 20 {
			points = append(points, point)
		}
	}
	want := map[string]int{}
	for i, point := range points {
		var writes atomic.Int64
		started := make(chan *process, 1)
		u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
			switch {
			case !r.IsWrite():
				return testcluster.Fault{}
			case writes.Add(1) != int64(point/2+1):
				return testcluster.Fault{After: look}
			case point%2 == 0:
				(<-started).kill()
				return testcluster.Fault{Status: http.StatusBadGateway}
			}
			return testcluster.Fault{After: func() { look(); (<-started).kill() }}
		})
		p := u.start(apply(i + 1)...)
		started <- p
		if r := p.wait(); len(started) != 0 {
			t.Fatalf("the run ended before point %d: %s", point, r)
		}
		u.proxy.Drain()
		u.ok(apply(i + 1)...)
		want[fmt.Sprint(i+1)] = 1
	}
	u.ok(append(apply(len(points)), "--dry-run", "--exit-code")...)

	created := map[string]int{}
	for _, tag := range tagOf.Range {
		created[fmt.Sprint(tag)]++
	}
	if !maps.Equal(created, want) {
		t.Errorf("the Jobs created, by upgrade, are %v", created)
	}
}
