package e2e

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal"
)

// Helm's own record from before the adoption is left standing, as it is when nobody retires it.
func TestAHandBackIsFinishedWhereverItIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	u.tool("helm", "install", "shop", shopChart(t), "--server-side=false")
	u.ok("apply", "-s", "shop", "-f", shopChart(t), "--set-string", "tag=2", "--adopt", "-y")
	live := func() string {
		return u.tool("kubectl", "get", "deployment/web", "secret/token", "-o", "jsonpath={.items[*].metadata.uid} {.items[0].spec} {.items[1].data}")
	}
	before := live()

	// Each try dies at its first write, which lands, until one has nothing left to write.
	handBack := []string{"forget", "-s", "shop", "--all", "--to", "helm", "-y"}
	kills := 0
	for u.startDoomed(killPoint{anyWrite, 1, true}, handBack...).wait().code != 0 {
		u.reconnect()
		kills++
		if kills > 20 {
			t.Fatalf("it never ends: %s", u.run(handBack...))
		}
	}
	u.reconnect()
	if kills < 4 {
		t.Errorf("it was killed only %d times", kills)
	}
	u.ok(handBack...)

	statuses := u.tool("kubectl", "get", "secrets", "-l", "owner=helm", "-o", "jsonpath={.items[*].metadata.labels.status}")
	if statuses != "superseded deployed" {
		t.Errorf("Helm's revisions are %q", statuses)
	}
	if hooks := u.tool("helm", "get", "hooks", "shop"); !strings.Contains(hooks, "migrate") {
		t.Errorf("Helm has the hooks %q", hooks)
	}
	u.tool("helm", "upgrade", "shop", shopChart(t), "--reuse-values")
	if after := live(); after != before {
		t.Errorf("the hand-back and an upgrade changed\n%s\nto\n%s", before, after)
	}

	u.tool("helm", "upgrade", "shop", shopChart(t), "--set", "extra=false", "--set-string", "tag=3")
	page := u.tool("kubectl", "get", "configmap/page-0", "-o", "yaml", "--show-managed-fields")
	if strings.Contains(page, "extra") || strings.Contains(page, "reckon") || !strings.Contains(page, `tag: "3"`) {
		t.Errorf("after the upgrade the page is\n%s", page)
	}
	u.tool("helm", "uninstall", "shop")
	if left := u.tool("kubectl", "get", "deployment/web", "configmap/page-0", "--ignore-not-found"); left != "" {
		t.Errorf("uninstalling left %s", left)
	}
}

// A run's first entry drops the chart from the stack's input, before any object is forgotten.
func TestAHandBackThatIsKilledWhileForgettingIsFinished(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"--all", "--source=shop"} {
		u := newUser(t).withCluster()
		u.setenv("RECKON_STACK", "shop")
		u.ok("apply", "-f", shopChart(t), "-y")
		applied := len(u.journaled())
		u.ok("forget", scope, "--to", "helm", "-y")

		var frames []journal.Frame
		u.readStack(func(stack *store.Stack) {
			for frame, err := range stack.Log.Read(t.Context(), 0) {
				u.check(err)
				frames = append(frames, frame)
			}
		})
		for _, kept := range []int{applied + 1, len(frames) - 2} {
			state := u.stateWith("shop", frames[:kept])
			u.proxy.Reset()
			r := u.ok("forget", scope, "--to", "helm", "-y", "--state", state)
			if !strings.Contains(r.stdout, "Helm now has the release shop") || len(u.proxy.Writes()) > 0 {
				t.Errorf("%s, cut at entry %d, wrote %v: %s", scope, kept, u.proxy.Writes(), r)
			}
			if again := u.ok("forget", scope, "--state", state, "--dry-run"); !strings.Contains(again.stdout, "no resources") {
				t.Errorf("%s, cut at entry %d, left %s", scope, kept, again)
			}
		}
	}
}

// stateWith returns a new state, in which a stack's journal has the given frames.
func (u *user) stateWith(name string, frames []journal.Frame) string {
	u.t.Helper()
	state := u.t.TempDir()
	place, err := store.Open(store.Options{State: state})
	u.check(err)
	defer place.Close()
	stack, err := place.Write(u.t.Context(), name, store.WriteOptions{})
	u.check(err)
	defer stack.Close()
	u.check(stack.Log.Append(u.t.Context(), frames))
	return state
}
