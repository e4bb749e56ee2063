package local

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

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

// recoveryAttributes say how to settle a command, so changing them does not run it.
var recoveryAttributes = []string{"check", "repeatable"}

func readCommandInputs(inputs, config resource.Body) (commandInputs, error) {
	a := readAttributes(inputs)
	a.require("run", "[./migrate, --up]")
	a.get("triggers")
	c := commandInputs{
		run: a.argv("run"), check: a.argv("check"), environment: a.environment("env"),
		dir: absolute(config, a.text("dir")), repeatable: a.flag("repeatable"),
	}
	return c, a.err()
}

func (command) prepare(d *runtimes.Draft) error {
	c, err := readCommandInputs(d.Inputs, d.Config)
	d.Rules.Irreversible = true
	d.Rules.Repeatable = d.Rules.Repeatable || c.repeatable
	return err
}

func (k command) observe(ctx context.Context, p runtimes.Probe) (runtimes.Live, error) {
	switch p.Why {
	case runtimes.Wanted:
		return runtimes.Live{}, nil
	case runtimes.Begun:
		return k.settle(ctx, p.Instance)
	default:
		return asRecorded(p.Instance), nil
	}
}

// settle finds out whether a command whose end was not seen did its work.
func (k command) settle(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	c, err := readCommandInputs(o.Inputs, o.Config)
	if err != nil {
		return runtimes.Live{}, err
	}
	if gone, err := trailOf(k.env, o.Key).outwait(ctx, o.Rules.Timeout); err != nil {
		return runtimes.Live{}, err
	} else if !gone {
		return cannotTell("the command is still running"), nil
	}
	doubt := "the command was begun, but its end was not seen"
	if c.check != nil {
		stdout, err := c.execute(ctx, c.check, trail{}, func(line string) { k.env.Output(o.Key, line) })
		exit, _ := errors.AsType[*exec.ExitError](err)
		switch {
		case err == nil:
			return ran(stdout), nil
		case ctx.Err() != nil:
			return runtimes.Live{}, ctx.Err()
		case exit != nil && exit.ExitCode() == 1:
			return runtimes.Live{}, nil
		}
		doubt = fmt.Sprintf("%s, and its check gave neither 0 nor 1: %v", doubt, err)
	}
	if c.repeatable || o.Rules.Repeatable {
		return runtimes.Live{}, nil
	}
	return cannotTell(doubt), nil
}

func cannotTell(why string) runtimes.Live {
	return runtimes.Live{Presence: runtimes.CannotTell, Detail: why}
}

func ran(stdout string) runtimes.Live {
	return runtimes.Live{Presence: runtimes.Present, Version: fixedVersion, Outputs: resource.Body{"stdout": stdout}}
}

func (command) plan(c runtimes.Change) (runtimes.Verdict, error) {
	if _, err := readCommandInputs(c.New.Inputs, c.New.Config); err != nil {
		return runtimes.Verdict{}, err
	}
	toCome := resource.Body{"stdout": resource.Unknown{}}
	if c.Old == nil {
		return runtimes.Verdict{Action: runtimes.Write, Outputs: toCome}, nil
	}
	v := runtimes.Verdict{Outputs: c.Old.Outputs}
	for _, name := range []string{"check", "dir", "env", "repeatable", "run", "triggers"} {
		if !resource.Equal(c.Old.Inputs[name], c.New.Inputs[name]) {
			v.Action, v.Note = runtimes.Write, "the command does not run again"
			if !slices.Contains(recoveryAttributes, name) {
				v.Forces = append(v.Forces, name)
			}
		}
	}
	if len(v.Forces) > 0 {
		v.Action, v.CreateFirst, v.Outputs, v.Note = runtimes.Replace, true, toCome, "the command runs again"
	}
	return v, nil
}

func (k command) apply(ctx context.Context, change runtimes.Change) (runtimes.Live, error) {
	if change.Old != nil {
		return asRecorded(*change.Old), nil
	}
	o := change.New
	c, err := readCommandInputs(o.Inputs, o.Config)
	if err == nil && len(c.run) == 0 {
		err = errors.New("attribute run names no program")
	}
	if err != nil {
		return runtimes.Live{}, runtimes.Refused(err)
	}
	stdout, err := c.execute(ctx, c.run, trailOf(k.env, o.Key), func(line string) { k.env.Output(o.Key, line) })
	if err != nil {
		return runtimes.Live{}, err
	}
	if len(stdout) > maxStdout {
		k.env.Warn(o.Key, fmt.Sprintf("only the first %d bytes of its output are kept as stdout", maxStdout))
		stdout = stdout[:maxStdout]
	}
	return ran(stdout), nil
}

func (command) remove(runtimes.Instance) error { return nil }
