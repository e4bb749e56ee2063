package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/internal/settings"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

func TestWhatAResourceNeeds(t *testing.T) {
	const (
		absent, present = runtimes.Absent, runtimes.Present
		same, differs   = runtimes.None, runtimes.Write
	)
	port := func(it *Item) {
		it.Settings = []settings.Change{{Shown: resource.FieldChange{Path: "providerMeta.port"}}}
	}
	for _, c := range []struct {
		object, input string
		presence      runtimes.Presence
		verdict       runtimes.Action
		adjust        func(*Item)
		want          string
	}{
		{"", "a", absent, same, nil, "create"},
		{"a", "a", absent, same, nil, "create: it was deleted outside reckon"},
		{"a", "a", present, same, nil, "unchanged"},
		{"a", "a", present, differs, nil, "update"},
		{"a", "a", present, runtimes.Replace, nil, "replace"},
		{"a", "a", runtimes.Terminating, same, nil, "replace: it is being deleted"},
		{"a tainted", "a", present, same, nil, "replace: it is tainted"},
		{"a unready", "a", present, same, nil, "wait"},
		{"", "a", runtimes.Foreign, differs, nil, "adopt"},
		{"", "a", runtimes.Foreign, runtimes.Replace, nil, "replace"},
		{"a", "b formerly=a", present, same, nil, "record: renamed from a"},
		{"a", "a protected", present, same, nil, "record: now protected"},
		{"a protected", "a", present, differs, nil, "update: no longer protected"},
		{"a retained", "a", present, runtimes.Replace, nil, "replace: no longer retained on delete"},
		{"a", "a excluded", present, differs, nil, "unchanged"},
		{"a", "a", present, same, port, "record: its settings changed (providerMeta.port)"},
		{"a", "a", absent, same, port, "create: its settings changed (providerMeta.port); the old one is left where it was made"},
		{"a", "a", present, same, func(it *Item) { it.Forced = true }, "replace: asked for with --replace"},
		{"a", "a", present, differs, func(it *Item) { it.Want.Rules.Replace = resource.ReplaceOnChange }, "replace"},
		{"a", "a", present, differs, func(it *Item) { it.Want.Rules.SkipUpdate = true }, "unchanged: it differs, and is not updated, by its policy"},
		{"", "a", absent, same, func(it *Item) { it.Want.Rules.SkipCreate = true }, "unchanged: not created, by its policy"},
	} {
		it := matched(t, stateOf(t, list(c.object)...), c.input)[0]
		it.Probed = true
		it.Observed.Presence = c.presence
		it.UpdateVerdict.Action = c.verdict
		if it.Exists() {
			it.Existing = &runtimes.Instance{}
		}
		if c.adjust != nil {
			c.adjust(it)
		}
		Decide(it, Choices{})
		if got := strings.TrimSuffix(fmt.Sprintf("%s: %s", it.Action, it.Note), ": "); got != c.want {
			t.Errorf("%q wanted as %q: got %q, want %q", c.object, c.input, got, c.want)
		}
	}
}

func TestAnObjectKeepsItsOldEdgesUntilItIsReady(t *testing.T) {
	state := stateOf(t, "old", "new", "web needs=old")
	it := matched(t, state, "web needs=new update")[0]
	needs := func(o resource.Object) (keys []resource.Key) {
		for _, edge := range Updated(o)[0].Object.Edges {
			keys = append(keys, edge.Key)
		}
		return keys
	}
	expect := func(when string, o resource.Object, want ...resource.Key) {
		t.Helper()
		if got := needs(o); !slices.Equal(got, want) {
			t.Errorf("%s it needs %q, not %q", when, got, want)
		}
	}
	written := Intended(state, it, it.Object, nil)
	expect("once it is ready", written, "new")
	written.Status = resource.Unready
	expect("while it rolls out", written, "new", "old")

	it.Action = plan.Wait
	expect("in the next run", Intended(state, it, written, nil), "new", "old")
	it.Observed.Status = resource.Ready
	expect("once a later run finds it ready", Intended(state, it, written, nil), "new")
}
