package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

func TestARollbackOnFailureDeletesWhatIsPreciousOnlyIfAllowed(t *testing.T) {
	for allowed, calls := range map[bool]string{false: "[create disk]", true: "[create disk delete disk]"} {
		r := newRig(t)
		r.expect("create app", res("app", ""))
		r.before = failing("create job")
		_, err := r.run(engine.Options{RollbackOnFailure: true, AllowDelete: allowed},
			res("app", ""), with(res("disk", ""), resource.Rules{Precious: true}), res("job", "", "disk"))
		if !errors.Is(err, engine.ErrFailed) || fmt.Sprint(r.calls) != calls {
			t.Errorf("with AllowDelete %v, made the calls %q: %v", allowed, r.calls, err)
		}
		if !allowed {
			wantError(t, err, "can lose data (delete disk)")
			explained := refusal.Explain(err)
			if !errors.Is(err, engine.ErrPartlyUndone) || !strings.HasSuffix(explained, "(delete disk); review it with 'reckon rollback 1'") {
				t.Errorf("got %s", explained)
			}
		}
	}
}

// shared is a memory in which someone else has made "theirs".
type shared struct{ *memory }

func (s shared) Observe(ctx context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	answers, err := s.memory.Observe(ctx, probes)
	for i, p := range probes {
		if p.Key == "theirs" && p.Why == runtimes.Wanted {
			answers[i].Presence = runtimes.Foreign
		}
	}
	return answers, err
}

func TestARollbackOnFailureDoesNotDeleteWhatTheFailedRunAdopted(t *testing.T) {
	r := newRig(t)
	r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return shared{m} }
	r.expect("create app", res("app", ""))
	r.before = failing("create job")
	theirs := spec.Resource{ID: "theirs", Runtime: "memory", Inputs: resource.Body{"size": 1}}
	_, err := r.run(engine.Options{RollbackOnFailure: true, Adopt: true}, res("app", ""), theirs, res("job", "", "theirs"))
	wantError(t, err, "rolled the stack back to run 1")
	if fmt.Sprint(r.calls) != "[update theirs]" {
		t.Errorf("made the calls %q", r.calls)
	}
	// It has been let go of, so the earlier input does not prune it either.
	r.expect("", res("app", ""))
}

func TestASavedPlanAppliedAgainFinishesItsRollback(t *testing.T) {
	r := newRig(t)
	r.expect("create app", res("app", ""))
	p, err := r.open().Plan(t.Context(), &spec.Input{Resources: []spec.Resource{res("app", ""), res("new", ""), res("job", "", "new")}}, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	file, err := p.Save()
	if err != nil {
		t.Fatal(err)
	}
	apply := func(ctx context.Context) error {
		stack := r.open()
		p, err := stack.LoadPlan(ctx, file, engine.Options{RollbackOnFailure: true})
		if err == nil {
			_, err = stack.Apply(ctx, p)
		}
		return err
	}
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	r.before = func(call string) error {
		if call == "delete new" {
			kill()
			return ctx.Err()
		}
		return failing("create job")(call)
	}
	wantError(t, apply(ctx), "did not succeed either")
	r.before = nil
	if wantError(t, apply(t.Context()), "finished rolling it back to run 1"); len(r.objects) != 1 {
		t.Errorf("%d objects are left", len(r.objects))
	}
}
