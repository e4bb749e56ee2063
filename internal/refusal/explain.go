package refusal

import (
	"fmt"
	"strings"
)

// Explain returns the text of err, with the way out of each refusal in it.
func Explain(err error) string {
	return ExplainWith(err, func(error) string { return "" })
}

// ExplainWith is like [Explain], and also adds what advice returns after the text of
// err and of each error that it wraps.
//
//nolint:errorlint // this walks the tree of errors itself
func ExplainWith(err error, advice func(error) string) string {
	var causes []error
	switch err := err.(type) {
	case interface{ Unwrap() error }:
		causes = []error{err.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = err.Unwrap()
	}

	// The text of an error holds those of its causes, in order.
	var explained strings.Builder
	rest := err.Error()
	for _, cause := range causes {
		if cause == nil {
			continue
		}
		before, after, found := strings.Cut(rest, cause.Error())
		if found {
			explained.WriteString(before + ExplainWith(cause, advice))
			rest = after
		}
	}
	text := explained.String() + rest
	if refused, ok := err.(*Error); ok {
		text = refused.withWayOut(text)
	}
	return text + advice(err)
}

// withWayOut returns the refusal's text as a user of the command line reads it.
//
//nolint:errorlint // a reason is one of the package's own values
func (e *Error) withWayOut(text string) string {
	switch e.Reason {
	case ErrForeign:
		return text + "; pass --adopt to take it over, or remove it from the input"
	case ErrMoved:
		return text + "; change them back, or pass --move to make it anew there and leave the old one where it is"
	case ErrStranded:
		return text + "; target that too, or pass --target-dependents"
	case ErrNoMatch:
		if e.Subject == "" {
			return text
		}
		return fmt.Sprintf("--%s %s", e.Subject, text)
	case ErrNoInput:
		return text + "; choose another from 'reckon history', or use 'reckon destroy'"
	case ErrNotAPlan:
		return text + "; make one with 'reckon plan --out FILE'"
	case ErrPartlyUndone:
		return fmt.Sprintf("%s; review it with 'reckon rollback %s'", text, e.Subject)
	case ErrKeyTaken:
		return text + "; choose another id, or let go of that one with 'reckon forget'"
	case ErrNoSuchField:
		return fmt.Sprintf("%s; 'reckon show %s' lists those that it has", text, e.Subject)
	case ErrUnreachable:
		return text + "; apply that again, or let go of this with 'reckon forget'"
	case ErrNotOneAnswer:
		return "answer with exactly one of --done, --absent and --id"
	case ErrNeedsID:
		return text + "; answer with --id, or with --absent if it was not made"
	case ErrTakesNoID:
		return text + "; answer with --done or --absent"
	case ErrBadKey:
		return text + ", as 'reckon keys new' writes"
	case ErrKeyNeeded:
		return text + ", which 'reckon keys list' names: set RECKON_KEY_FILE or RECKON_KEY"
	case ErrKeyNotMade:
		return text + " with 'reckon keys new', and give it to each runner"
	case ErrNoFolder:
		return text + "; name one with --state or RECKON_STATE"
	case ErrFolderReadOnly:
		return text + "; make it writable, or name another with --state"
	}
	return text
}
