package engine_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

func TestDestroyRunsInReverseOrder(t *testing.T) {
	r := newRig(t)
	r.expect("create db, create api, create web", res("web", "", "api"), res("api", "", "db"), res("db", ""))
	r.expect("delete web, delete api, delete db")
}

func TestPruningComesLast(t *testing.T) {
	r := newRig(t)
	r.expect("create old", res("old", ""))
	r.expect("create a, create b, delete old", res("a", ""), res("b", "", "a"))
}

func TestAReplacementDeletesFirstAfterItsReplacedDependents(t *testing.T) {
	r := newRig(t)
	r.expect("create net, create vm", res("net", "1"), res("vm", "1", "net"))
	r.expect("delete vm, delete net, create net, create vm", res("net", "2"), res("vm", "2", "net"))
}

func TestADeposedObjectStaysUntilItsDependentsHaveMoved(t *testing.T) {
	r := newRig(t)
	input := func(shape string) []spec.Resource {
		return []spec.Resource{with(res("cert", shape), resource.Rules{CreateFirst: true}), using(res("lb", ""), "cert", "cert")}
	}
	r.expect("create cert, create lb", input("1")...)
	r.before = failing("update lb")
	if _, err := r.run(engine.Options{ContinueOnError: true}, input("2")...); !errors.Is(err, engine.ErrFailed) || len(r.objects) != 3 {
		t.Fatalf("after %v there are %d objects", err, len(r.objects))
	}
	r.before = nil
	r.expect("update lb, delete cert", input("2")...)
}

func failing(call string) func(string) error {
	return func(c string) error {
		if c == call {
			return runtimes.Refused(errors.New("refused"))
		}
		return nil
	}
}

func TestContinuingOnErrorSkipsOnlyWhatDependsOnTheFailure(t *testing.T) {
	r := newRig(t)
	r.before = failing("create a")
	input := []spec.Resource{res("a", ""), res("b", "", "a"), res("c", "")}
	result, _ := r.run(engine.Options{Parallel: 1}, input...)
	if c := result.Counts; c.Failed != 1 || c.Skipped != 2 {
		t.Errorf("stopping counts %+v", c)
	}
	result, _ = r.run(engine.Options{Parallel: 1, ContinueOnError: true}, input...)
	if c := result.Counts; c.Failed != 1 || c.Succeeded != 1 || !slices.Equal(result.Skipped, []journal.Hold{{Key: "b", Cause: "a failed"}}) {
		t.Errorf("continuing ends as %+v", result)
	}
}

func TestAnInterruptLetsTheCallInFlightFinish(t *testing.T) {
	r, stop := newRig(t), make(chan struct{})
	r.before = func(string) error { close(stop); return nil }
	result, err := r.run(engine.Options{Stop: stop}, res("a", ""), res("b", "", "a"))
	if _, made := r.open().State().Current("a"); !errors.Is(err, engine.ErrCancelled) || !made || len(r.calls) != 1 {
		t.Errorf("ended as %+v, %v, after %q", result, err, r.calls)
	}
}

func TestTransientErrorsAreRetriedUpToADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t), time.Now()
		var tries []time.Duration
		r.before = func(string) error {
			tries = append(tries, time.Since(start))
			return runtimes.Transient(runtimes.Refused(errors.New("busy")), 300*time.Millisecond)
		}
		_, err := r.run(engine.Options{RetryFor: 2 * time.Second}, res("a", ""))
		if wantError(t, err, "busy"); fmt.Sprint(tries) != "[0s 300ms 600ms 1s 1.8s]" {
			t.Errorf("tried at %v", tries)
		}
	})
}

// namer is a runtime that knows its objects' names beforehand.
type namer struct{ *memory }

func (namer) Identify(wanted runtimes.Instance) string { return string(wanted.Key) }

func TestCallsInFlightAreBounded(t *testing.T) {
	for _, c := range []struct {
		named          bool
		parallel, most int
	}{{false, 4, 4}, {true, 4, 4}, {false, 0, 32}, {true, 0, 96}} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			if c.named {
				r.wrap = func(m *memory, _ runtimes.Env) runtimes.Runtime { return namer{m} }
			}
			r.before = func(string) error { time.Sleep(time.Second); return nil }
			// One call more than two rounds' worth takes a third round, and so do three rounds' worth.
			for _, calls := range []int{2*c.most + 1, 3 * c.most} {
				for _, input := range [][]spec.Resource{wide(calls), nil} {
					start := time.Now()
					if _, err := r.run(engine.Options{Parallel: c.parallel}, input...); err != nil || time.Since(start) != 3*time.Second {
						t.Errorf("%+v: %d calls took %s: %v", c, calls, time.Since(start), err)
					}
				}
			}
		})
	}
}

func TestWhatIsProtectedIsNeitherDeletedNorReplaced(t *testing.T) {
	r := newRig(t)
	r.expect("create db", with(res("db", "1"), resource.Rules{Protect: true}))
	_, err := r.run(engine.Options{})
	wantError(t, err, "db: is protected, and this run would delete it")
	_, err = r.run(engine.Options{}, with(res("db", "2"), resource.Rules{Protect: true}))
	wantError(t, err, "would replace it")
	r.expect("", with(res("db", "1"), resource.Rules{Retain: true}))
	if r.expect(""); len(r.objects) != 1 || len(r.open().State().Objects()) != 0 {
		t.Error("a retained object is not let go of")
	}
}

func TestARenameRecreatesNothing(t *testing.T) {
	r := newRig(t)
	r.expect("create old, create user", res("old", ""), using(res("user", ""), "of", "old"))
	renamed := res("new", "")
	renamed.Formerly = []string{"old"}
	r.expect("", renamed, using(res("user", ""), "of", "new"))
	r.expect("delete user, delete new")
}

func TestATargetThatWouldStrandADependentIsRefused(t *testing.T) {
	r := newRig(t)
	r.expect("create db, create other, create web", res("db", ""), res("other", ""), res("web", "", "db"))
	_, err := r.run(engine.Options{Targets: []string{"db"}})
	wantError(t, err, "strand web")
	if _, err := r.run(engine.Options{Targets: []string{"db"}, TargetDependents: true}); err != nil || fmt.Sprint(r.calls) != "[delete web delete db]" {
		t.Errorf("made the calls %q: %v", r.calls, err)
	}
}

func TestAReplacementThatThePlanDidNotShowStopsTheRun(t *testing.T) {
	r := newRig(t)
	r.expect("create a, create b", res("a", "1"), using(res("b", ""), "shape", "a"))
	_, err := r.run(engine.Options{ContinueOnError: true}, res("a", "2"), using(res("b", ""), "shape", "a"))
	if wantError(t, err, "has to be replaced"); slices.Contains(r.calls, "delete b") {
		t.Errorf("made the calls %q", r.calls)
	}
	r.expect("delete b, create b", res("a", "2"), using(res("b", ""), "shape", "a"))
}

func TestAHookRunsOnceInARollout(t *testing.T) {
	r := newRig(t)
	hook := with(res("hook", ""), resource.Rules{Hook: &resource.Hook{DeleteOnSuccess: true, Moments: []resource.Moment{
		{Stage: resource.Pre, Occasion: resource.Upgrade}, {Stage: resource.Post, Occasion: resource.Install}, {Stage: resource.Pre, Occasion: resource.Delete},
	}}})
	r.expect("create app, create hook, delete hook", res("app", "1"), hook)
	r.expect("", res("app", "1"), hook)
	r.before = failing("delete app")
	if _, err := r.run(engine.Options{}, res("app", "2"), hook); err == nil || fmt.Sprint(r.calls) != "[create hook delete hook]" {
		t.Fatalf("made the calls %q: %v", r.calls, err)
	}
	r.before = nil
	r.expect("delete app, create app", res("app", "2"), hook)
	r.expect("create hook, delete hook, delete app")
	r.expect("")
}

func TestAHookThatTakesThePlaceOfSomethingPreciousSaysSo(t *testing.T) {
	r := newRig(t)
	r.expect("create disk", with(res("disk", ""), resource.Rules{Precious: true}))
	hook := with(res("disk", "2"), resource.Rules{Hook: &resource.Hook{Moments: []resource.Moment{{Stage: resource.Pre, Occasion: resource.Upgrade}}}})
	p, err := r.open().Plan(t.Context(), &spec.Input{Resources: []spec.Resource{hook}}, engine.Options{})
	if err != nil || len(p.Steps) != 1 || !p.Steps[0].Precious {
		t.Fatalf("planned %+v, %v", p, err)
	}
	r.expect("delete disk, create disk", hook)
}

func TestARunThatOnlyCreatesStillNoticesAnotherTarget(t *testing.T) {
	r := newRig(t)
	r.location = "staging"
	r.expect("create a", res("a", ""))
	r.location = "production"
	for _, options := range []engine.Options{{Targets: []string{"b"}}, {NoRefresh: true}} {
		_, err := r.run(options, res("a", ""), res("b", ""))
		wantError(t, err, "another target")
	}
}

func TestAnEmptyInputPrunesNothing(t *testing.T) {
	r := newRig(t)
	r.expect("create a", res("a", ""))
	if _, err := r.open().Plan(t.Context(), &spec.Input{}, engine.Options{}); !errors.Is(err, engine.ErrEmptyInput) {
		t.Errorf("got %v", err)
	}
}

func TestAWrongKeyStopsARunBeforeAnyWrite(t *testing.T) {
	r := newRig(t)
	r.expect("create a", res("a", ""))
	recipient := r.identity.Recipient().String()
	r.identity, _ = age.GenerateX25519Identity()
	_, err := r.run(engine.Options{}, res("b", ""))
	if wantError(t, err, recipient); len(r.calls) > 0 {
		t.Errorf("made the calls %q", r.calls)
	}
}

func TestARunWritesWhatChanged(t *testing.T) {
	r, input := newRig(t), wide(1000)
	added := func() (size int) {
		_, last, _ := r.log.Bounds(t.Context())
		if _, err := r.run(engine.Options{}, input...); err != nil {
			t.Fatal(err)
		}
		for f := range r.log.Read(t.Context(), last) {
			size += len(f.Data)
		}
		return size
	}
	added()
	if size := added(); size > 1024 {
		t.Errorf("a run with no change adds %d bytes", size)
	}
	input[7].Inputs = resource.Body{"shape": "", "new": true}
	if size := added(); size > 4096 {
		t.Errorf("a run with one change adds %d bytes", size)
	}
}

func TestASavedPlanIsAppliedExactlyOrRefused(t *testing.T) {
	r := newRig(t)
	r.expect("create a", res("a", ""))
	secret := res("b", "")
	secret.Inputs["password"] = resource.NewSecret("hunter22")
	p, err := r.open().Plan(t.Context(), &spec.Input{Resources: []spec.Resource{res("a", ""), secret}}, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	file, err := p.Save()
	if err != nil || strings.Contains(string(file), "hunter22") {
		t.Fatalf("saved as %q, %v", file, err)
	}
	_, err = r.open().LoadPlan(t.Context(), []byte(strings.Replace(string(file), "shape", "shade", 1)), engine.Options{})
	wantError(t, err, "edited")

	objects := r.objects
	r.objects = map[string]resource.Body{}
	_, err = r.open().LoadPlan(t.Context(), file, engine.Options{})
	wantError(t, err, `a was to stay as it is, and now needs the step "create"`)

	r.objects = objects
	r.applySaved(file, "create b")
	if _, err = r.open().LoadPlan(t.Context(), file, engine.Options{}); !errors.Is(err, engine.ErrStale) {
		t.Errorf("a second time gives %v", err)
	}
}

func (r *rig) applySaved(file []byte, calls string) {
	r.Helper()
	stack := r.open()
	p, err := stack.LoadPlan(r.Context(), file, engine.Options{})
	if r.calls = nil; err == nil {
		_, err = stack.Apply(r.Context(), p)
	}
	if err != nil || strings.Join(r.calls, ", ") != calls {
		r.Fatalf("made the calls %q: %v", r.calls, err)
	}
}

func TestAStoredPlanOfFormat1Applies(t *testing.T) {
	r := newRig(t)
	key, errKey := os.ReadFile("testdata/sample.key")
	file, errFile := os.ReadFile("testdata/format1.plan")
	var err error
	if r.identity, err = age.ParseX25519Identity(strings.TrimSpace(string(key))); errors.Join(errKey, errFile, err) != nil {
		t.Fatal(errKey, errFile, err)
	}
	r.applySaved(file, "create db, create web")
	for _, inputs := range r.objects {
		if password, ok := inputs["password"]; ok && resource.Reveal(password) == "hunter22" {
			return
		}
	}
	t.Error("its secret was not opened")
}

func wide(n int) (resources []spec.Resource) {
	for i := range n {
		resources = append(resources, res(fmt.Sprint("r", i), ""))
	}
	return resources
}

func chain(n int) []spec.Resource {
	resources := wide(n)
	for i := 1; i < n; i++ {
		resources[i].DependsOn = []spec.Dependency{{ID: resources[i-1].ID}}
	}
	return resources
}

// BenchmarkLifeOfAStack creates, applies again and destroys. Its time for each
// resource should not grow with their number.
func BenchmarkLifeOfAStack(b *testing.B) {
	for name, shape := range map[string]func(int) []spec.Resource{"wide": wide, "chain": chain} {
		for _, n := range []int{1_000, 10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				input := shape(n)
				for b.Loop() {
					stack := newRig(b).open()
					for _, resources := range [][]spec.Resource{input, input, nil} {
						if _, err := converge(b.Context(), stack, engine.Options{}, resources); err != nil {
							b.Fatal(err)
						}
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/resource")
			})
		}
	}
}
