package engine_test

import (
	"context"
	"errors"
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
