package engine_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// services is an input whose sources, by name, each have a migration and an app with a tag.
type services map[string]string

func (s services) input(env *spec.Env) *spec.Input {
	input := &spec.Input{}
	migration := &resource.Hook{Moments: []resource.Moment{
		{Stage: resource.Pre, Occasion: resource.Install},
		{Stage: resource.Pre, Occasion: resource.Upgrade},
	}}
	for _, name := range []string{"db", "web"} {
		body := resource.Body{"tag": s[name]}
		if env != nil {
			release, _ := env.Release(name)
			body["revision"] = int64(release.Revision)
		}
		input.Resources = append(input.Resources,
			spec.Resource{ID: name + "-migrate", Runtime: "memory", Rules: resource.Rules{Source: name, Hook: migration}},
			spec.Resource{ID: name, Runtime: "memory", Inputs: body, Rules: resource.Rules{Source: name}})
	}
	return input
}

func (s services) Fingerprint(ctx context.Context) ([]byte, error) {
	return s.input(nil).Fingerprint(ctx)
}

func (s services) Load(_ context.Context, env spec.Env) (*spec.Input, error) {
	return s.input(&env), nil
}

// outlined is services with a fingerprint for each source, which the first release of
// reckon did not record.
type outlined struct{ services }

func (o outlined) Outline(context.Context) (outline spec.Outline, _ error) {
	for name, tag := range o.services {
		outline.Parts = append(outline.Parts, spec.Part{Name: name, Fingerprint: []byte(tag)})
	}
	return outline, nil
}

// deploys applies a source, and checks the creates and updates that it makes.
func (r *rig) deploys(source spec.Source, options engine.Options, want ...string) error {
	r.Helper()
	stack := r.open()
	r.calls = nil
	options.ContinueOnError = true
	p, err := stack.Plan(r.Context(), source, options)
	if err != nil {
		r.Fatal(err)
	}
	_, err = stack.Apply(r.Context(), p)
	got := slices.DeleteFunc(slices.Sorted(slices.Values(r.calls)), func(call string) bool { return strings.HasPrefix(call, "delete") })
	if !slices.Equal(got, want) {
		r.Fatalf("the calls were %q, want %q (%v)", got, want, err)
	}
	return err
}

func TestAStackWithNoRecordOfItsSourcesRunsOnlyTheHooksOfOneThatChanged(t *testing.T) {
	r := newRig(t)
	var all engine.Options
	err := errors.Join(
		r.deploys(services{"db": "1", "web": "1"}, all, "create db", "create db-migrate", "create web", "create web-migrate"),
		r.deploys(outlined{services{"db": "1", "web": "2"}}, all, "create web-migrate", "update web"),
		r.deploys(outlined{services{"db": "2", "web": "2"}}, all, "create db-migrate", "update db"),
		r.deploys(outlined{services{"db": "3", "web": "3"}}, engine.Options{Sources: []string{"web"}}, "create web-migrate", "update web"),
	)
	if err != nil {
		t.Fatal(err)
	}
}

func TestAHookRunsOnceForARevisionHoweverManyRolloutsThatTakes(t *testing.T) {
	r := newRig(t)
	var all engine.Options
	r.before = func(call string) error {
		if call == "create db" {
			return runtimes.Refused(errors.New("no room"))
		}
		return nil
	}
	first := r.deploys(outlined{services{"db": "1", "web": "1"}}, all, "create db-migrate", "create web", "create web-migrate")
	second := r.deploys(outlined{services{"db": "1", "web": "2"}}, all, "create web-migrate", "update web")
	if first == nil || second == nil {
		t.Fatal("a run succeeded without db")
	}
	// web was installed although its rollout failed, so its next revision was an upgrade.
	rollout, _ := r.open().State().Rollout()
	if got := rollout.Releases; got["web"].Occasion != resource.Upgrade || got["db"] != (resource.Release{Revision: 1, Occasion: resource.Install}) {
		t.Errorf("the releases are %v", got)
	}

	r.before = nil
	if err := r.deploys(outlined{services{"db": "1", "web": "3"}}, all, "create db", "create web-migrate", "update web"); err != nil {
		t.Fatal(err)
	}
}

// Whatever the order of edits, failures and chosen sources, a migration runs exactly
// once for each change of its own source that a run has covered.
func TestMigrationsFollowTheirOwnSourceThroughAnyHistory(t *testing.T) {
	names := []string{"db", "web"}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t)
		tags := services{"db": "0", "web": "0"}
		migrated := services{}
		for run := range 10 {
			if random.IntN(3) > 0 {
				tags[names[random.IntN(2)]] = strconv.Itoa(run + 1)
			}
			options := engine.Options{ContinueOnError: true}
			covered := names
			if random.IntN(2) == 0 {
				covered = []string{names[random.IntN(2)]}
				options.Sources = covered
			}
			failing := []string{"db", "web", "db-migrate", "web-migrate", "", "", ""}[random.IntN(7)]
			r.before = func(call string) error {
				if call == "create "+failing || call == "update "+failing {
					return runtimes.Refused(errors.New("no room"))
				}
				return nil
			}

			stack := r.open()
			r.calls = nil
			p, err := stack.Plan(t.Context(), outlined{tags}, options)
			if err != nil {
				t.Fatalf("seed %d, run %d: %v", seed, run+1, err)
			}
			_, _ = stack.Apply(t.Context(), p) // it fails where it was made to
			for _, name := range names {
				due := slices.Contains(covered, name) && migrated[name] != tags[name] && failing != name+"-migrate"
				if ran := slices.Contains(r.calls, "create "+name+"-migrate"); ran != due {
					t.Fatalf("seed %d, run %d of %v at %v: the calls were %q", seed, run+1, covered, tags, r.calls)
				}
				if due {
					migrated[name] = tags[name]
				}
			}
		}
	}
}

func TestASourceThatAFailedRunLeftBrokenKeepsTheStackFromConverging(t *testing.T) {
	r := newRig(t)
	input := outlined{services{"db": "lost", "web": "1"}}
	if err := r.deploys(input, engine.Options{}, "create db", "create db-migrate", "create web", "create web-migrate"); err != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(r.objects, func(_ string, body resource.Body) bool { return body["tag"] == "lost" })
	r.before = func(string) error { return runtimes.Refused(errors.New("no room")) }
	wantError(t, r.deploys(input, engine.Options{}), "no room")
	r.before = nil

	// Neither a new rollout nor the same one again may hide that db is missing.
	for _, step := range []struct {
		source    string
		calls     []string
		converged bool
	}{
		{"web", nil, false},
		{"web", nil, false},
		{"db", []string{"create db"}, true},
	} {
		if err := r.deploys(input, engine.Options{Sources: []string{step.source}}, step.calls...); err != nil {
			t.Fatal(err)
		}
		if _, converged := r.open().State().Rollout(); converged != step.converged {
			t.Fatalf("after an apply of %s, converged is %v", step.source, converged)
		}
	}
}

func inSource(source string, r spec.Resource) spec.Resource {
	return with(r, resource.Rules{Source: source})
}

func TestASourceIsNotAppliedAheadOfWhatItNeeds(t *testing.T) {
	r := newRig(t)
	_, err := r.run(engine.Options{Sources: []string{"web"}}, inSource("db", res("db", "1")), inSource("web", res("web", "1", "db")))
	wantError(t, err, "web needs db, which is not in the stack")
}

func TestARollbackOfOneSourceSparesWhatHasMovedIntoIt(t *testing.T) {
	r := newRig(t)
	db := inSource("db", res("db", "1"))
	web := inSource("web", res("web", "1"))
	r.expect("create data, create db, create web", inSource("db", res("data", "1")), db, web)
	past := r.open().State().Clone()
	r.expect("", inSource("web", res("data", "1")), db, web)

	_, err := r.open().PlanRollback(t.Context(), past, engine.Options{Sources: []string{"web"}})
	wantError(t, err, `data belonged to the source "db" in run 1`)
	p, err := r.open().PlanRollback(t.Context(), past, engine.Options{Sources: []string{"db", "web"}})
	if err != nil || p.Changes() {
		t.Fatalf("with both sources the plan is %+v: %v", p, err)
	}
}

func TestAnObjectThatStaysWithAnotherSourceGetsAWarning(t *testing.T) {
	r := newRig(t)
	r.expect("create data", inSource("db", res("data", "1")))
	moved := &spec.Input{Resources: []spec.Resource{inSource("web", res("data", "1"))}}
	p, err := r.open().Plan(t.Context(), moved, engine.Options{Sources: []string{"web"}})
	if err != nil || len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0].Message, `stays with the source "db"`) {
		t.Fatalf("the plan is %+v: %v", p, err)
	}
}

// regrouped is outlined with other rules, as a later version of a loader may give.
type regrouped struct{ outlined }

func (g regrouped) Load(_ context.Context, env spec.Env) (*spec.Input, error) {
	input := g.input(&env)
	for i := range input.Resources {
		rules := &input.Resources[i].Rules
		rules.Groups = []string{rules.Source}
	}
	return input, nil
}

func TestASourceIsTheSameAsBeforeItsInputWasRecorded(t *testing.T) {
	r := newRig(t)
	var all engine.Options
	first := r.deploys(services{"db": "1", "web": "1"}, all, "create db", "create db-migrate", "create web", "create web-migrate")
	past := r.open().State().Clone()
	second := r.deploys(regrouped{outlined{services{"db": "1", "web": "2"}}}, all, "create web-migrate", "update web")
	if err := errors.Join(first, second); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"db": true, "web": false} {
		if got := past.SameInput(r.open().State(), func(source string) bool { return source == name }); got != want {
			t.Errorf("for %s, SameInput is %v", name, got)
		}
	}
}

// random is outlined with a generated password in db.
type random struct{ outlined }

func (s random) Load(_ context.Context, env spec.Env) (*spec.Input, error) {
	input := s.input(&env)
	input.Resources[1].Inputs["generated"] = rand.Int64()
	input.Unsteady = []string{"db"}
	return input, nil
}

func TestARevisionThatOnlyChanceMayHaveCausedGetsAWarning(t *testing.T) {
	r := newRig(t)
	input := random{outlined{services{"db": "1", "web": "1"}}}
	// Embedding only a Source hides the outline, so no source's input is recorded.
	unrecorded := struct{ spec.Source }{input}
	if err := r.deploys(unrecorded, engine.Options{}, "create db", "create db-migrate", "create web", "create web-migrate"); err != nil {
		t.Fatal(err)
	}
	input.services["web"] = "2"
	p, err := r.open().Plan(t.Context(), input, engine.Options{})
	if err != nil || len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0].Message, `the source "db" differs only in generated values`) {
		t.Fatalf("the plan is %+v: %v", p, err)
	}
}
