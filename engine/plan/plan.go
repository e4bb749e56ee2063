// Package plan is what a run intends, in the form that people and policies read.
// It knows no kind of resource.
package plan

import "github.com/reckon/reckon/journal/resource"

// Action is what a step does to a resource.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	// Adopt takes over an object that exists, and updates it if need be.
	Adopt Action = "adopt"
	// Import takes over an object as it is.
	Import Action = "import"
	// Forget lets go of an object without deleting it.
	Forget Action = "forget"
	// Record changes the journal alone: a rename, or a change of protection.
	Record Action = "record"
	// Run runs a hook.
	Run Action = "run"
	// Drift records that an object has changed, or gone, outside reckon.
	Drift Action = "drift"
	// Doubt is a step whose earlier outcome a person has to give.
	Doubt Action = "in-doubt"
	// Hold is a step that a resume leaves, with all that has to come after it.
	Hold Action = "held"
	// Read looks up a value that is not the stack's own.
	Read Action = "read"
	// Wait waits for an unchanged object that was never seen ready.
	Wait      Action = "wait"
	Unchanged Action = "unchanged"
)

// Actions lists every action, in the order in which a summary counts them.
func Actions() []Action {
	return []Action{Create, Update, Replace, Delete, Adopt, Import, Forget, Record, Run, Drift, Doubt, Hold, Read, Wait, Unchanged}
}

// Changes reports whether a plan with such a step has work pending.
func (a Action) Changes() bool { return a != Unchanged && a != Wait && a != Read }

// Step is what happens to one resource. A hook has a step for each of its moments.
type Step struct {
	Key     resource.Key `json:"key"`
	Runtime string       `json:"runtime"`
	Type    string       `json:"type"`
	Parent  resource.Key `json:"parent,omitempty"`
	Action  Action       `json:"action"`
	// Hook is the moment that a hook runs for, such as "pre-upgrade".
	Hook string `json:"hook,omitempty"`

	// Diff is empty for a create, whose content is Inputs.
	Diff []resource.FieldChange `json:"diff,omitempty"`
	// Adds holds the fields that a provider adds to what is created, such as its default tags.
	Adds resource.Body `json:"adds,omitempty"`
	// Drifted lists the paths in Diff whose live values were set outside reckon.
	Drifted []string `json:"drifted,omitempty"`
	// Repeats says that the step's hook has run before, and SinceLastRun how it differs now.
	Repeats      bool                   `json:"repeats,omitempty"`
	SinceLastRun []resource.FieldChange `json:"sinceLastRun,omitempty"`
	// Forces lists the fields that force a replacement.
	Forces []string `json:"forces,omitempty"`
	// CreateFirst says that a replacement is made before the old object goes.
	CreateFirst bool `json:"createFirst,omitempty"`
	// Deferred says that the step is planned again once its values are known.
	Deferred bool `json:"deferred,omitempty"`
	// Holds names the data in what the step deletes or replaces, such as "a database".
	Holds string `json:"holds,omitempty"`
	// Precious says that losing that data unattended needs consent of its own.
	Precious bool   `json:"precious,omitempty"`
	Note     string `json:"note,omitempty"`

	// Needs lists what the resource depends on.
	Needs []resource.Key `json:"needs,omitempty"`
	// Inputs is what is wanted, and Old what was recorded. Either may be nil, and
	// both print with their secrets masked.
	Inputs resource.Body `json:"-"`
	Old    resource.Body `json:"-"`
}

// Count counts steps by action.
func Count(steps []Step) map[Action]int {
	counts := map[Action]int{}
	for i := range steps {
		counts[steps[i].Action]++
	}
	return counts
}
