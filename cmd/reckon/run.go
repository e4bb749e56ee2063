package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
)

// planner makes the plan of a command.
type planner func(context.Context, *workspace.Stack, engine.Options) (*engine.Plan, error)

// operation is a command that makes a plan and carries it out.
type operation struct {
	flags *runFlags
	// access is how the stack is opened. It is locked as well, unless the run is dry.
	access workspace.Access
	plan   planner
	// after, if set, is called with a plan that is being previewed or has succeeded.
	after func(*workspace.Stack, *engine.Plan) error
}

// operate plans, shows the plan, asks, and runs. The stack stays locked from the
// plan to the run, so what was agreed to is what happens.
func (a *app) operate(cmd *cobra.Command, op operation) error {
	ctx := cmd.Context()
	if err := op.flags.check(cmd); err != nil {
		return err
	}
	if op.after == nil {
		op.after = func(*workspace.Stack, *engine.Plan) error { return nil }
	}
	op.access.Write = !op.flags.dryRun
	var p *engine.Plan
	var result engine.Result
	err := a.withStack(ctx, op.access, func(stack *workspace.Stack) (err error) {
		p, err = op.plan(ctx, stack, a.engineOptions(op.flags))
		a.display.Flush()
		if conflict, ok := errors.AsType[*engine.ConflictError](err); ok && !a.json() {
			// What the conflict stands in the way of helps to decide whether to force it.
			refused := &engine.Plan{Stack: stack.Name(), Command: conflict.Command, Steps: conflict.Steps}
			_ = a.preview(refused, &op.flags.preview)
		}
		if err != nil {
			return err
		}
		if op.flags.dryRun {
			a.outcome = outcomeOfPlan(p)
			if err := op.after(stack, p); err != nil {
				return err
			}
			return a.preview(p, &op.flags.preview)
		}
		result, err = a.carryOut(ctx, stack, p, op.flags)
		if err != nil {
			return err
		}
		return op.after(stack, p)
	})
	if err == nil && result.Result == journal.Detached {
		return a.afterDetaching(ctx, result, p, op.flags)
	}
	return err
}

// carryOut shows a plan, asks if need be, and applies it.
func (a *app) carryOut(ctx context.Context, stack *workspace.Stack, p *engine.Plan, f *runFlags) (result engine.Result, err error) {
	reviewed, err := a.review(ctx, p, f)
	if err != nil {
		return result, err
	}
	apply := stack.Apply
	switch {
	case f.detach && reviewed:
		apply = stack.DetachReviewed
	case f.detach:
		apply = stack.Detach
	case reviewed:
		apply = stack.ApplyReviewed
	}
	willRun := reviewed || stack.CheckUnreviewed(p) == nil
	if willRun && !a.json() {
		_ = a.print("\n")
	}
	_, wasInPlace := stack.State().Rollout()
	err = a.run(stack, func() (_ engine.Result, err error) {
		result, err = apply(ctx, p)
		return result, err
	})
	isNoOp := wasInPlace && !p.Changes()
	if result.Result == journal.Succeeded && !isNoOp {
		a.printNotes(p)
	}
	return result, err
}

// printNotes shows the text that an input has for after a successful run.
func (a *app) printNotes(p *engine.Plan) {
	if p.Notes != "" {
		_, _ = fmt.Fprintf(a.people(), "\n%s\n", view.CleanLines(strings.TrimSpace(p.Notes)))
	}
}

// reminderInterval is how often piped output says what a run is still waiting for.
const reminderInterval = 10 * time.Second

// run makes a run, during which a first interrupt only stops new calls. If it
// leaves steps in doubt, it says how to answer.
func (a *app) run(stack *workspace.Stack, makeRun func() (engine.Result, error)) error {
	endProtection := a.interrupts.protect()
	defer endProtection()
	stopReminding := a.display.Remind(reminderInterval)
	result, err := makeRun()
	stopReminding()
	a.outcome = outcome{string(result.Result), view.CountsText(result.Counts)}
	recordedNothing := err == nil && result.Run == 0
	if recordedNothing && a.json() {
		// There was no event then, and a program reads the last one.
		finished := events.RunFinished{Command: result.Command, Result: result.Result}
		a.display.Show(events.Event{Stack: stack.Name(), Time: time.Now(), Data: finished})
	}
	a.display.Flush()
	if result.Result == journal.InDoubt {
		_, _ = io.WriteString(a.people(), a.doubtsText(stack.Name(), engine.Doubts(stack.State())))
	}
	return err
}

// people returns where text for people goes.
func (a *app) people() io.Writer {
	if a.json() {
		return a.stderr
	}
	return a.stdout
}
