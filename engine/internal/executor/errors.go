package executor

import "errors"

// These are the ways in which a step can end badly, which executor.failed tells apart.

// errStopped ends a step that the run gave up on.
var errStopped = errors.New("the run stopped")

// errNotOurs ends a delete whose object turned out to be someone else's.
var errNotOurs = errors.New("it is no longer this stack's")

// keptError ends a removal that the gate leaves for a later run. It is no failure.
type keptError struct{ reason string }

func (e *keptError) Error() string { return e.reason }

// doubtError ends a step whose outcome a person has to give.
type doubtError struct{ cause string }

func (e *doubtError) Error() string { return e.cause }

// journaledError is a failure that has its entry already.
type journaledError struct{ error }

// fatalError stops the run even if it was told to continue on errors.
type fatalError struct{ error }
