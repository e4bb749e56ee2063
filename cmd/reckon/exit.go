package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine"
)

// exitStatus is an error that only sets the exit code: the command has said the rest.
type exitStatus int

const (
	exitFailed      exitStatus = 1
	exitChanges     exitStatus = 2
	exitInDoubt     exitStatus = 3
	exitInterrupted exitStatus = 130
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exitCode reports a command's error, and returns the code to exit with.
func (a *app) exitCode(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	status := exitFailed
	switch {
	case a.interrupts.received():
		status = exitInterrupted
	case errors.Is(err, engine.ErrInDoubt):
		status = exitInDoubt
	}
	if status == exitInterrupted && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted; the same command will start again from here")
	}
	a.notice("error", "", explain(err))
	return int(status)
}
