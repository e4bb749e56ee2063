package local

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// command is one run of a program. Other inputs make it another run, which
// replaces the record of the first.
type command struct{ env runtimes.Env }

type commandInputs struct {
	run, check  []string
	environment []string
	dir         string
	repeatable  bool
}

var (
	// runAttributes say what a command does, so changing one runs it again.
	runAttributes = []string{"dir", "env", "run", "triggers"}
	// recoveryAttributes say how to recover a command, so changing one does not.
	recoveryAttributes = []string{"check", "repeatable"}
)

func readCommandInputs(inputs, config resource.Body) (commandInputs, error) {
	a := readAttributes(inputs)
	a.require("run", "[./migrate, --up]")
	a.get("triggers")
	in := commandInputs{
		run:         a.argv("run"),
		check:       a.argv("check"),
		environment: a.environment("env"),
		dir:         absolute(config, a.text("dir")),
		repeatable:  a.flag("repeatable"),
	}
	return in, a.err()
}

func (command) prepare(d *runtimes.Draft) error {
	in, err := readCommandInputs(d.Inputs, d.Config)
	d.Rules.Irreversible = true
	d.Rules.Repeatable = d.Rules.Repeatable || in.repeatable
	return err
}

func (k command) observe(ctx context.Context, p runtimes.Probe) (runtimes.Live, error) {
	switch p.Why {
	case runtimes.Wanted:
		return runtimes.Live{}, nil
	case runtimes.Begun:
		return k.recover(ctx, p.Instance)
	default:
		return asRecorded(p.Instance), nil
	}
}

// recover finds out whether a command whose end was not seen did its work.
func (k command) recover(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	in, err := readCommandInputs(o.Inputs, o.Config)
	if err != nil {
		return runtimes.Live{}, err
	}
	gone, err := pidFileOf(k.env, o.Key).awaitExit(ctx, o.Rules.Timeout)
	if err != nil {
		return runtimes.Live{}, err
	}
	if !gone {
		return cannotTell("the command is still running"), nil
	}
	doubt := "the command was begun, but its end was not seen"
	if in.check != nil {
		check := program{key: o.Key, argv: in.check, dir: in.dir, environment: in.environment}
		stdout, err := check.execute(ctx, k.env)
		switch {
		case err == nil:
			return k.ran(o.Key, stdout), nil
		case ctx.Err() != nil:
			return runtimes.Live{}, ctx.Err()
		case exitedWith(1, err):
			return runtimes.Live{}, nil
		}
		doubt = fmt.Sprintf("%s, and its check gave neither 0 nor 1: %v", doubt, err)
	}
	if in.repeatable || o.Rules.Repeatable {
		return runtimes.Live{}, nil
	}
	return cannotTell(doubt), nil
}

func exitedWith(code int, err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}

func cannotTell(why string) runtimes.Live {
	return runtimes.Live{Presence: runtimes.CannotTell, Detail: why}
}

// ran returns the result of a command that printed stdout. A command can read what
// any other resource wrote, so its output is secret if it shows anything of any secret
// of the run.
func (k command) ran(key resource.Key, stdout string) runtimes.Live {
	// This comes before the cut, which may run through a secret.
	showsSecret := k.env.Secrets.Redact(stdout) != stdout
	if len(stdout) > maxStdout {
		k.env.Warn(key, fmt.Sprintf("only the first %d bytes of its output are kept as stdout", maxStdout))
		stdout = stdout[:maxStdout]
	}
	outputs := resource.Body{"stdout": stdout}
	if showsSecret {
		outputs["stdout"] = resource.NewSecret(stdout)
	}
	return runtimes.Live{Presence: runtimes.Present, Version: fixedVersion, Outputs: outputs}
}

func (command) plan(c runtimes.Change) (runtimes.Verdict, error) {
	if _, err := readCommandInputs(c.New.Inputs, c.New.Config); err != nil {
		return runtimes.Verdict{}, err
	}
	unknownOutputs := resource.Body{"stdout": resource.Unknown{}}
	if c.Old == nil {
		return runtimes.Verdict{Action: runtimes.Write, Outputs: unknownOutputs}, nil
	}
	forces := changedAmong(runAttributes, c)
	if len(forces) > 0 {
		return runtimes.Verdict{
			Action: runtimes.Replace, Forces: forces, CreateFirst: true, Outputs: unknownOutputs, Note: "the command runs again",
		}, nil
	}
	if len(changedAmong(recoveryAttributes, c)) > 0 {
		return runtimes.Verdict{Action: runtimes.Write, Outputs: c.Old.Outputs, Note: "the command does not run again"}, nil
	}
	return runtimes.Verdict{Action: runtimes.None, Outputs: c.Old.Outputs}, nil
}

func changedAmong(attributes []string, c runtimes.Change) []string {
	var changed []string
	for _, name := range attributes {
		if !resource.Equal(c.Old.Inputs[name], c.New.Inputs[name]) {
			changed = append(changed, name)
		}
	}
	return changed
}

func (k command) apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	if c.Old != nil {
		return asRecorded(*c.Old), nil
	}
	o := c.New
	// An input from the journal, as in a rollback, has not been through Prepare.
	if o.Rules.ReadOnly {
		return runtimes.Live{}, runtimes.Refused(errors.New("reckon/read-only " + commandIsNoLookup))
	}
	in, err := readCommandInputs(o.Inputs, o.Config)
	if err != nil {
		return runtimes.Live{}, runtimes.Refused(err)
	}
	if len(in.run) == 0 {
		return runtimes.Live{}, runtimes.Refused(errors.New("attribute run names no program"))
	}
	run := program{key: o.Key, argv: in.run, dir: in.dir, environment: in.environment, pidFile: pidFileOf(k.env, o.Key)}
	stdout, err := run.execute(ctx, k.env)
	if err != nil {
		return runtimes.Live{}, err
	}
	return k.ran(o.Key, stdout), nil
}

func (command) remove(runtimes.Instance) error { return nil }
