// Package refusal holds the errors whose way out is a flag or a command.
//
// Their text names neither, since a Go program has no use for those words. It matches
// them with [errors.Is], against the reasons that packages engine and store export.
// [Explain] adds the words for two readers: the command line, and the journal, where
// a step's failure is only text.
package refusal

import (
	"errors"
	"fmt"
)

// The reasons for a refusal. Those that a program can act on are exported, and
// documented, by package engine or store.
var (
	ErrForeign      = errors.New("the object does not belong to this stack")
	ErrMoved        = errors.New("the object was not found with its changed settings")
	ErrStranded     = errors.New("the run would remove what another object needs")
	ErrNoMatch      = errors.New("a pattern selects no resource")
	ErrBadAnswer    = errors.New("the answer does not fit the step in doubt")
	ErrNoInput      = errors.New("the stack had no input after that run")
	ErrNotAPlan     = errors.New("this is not a saved plan")
	ErrPartlyUndone = errors.New("the rollback left some of the failed apply in place")
	ErrKeyTaken     = errors.New("the key stands for another object")
	ErrNoSuchField  = errors.New("a reference names a field that does not exist")
	ErrUnreachable  = errors.New("the object is reached through one that is gone")

	ErrNotOneAnswer = fmt.Errorf("%w: it must say exactly one thing", ErrBadAnswer)
	ErrNeedsID      = fmt.Errorf("%w: it must give an id", ErrBadAnswer)
	ErrTakesNoID    = fmt.Errorf("%w: it cannot give an id", ErrBadAnswer)

	ErrBadKey     = errors.New("the text is not one age key")
	ErrKeyNeeded  = errors.New("the stack needs one of its keys")
	ErrKeyNotMade = errors.New("no key is made for a shared stack")

	ErrFolder         = errors.New("the state folder cannot be used")
	ErrNoFolder       = fmt.Errorf("%w: none was found", ErrFolder)
	ErrFolderReadOnly = fmt.Errorf("%w: it cannot be written", ErrFolder)
)

// Error is a refusal. It matches its reason, and whatever its text wraps.
type Error struct {
	Reason error
	// Subject is what the way out has to name, such as a key or a run, if anything.
	Subject string
	text    error
}

// New returns a refusal whose text is formatted as by [fmt.Errorf].
func New(reason error, format string, args ...any) error {
	return About("", reason, format, args...)
}

// About is like [New], for a refusal whose way out names a subject.
func About(subject string, reason error, format string, args ...any) error {
	return &Error{Reason: reason, Subject: subject, text: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.text.Error() }

func (e *Error) Unwrap() error { return e.text }

// Is reports whether target is the reason for the refusal.
func (e *Error) Is(target error) bool { return errors.Is(e.Reason, target) }

// In reports whether err is, or wraps, a refusal.
func In(err error) bool {
	_, found := errors.AsType[*Error](err)
	return found
}
