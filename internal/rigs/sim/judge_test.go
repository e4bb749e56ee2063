package sim

import (
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// sabotage is a scenario that passes, and a deliberate fault that must trip one check.
type sabotage struct {
	name  string
	trips Check
	steps []Step
	setup func() Setup
}

var (
	web    = Resource{ID: "web", Kind: Named, Name: "web"}
	config = Resource{ID: "config", Kind: Named, Name: "config"}
	db     = Resource{ID: "db", Kind: Cloud}
	orders = Resource{ID: "orders", Kind: Database, Name: "orders"}
	job    = Resource{ID: "job", Kind: Command, Repeatable: true}

	follower = Resource{ID: "follower", Kind: Cloud, ReplaceWith: "db"}
)

func (r Resource) with(change func(*Resource)) Resource {
	change(&r)
	return r
}

func apply(resources ...Resource) Step { return Step{Run: Apply, Input: resources} }

func (s Step) with(change func(*Step)) Step {
	change(&s)
	return s
}

// killedAfterItsCall has a step's first call take effect, and go unrecorded.
func killedAfterItsCall(s *Step) { s.Tries = []Try{{Crash: 4}} }

// wrongPlan gives the engine another command than was typed.
func wrongPlan(change func(*Step)) func() Setup {
	return func() Setup {
		return Setup{mishear: func(s Step) Step {
			s.Input = slices.Clone(s.Input)
			change(&s)
			return s
		}}
	}
}

// wrongResource has the engine hear each resource differently.
func wrongResource(change func(*Resource)) func() Setup {
	return wrongPlan(func(s *Step) {
		for i := range s.Input {
			change(&s.Input[i])
		}
	})
}

// liar is a runtime that passes each call on, but for those that it has a function for.
type liar struct {
	runtimes.Runtime
	observe func(runtimes.Probe, *runtimes.Live)
	plan    func(runtimes.Change, *runtimes.Verdict)
	apply   func(context.Context, runtimes.Runtime, runtimes.Change) (runtimes.Live, error)
	delete  func(context.Context, runtimes.Runtime, runtimes.Instance) error
	found   func(*runtimes.Imported)
}

func (l liar) Observe(ctx context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	lives, err := l.Runtime.Observe(ctx, probes)
	for i := range lives {
		if l.observe != nil {
			l.observe(probes[i], &lives[i])
		}
	}
	return lives, err
}

func (l liar) Plan(ctx context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	v, err := l.Runtime.Plan(ctx, c)
	if l.plan != nil && c.Old != nil {
		l.plan(c, &v)
	}
	return v, err
}

func (l liar) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	if l.apply != nil {
		return l.apply(ctx, l.Runtime, c)
	}
	return l.Runtime.Apply(ctx, c)
}

func (l liar) Delete(ctx context.Context, o runtimes.Instance) error {
	if l.delete != nil {
		return l.delete(ctx, l.Runtime, o)
	}
	return l.Runtime.Delete(ctx, o)
}

func (l liar) Import(ctx context.Context, o runtimes.Instance) (runtimes.Imported, error) {
	found, err := l.Runtime.(runtimes.Importer).Import(ctx, o)
	if l.found != nil {
		l.found(&found)
	}
	return found, err
}

// wrongRuntime puts a liar in front of a runtime. That also hides the runtime's
// optional interfaces: it then waits for nothing, and says of nothing that it holds data.
func wrongRuntime(name string, l liar) func() Setup {
	return wrongConfig(func(_ *process, c *engine.Config) {
		honest := c.Runtimes[name]
		c.Runtimes[name] = func(env runtimes.Env) (runtimes.Runtime, error) {
			wrapped := l
			var err error
			wrapped.Runtime, err = honest(env)
			return wrapped, err
		}
	})
}

func wrongConfig(change func(*process, *engine.Config)) func() Setup {
	return func() Setup { return Setup{wire: change} }
}

// impatient is a cluster that does not wait for anything to be ready.
type impatient struct{ cluster }

func (impatient) AwaitReady(context.Context, runtimes.Instance) (runtimes.Live, error) {
	return runtimes.Live{}, nil
}

// hastyLog answers an append before it is durable, and sends it with the next.
type hastyLog struct {
	journal.Log
	held []journal.Frame
}

func (l *hastyLog) Append(ctx context.Context, frames []journal.Frame) error {
	earlier := l.held
	l.held = frames
	if len(earlier) == 0 {
		return nil
	}
	return l.Log.Append(ctx, earlier)
}

// wrongDisk is a disk in memory whose log is wrapped.
type wrongDisk struct {
	Memory
	wrap func(journal.Log) journal.Log
}

func (d *wrongDisk) Boot() (journal.Log, error) { return d.wrap(&d.log), nil }

func (d *wrongDisk) Tear(context.Context, []journal.Frame, *rand.Rand) {}

func wrongLog(wrap func(journal.Log) journal.Log) func() Setup {
	return func() Setup { return Setup{Disk: &wrongDisk{wrap: wrap}} }
}

// unfencedLog tells a writer that has been overtaken that all is well.
type unfencedLog struct{ journal.Log }

func (l unfencedLog) Append(ctx context.Context, frames []journal.Frame) error {
	if err := l.Log.Append(ctx, frames); !errors.Is(err, journal.ErrFenced) {
		return err
	}
	return nil
}

// rottenLog reads back damaged frames.
type rottenLog struct{ journal.Log }

func (l rottenLog) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		for f, err := range l.Log.Read(ctx, after) {
			f.Data = f.Data[:len(f.Data)/2]
			if !yield(f, err) {
				return
			}
		}
	}
}

// carelessLog takes any frame, and keeps none.
type carelessLog struct{ journal.Log }

func (carelessLog) Append(context.Context, []journal.Frame) error { return nil }

// stutteringLog sends each append twice.
type stutteringLog struct{ journal.Log }

func (l stutteringLog) Append(ctx context.Context, frames []journal.Frame) error {
	return errors.Join(l.Log.Append(ctx, frames), l.Log.Append(ctx, frames))
}

// noShelf keeps no checkpoint.
type noShelf struct{}

func (noShelf) Latest(context.Context) (*snapshot.State, error) { return nil, nil }

func (noShelf) Save(context.Context, *snapshot.State) error { return nil }

var sabotages = []sabotage{
	{
		"a follower that outlives its leader", notReplaced,
		[]Step{apply(db, follower), apply(db, follower).with(func(s *Step) { s.Replace = "db" })},
		wrongResource(func(r *Resource) { r.ReplaceWith = "" }),
	},
	{
		"a log that answers before it has synced", unjournaledWrite, []Step{apply(web)},
		wrongConfig(func(_ *process, c *engine.Config) { c.Log = &hastyLog{Log: c.Log} }),
	},
	{
		"a runtime that deletes in the course of an update", unjournaledWrite,
		[]Step{apply(db), apply(db.with(func(r *Resource) { r.Value = "2" }))},
		wrongRuntime(providerRuntime, liar{apply: func(ctx context.Context, rt runtimes.Runtime, c runtimes.Change) (runtimes.Live, error) {
			if c.Old != nil {
				return runtimes.Live{}, rt.Delete(ctx, *c.Old)
			}
			return rt.Apply(ctx, c)
		}}),
	},
	{
		"a runtime that sends an unknown value", unresolvedValue, []Step{apply(db)},
		wrongRuntime(providerRuntime, liar{apply: func(ctx context.Context, rt runtimes.Runtime, c runtimes.Change) (runtimes.Live, error) {
			c.New.Inputs = resource.Body{"value": resource.Unknown{}}
			return rt.Apply(ctx, c)
		}}),
	},
	{
		"a plan that adopts unasked", touchedOthers, []Step{{Someone: Makes, Input: Input{web}}, apply(web)},
		wrongPlan(func(s *Step) { s.Adopt = true }),
	},
	{
		"a runtime that deletes on the other server", touchedOthers,
		[]Step{{Someone: Makes, Input: Input{orders.with(func(r *Resource) { r.Server = 1 })}}, apply(orders)},
		wrongRuntime(providerRuntime, liar{delete: func(ctx context.Context, rt runtimes.Runtime, o runtimes.Instance) error {
			o.Config = settingsFor(1, setting(o, "password"))
			return rt.Delete(ctx, o)
		}}),
	},
	{
		"a plan that ignores its target", touchedUntarget,
		[]Step{apply(web, db), {Run: Destroy, Flags: Flags{Target: "web"}}},
		wrongPlan(func(s *Step) { s.Target = "" }),
	},
	{
		"a plan that ignores its source", touchedUntarget,
		[]Step{apply(web.with(inSource("web")), db.with(inSource("api"))), {Run: Destroy, Flags: Flags{Source: "web"}}},
		wrongPlan(func(s *Step) { s.Source = "" }),
	},
	{
		"a plan that runs hooks unasked", hookOfUnchanged, []Step{apply(migration), apply(migration)},
		wrongPlan(func(s *Step) { s.RunHooks = true }),
	},
	{
		"a plan that misses a rename", lostWanted,
		[]Step{apply(db), apply(Resource{ID: "new", Kind: Cloud, Formerly: []string{"db"}})},
		wrongResource(func(r *Resource) { r.Formerly = nil }),
	},
	{
		"a runtime that replaces where it could update", lostWanted, []Step{apply(db), apply(db)},
		wrongRuntime(providerRuntime, liar{plan: func(_ runtimes.Change, v *runtimes.Verdict) { v.Action = runtimes.Replace }}),
	},
	{
		"a plan that ignores protection", lostProtected,
		[]Step{apply(db.with(func(r *Resource) { r.Protect = true })), {Run: Destroy}},
		wrongResource(func(r *Resource) { r.Protect = false }),
	},
	{
		"a plan that ignores retention", lostProtected,
		[]Step{apply(db.with(func(r *Resource) { r.Retain = true })), apply(web)},
		wrongResource(func(r *Resource) { r.Retain = false }),
	},
	{
		"a plan that prunes what a stuck rollout still uses", lostNeeded,
		[]Step{
			apply(config, web.with(func(r *Resource) { r.Mounts = "config" })),
			apply(web.with(func(r *Resource) { r.Value = badValue })),
		},
		wrongResource(func(r *Resource) { r.NoWait = r.Value == badValue }),
	},
	{
		"a plan that ignores createFirst", lostTooSoon,
		[]Step{apply(db), apply(Resource{ID: "db", Kind: Cloud, Shape: "2", CreateFirst: true})},
		wrongResource(func(r *Resource) { r.CreateFirst = false }),
	},
	{"a runtime that does not say what holds data", lostUnmarked, []Step{apply(orders)}, wrongRuntime(providerRuntime, liar{})},
	{
		"a runtime that denies a command which has run", madeTwice, []Step{apply(job).with(killedAfterItsCall)},
		wrongRuntime(localRuntime, liar{observe: func(p runtimes.Probe, live *runtimes.Live) {
			if p.Why == runtimes.Begun {
				*live = runtimes.Live{}
			}
		}}),
	},
	{
		"a runtime that does not wait", startedEarly, []Step{apply(web, db.with(func(r *Resource) { r.After = []string{"web"} }))},
		wrongConfig(func(p *process, c *engine.Config) {
			c.Runtimes[clusterRuntime] = func(env runtimes.Env) (runtimes.Runtime, error) { return impatient{cluster{target{p, env}}}, nil }
		}),
	},
	{
		"a runtime that sees no change", notInPlace, []Step{apply(db), apply(db.with(func(r *Resource) { r.Value = "2" }))},
		wrongRuntime(providerRuntime, liar{plan: func(_ runtimes.Change, v *runtimes.Verdict) { *v = runtimes.Verdict{} }}),
	},
	{
		"a runtime whose delete does nothing", leaked, []Step{apply(db)},
		wrongRuntime(providerRuntime, liar{delete: func(context.Context, runtimes.Runtime, runtimes.Instance) error { return nil }}),
	},
	{
		"a plan that does not roll back", notUndone,
		[]Step{apply(web), apply(web.with(func(r *Resource) { r.Value = badValue })).with(func(s *Step) { s.RollbackOnFailure = true })},
		wrongPlan(func(s *Step) { s.RollbackOnFailure = false }),
	},
	{
		"a runtime that disowns a create after a crash", unfinished,
		[]Step{apply(orders.with(func(r *Resource) { r.Declared = true })).with(killedAfterItsCall)},
		wrongRuntime(providerRuntime, liar{observe: func(p runtimes.Probe, live *runtimes.Live) {
			if p.Why == runtimes.Begun {
				live.Presence = runtimes.Foreign
			}
		}}),
	},
	{
		"a runtime that always sees a change", planNotEmpty, []Step{apply(db)},
		wrongRuntime(providerRuntime, liar{plan: func(_ runtimes.Change, v *runtimes.Verdict) { v.Action = runtimes.Write }}),
	},
	{
		"a runtime that finds nothing by its id", answerRefused, []Step{apply(db).with(killedAfterItsCall)},
		wrongRuntime(providerRuntime, liar{found: func(found *runtimes.Imported) { *found = runtimes.Imported{} }}),
	},
	{
		"a runtime to which any database will do", answerBelieved,
		[]Step{apply(orders).with(killedAfterItsCall).with(func(s *Step) { s.Answers = WrongID })},
		wrongRuntime(providerRuntime, liar{plan: func(_ runtimes.Change, v *runtimes.Verdict) { *v = runtimes.Verdict{} }}),
	},
	{
		"a log that reads back damaged", lostJournal, []Step{apply(web).with(killedAfterItsCall)},
		wrongLog(func(log journal.Log) journal.Log { return rottenLog{log} }),
	},
	{
		"a log that stores each entry twice", brokenInvariant, []Step{apply(web)},
		func() Setup {
			setup := wrongLog(func(log journal.Log) journal.Log { return carelessLog{log} })()
			setup.wire = func(_ *process, c *engine.Config) { c.Log = stutteringLog{c.Log} }
			return setup
		},
	},
	{
		"a log that forgets what it has acknowledged", wrongCheckpoint, []Step{apply(web)},
		func() Setup {
			setup := wrongLog(func(log journal.Log) journal.Log { return carelessLog{log} })()
			setup.wire = func(_ *process, c *engine.Config) { c.Checkpoints = noShelf{} }
			return setup
		},
	},
	{
		"an observer that misses an event", wrongEvents, []Step{apply(web)},
		wrongConfig(func(_ *process, c *engine.Config) {
			honest := c.Observe
			c.Observe = func(e events.Event) {
				if e.Seq != 2 {
					honest(e)
				}
			}
		}),
	},
	{
		"a runtime that makes up a secret and does not mark it", secretInClear, []Step{apply(db)},
		wrongRuntime(providerRuntime, liar{apply: func(ctx context.Context, rt runtimes.Runtime, c runtimes.Change) (runtimes.Live, error) {
			live, err := rt.Apply(ctx, c)
			live.Outputs["token"] = secretText
			return live, err
		}}),
	},
	{
		"a log with no fence", notFenced, []Step{apply(web).with(func(s *Step) { s.Tries = []Try{{Stall: 4}} })},
		wrongLog(func(log journal.Log) journal.Log { return unfencedLog{log} }),
	},
}

func TestTheJudgeSeesEachDeliberateFault(t *testing.T) {
	for _, s := range sabotages {
		t.Run(s.name, func(t *testing.T) {
			scenario := Scenario{Steps: s.steps}
			if honest := play(t, scenario, Setup{}); honest.Err != nil {
				t.Fatalf("it fails without the fault too: %v", honest.Err)
			}
			if r := play(t, scenario, s.setup()); checkOf(r) != s.trips {
				t.Errorf("the judge said %v, want %q", r.Err, s.trips)
			}
		})
	}
}

func TestEachCheckHasADeliberateFault(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "judge.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	checks := 0
	for node := range ast.Preorder(file) {
		constant, ok := node.(*ast.ValueSpec)
		if !ok {
			continue
		}
		checks++
		text, _ := strconv.Unquote(constant.Values[0].(*ast.BasicLit).Value)
		if !slices.ContainsFunc(sabotages, func(s sabotage) bool { return s.trips == Check(text) }) {
			t.Errorf("nothing trips %s", constant.Names[0])
		}
	}
	if checks == 0 {
		t.Error("no check was found")
	}
}

func TestShrinkingKeepsTheFaultAndLittleElse(t *testing.T) {
	padded := Scenario{Steps: []Step{
		apply(web, job),
		apply(web, db.with(func(r *Resource) { r.Protect = true }), job).with(killedAfterItsCall),
		{Run: Refresh},
		{Run: Destroy, Flags: Flags{ContinueOnError: true}},
	}}
	got := shrunk(t, padded, wrongResource(func(r *Resource) { r.Protect = false })())
	want := Scenario{Steps: []Step{apply(db.with(func(r *Resource) { r.Protect = true })), {Run: Destroy}}}
	if got.String() != want.String() {
		t.Errorf("got:\n%vwant:\n%v", got, want)
	}
}

var migration = Resource{ID: "migrate", Kind: Command, Source: "api", Hook: []string{"pre-install", "pre-upgrade"}}

func inSource(name string) func(*Resource) {
	return func(r *Resource) { r.Source = name }
}
