package runtimes

import (
	"context"
	"log/slog"

	"github.com/reckon/reckon/journal/resource"
)

// Runtime makes and removes the resources of one kind of target.
type Runtime interface {
	// Observe looks at many resources at once, and answers in the same order. A
	// failure to look is an error, never an absence.
	Observe(ctx context.Context, probes []Probe) ([]Live, error)
	// Plan decides what a change takes. It is not asked when the inputs and the
	// live version are what the journal recorded.
	Plan(ctx context.Context, c Change) (Verdict, error)
	// Apply creates c.New, or updates c.Old to it, and returns once the target has
	// accepted that. With an error, a Live that is Present is a partial result.
	Apply(ctx context.Context, c Change) (Live, error)
	// Delete asks for exactly this object to go. One that is gone is no error.
	Delete(ctx context.Context, old Instance) error
}

// Factory makes a runtime for one plan and the run that carries it out. It is
// called only if a resource needs it. A runtime that is an io.Closer is closed
// afterwards.
type Factory func(env Env) (Runtime, error)

// Env is what the engine tells a runtime. Its functions are never nil, may be
// called from any goroutine, and redact what they are given.
type Env struct {
	Stack string
	// Journal is the journal's id, with which every stamp starts.
	Journal string
	// Dir is a folder for this stack on this machine, which outlives a run. It
	// may not exist yet, and is empty if there is none.
	Dir string
	// Exclusive says that the stack's lock is held, so that any process left over
	// belongs to a dead run and may be waited for or ended.
	Exclusive bool
	// Offline forbids any contact with the target. Only Prepare and Identify are
	// called then.
	Offline bool
	// Move accepts that objects were recorded in another Location. They are then
	// Absent instead of an error.
	Move bool

	// Output passes on a line that a command or a container printed.
	Output func(key resource.Key, line string)
	// Waiting says what a wait is waiting for.
	Waiting func(key resource.Key, reason string)
	// Warn reports something that the user should know and that stops nothing.
	Warn func(key resource.Key, message string)
	// Log takes debugging detail.
	Log *slog.Logger
	// Secrets knows every secret that the run has seen so far, in any resource. It is
	// for a runtime that reads what others may have written. It may be nil.
	Secrets *resource.Redactor
}

// Instance is an object with its bodies opened and its references resolved.
// While planning, Inputs may hold unknown values; Config never does.
type Instance struct {
	Key  resource.Key
	Type string
	// These four are as in [resource.Object].
	ID, Identity, Location, Version string
	// Stamp is "<journal id>/<oid>". A runtime writes it on the object if it can,
	// to know the object again. It is empty until a create has begun.
	Stamp string

	// Inputs is nil for an object that was adopted and not yet written.
	Config, Inputs, Outputs, Private resource.Body

	Rules  resource.Rules
	Status resource.Status
}

// Probe asks what has become of one resource.
type Probe struct {
	Instance
	Why Why
	// LateID is, for a Begun probe, an id that the input has declared for the resource since.
	// Nobody has checked that it was free before the create.
	LateID string
	// Watched says, for a Begun probe, that the create was once seen to have made nothing.
	// Whatever has appeared since could be anyone's, unless it has the stamp.
	Watched bool
}

// Why says what the journal knows of a probed resource.
type Why int

const (
	// Wanted is a resource with no object yet: is something in its place?
	Wanted Why = iota
	// Recorded is an object of ours. If its Version is unchanged, the answer may
	// leave Outputs out.
	Recorded
	// Refreshed is like Recorded, and the answer must have Outputs.
	Refreshed
	// Begun is a create whose outcome was not seen. Its Private is the trail that a
	// [CreateTracer] left, if any. Nothing was in its place before it.
	// The runtime first makes sure that no process is still at it.
	Begun
	// Touched is an object whose update or delete had no known outcome. It is
	// answered like Refreshed, once no process is still at it.
	Touched
)

// Presence is what stands in a resource's place.
type Presence int

const (
	// Absent means that nothing does.
	Absent Presence = iota
	// Present means the probed object, or one with this journal's stamp.
	Present
	// Foreign means an object that this stack did not make, or that another stack
	// has taken over since.
	Foreign
	// Terminating means our object, on its way out.
	Terminating
	// CannotTell puts a begun call in doubt.
	CannotTell
)

// Live is what a target shows of an object.
type Live struct {
	Presence               Presence
	ID, Identity, Location string
	// Version changes whenever the object may have stopped satisfying its inputs.
	// Without one, every plan asks the runtime.
	Version string
	// Outputs and Private replace the recorded ones unless they are nil.
	Outputs, Private resource.Body
	// Shape goes with Outputs, and says how they are compared with others.
	Shape resource.Shape
	// Status is Ready, Unready if a [Waiter] must wait, or Tainted. Empty means
	// Ready from a write or a wait, and "as recorded" from Observe.
	Status resource.Status
	// Late says that a create request for it, once sent, can land at any time.
	Late bool
	// Salvaged says that a write went on after its context had ended, and that this is
	// what it made. The engine journals that even as the run is being cancelled.
	Salvaged bool
	// Elsewhere says that an object is Absent or Foreign only because it was recorded in
	// another Location, where it may well still exist. See [Env.Move].
	Elsewhere bool
	// Detail says who owns a foreign object, or why the runtime cannot tell.
	Detail string
	// Managers says who last set each field of Outputs, by path. It is only
	// needed for a Refreshed probe.
	Managers map[string]string
	// Volatile lists the paths of Outputs that change by themselves, such as a
	// status. A refresh records them and does not call them drift.
	Volatile []string
}

// Change is a resource on its way from what is to what is wanted.
type Change struct {
	// Old is nil for a create. Its Outputs and Private are the latest seen.
	Old *Instance
	New Instance
	// Seed is the same for every try at one create, and differs between creates.
	// A runtime that makes up a name makes it from this.
	Seed string
	// Thorough asks for the target itself to check a create. It is CheckCreate that is
	// asked, if the runtime is a [CreateChecker], and otherwise Plan.
	Thorough bool
	// MayTag lets a [CreateTracer] put the stamp among the object's own tags.
	MayTag bool
}

// Action is what a change takes.
type Action int

const (
	// None means that the object is as wanted.
	None Action = iota
	// Write means a create, or an update in place.
	Write
	// Replace means a new object in place of Old. The engine then plans the
	// create as a change of its own.
	Replace
)

// Verdict is a runtime's plan for one change.
type Verdict struct {
	Action Action
	// Before and After are compared to show the change. If After is nil, the old
	// and new inputs are.
	Before, After resource.Body
	Shape         resource.Shape
	// Adds holds, for a create, the fields that the target adds to those of the input.
	Adds resource.Body
	// Outputs are what references to the resource will see, with what is not known
	// yet marked unknown. If it is nil, only the inputs are taken as known.
	Outputs resource.Body
	// Forces lists the fields that force a replacement.
	Forces []string
	// CreateFirst says that a replacement can stand beside the old object.
	CreateFirst bool
	// Identity is a name made up for a create, which is journaled before the call.
	Identity string
	// Traceable asks for a [CreateTracer]'s Trace to be called before the create.
	Traceable bool
	// Managers says who owns the live value of a changed field, by path.
	Managers map[string]string
	// Loses is the data that a Write destroys, if it destroys any.
	Loses Data
	// Note is shown with the step, such as why it could not be checked yet.
	Note string
}
