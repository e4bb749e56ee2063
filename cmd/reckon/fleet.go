package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events/display"
	"github.com/reckon/reckon/internal/fleet"
	"github.com/reckon/reckon/internal/view"
)

// A fleet is the stacks of reckon.yaml that a pattern after -s matches. The command runs
// once for each, on a copy of the app that has that stack's name, state and context.

// fleetFlags say how a command takes the stacks of a pattern.
type fleetFlags struct {
	waves  string
	atOnce int
}

func (f *fleetFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.waves, "waves", "", "with a pattern of stacks, how many are done after each wave, as a `list` like 1,10%,100%")
	flags.IntVar(&f.atOnce, "parallel-stacks", 4, "with a pattern of stacks, the most that are worked on at once")
}

// unfitForFleets gives the reason why each of these flags takes a single stack.
var unfitForFleets = []struct{ flag, reason string }{
	{"plan", "a saved plan is that of one stack"},
	{"out", "a saved plan is that of one stack"},
	{"replace", "after a kill, the same command would replace again in the stacks that it had finished"},
	{"run-hooks", "after a kill, the same command would run the hooks again in the stacks that it had finished"},
}

// parse checks the flags of a command that was given a pattern, and returns its waves.
func (f *fleetFlags) parse(cmd *cobra.Command) (fleet.Waves, error) {
	for _, unfit := range unfitForFleets {
		if cmd.Flags().Changed(unfit.flag) {
			return nil, fmt.Errorf("--%s takes one stack and not a pattern, since %s", unfit.flag, unfit.reason)
		}
	}
	if f.atOnce < 1 {
		return nil, errors.New("--parallel-stacks must be at least 1")
	}
	if !cmd.Flags().Changed("waves") {
		return nil, nil
	}
	waves, err := fleet.ParseWaves(f.waves)
	if err != nil {
		return nil, fmt.Errorf("--waves: %w", err)
	}
	return waves, nil
}

// stackCommand is a command that takes one stack, or a pattern.
type stackCommand struct {
	flags *fleetFlags
	// run is nil for a command that makes no plan.
	run *runFlags
	// input is nil for a command that works from the journal. It passes over a stack that has none.
	input *inputFlags
	// do carries the command out for the one stack that its app names.
	do func(*app) error
}

// onlyReads reports whether the command changes nothing.
func (c stackCommand) onlyReads() bool { return c.run == nil || c.run.dryRun }

// eachStack carries a command out for the stack that was named, or for each that a pattern matches.
func (a *app) eachStack(cmd *cobra.Command, c stackCommand) error {
	if !project.IsPattern(a.stack) {
		if cmd.Flags().Changed("waves") {
			return errors.New("--waves needs a pattern of stacks, as in -s 'prod-*'")
		}
		return c.do(a)
	}
	waves, err := c.flags.parse(cmd)
	if err != nil {
		return err
	}
	if c.run != nil {
		if err := c.run.check(cmd); err != nil {
			return err
		}
		if c.run.detach && !c.run.follow {
			return errors.New("with a pattern, --detach needs --follow, since a stack has to be done before those that come after it")
		}
	}
	f := fleetRun{app: a, command: c, stacks: map[string]*fleetStack{}}
	members, err := f.survey(cmd.Context())
	if err != nil {
		return err
	}
	members, err = fleet.Arrange(members, waves)
	if err != nil {
		return err
	}
	held := fleet.Walk(members, f.atOnce(), f.work)
	return f.report(members, held)
}

// fleetRun is one command on a fleet.
type fleetRun struct {
	app     *app
	command stackCommand
	stacks  map[string]*fleetStack
}

// fleetStack is one stack's share of that.
type fleetStack struct {
	app *app
	// isNew says that the stack had no history when the command began.
	isNew bool
	// output holds what a command that only reads has printed, until the report.
	output bytes.Buffer
	status exitStatus
}

// survey finds the stacks, and which of them read which. It loads every input, so
// that a fault in the last one is found before the first is deployed.
func (f *fleetRun) survey(ctx context.Context) ([]fleet.Member, error) {
	a := f.app
	if a.project == nil {
		return nil, fmt.Errorf("%q is a pattern, which takes its stacks from %s, and there is none here; name one with --project", a.stack, project.FileName)
	}
	if f.command.input != nil && f.command.input.readsStandardInput() {
		return nil, errors.New("standard input can be read for one stack only; save it to a file, and name that")
	}
	names, err := a.project.StacksMatching(a.stack)
	if err != nil {
		return nil, err
	}
	var members []fleet.Member
	for _, name := range names {
		s := f.newStack(name)
		f.stacks[name] = s
		member := fleet.Member{Name: name}
		err := s.app.withStack(ctx, workspace.Access{Create: true}, func(stack *workspace.Stack) (err error) {
			s.isNew = stack.State().Position().Seq == 0
			member.Needs, err = f.referencesOf(ctx, stack)
			return err
		})
		// A command that only reads meets the same error again, and goes on with the others.
		if err != nil && !f.command.onlyReads() {
			return nil, fmt.Errorf("stack %s is not ready to start, so no stack was changed: %w", name, err)
		}
		s.isNew = s.isNew && err == nil
		members = append(members, member)
	}
	return members, ctx.Err()
}

func (f *fleetRun) referencesOf(ctx context.Context, stack *workspace.Stack) ([]string, error) {
	if f.command.input == nil {
		return stack.RecordedReferences()
	}
	files, err := f.command.input.files(nil)
	if err != nil {
		return nil, err
	}
	return stack.References(ctx, files, f.command.run.options)
}

// atOnce returns how many stacks are worked on at a time. A person answers for one at a time.
func (f *fleetRun) atOnce() int {
	asks := !f.command.onlyReads() && !f.command.run.yes
	if asks {
		return 1
	}
	return f.command.flags.atOnce
}

// newStack returns a stack's share, with its output kept apart from that of the others.
func (f *fleetRun) newStack(name string) *fleetStack {
	own := *f.app
	own.useStack(name)
	s := &fleetStack{app: &own}
	switch {
	case f.command.onlyReads():
		own.screen = f.app.stdout
		own.stdout = &s.output
		own.stderr = view.Labelled(own.stderr, name)
	case f.atOnce() > 1:
		own.stderr = view.Labelled(own.stderr, name)
		if !own.json() { // An event names its stack.
			own.stdout = view.Labelled(own.stdout, name)
		}
	}
	own.display = display.New(own.stdout, own.displayMode())
	return s
}

// work carries the command out for one stack.
func (f *fleetRun) work(member fleet.Member) fleet.Verdict {
	s := f.stacks[member.Name]
	if f.app.interrupts.received() {
		s.app.outcome = outcome{skipped, "the command was stopped"}
		return fleet.Halt
	}
	if f.passOver(member) {
		return fleet.Proceed
	}
	err := f.command.do(s.app)
	s.status = exitStatus(s.app.exitCode(err))
	s.app.outcome = s.app.outcome.after(err, s.status)
	if err == nil || s.status == exitChanges {
		f.noteChangingNeeds(member)
	}
	switch {
	case s.status == exitInterrupted, errors.Is(err, errDeclined), errors.Is(err, errNoTerminal):
		return fleet.Halt
	case err != nil && !f.command.onlyReads():
		return fleet.Failed
	}
	return fleet.Proceed
}

// noteChangingNeeds says of a stack's plan that it rests on outputs which the same apply may change.
func (f *fleetRun) noteChangingNeeds(member fleet.Member) {
	if f.command.input == nil || !f.command.onlyReads() {
		return
	}
	own := &f.stacks[member.Name].app.outcome
	for _, name := range member.Needs {
		if result := f.stacks[name].app.outcome.result; result == toChange || result == mayChange {
			own.detail += "; planned with the outputs that " + name + " has before its changes"
			if own.result != toChange {
				own.result = mayChange
			}
			return
		}
	}
}

// passOver gives an outcome to a stack for which the command has nothing to go on yet.
func (f *fleetRun) passOver(member fleet.Member) bool {
	s := f.stacks[member.Name]
	if f.command.input == nil && s.isNew {
		s.app.outcome = outcome{"new", "it has had no run yet"}
		return true
	}
	if f.command.input == nil || !f.command.onlyReads() {
		return false
	}
	for _, name := range member.Needs {
		if f.stacks[name].isNew {
			s.app.outcome = outcome{"waiting", "it can be planned once " + name + " is deployed, whose outputs it reads"}
			return true
		}
	}
	return false
}
