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
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
)

// operation is a command that makes a plan and carries it out.
type operation struct {
	flags *runFlags
	// access is how the stack is opened, unless the run is dry.
	access access
	// inputs are the paths that it deploys, if any.
	inputs []string
	plan   func(context.Context, *openStack, engine.Options) (*engine.Plan, error)
	// after is called with a plan that was previewed or has succeeded.
	after func(*engine.Plan) error
}

// operate plans, shows the plan, asks, and runs. The stack stays locked from the
// plan to the run, so what was agreed to is what happens.
func (a *app) operate(cmd *cobra.Command, op operation) (err error) {
	ctx, f := cmd.Context(), op.flags
	if err := f.check(cmd); err != nil {
		return err
	}
	f.policy.dirs = append(a.projectPacks(), f.policy.dirs...)
	if f.options.Policies, err = f.policy.load(); err != nil {
		return err
	}
	if f.dryRun {
		op.access.locked = false
	}
	s, err := a.open(ctx, op.access)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	p, err := op.plan(ctx, s, a.engineOptions(ctx, f, op.inputs...))
	if a.display.Flush(); err != nil {
		return err
	}
	if f.dryRun {
		if op.after != nil {
			if err := op.after(p); err != nil {
				return err
			}
		}
		return a.preview(p, &f.preview)
	}
	if err := a.consent(ctx, p, f); err != nil {
		return err
	}
	if !a.json() {
		_ = a.print("\n")
	}
	if err := a.run(ctx, s, func(ctx context.Context) (engine.Result, error) { return s.Apply(ctx, p) }); err != nil {
		return err
	}
	if p.Notes != "" {
		_, _ = fmt.Fprintf(a.people(), "\n%s\n", view.CleanLines(strings.TrimSpace(p.Notes)))
	}
	if op.after != nil {
		return op.after(p)
	}
	return nil
}

// run makes a run, during which a first interrupt only stops new calls. If it
// leaves steps in doubt, it says how to answer.
func (a *app) run(ctx context.Context, s *openStack, start func(context.Context) (engine.Result, error)) error {
	defer a.interrupts.protect()()
	ctx, cancel := s.stored.Guard(ctx)
	defer cancel()
	result, err := start(ctx)
	if err == nil && result.Run == 0 && a.json() {
		// With nothing to record there was no event, and a program reads the last one.
		a.display.Show(events.Event{Stack: s.name, Time: time.Now(), Data: events.RunFinished{Command: result.Command, Result: result.Result}})
	}
	if a.display.Flush(); result.Result == journal.InDoubt {
		_, _ = io.WriteString(a.people(), a.doubtsText(s.name, engine.Doubts(s.State())))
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
