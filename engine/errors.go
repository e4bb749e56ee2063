package engine

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
)

// The errors here, like every other that a program would act on, name no flag and
// no command. The command line adds those words, from cmd/reckon/advice.go and
// internal/refusal.

// ErrNoIdentity refuses the first run of a stack whose [Config] has no Identity.
var ErrNoIdentity = errors.New("needs a key to seal its secrets for")

// Match these with [errors.Is], which also finds them among [spec.Problems].
var (
	// ErrForeign refuses a resource whose object exists and is not the stack's.
	// [Options.Adopt] takes it over.
	ErrForeign = refusal.ErrForeign
	// ErrMoved refuses a resource whose object is not found with its changed settings.
	// [Options.Move] makes it anew there.
	ErrMoved = refusal.ErrMoved
	// ErrStranded refuses to remove an object that one outside the run's targets needs.
	// [Options.TargetDependents] targets that one too.
	ErrStranded = refusal.ErrStranded
	// ErrNoMatch refuses a pattern of the [Options] that selects no resource, or is ambiguous.
	ErrNoMatch = refusal.ErrNoMatch
	// ErrBadAnswer refuses an [Answer] that does not fit the step in doubt.
	ErrBadAnswer = refusal.ErrBadAnswer
	// ErrNoInput refuses a rollback to a run after which the stack had no input.
	ErrNoInput = refusal.ErrNoInput
	// ErrNotAPlan refuses to load a file that is not a saved plan.
	ErrNotAPlan = refusal.ErrNotAPlan
	// ErrPartlyUndone says that [Options.RollbackOnFailure] kept some of what the failed
	// apply made, since removing it needs a review.
	ErrPartlyUndone = refusal.ErrPartlyUndone
)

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
