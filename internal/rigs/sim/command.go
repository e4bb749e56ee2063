package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// command is a step made ready to run: what the judge takes it to mean, and the
// calls of the engine that carry it out.
type command struct {
	wish    *wish
	answers Honesty
	options engine.Options
	run     runFunc
}

type (
	runFunc  func(context.Context, *process, *engine.Stack, engine.Options) error
	planFunc func(*engine.Stack, context.Context, engine.Options) (*engine.Plan, error)
)

// command returns the command of a step, unless the stack has nothing for it to work on.
func (pl *player) command(s *stack, step Step) (command, bool) {
	step.Input = step.Input.valid()
	step.RollbackOnFailure = step.RollbackOnFailure && step.Run == Apply
	heard := step
	if pl.mishear != nil {
		heard = pl.mishear(step)
	}
	c := command{wish: newWish(step.Run, step.Flags), answers: step.Answers, options: heard.options()}
	s.wish = c.wish
	isNew := s.durable.Position().Seq == 0
	switch {
	case step.Run == Apply && len(step.Input) > 0:
		s.lastApply = step
		c.wish.input = step.Input
		c.wish.text = step.text()
		c.wish.sourceTexts = step.sourceTexts()
		c.run = applying(outlined{pl.load(s, heard), heard.sourceTexts()}, step.Saved)
	case step.Run == Import && len(step.Input) > 0:
		c.run = pl.importing(s, c.wish, step.Input[0])
	case isNew:
	case step.Run == Destroy:
		c.run = approving((*engine.Stack).PlanDestroy)
	case step.Run == Refresh:
		c.run = approving((*engine.Stack).PlanRefresh)
	case step.Run == Test:
		c.run = approving((*engine.Stack).PlanTest)
	case step.Run == Forget && step.Target != "":
		c.run = approving((*engine.Stack).PlanForget)
	case step.Run == RotateKeys:
		c.run = pl.rotatingKeys
	case step.Run == Rollback && len(s.good) > 0:
		c.run = rollingBack(c.wish, s.good[s.goodIndex(step.Back)])
	case step.Run == Compact && len(s.good) > 0:
		c.run = s.compacting(s.goodIndex(step.Back))
	}
	if c.run != nil && step.Finisher != "" {
		relay := &relay{step: step, typed: c.run, after: s.durable.LastRun().Number, signed: pl.signed}
		c.run = relay.run
	}
	return c, c.run != nil
}

// text tells the input of one rollout from another's. How its targets are reached is
// no part of that.
func (s Step) text() string {
	in := slices.Clone(s.Input)
	for i := range in {
		in[i].Server = 0
	}
	return fmt.Sprint(in, s.Weighted, s.Source)
}

func (s *stack) goodIndex(back int) int { return max(len(s.good)-1-back, 0) }

func (f Flags) options() engine.Options {
	o := engine.Options{
		Targets: nonEmpty(f.Target), Exclude: nonEmpty(f.Exclude), TargetDependents: f.Dependents, Replace: nonEmpty(f.Replace),
		Adopt: f.Adopt, Move: f.Move, ContinueOnError: f.ContinueOnError, RollbackOnFailure: f.RollbackOnFailure, AllowDelete: f.AllowDelete,
		NoWait: f.NoWait, NoRefresh: f.NoRefresh, RunHooks: f.RunHooks, ApplyUnchanged: f.ApplyUnchanged, WaitUnchanged: f.WaitUnchanged,
		Parallel: f.Parallel, Sources: nonEmpty(f.Source),
	}
	if f.Strict {
		o.Guard = engine.StrictGuard
	}
	if f.Forbid != "" {
		o.Checker = forbid(f.Forbid)
	}
	return o
}

// load returns the input of an apply, with the servers' password in it.
func (pl *player) load(s *stack, step Step) *spec.Input {
	for _, r := range step.Input {
		s.servers[r.Server] = s.servers[r.Server] || r.Kind.onServer()
	}
	if !s.vault {
		s.hasLiteralPassword = true
		return step.Input.spec(resource.NewSecret(pl.world.password()), step.Weighted)
	}
	in := step.Input.spec("${reckon:"+vaultID+".password}", step.Weighted)
	in.Resources = append(in.Resources, Resource{ID: vaultID, Kind: Data}.spec(nil))
	return in
}

// approving makes a plan, shows it, and applies it whatever it says.
func approving(build planFunc) runFunc {
	return func(ctx context.Context, p *process, stack *engine.Stack, o engine.Options) error {
		planned, err := build(stack, ctx, o)
		if err != nil {
			return err
		}
		p.shown = planned.Steps
		for _, step := range planned.Steps {
			if step.Action != plan.Unchanged {
				p.world.trace("    plan: %s %s %s", step.Action, step.Key, step.Note)
			}
		}
		carryOut := stack.Apply
		if p.detaches {
			carryOut = stack.Detach
		}
		_, err = carryOut(ctx, planned)
		return err
	}
}

// applying applies an input. A saved plan is made once, for all attempts.
func applying(in spec.Source, saved bool) runFunc {
	var file []byte
	return approving(func(stack *engine.Stack, ctx context.Context, o engine.Options) (*engine.Plan, error) {
		if file != nil {
			return stack.LoadPlan(ctx, file, o)
		}
		planned, err := stack.Plan(ctx, in, o)
		if err != nil || !saved {
			return planned, err
		}
		if file, err = planned.Save(); err != nil {
			return nil, err
		}
		return stack.LoadPlan(ctx, file, o)
	})
}

func rollingBack(w *wish, to goodRun) runFunc {
	w.input = to.input
	w.past = to.standing
	w.text = fmt.Sprint("rollback to ", to.state.LastRun().Number, w.Source)
	return approving(func(stack *engine.Stack, ctx context.Context, o engine.Options) (*engine.Plan, error) {
		return stack.PlanRollback(ctx, to.state, o)
	})
}

// importing takes in what r describes, which someone makes first if need be. It
// returns nil for what a person would not import.
func (pl *player) importing(s *stack, w *wish, r Resource) runFunc {
	if !slices.Contains([]Kind{Named, Volume, Cloud, Database}, r.Kind) {
		return nil
	}
	t := pl.world.describedBy(r)
	if t == nil {
		t = pl.world.makeByHand(r)
	}
	anotherStacks := t.kind.inCluster() && t.stamp != "" && !t.stampedBy(s.durable.Journal())
	if anotherStacks || t.terminating || t.server != r.Server {
		return nil
	}
	w.input = Input{r}
	w.imported = t
	s.hasLiteralPassword = s.hasLiteralPassword || r.Kind.onServer()
	s.servers[r.Server] = s.servers[r.Server] || r.Kind.onServer()

	loaded := Resource{ID: r.ID, Kind: r.Kind, Server: r.Server}.spec(resource.NewSecret(pl.world.password()))
	loaded.Inputs = nil
	return approving(func(stack *engine.Stack, ctx context.Context, o engine.Options) (*engine.Plan, error) {
		planned, err := stack.PlanImport(ctx, []engine.Import{{Resource: loaded, ID: providerID(t)}}, o)
		if err == nil && slices.ContainsFunc(planned.Steps, importsTwice) {
			return nil, errors.New("the person declines, since the stack has the thing already")
		}
		return planned, err
	})
}

func importsTwice(step plan.Step) bool {
	return step.Action == plan.Import && strings.Contains(step.Note, "the same thing as")
}

func (pl *player) rotatingKeys(ctx context.Context, _ *process, stack *engine.Stack, _ engine.Options) error {
	_, err := stack.SetKeys(ctx, []string{pl.Identity.Recipient().String()}, true, journal.Actor{})
	return err
}

// compacting drops the history up to a good run, so no rollback can go there any more.
func (s *stack) compacting(index int) runFunc {
	base := s.good[index].state
	s.good = s.good[index+1:]
	return func(ctx context.Context, _ *process, stack *engine.Stack, _ engine.Options) error {
		_, err := stack.Compact(ctx, base, journal.Actor{})
		return err
	}
}

// forbid is a policy against one action.
type forbid plan.Action

func (f forbid) Check(_ context.Context, steps []plan.Step, _ bool) ([]engine.Violation, error) {
	var violations []engine.Violation
	for _, step := range steps {
		if step.Action == plan.Action(f) {
			rule := journal.Violation{Pack: "sim", Rule: string(f), Mandatory: true}
			violations = append(violations, engine.Violation{Violation: rule, Key: step.Key})
		}
	}
	return violations, nil
}
