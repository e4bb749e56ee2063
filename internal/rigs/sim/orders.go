package sim

import (
	"context"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// order is a command as someone types it.
type order struct {
	name    string
	options engine.Options
	do      func(context.Context, *engine.Stack, engine.Options) error
	// forgets says that it lets go of objects on purpose.
	forgets bool
}

// planned returns the order that applies a plan.
func planned(name string, options engine.Options, build func(*engine.Stack, context.Context, engine.Options) (*engine.Plan, error)) order {
	return order{name: name, options: options, do: func(ctx context.Context, stack *engine.Stack, o engine.Options) error {
		p, err := build(stack, ctx, o)
		if err == nil {
			_, err = stack.Apply(ctx, p)
		}
		return err
	}}
}

func applying(input *spec.Input, options engine.Options) order {
	return planned("apply"+describe(input), options, func(stack *engine.Stack, ctx context.Context, o engine.Options) (*engine.Plan, error) {
		return stack.Plan(ctx, input, o)
	})
}

func destroying(options engine.Options) order {
	return planned("destroy", options, (*engine.Stack).PlanDestroy)
}

func forgetting(key string) order {
	c := planned("forget "+key, engine.Options{Targets: []string{key}}, (*engine.Stack).PlanForget)
	c.forgets = true
	return c
}

// draw chooses the next command and its options.
func (s *scenario) draw() order {
	rng := s.rng
	o := engine.Options{
		Parallel: pick(rng, 1, 2, 0), ContinueOnError: chance(rng, 40), NoWait: chance(rng, 15), Adopt: chance(rng, 60),
		NoRefresh: chance(rng, 8), RunHooks: chance(rng, 5), ApplyUnchanged: chance(rng, 3), WaitUnchanged: chance(rng, 3),
	}
	for _, patterns := range []*[]string{&o.Targets, &o.Exclude, &o.Replace} {
		if chance(rng, 10) {
			*patterns, o.TargetDependents = []string{s.model.anyID(rng)}, chance(rng, 50)
		}
	}
	if chance(rng, 5) {
		o.Checker = forbid(pick(rng, plan.Delete, plan.Replace, plan.Update))
	}
	c := s.choose(o)
	c.name = fmt.Sprintf("%s\n   with %+v", c.name, c.options)
	return c
}

func (s *scenario) choose(o engine.Options) order {
	rng, input := s.rng, s.model.input()
	switch n := rng.IntN(100); {
	case len(s.judge.entries) == 0:
	case n < 10:
		return destroying(o)
	case n < 15:
		return planned("refresh", o, (*engine.Stack).PlanRefresh)
	case n < 18:
		return forgetting(s.model.anyID(rng))
	case n < 21:
		return planned("test", o, (*engine.Stack).PlanTest)
	case n < 26:
		return s.importing(o)
	case n < 32 && len(s.good) > 0:
		past := pick(rng, s.good...)
		return planned(fmt.Sprint("rollback ", past.LastRun().Number), o, func(stack *engine.Stack, ctx context.Context, o engine.Options) (*engine.Plan, error) {
			return stack.PlanRollback(ctx, past, o)
		})
	case n < 34:
		return order{name: "rotate keys", do: func(ctx context.Context, stack *engine.Stack, _ engine.Options) error {
			_, err := stack.SetKeys(ctx, []string{s.identity.Recipient().String()}, true, journal.Actor{})
			return err
		}}
	case n < 37 && len(s.good) > 0:
		base := pick(rng, s.good...)
		s.good = slices.DeleteFunc(s.good, func(older *snapshot.State) bool { return older.Position().Seq <= base.Position().Seq })
		return order{name: "compact", do: func(ctx context.Context, stack *engine.Stack, _ engine.Options) error {
			_, err := stack.Compact(ctx, base, journal.Actor{})
			return err
		}}
	case n < 44:
		o.RollbackOnFailure = true
	}
	if chance(rng, 10) {
		return saving(input, o)
	}
	return applying(input, o)
}

// saving applies a plan by way of its file, which is made once.
func saving(input *spec.Input, options engine.Options) order {
	var file []byte
	return planned("apply a saved plan"+describe(input), options, func(stack *engine.Stack, ctx context.Context, o engine.Options) (*engine.Plan, error) {
		if file == nil {
			p, err := stack.Plan(ctx, input, o)
			if err != nil {
				return nil, err
			}
			if file, err = p.Save(); err != nil {
				return nil, err
			}
		}
		return stack.LoadPlan(ctx, file, o)
	})
}

func (s *scenario) importing(o engine.Options) order {
	im := engine.Import{Resource: spec.Resource{ID: pick(s.rng, ids...), Runtime: "sim", Type: named}}
	for _, t := range s.world.all() {
		if t.released && !t.terminating {
			im.ID, im.Resource.Type = t.id, t.kind
		}
	}
	return planned(fmt.Sprint("import ", im.ID, " as ", im.Resource.ID), o, func(stack *engine.Stack, ctx context.Context, o engine.Options) (*engine.Plan, error) {
		return stack.PlanImport(ctx, []engine.Import{im}, o)
	})
}

// forbid is a policy against one action.
type forbid plan.Action

func (f forbid) Check(_ context.Context, steps []plan.Step, _ bool) (violations []engine.Violation, _ error) {
	for _, step := range steps {
		if step.Action == plan.Action(f) {
			violations = append(violations, engine.Violation{Violation: journal.Violation{Pack: "sim", Rule: string(f), Mandatory: true}, Key: step.Key})
		}
	}
	return violations, nil
}

func describe(input *spec.Input) (text string) {
	for _, r := range input.Resources {
		text += fmt.Sprintf("\n   %s %s %v after=%v formerly=%v%s", r.ID, r.Type, r.Inputs, r.DependsOn, r.Formerly, describeRules(r.Rules))
	}
	return text
}

func describeRules(r resource.Rules) (text string) {
	for i, on := range []bool{r.Protect, r.Retain, r.CreateFirst, r.Repeatable, r.NoWait, r.Early} {
		if on {
			text += " " + []string{"protect", "retain", "createFirst", "repeatable", "noWait", "early"}[i]
		}
	}
	return text + fmt.Sprintf(" weight=%d parent=%s order=%v hook=%v", r.Weight, r.Parent, r.Order, r.Hook)
}
