package sim

import (
	"math/rand/v2"
	"slices"
)

// mix is what one scenario is made of. Each leaves much out, so that the features
// which it does have meet often; any of them can meet in some scenario.
type mix struct {
	kinds                                     []Kind
	secondStack, secondServer, passwords      bool
	hooks, guards, badValues, renames, orders bool
	rollbacks, imports, targets, outsiders    bool
	crashes, faults, lies, workloads          bool
	leaders                                   bool
}

func drawMix(rng *rand.Rand) mix {
	m := mix{
		secondStack: chance(rng, 20), secondServer: chance(rng, 25), passwords: chance(rng, 15),
		hooks: chance(rng, 35), guards: chance(rng, 35), badValues: chance(rng, 50), renames: chance(rng, 55), orders: chance(rng, 55),
		rollbacks: chance(rng, 45), imports: chance(rng, 30), targets: chance(rng, 30), outsiders: chance(rng, 40),
		crashes: chance(rng, 55), faults: chance(rng, 35), lies: chance(rng, 20), workloads: chance(rng, 20),
	}
	m.leaders = chance(rng, 25)
	if m.leaders && chance(rng, 40) {
		m.kinds = append(m.kinds, Database, Cloud)
	}
	for range 1 + rng.IntN(4) {
		m.kinds = append(m.kinds, pick(rng, Named, Named, Named, Volume, Generated, Cloud, Cloud, Database, Database, File, Command, Data))
	}
	return m
}

// generator draws the steps of one scenario.
type generator struct {
	rng *rand.Rand
	mix
	steps []Step
}

// Generate draws the scenario of a seed.
func Generate(seed uint64) Scenario {
	rng := rand.New(rand.NewPCG(seed, 0))
	g := &generator{rng: rng, mix: drawMix(rng)}
	drafts := []*draft{g.newDraft("")}
	if g.secondStack {
		drafts = append(drafts, g.newDraft("b"))
	}
	for _, d := range drafts {
		g.run(d, Step{Run: Apply, Flags: g.flags(d)})
	}
	for range 2 + rng.IntN(5) {
		d := pick(rng, drafts...)
		for range pick(rng, 0, 1, 1, 2, 2, 3) {
			d.edit(pick(rng, drafts...))
		}
		for g.outsiders && chance(rng, 40) {
			g.meddle(d)
		}
		if g.passwords && chance(rng, 40) {
			g.steps = append(g.steps, Step{Someone: RotatesPassword})
		}
		g.command(d)
	}
	scenario := Scenario{Vault: g.passwords && chance(rng, 50), Steps: g.steps}
	if chance(rng, 30) {
		splitIntoSources(rng, scenario.Steps)
	}
	if chance(rng, 35) {
		scenario.Signed = chance(rng, 50)
		leaveToFinishers(rng, scenario.Steps)
	}
	return scenario
}

// command adds a command on the stack of d.
func (g *generator) command(d *draft) {
	rng := g.rng
	flags := g.flags(d)
	switch n := rng.IntN(100); {
	case n < 8:
		g.run(d, Step{Run: Destroy, Flags: flags})
	case n < 12:
		g.run(d, Step{Run: Refresh, Flags: flags})
	case n < 15 && g.hooks:
		g.run(d, Step{Run: Test, Flags: flags})
	case n < 17:
		g.run(d, Step{Run: RotateKeys})
	case n < 20:
		g.run(d, Step{Run: Compact, Back: rng.IntN(3)})
	case n < 28 && g.imports:
		g.run(d, Step{Run: Forget, Flags: Flags{Target: d.any().ID}})
	case n < 45 && g.imports:
		// The input has either just gained the resource, or had it all along.
		if chance(rng, 70) {
			d.add()
		}
		g.run(d, Step{Run: Import, Input: Input{d.latest()}.valid()})
		if chance(rng, 60) {
			g.apply(d, flags)
		}
	case n >= 90 && g.rollbacks:
		g.run(d, Step{Run: Rollback, Flags: flags, Back: rng.IntN(3)})
	default:
		g.apply(d, flags)
		if g.rollbacks && chance(rng, 25) {
			g.run(d, Step{Run: Rollback, Flags: g.flags(d), Back: 1})
		}
	}
}

// apply adds an apply. It may be of a bad release, which may be tried twice, and is
// mostly mended afterwards.
func (g *generator) apply(d *draft, flags Flags) {
	rng := g.rng
	flags.RollbackOnFailure = g.rollbacks && chance(rng, 60)
	flags.AllowDelete = flags.RollbackOnFailure && chance(rng, 50)
	flags.Saved = chance(rng, 8)
	if g.badValues && chance(rng, 40) {
		d.any().Value = badValue
	}
	g.run(d, Step{Run: Apply, Flags: flags})
	if d.isBad() && chance(rng, 35) {
		g.run(d, Step{Run: Apply, Flags: flags})
	}
	if chance(rng, 75) {
		d.mend()
	}
}

func (g *generator) flags(d *draft) Flags {
	rng := g.rng
	f := Flags{
		Parallel: pick(rng, 1, 2, 0), ContinueOnError: chance(rng, 40), Adopt: chance(rng, 40), Move: g.secondServer && chance(rng, 50),
		Strict: chance(rng, 25), NoWait: chance(rng, 10), NoRefresh: chance(rng, 6), RunHooks: chance(rng, 5), ApplyUnchanged: chance(rng, 3), WaitUnchanged: chance(rng, 3),
	}
	for _, id := range []*string{&f.Target, &f.Target, &f.Exclude, &f.Replace} {
		if g.targets && chance(rng, 15) {
			*id = d.any().ID
			if chance(rng, 15) { // It may name what the input no longer has.
				*id = pick(rng, ids...)
			}
			f.Dependents = chance(rng, 30)
		}
	}
	if chance(rng, 4) {
		f.Forbid = pick(rng, "delete", "replace", "update")
	}
	return f
}

// run adds a command, with the attempts at it that are cut short.
func (g *generator) run(d *draft, step Step) {
	rng := g.rng
	step.Stack = d.stack
	step.Dice = rng.Uint64N(1000)
	if step.Run == Apply {
		step.Input = d.input.valid()
		step.Weighted = d.weighted
	}
	if g.lies {
		step.Answers = pick(rng, WrongID, WrongID, ForcedID, Denial, "")
	}
	if g.faults {
		step.Faults = pick(rng, 0, 10, 30)
	}
	if step.Faults > 0 {
		step.Tries = make([]Try, 1+rng.IntN(2))
	}
	if g.crashes && chance(rng, 80) {
		for range 1 + rng.IntN(16) {
			step.Tries = slices.Insert(step.Tries, 0, g.try())
		}
	}
	step.GiveUp = len(step.Tries) > 0 && chance(rng, 30)
	if step.GiveUp {
		step.Tries = step.Tries[:1+rng.IntN(len(step.Tries))]
	}
	g.steps = append(g.steps, step)
}

func (g *generator) try() Try {
	rng := g.rng
	point := 1 + rng.IntN(pick(rng, 4, 8, 12, 40))
	try := Try{Crash: point, Answer: chance(rng, 60)}
	switch n := rng.IntN(100); {
	case n < 10:
		try.Interrupt = 1 + rng.IntN(20)
	case n < 18:
		try = Try{Stall: point}
	}
	return try
}

// meddle adds something that is done behind the stack's back.
func (g *generator) meddle(d *draft) {
	rng := g.rng
	r := d.any()
	about := Resource{ID: r.ID, Kind: r.Kind, Name: r.Name, Server: r.Server}
	act := pick(rng, Makes, Makes, Deletes, Deletes, Edits, Edits, Breaks, ChangesReading)
	if act == Makes {
		if !r.Kind.hasChosenName() {
			return
		}
		about = Resource{Kind: r.Kind, Name: pick(rng, r.Name, pick(rng, names...)), Value: "theirs", Shape: r.Shape, Server: g.server()}
	}
	g.steps = append(g.steps, Step{Someone: act, Input: Input{about}.valid()})
}

func (g *generator) server() int {
	if g.secondServer {
		return g.rng.IntN(len(ports))
	}
	return 0
}
