package workspace_test

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func TestARollbackWithNoRunGoesToTheInputBeforeThisOne(t *testing.T) {
	t.Parallel()
	// Each step is the release to apply, or else what its name says.
	for history, want := range map[string]int{
		"a":                         0,
		"a a":                       0,
		"fail a":                    0,
		"a b":                       1,
		"a a b b":                   2,
		"a b a":                     2,
		"a b fail":                  2,
		"a b fail b":                1,
		"a b destroy":               2,
		"a destroy b":               1,
		"a b rollback":              2,
		"a b c half-rollback":       2,
		"a b rotate-keys c destroy": 4,
	} {
		t.Run(history, func(t *testing.T) {
			r := newRig(t)
			stack := r.open("shop", creating)
			for step := range strings.FieldsSeq(history) {
				r.play(stack, step)
			}
			p, err := stack.PlanRollback(t.Context(), 0, engine.Options{})
			if want == 0 {
				expectError(t, err, workspace.ErrNoEarlierInput)
				return
			}
			must(t, err)
			if p.Restores != want {
				t.Errorf("it goes back to run %d, want %d", p.Restores, want)
			}
		})
	}
}

func TestAskingAgainFinishesARollbackToANamedRun(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.deploy("shop", release("a"), release("b"), release("c"))
	stack := r.open("shop", writing)
	r.rollBackPartly(stack, 1)
	r.play(stack, "rollback")
	r.expectFile("release.txt", "a")
}

func (r *rig) play(stack *workspace.Stack, step string) {
	r.t.Helper()
	ctx := r.t.Context()
	apply := func(p *engine.Plan, err error) {
		must(r.t, err)
		_, err = stack.Apply(ctx, p)
		must(r.t, err)
	}
	switch step {
	case "fail":
		expectError(r.t, r.apply(stack, failing), engine.ErrFailed)
	case "destroy":
		apply(stack.PlanDestroy(ctx, engine.Options{}))
	case "rollback":
		apply(stack.PlanRollback(ctx, 0, engine.Options{}))
	case "half-rollback":
		r.rollBackPartly(stack, 0)
	case "rotate-keys":
		_, err := stack.ChangeKeys(ctx, workspace.KeyChange{Rotate: true})
		must(r.t, err)
	default:
		must(r.t, r.apply(stack, release(step)))
	}
}

// rollBackPartly begins a rollback that is told to stop before its first step.
func (r *rig) rollBackPartly(stack *workspace.Stack, run int) {
	r.t.Helper()
	stop := make(chan struct{})
	p, err := stack.PlanRollback(r.t.Context(), run, engine.Options{Stop: stop})
	must(r.t, err)
	close(stop)
	_, err = stack.Apply(r.t.Context(), p)
	expectError(r.t, err, engine.ErrCancelled)
}
