package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// fleet is an input for the tests that break runs: the revision of each object,
// by name. What a name starts with decides the object's kind.
type fleet map[string]string

// fleetKinds has each kind's document, to be filled in with a name and a revision.
var fleetKinds = map[string]string{
	"map": `{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {fleet: x}}, data: {revision: %q}}`,
	// A new revision replaces it.
	"fixed": `{apiVersion: v1, kind: ConfigMap, immutable: true, metadata: {name: %s, labels: {fleet: x},
  annotations: {kapp.k14s.io/update-strategy: fallback-on-replace}}, data: {revision: %q}}`,
	// The revision is the image's tag, so it can name a behavior of the kubelet stand-in.
	"job": `{apiVersion: batch/v1, kind: Job, metadata: {name: %s},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "job:%s"}]}}}}`,
	"web": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: "web:%[2]s"}]}}}}`,
	"file": `{resources: [{id: %[1]s, type: Local, attributes: {kind: File, path: out/%[1]s, content: %[2]q}}]}`,
}

// fleetOf returns the objects of one kind numbered from first up to but not including end.
func fleetOf(kind string, first, end int, revision string) fleet {
	f := fleet{}
	for i := first; i < end; i++ {
		f[fmt.Sprintf("%s-%d", kind, i)] = revision
	}
	return f
}

func (f fleet) and(other fleet) fleet {
	both := maps.Clone(f)
	maps.Copy(both, other)
	return both
}

func (f fleet) manifests() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f)) {
		kind, _, _ := strings.Cut(name, "-")
		fmt.Fprintf(&b, "---\n"+fleetKinds[kind]+"\n", name, f[name])
	}
	return b.String()
}

// fleetStack is the stack of every fleet, unless a test sets RECKON_STACK again.
const fleetStack = "fleet"

// newFleetUser returns a user with a cluster, whose commands need no -s.
func newFleetUser(tb testing.TB) *user {
	tb.Helper()
	u := newUser(tb).withCluster()
	u.setenv("RECKON_STACK", fleetStack)
	return u
}

// towards saves a fleet as the input and returns the command that converges on
// it. For an empty fleet, that is destroy.
func (u *user) towards(f fleet, flags ...string) []string {
	if len(f) == 0 {
		return append([]string{"destroy", "-y"}, flags...)
	}
	u.write("fleet.yaml", f.manifests())
	return append([]string{"apply", "-y", "-f", "fleet.yaml"}, flags...)
}

// liveFleet returns what exists, and the UID of each object in the cluster. It does not ask reckon.
func (u *user) liveFleet() (fleet, map[string]types.UID) {
	u.t.Helper()
	ctx, client := u.t.Context(), u.cluster.Client
	live, uids := fleet{}, map[string]types.UID{}
	found := func(object metav1.ObjectMeta, revision string) {
		live[object.Name], uids[object.Name] = revision[strings.Index(revision, ":")+1:], object.UID
	}
	configMaps, err := client.CoreV1().ConfigMaps(u.namespace).List(ctx, metav1.ListOptions{LabelSelector: "fleet"})
	u.check(err)
	for _, item := range configMaps.Items {
		found(item.ObjectMeta, item.Data["revision"])
	}
	jobs, err := client.BatchV1().Jobs(u.namespace).List(ctx, metav1.ListOptions{})
	u.check(err)
	for _, item := range jobs.Items {
		found(item.ObjectMeta, item.Spec.Template.Spec.Containers[0].Image)
	}
	deployments, err := client.AppsV1().Deployments(u.namespace).List(ctx, metav1.ListOptions{})
	u.check(err)
	for _, item := range deployments.Items {
		found(item.ObjectMeta, item.Spec.Template.Spec.Containers[0].Image)
	}
	files, _ := os.ReadDir(filepath.Join(u.dir, "out")) // absent until there is a file
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(u.dir, "out", file.Name()))
		u.check(err)
		live[file.Name()] = string(content)
	}
	return live, uids
}

// converge runs reckon towards a fleet. Exactly that fleet must then exist, with
// no object made again that was as wanted already, and no step left pending.
func (u *user) converge(want fleet, flags ...string) result {
	u.t.Helper()
	before, uidsBefore := u.liveFleet()
	r := u.ok(u.towards(want, flags...)...)
	after, uidsAfter := u.liveFleet()
	for name := range after.and(want) {
		switch {
		case after[name] != want[name]:
			u.t.Errorf("%s has revision %q, want %q", name, after[name], want[name])
		case before[name] == want[name] && uidsBefore[name] != uidsAfter[name]:
			u.t.Errorf("%s was made again", name)
		}
	}
	if pending := u.replayed().Pending(); len(pending) > 0 {
		u.t.Errorf("%d steps are pending, such as %+v", len(pending), pending[0].Step)
	}
	if u.t.Failed() {
		u.t.Fatalf("after %s", r)
	}
	return r
}

// settled checks that the journal verifies, and that the last input has nothing left to do.
func (u *user) settled(want fleet, flags ...string) {
	u.t.Helper()
	u.ok("verify")
	if len(want) > 0 {
		u.ok(append([]string{"plan", "--exit-code", "-f", "fleet.yaml"}, flags...)...)
	} else if left := u.replayed().Objects(); len(left) > 0 {
		u.t.Fatalf("the state still holds %d objects, such as %s", len(left), left[0].Key)
	}
}

func (u *user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

// readStack opens the user's stack of $RECKON_STACK for the length of a call.
func (u *user) readStack(read func(*store.Stack)) {
	u.t.Helper()
	place, err := store.Open(store.Options{State: filepath.Join(u.home, "state")})
	u.check(err)
	defer place.Close()
	var name string
	for _, variable := range u.env {
		if value, ok := strings.CutPrefix(variable, "RECKON_STACK="); ok {
			name = value
		}
	}
	stack, err := place.Read(u.t.Context(), name)
	u.check(err)
	defer stack.Close()
	read(stack)
}

// replayed returns the state that the whole journal folds to.
func (u *user) replayed() (state *snapshot.State) {
	u.t.Helper()
	u.readStack(func(stack *store.Stack) {
		var err error
		state, err = snapshot.Load(u.t.Context(), stack.Log, nil)
		u.check(err)
	})
	return state
}

// journaled returns every entry of the journal.
func (u *user) journaled() (entries []journal.Entry) {
	u.t.Helper()
	u.readStack(func(stack *store.Stack) {
		for entry, err := range journal.Entries(u.t.Context(), stack.Log, journal.Position{}) {
			u.check(err)
			entries = append(entries, entry)
		}
	})
	return entries
}
