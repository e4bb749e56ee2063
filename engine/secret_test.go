package engine_test

import (
	"bytes"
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

const password = "hunter22"

// preparing is a memory that prepares its drafts with a function.
type preparing struct {
	*memory
	prepare func(*runtimes.Draft) error
}

func (p preparing) Prepare(_ context.Context, drafts []*runtimes.Draft) (err error) {
	for _, d := range drafts {
		err = errors.Join(err, p.prepare(d))
	}
	return err
}

func holdingSecret(id string) spec.Resource {
	r := res(id, "")
	r.Inputs["password"] = resource.NewSecret(password)
	return r
}

func TestAWarningIsMaskedEvenIfItCameBeforeItsSecretWasMarked(t *testing.T) {
	r := newRig(t)
	r.wrap = func(m *memory, env runtimes.Env) runtimes.Runtime {
		return preparing{m, func(d *runtimes.Draft) error {
			env.Warn(d.Key, "the runtime finds "+password+" weak")
			d.Inputs = holdingSecret("a").Inputs
			return nil
		}}
	}
	input := &spec.Input{Resources: []spec.Resource{res("a", "")}, Warnings: []spec.Problem{{Message: "the loader finds " + password + " weak"}}}
	p, err := r.open().Plan(t.Context(), input, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(p.Warnings); strings.Count(got, "finds (secret) weak") != 2 {
		t.Errorf("the warnings are %s", got)
	}
}

func TestAProblemIsMaskedEvenIfItIsNotListed(t *testing.T) {
	r := newRig(t)
	r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime {
		return preparing{m, func(d *runtimes.Draft) error {
			d.Problem = fmt.Errorf("has %v", resource.Reveal(d.Inputs["password"]))
			return nil
		}}
	}
	_, err := r.run(engine.Options{}, append(wide(500), holdingSecret("last"))...)
	if problems, _ := errors.AsType[spec.Problems](err); len(problems) != 501 || problems[500].Message != "has (secret)" {
		t.Errorf("the problems end with %v", problems[max(len(problems)-1, 0):])
	}
}

func TestAMaskedErrorKeepsItsKind(t *testing.T) {
	r := newRig(t)
	r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime {
		return preparing{m, func(*runtimes.Draft) error { return fmt.Errorf("log in with %s: %w", password, context.Canceled) }}
	}
	_, err := r.run(engine.Options{}, holdingSecret("a"))
	if wantError(t, err, "log in with (secret)"); !errors.Is(err, context.Canceled) || errors.Unwrap(err) != nil {
		t.Errorf("got %#v", err)
	}
}

// hoarding is a memory whose objects show the password for ever.
type hoarding struct{ *memory }

func (h hoarding) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	live, err := h.memory.Apply(ctx, c)
	live.Outputs = resource.Body{"url": "db://" + password, "round": c.New.Inputs["round"]}
	return live, err
}

func TestASecretThatATargetKeepsStaysSealedAfterTheInputDropsIt(t *testing.T) {
	r := newRig(t)
	r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return hoarding{m} }
	r.expect("create a", holdingSecret("a"))
	for round := range 3 {
		a := res("a", "")
		a.Inputs["round"] = round
		r.expect("update a", a)
	}
	for f := range r.log.Read(t.Context(), 0) {
		if bytes.Contains(f.Data, []byte(password)) {
			t.Errorf("entry %d has it in clear", f.Seq)
		}
	}
}
