package terraform_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

func TestAFailedWriteKeepsWhatItMade(t *testing.T) {
	b := openToy(t)
	old := b.create(b.box(resource.Body{"name": "old"}))
	for _, c := range []struct {
		change   runtimes.Change
		message  string
		presence runtimes.Presence
		status   resource.Status
	}{
		{runtimes.Change{New: b.box(resource.Body{"name": "a", "fault": "refuse"})}, "Refused", runtimes.Absent, ""},
		{runtimes.Change{New: b.box(resource.Body{"name": "b", "fault": "half"})}, "fault: Half made", runtimes.Present, resource.Tainted},
		{runtimes.Change{Old: &old, New: b.box(resource.Body{"name": "old", "fault": "refuse"})}, "Refused", runtimes.Present, ""},
	} {
		live, err := b.Apply(t.Context(), c.change)
		if wantError(t, err, c.message); !runtimes.IsRefused(err) || live.Presence != c.presence || live.Status != c.status {
			t.Errorf("%s: certain is %t, with presence %d and status %q", c.change.New.Key, runtimes.IsRefused(err), live.Presence, live.Status)
		}
	}
}

func TestACrashIsUncertainAndTheProviderIsStartedAgain(t *testing.T) {
	b := openToy(t)
	o := b.box(resource.Body{"name": "a", "fault": "crash"})
	_, err := b.Apply(t.Context(), runtimes.Change{New: o})
	if wantError(t, err, "the provider died", "panic: the toy broke"); runtimes.IsRefused(err) {
		t.Error("the failure is marked as certain")
	}
	for _, c := range []struct {
		rules resource.Rules
		want  runtimes.Presence
	}{
		{resource.Rules{}, runtimes.CannotTell},
		{resource.Rules{Repeatable: true}, runtimes.Absent},
		{resource.Rules{DeclaredID: "a"}, runtimes.Present},
		{resource.Rules{DeclaredID: "a", Repeatable: true}, runtimes.Present},
		{resource.Rules{DeclaredID: "a", Retain: true}, runtimes.Present},
		{resource.Rules{DeclaredID: "other"}, runtimes.Absent},
		{resource.Rules{DeclaredID: "calls", Retain: true}, runtimes.CannotTell}, // exists, under another name
		{resource.Rules{DeclaredID: "."}, runtimes.CannotTell},                   // cannot be read
	} {
		o.Rules = c.rules
		if live := b.look(o, runtimes.Begun); live.Presence != c.want {
			t.Errorf("with the id %q and repeatable %t, the presence is %d, want %d", c.rules.DeclaredID, c.rules.Repeatable, live.Presence, c.want)
		}
	}
	b.create(b.box(resource.Body{"name": "b"}))
	if n := len(b.calls("configure")); n != 2 {
		t.Errorf("the provider was started %d times, want 2", n)
	}
}

func TestOnlyKnownProvidersMakeNothingOutsideTheState(t *testing.T) {
	b := openToy(t)
	for provider, want := range map[string]runtimes.Presence{
		randomProvider: runtimes.Absent,
		"registry.opentofu.org/hashicorp/tls/4.3.0": runtimes.Absent,
		"example.test/hashicorp/random/3.9.0":       runtimes.CannotTell,
		localProvider:                               runtimes.CannotTell,
	} {
		if live := b.look(runtimes.Instance{Config: resource.Body{"provider": provider}}, runtimes.Begun); live.Presence != want {
			t.Errorf("%s: the presence is %d, want %d", provider, live.Presence, want)
		}
	}
}

func TestAnObjectWithTheDeclaredIDIsForeign(t *testing.T) {
	b := openToy(t)
	must(t, os.WriteFile(filepath.Join(b.dir, "a"), []byte("theirs"), 0o600))
	o := b.box(resource.Body{"name": "a"})
	o.Rules.DeclaredID = "a"
	if live := b.look(o, runtimes.Wanted); live.Presence != runtimes.Foreign || live.Outputs["content"] != "theirs" {
		t.Errorf("the presence is %d, with %v", live.Presence, live.Outputs)
	}
	o.Rules.DeclaredID = "."
	_, err := b.Observe(t.Context(), []runtimes.Probe{{Instance: o}})
	wantError(t, err, "Unreadable")
}

func TestACreateThatTimedOutIsFoundWhenItEnds(t *testing.T) {
	b := openToy(t)
	o := b.box(resource.Body{"name": "a", "fault": "wait"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := b.Apply(ctx, runtimes.Change{New: o})
		result <- err
	}()
	eventually(t, "the create starts", func() bool { return b.calls("create") != nil })
	cancel()
	if err := <-result; err == nil || runtimes.IsRefused(err) {
		t.Fatalf("the outcome is taken as certain: %v", err)
	}
	o.Rules.Repeatable = true
	if seen, err := b.Observe(ctx, []runtimes.Probe{{Instance: o, Why: runtimes.Begun}}); err != nil || seen[0].Presence != runtimes.CannotTell {
		t.Errorf("while the provider is at work, the answer is %v, %v", seen, err)
	}
	must(t, os.WriteFile(filepath.Join(b.dir, "a.go"), nil, 0o600))
	if live := b.look(o, runtimes.Begun); live.Presence != runtimes.Present || live.ID != "a" {
		t.Errorf("the presence is %d, with the id %q", live.Presence, live.ID)
	}
}
