package workspace_test

import (
	"testing"

	"github.com/reckon/reckon/engine"
)

func TestARefreshThatWasPlannedWithoutTheLockIsRecordedUnlessARunCameFirst(t *testing.T) {
	r := newRig(t)
	r.deploy("shop", release("one"))
	r.write("release.txt", "edited")
	overtaken := r.open("shop", reading)
	p, err := overtaken.PlanRefresh(t.Context(), engine.Options{})
	must(t, err)
	r.deploy("shop", release("two"))
	_, err = overtaken.RecordRefresh(t.Context(), p)
	expectError(t, err, engine.ErrStale)
	must(t, overtaken.Close())

	r.write("release.txt", "edited again")
	stack := r.open("shop", reading)
	p, err = stack.PlanRefresh(t.Context(), engine.Options{})
	must(t, err)
	result, err := stack.RecordRefresh(t.Context(), p)
	must(t, err)
	must(t, stack.Close())
	drift, err := r.open("shop", reading).Drift(t.Context())
	must(t, err)
	if result.Run != 3 || len(drift) != 1 || drift[0].Key != "release" || drift[0].Run != 3 {
		t.Errorf("run %d recorded %+v", result.Run, drift)
	}
	r.expectFile("release.txt", "edited again")
}

func TestNoOtherPlanIsRecordedAsARefresh(t *testing.T) {
	r := newRig(t)
	r.deploy("shop", release("one"))
	stack := r.open("shop", reading)
	p, err := stack.PlanDestroy(t.Context(), engine.Options{})
	must(t, err)
	if _, err := stack.RecordRefresh(t.Context(), p); err == nil {
		t.Error("a destroy was carried out")
	}
	r.expectFile("release.txt", "one")
}
