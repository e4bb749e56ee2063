package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// stalled is a memory in which what is only read never turns up.
type stalled struct{ *memory }

func (s stalled) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	if c.New.Rules.ReadOnly {
		return runtimes.Live{Presence: runtimes.Present, Status: resource.Unready}, nil
	}
	return s.memory.Apply(ctx, c)
}

func (stalled) AwaitReady(context.Context, runtimes.Instance) (runtimes.Live, error) {
	return runtimes.Live{}, errors.New("nobody made it\nrecent events:\n  none")
}

func (stalled) AwaitGone(context.Context, runtimes.Instance) error { return nil }

func stalledRig(t *testing.T) *rig {
	t.Helper()
	r := newRig(t)
	r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return stalled{m} }
	return r
}

func readOnly(r spec.Resource) spec.Resource { return with(r, resource.Rules{ReadOnly: true}) }

func TestNoWaitAwaitsWhatIsOnlyReadIfAChangeDependsOnIt(t *testing.T) {
	theirs := readOnly(res("theirs", ""))
	for name, c := range map[string]struct {
		input   []spec.Resource
		awaited bool
	}{
		"nothing depends on it":          {[]spec.Resource{res("app", ""), theirs, res("new", "")}, false},
		"what depends on it is in place": {[]spec.Resource{res("app", "", "theirs"), theirs}, false},
		"another read depends on it":     {[]spec.Resource{res("app", ""), res("new", ""), readOnly(res("theirs", "", "new")), readOnly(res("next", "", "theirs"))}, false},
		"a create depends on it":         {[]spec.Resource{res("app", ""), theirs, res("new", "", "theirs")}, true},
	} {
		r := stalledRig(t)
		r.expect("create app", res("app", ""))
		if _, err := r.run(engine.Options{NoWait: true}, c.input...); strings.Contains(fmt.Sprint(err), "nobody made it") != c.awaited || !c.awaited && err != nil {
			t.Errorf("if %s, the run ends with %v", name, err)
		}
	}
}

func TestTheErrorOfARunHasTheFirstLineOfItsFailure(t *testing.T) {
	result, err := stalledRig(t).run(engine.Options{}, readOnly(res("theirs", "")))
	if fmt.Sprint(err) != "run 1 failed: theirs: nobody made it" || !strings.Contains(result.Error, "recent events") {
		t.Errorf("ended as %+v, %v", result, err)
	}
}

// doomed is a memory in which every object fails for good: "first" once "second" is being
// awaited, and "second" just as the run stops for that.
type doomed struct {
	stalled
	awaited chan struct{}
}

func (d doomed) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	live, err := d.memory.Apply(ctx, c)
	live.Status = resource.Unready
	return live, err
}

func (d doomed) AwaitReady(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	if o.Key == "second" {
		close(d.awaited)
		<-ctx.Done()
	} else {
		<-d.awaited
	}
	return runtimes.Live{Status: resource.Tainted}, errors.New("it has failed")
}

func TestAFailureForGoodIsRecordedThoughTheRunIsStopping(t *testing.T) {
	r := newRig(t)
	awaited := make(chan struct{})
	r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return doomed{stalled{m}, awaited} }
	_, err := r.run(engine.Options{}, res("first", ""), res("second", ""))
	wantError(t, err, "it has failed")

	stack := r.open()
	defer stack.Close()
	second, _ := stack.State().Current("second")
	if second.Status != resource.Tainted {
		t.Errorf("second is %s, want it tainted", second.Status)
	}
}
