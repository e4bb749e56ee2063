package spec

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/refusal"
)

// Problem is a fault in the input, or a warning about it.
type Problem struct {
	Pos Pos `json:"position,omitzero"`
	// Resource is the id or key concerned, if there is one.
	Resource string `json:"resource,omitempty"`
	// Message gives the cause and the way out.
	Message string `json:"message"`

	// cause is behind a pointer so that problems can be compared, whatever its type.
	cause *error
}

// ProblemOf returns err as a problem, through which [errors.As] still finds it.
func ProblemOf(pos Pos, resource string, err error) Problem {
	return Problem{Pos: pos, Resource: resource, Message: err.Error(), cause: &err}
}

// Unwrap returns the error that was given to [ProblemOf], or nil.
func (p Problem) Unwrap() error {
	if p.cause == nil {
		return nil
	}
	return *p.cause
}

func (p Problem) Error() string {
	var b strings.Builder
	for _, part := range []string{p.Pos.String(), p.Resource} {
		if part != "" {
			b.WriteString(part + ": ")
		}
	}
	return b.String() + p.Message
}

// Problems is every fault that one pass found.
type Problems []Problem

// Addf adds a problem. If one of args is a refusal of the engine or the store,
// [errors.Is] still finds it through the problem.
func (ps *Problems) Addf(pos Pos, resource, format string, args ...any) {
	problem := Problem{Pos: pos, Resource: resource, Message: fmt.Sprintf(format, args...)}
	for _, arg := range args {
		err, isError := arg.(error)
		if isError && refusal.In(err) {
			problem.cause = &err
		}
	}
	*ps = append(*ps, problem)
}

// Err returns ps as an error, or nil if it is empty.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// Unwrap returns each problem.
func (ps Problems) Unwrap() []error {
	errs := make([]error, len(ps))
	for i, p := range ps {
		errs[i] = p
	}
	return errs
}

// maxListed bounds the problems in an error's text. The value holds them all.
const maxListed = 100

func (ps Problems) Error() string {
	if len(ps) == 1 {
		return ps[0].Error()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%d problems:", len(ps))
	for _, p := range ps[:min(len(ps), maxListed)] {
		b.WriteString("\n  " + strings.ReplaceAll(p.Error(), "\n", "\n    "))
	}
	more := len(ps) - maxListed
	if more > 0 {
		fmt.Fprintf(&b, "\n  and %d more", more)
	}
	return b.String()
}
