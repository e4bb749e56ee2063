package runtimes

import (
	"errors"
	"time"
)

// ErrNotOurs is wrapped by the error of a Delete that left an object alone because
// it is not the recorded one, or because another stack has taken it over. The engine
// then lets go of the object. It is marked [Refused].
var ErrNotOurs = Refused(errors.New("it is no longer this stack's"))

// Refused marks the error of a call that certainly did nothing but what its
// result shows.
func Refused(err error) error { return &refusedError{err} }

// IsRefused reports whether err was marked with [Refused].
func IsRefused(err error) bool {
	_, ok := errors.AsType[*refusedError](err)
	return ok
}

// Transient marks the error of a call that is safe to repeat and may then work.
// after is the least time to wait, or zero. It can be combined with [Refused].
func Transient(err error, after time.Duration) error { return &transientError{err, after} }

// IsTransient reports whether err was marked with [Transient], and the time to wait.
func IsTransient(err error) (after time.Duration, ok bool) {
	if t, ok := errors.AsType[*transientError](err); ok {
		return t.after, true
	}
	return 0, false
}

// Conflict marks the error of a Plan whose verdict is good to show, but must not be
// carried out, since it would overwrite what someone else has set.
func Conflict(err error) error { return &conflictError{err} }

// IsConflict reports whether err was marked with [Conflict].
func IsConflict(err error) bool {
	_, ok := errors.AsType[*conflictError](err)
	return ok
}

type conflictError struct{ error }

func (e *conflictError) Unwrap() error { return e.error }

type refusedError struct{ error }

func (e *refusedError) Unwrap() error { return e.error }

type transientError struct {
	error
	after time.Duration
}

func (e *transientError) Unwrap() error { return e.error }
