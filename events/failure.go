package events

import (
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// failureTypes lists the types of which an event can be a failure.
var failureTypes = []string{
	StepFailed{}.Type(),
	Outputs{}.Type(),
	PolicyViolation{}.Type(),
	RunFinished{}.Type(),
	RunRefused{}.Type(),
	RunDied{}.Type(),
}

// IsFailure reports whether the event says that something went wrong: a call or a wait
// failed, a step is in doubt, a mandatory rule is broken, or a run stopped short of its goal.
func (e Event) IsFailure() bool {
	switch d := e.Data.(type) {
	case StepFailed:
		// A call that a crash cut off, and that is simply made again, is not worth an alarm.
		return d.InDoubt || !d.Recovered
	case Outputs:
		return d.Failed || d.Status == resource.InDoubt
	case PolicyViolation:
		return d.Mandatory
	case RunFinished:
		return d.Result == journal.Failed || d.Result == journal.InDoubt || d.Result == journal.Cancelled
	case RunRefused, RunDied:
		return true
	}
	return false
}
