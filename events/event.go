// Package events is what reckon tells the world.
//
// Each journal entry becomes exactly one stored event, by a pure function, so a
// stack's stored events are numbered without gaps. What the journal does not
// hold, such as progress, output lines and a run's death, is told in passing events:
// they have no number and are never stored. No event holds a secret.
//
// A service that imports this package links no Kubernetes, Helm, Pebble or NATS
// server code.
package events

import (
	"encoding/json"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Event is one thing that happened to a stack.
type Event struct {
	Stack string
	// Journal is the id of the stack's journal.
	Journal string
	Run     int
	// Seq is the number of the journal entry, or zero for a passing event.
	Seq uint64
	// Hash is the entry's hash; Prev, that of the entry before.
	Hash, Prev journal.Hash
	Time       time.Time
	Data       Data
	// Shortened says that Data was cut down to fit a server's message limit. The
	// journal has all of it.
	Shortened bool
}

// Data is what an event says. Its kinds are the types below.
type Data interface {
	// Type is the event's name on the wire.
	Type() string
}

// RunStarted opens a run.
type RunStarted struct {
	Command  journal.RunKind   `json:"command"`
	Actor    journal.Actor     `json:"actor"`
	Settings map[string]string `json:"settings,omitempty"`
	Versions map[string]string `json:"versions,omitempty"`
	// Planned counts the plan's steps by action.
	Planned map[string]int `json:"planned,omitempty"`
	// Signer is the fingerprint of the key that signed the entry.
	Signer string `json:"signer,omitempty"`
	// Detached says that the run makes no call, and leaves its work to an agent. Resumes is
	// the run whose work it takes up.
	Detached bool `json:"detached,omitempty"`
	Resumes  int  `json:"resumes,omitempty"`
}

// StepStarted comes before a call.
type StepStarted struct {
	journal.Step
	Diff []resource.FieldChange `json:"diff,omitempty"`
	// Forces lists the fields that force a replacement.
	Forces []string `json:"forces,omitempty"`
}

// StepFinished says that the target accepted a call.
type StepFinished struct {
	journal.Step
	// Op is the sequence number of its StepStarted.
	Op uint64 `json:"op"`
	ID string `json:"id,omitempty"`
	// Status is "unready" if an Outputs event is to follow.
	Status    resource.Status `json:"status,omitempty"`
	Recovered bool            `json:"recovered,omitempty"`
}

// StepFailed says that a call failed, or that a step was refused before it.
type StepFailed struct {
	journal.Step
	Op        uint64 `json:"op,omitempty"`
	Error     string `json:"error"`
	Uncertain bool   `json:"uncertain,omitempty"`
	InDoubt   bool   `json:"inDoubt,omitempty"`
	Recovered bool   `json:"recovered,omitempty"`
}

// Outputs says that an object became ready, failed to, drifted or is gone.
type Outputs struct {
	journal.Step
	Status  resource.Status        `json:"status,omitempty"`
	Message string                 `json:"message,omitempty"`
	Failed  bool                   `json:"failed,omitempty"`
	Diff    []resource.FieldChange `json:"diff,omitempty"`
}

// PolicyViolation reports a rule that the plan breaks.
type PolicyViolation struct {
	journal.Violation
	Key     resource.Key `json:"key,omitempty"`
	Message string       `json:"message"`
}

// Diagnostic is a warning, or a notice such as a change of keys.
type Diagnostic struct {
	// Severity is "info" or "warning".
	Severity string       `json:"severity"`
	Key      resource.Key `json:"key,omitempty"`
	Message  string       `json:"message"`
}

// Cancelled says that the run will start nothing new.
type Cancelled struct {
	Reason string `json:"reason"`
}

// RunFinished closes a run.
type RunFinished struct {
	Command      journal.RunKind `json:"command"`
	Result       journal.Result  `json:"result"`
	Error        string          `json:"error,omitempty"`
	Milliseconds int64           `json:"milliseconds"`
	Counts       journal.Counts  `json:"counts"`
	// Actor is as in [RunStarted], with the revision, the job and the message.
	Actor journal.Actor `json:"actor,omitzero"`
	// Signer is as in [RunStarted].
	Signer string `json:"signer,omitempty"`
	// Failures holds the first [journal.MostFailures] steps that failed, whether in a
	// call or in a wait, or that a policy forbade.
	Failures []journal.Hold `json:"failures,omitempty"`
	Skipped  []journal.Hold `json:"skipped,omitempty"`
	Doubts   []journal.Hold `json:"doubts,omitempty"`
}

// RunRefused is a passing event: a command that was to make a run stopped at its plan.
// Nothing was journaled, so the event's Run is zero.
type RunRefused struct {
	Command journal.RunKind `json:"command"`
	Actor   journal.Actor   `json:"actor"`
	Error   string          `json:"error"`
	// Declines is the unfinished run that an agent will not take up, now or later.
	Declines int `json:"declines,omitempty"`
}

// RunDied is a passing event: a run has no end, and its process is gone. Each server or
// agent that sees this says so, all with the same [Event.ID].
type RunDied struct {
	Command journal.RunKind `json:"command"`
	Actor   journal.Actor   `json:"actor"`
	// Pending counts the calls whose outcome it did not record.
	Pending int `json:"pending"`
}

// OutputLine is a passing event: a line that a command or a container printed.
type OutputLine struct {
	Key  resource.Key `json:"key"`
	Line string       `json:"line"`
}

// Progress is a passing event: what a step is waiting for.
type Progress struct {
	Key     resource.Key `json:"key"`
	Waiting string       `json:"waiting"`
}

// Unknown is an event of a type that a newer version of reckon wrote. It keeps
// its place in the sequence, and is written out again as it came.
type Unknown struct {
	// Name is the whole CloudEvents type, such as "reckon.step-paused.v1".
	Name string
	JSON json.RawMessage
}

// Type implements [Data].
func (u Unknown) Type() string { return u.Name }

// MarshalJSON gives the data as it was received.
func (u Unknown) MarshalJSON() ([]byte, error) { return u.JSON.MarshalJSON() }

// Type implements [Data].
func (RunStarted) Type() string { return "run-started" }

// Type implements [Data].
func (StepStarted) Type() string { return "step-started" }

// Type implements [Data].
func (StepFinished) Type() string { return "step-finished" }

// Type implements [Data].
func (StepFailed) Type() string { return "step-failed" }

// Type implements [Data].
func (Outputs) Type() string { return "outputs" }

// Type implements [Data].
func (PolicyViolation) Type() string { return "policy-violation" }

// Type implements [Data].
func (Diagnostic) Type() string { return "diagnostic" }

// Type implements [Data].
func (Cancelled) Type() string { return "cancelled" }

// Type implements [Data].
func (RunFinished) Type() string { return "run-finished" }

// Type implements [Data].
func (RunRefused) Type() string { return "run-refused" }

// Type implements [Data].
func (RunDied) Type() string { return "run-died" }

// Type implements [Data].
func (OutputLine) Type() string { return "output-line" }

// Type implements [Data].
func (Progress) Type() string { return "progress" }
