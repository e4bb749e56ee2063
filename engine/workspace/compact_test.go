package workspace_test

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

func before(run int) workspace.CompactOptions {
	return workspace.CompactOptions{Before: snapshot.Point{Run: run}, NoRelay: true}
}

// compact plans and makes a compaction of the stack shop.
func (r *rig) compact(options workspace.CompactOptions) error {
	stack := r.open("shop", writing)
	defer stack.Close()
	c, err := stack.PlanCompaction(r.t.Context(), options)
	if err != nil {
		return err
	}
	_, err = stack.Compact(r.t.Context(), c)
	return err
}

func (r *rig) expectFirstRun(want int) {
	r.t.Helper()
	j, err := r.workspace().Journal(r.t.Context(), "shop")
	must(r.t, err)
	defer j.Close()
	history, err := j.History(r.t.Context())
	must(r.t, err)
	if first, _ := history.Span(); first != want {
		r.t.Fatalf("the history starts at run %d, want %d", first, want)
	}
}

func TestCompactionKeepsWhatARollbackNeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.deploy("shop", release("one"))
	stack := r.open("shop", writing)
	expectError(t, r.apply(stack, failing), engine.ErrFailed)
	expectError(t, r.apply(stack, failing), engine.ErrFailed)
	must(t, stack.Close())

	if needed := refusal[*workspace.LastGoodRunError](t, r.compact(before(3))); needed.Run != 1 {
		t.Errorf("run %d is said to be needed", needed.Run)
	}
	r.expectFirstRun(1)
	must(t, r.compact(before(2)))
	r.expectFirstRun(2)
	must(t, r.compact(before(2)))
	r.expectFirstRun(2)
}

func TestCompactionFirstStoresTheEventsAndTheArchive(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.deploy("shop", release("one"), release("two"))
	options := workspace.CompactOptions{Before: snapshot.Point{Run: 2}}
	expectError(t, r.compact(options), workspace.ErrEventsAtRisk)

	server := testnats.Start(t)
	r.options.Events.URL = server.URL
	options.Archive = r.write("taken.reckon", "another file")
	if err := r.compact(options); err == nil {
		t.Fatal("a compaction whose archive could not be written succeeded")
	}
	r.expectFirstRun(1)
	r.expectFile("taken.reckon", "another file")

	options.Archive = filepath.Join(r.dir, "shop.reckon")
	must(t, r.compact(options))
	r.expectFirstRun(2)
	report, err := openArchive(t, options.Archive).Verify(t.Context(), journal.Hash{})
	if err != nil || report.First != 1 || report.Runs != 2 {
		t.Errorf("the archive holds %+v (%v)", report, err)
	}
	var first uint64
	for e, err := range events.Subscribe(t.Context(), testnats.Connect(t, server.URL), events.Subscription{StopAtEnd: true}) {
		must(t, err)
		first = cmp.Or(first, e.Seq)
	}
	if first != 1 {
		t.Errorf("the stored events start at entry %d", first)
	}
}

func TestNothingIsDroppedWhileTheEventServerIsDown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.deploy("shop", release("one"), release("two"))
	server := testnats.Start(t)
	server.Stop()
	r.options.Events.URL = server.URL
	err := r.compact(workspace.CompactOptions{Before: snapshot.Point{Run: 2}})
	if err == nil || !strings.Contains(err.Error(), "its events may not all be stored") {
		t.Errorf("the compaction gave %v", err)
	}
	r.expectFirstRun(1)
}

func TestACompactionThatWasPlannedOnAForkIsRefused(t *testing.T) {
	t.Parallel()
	ours := newRig(t)
	ours.deploy("shop", release("one"))
	theirs := newRig(t)
	theirs.dir = ours.dir
	theirs.options.Key = ours.options.Key
	j, err := ours.workspace().Journal(t.Context(), "shop")
	must(t, err)
	_, _, err = theirs.workspace().Restore(t.Context(), "shop", j)
	must(t, errors.Join(err, j.Close()))
	ours.deploy("shop", release("two"), release("three"))
	theirs.deploy("shop", release("deux"), release("trois"), release("quatre"), release("cinq"))

	// The fork's base is in the middle of our journal, at about its end, or beyond it.
	fork := theirs.open("shop", writing)
	stack := ours.open("shop", writing)
	for _, run := range []int{3, 4, 5} {
		c, err := fork.PlanCompaction(t.Context(), before(run))
		must(t, err)
		_, err = stack.Compact(t.Context(), c)
		expectError(t, err, engine.ErrForeignBase)
	}
	ours.expectFirstRun(1)
}
