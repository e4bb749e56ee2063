package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

func following(r spec.Resource, ids ...resource.Key) spec.Resource {
	r.Rules.ReplaceWith = ids
	return r
}

func TestAResourceIsReplacedWithAnother(t *testing.T) {
	r := newRig(t)
	seed, index := following(res("seed", ""), "db"), following(res("index", ""), "seed")
	r.expect("create index, create seed, create db", res("index", ""), res("seed", ""), res("db", "round"))
	r.expect("", index, seed, res("db", "round"))

	updated := res("db", "round")
	updated.Inputs["size"] = "large"
	r.expect("update db", index, seed, updated)
	r.expect("delete index, delete seed, delete db, create db, create seed, create index", index, seed, res("db", "square"))

	renamed := res("store", "square")
	renamed.Formerly = []string{"db"}
	r.expect("", index, following(res("seed", ""), "store"), renamed)

	maps.DeleteFunc(r.objects, func(_ string, inputs resource.Body) bool { return inputs["shape"] == "square" })
	r.expect("create store, delete seed, create seed", res("index", ""), following(res("seed", ""), "store"), renamed)
}

func TestAReplacementStaysDueWhenTheRunEndsBeforeIt(t *testing.T) {
	createFirst := resource.Rules{CreateFirst: true}
	seed := following(with(res("seed", ""), createFirst), "db")
	for name, first := range map[string]spec.Resource{"with an old rule": seed, "with a new rule": res("seed", "")} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.expect("create db, create seed", res("db", "round"), first)
			r.before = func(call string) error {
				if call == "create seed" {
					return runtimes.Refused(errors.New("not now"))
				}
				return nil
			}
			_, err := r.run(engine.Options{}, res("db", "square"), seed)
			wantError(t, err, "not now")
			r.before = nil
			r.expect("create seed, delete seed", res("db", "square"), seed)
			r.expect("", res("db", "square"), seed)
		})
	}
}

func TestARuleToReplaceWithIsChecked(t *testing.T) {
	readOnly := resource.Rules{ReadOnly: true}
	for want, input := range map[string][]spec.Resource{
		`with "bd", which is not declared`: {res("db", ""), following(res("a", ""), "bd")},
		"with db, which is only read":      {with(res("db", ""), readOnly), following(res("a", ""), "db")},
		"since it is only read":            {res("db", ""), following(with(res("a", ""), readOnly), "db")},
		"and reckon/skip-replace":          {res("db", ""), following(with(res("a", ""), resource.Rules{SkipReplace: true}), "db")},
		"is in a dependency cycle":         {following(res("a", ""), "a")},
	} {
		_, err := newRig(t).run(engine.Options{}, input...)
		wantError(t, err, want)
	}
}

func TestAProtectedResourceIsNotReplacedWithAnother(t *testing.T) {
	r := newRig(t)
	seed := following(with(res("seed", ""), resource.Rules{Protect: true}), "db")
	r.expect("create db, create seed", res("db", "round"), seed)
	_, err := r.run(engine.Options{}, res("db", "square"), seed)
	wantError(t, err, "seed: is protected")
}

func TestTheStoredSampleOfTheRuleToReplaceWithOpens(t *testing.T) {
	const sample = "testdata/replace-with.plan"
	seed := following(res("seed", ""), "db")
	if *writeSamples {
		p := must(sampleRig(t).open().Plan(t.Context(), &spec.Input{Resources: []spec.Resource{res("db", "round"), seed}}, engine.Options{}))
		if err := os.WriteFile(sample, must(p.Save()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r := sampleRig(t)
	r.applySaved(must(os.ReadFile(sample)), "create db, create seed")
	state := r.open().State()
	o, _ := state.Current("seed")
	if format := must(state.MarshalBinary())[0]; format != 3 || fmt.Sprint(o.Rules.ReplaceWith) != "[db]" {
		t.Errorf("the state has format %d, and seed has the rules %+v", format, o.Rules)
	}
}

// nesting is a memory in which a delete takes along each object whose shape is a path
// that starts with the deleted one's key.
type nesting struct{ *memory }

func (n nesting) Delete(_ context.Context, o runtimes.Instance) error {
	return n.call("delete", o.Key, func() {
		maps.DeleteFunc(n.objects, func(stamp string, inputs resource.Body) bool {
			return stamp == o.Stamp || strings.HasPrefix(fmt.Sprint(inputs["shape"]), string(o.Key)+"/")
		})
	})
}

func newNestingRig(t *testing.T) *rig {
	r := newRig(t)
	r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return nesting{m} }
	return r
}

func TestWhatVanishesWithAReplacedObjectIsMadeAnewInTheSameRun(t *testing.T) {
	schema, table, beside := res("schema", "db/s", "db"), res("table", "db/s/t", "schema"), res("beside", "", "db")
	for _, options := range []engine.Options{{}, {NoRefresh: true}} {
		r := newNestingRig(t)
		r.expect("create db, create schema, create beside, create table", res("db", "round"), schema, table, beside)
		result, err := r.run(options, res("db", "square"), schema, table, beside)
		if err != nil || fmt.Sprint(r.calls) != "[delete db create db create schema create table]" || result.Counts.Unchanged != 1 {
			t.Errorf("made the calls %q, with the counts %+v: %v", r.calls, result.Counts, err)
		}
	}
}

func TestWhatVanishesWithAnOldObjectThatIsDeletedLastIsMadeAnew(t *testing.T) {
	r := newNestingRig(t)
	schema := res("schema", "db/s", "db")
	r.expect("create db, create schema", res("db", "round"), schema)
	r.expect("create db, delete db, create schema", with(res("db", "square"), resource.Rules{CreateFirst: true}), schema)
}
