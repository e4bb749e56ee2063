package workspace

import (
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/engine/plan"
)

var (
	// ErrForbidden refuses to save a plan that breaks a mandatory policy.
	ErrForbidden = errors.New("the plan breaks a mandatory policy")
	// ErrNoEarlierInput says that a rollback has nothing to go back to.
	ErrNoEarlierInput = errors.New("no other input was ever in place before this one")
	// ErrNoChart refuses to hand Helm sources among which the journal knows of no chart.
	ErrNoChart = errors.New("there is no chart on record to hand to Helm")
	// ErrNoEventServer says that [Options.Events] names no server.
	ErrNoEventServer = errors.New("there is nowhere to send events")
	// ErrEventsAtRisk refuses a compaction when [Options.Events] names no server and
	// [CompactOptions.NoRelay] does not say that the stack has none.
	ErrEventsAtRisk = errors.New("compacting could drop events that were never sent")
	// ErrUnknownSetting refuses a setting that belongs to no provider of a Terraform state.
	ErrUnknownSetting = errors.New("a setting is named provider.name, for a provider that the state has")
)

// NoStackError says that a stack has no history.
type NoStackError struct {
	// State says where the stack was looked for.
	Stack, State string

	suggestion string
}

func (e *NoStackError) Error() string {
	return fmt.Sprintf("there is no stack %s in %s%s", e.Stack, e.State, e.suggestion)
}

// DataLossError refuses a plan that can lose data, and that nobody has agreed to.
type DataLossError struct {
	// Steps are those that can lose it.
	Steps []plan.Step
	// MassDelete says that they delete more than half of the stack.
	MassDelete bool
}

func (e *DataLossError) Error() string {
	if e.MassDelete {
		return fmt.Sprintf("the plan deletes more than half of the stack, in %d steps that can lose data, so nothing was changed", len(e.Steps))
	}
	steps := make([]string, len(e.Steps))
	for i, step := range e.Steps {
		steps[i] = fmt.Sprintf("%s %s", step.Action, step.Key)
	}
	return fmt.Sprintf("the plan can lose data (%s), so nothing was changed", strings.Join(steps, ", "))
}

// LastGoodRunError refuses a compaction that would leave nothing to roll back to.
type LastGoodRunError struct {
	// Run is the last run that may be dropped. Its state would stay, as the base.
	Run int
}

func (e *LastGoodRunError) Error() string {
	return fmt.Sprintf("run %d is the last that put its whole input in place, and a rollback needs its state", e.Run)
}

// LockOutError refuses to remove the key that is in use.
type LockOutError struct{ Recipient string }

func (e *LockOutError) Error() string {
	return e.Recipient + " is the key in use; remove it with another of the stack's keys, which proves that one works"
}

// NotRecipientError refuses to remove a key that the stack does not have.
type NotRecipientError struct{ Recipient string }

func (e *NotRecipientError) Error() string { return e.Recipient + " is not a recipient of this stack" }

// ProviderVersionError says that nothing gives the version of a provider that a
// Terraform state uses.
type ProviderVersionError struct{ Provider string }

func (e *ProviderVersionError) Error() string {
	return fmt.Sprintf("a state records no versions, and no %s gives one for %s", terraformLockFile, e.Provider)
}

// UnsentEventsError is a warning that a stack was closed before NATS had stored all
// its events. The next run sends the rest, and so does [Workspace.Relay].
type UnsentEventsError struct {
	Stack string
	Err   error
}

func (e *UnsentEventsError) Error() string { return fmt.Sprintf("not every event was sent: %v", e.Err) }

func (e *UnsentEventsError) Unwrap() error { return e.Err }

// EphemeralStateError is a warning that a new stack is kept in a folder of a CI runner.
type EphemeralStateError struct{ Stack, State string }

func (e *EphemeralStateError) Error() string {
	return fmt.Sprintf("stack %s is new, and its state in %s will vanish with this CI runner", e.Stack, e.State)
}

// UnclaimedError refuses to retire a record that is all that tracks some objects.
type UnclaimedError struct{ Record HelmRecord }

func (e *UnclaimedError) Error() string {
	keys := make([]string, len(e.Record.Others))
	for i, key := range e.Record.Others {
		keys[i] = string(key)
	}
	return fmt.Sprintf("only Helm's record of the release %s knows of %s", e.Record.Release, strings.Join(keys, ", "))
}
