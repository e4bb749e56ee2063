package engine

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
)

// The errors here, like every other that a program would act on, name no flag and
// no command. The command line adds those words, in cmd/reckon/advice.go.

// ErrNoIdentity refuses the first run of a stack whose [Config] has no Identity.
var ErrNoIdentity = errors.New("needs a key to seal its secrets for")

// BindingError refuses an input with another namespace or release name than the
// stack's objects were made with. [Options.Move] accepts it.
type BindingError struct {
	Stack string
	// Name says what differs, such as "namespace".
	Name             string
	Recorded, Wanted string
}

func (e *BindingError) Error() string {
	return fmt.Sprintf("stack %s was deployed with the %s %q, not %q", e.Stack, e.Name, e.Recorded, e.Wanted)
}

// ConflictError refuses a plan that would overwrite what someone else has set.
type ConflictError struct {
	// Problems name the fields, and who has set them.
	Problems spec.Problems
	// Command and Steps are those of the plan, had it been allowed to overwrite them.
	Command journal.RunKind
	Steps   []plan.Step
}

func (e *ConflictError) Error() string { return e.Problems.Error() }
func (e *ConflictError) Unwrap() error { return e.Problems }

// NoPolicyError says that a stack does not require the policy pack that was named.
type NoPolicyError struct{ Stack, Pack string }

func (e *NoPolicyError) Error() string {
	return fmt.Sprintf("stack %s requires no policy pack %q", e.Stack, e.Pack)
}
