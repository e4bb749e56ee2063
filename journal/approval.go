package journal

import (
	"time"

	"github.com/reckon/reckon/journal/resource"
)

// Approval is what was agreed to for an apply, a destroy or a rollback. With the run's
// input, it is all that another process needs to finish the run, and to go no further.
type Approval struct {
	// Stack is the name that the stack had, so that a copy under another is not taken for it.
	Stack string `msgpack:"stack"`
	// Detached says that the run makes no call, and leaves its work to whoever resumes it.
	Detached bool       `msgpack:"detached,omitempty"`
	Options  RunOptions `msgpack:"options,omitempty"`
	// Steps lists the keys that the plan changes, by action.
	Steps map[string][]resource.Key `msgpack:"steps,omitempty"`
	// Removals lists the objects that it deletes or replaces, and Losses those of them whose
	// data needed consent of its own.
	Removals []resource.OID `msgpack:"removals,omitempty"`
	Losses   []resource.OID `msgpack:"losses,omitempty"`
	// Locations names the targets that it was planned against, such as a cluster's UID.
	Locations []string `msgpack:"locations,omitempty"`
	// Policies holds the packs that were given for the run, by name, each as an encoded body.
	Policies map[string][]byte `msgpack:"policies,omitempty"`
}

// RunOptions are the options of a run, as package engine describes them.
type RunOptions struct {
	Targets           []string      `msgpack:"targets,omitempty"`
	Exclude           []string      `msgpack:"exclude,omitempty"`
	TargetDependents  bool          `msgpack:"targetDependents,omitempty"`
	Sources           []string      `msgpack:"sources,omitempty"`
	Replace           []string      `msgpack:"replace,omitempty"`
	Adopt             bool          `msgpack:"adopt,omitempty"`
	Move              bool          `msgpack:"move,omitempty"`
	ApplyUnchanged    bool          `msgpack:"applyUnchanged,omitempty"`
	WaitUnchanged     bool          `msgpack:"waitUnchanged,omitempty"`
	NoRefresh         bool          `msgpack:"noRefresh,omitempty"`
	Parallel          int           `msgpack:"parallel,omitempty"`
	NoWait            bool          `msgpack:"noWait,omitempty"`
	ContinueOnError   bool          `msgpack:"continueOnError,omitempty"`
	RollbackOnFailure bool          `msgpack:"rollbackOnFailure,omitempty"`
	AllowDelete       bool          `msgpack:"allowDelete,omitempty"`
	Guard             string        `msgpack:"guard,omitempty"`
	Timeout           time.Duration `msgpack:"timeout,omitempty"`
	ResourceTimeout   time.Duration `msgpack:"resourceTimeout,omitempty"`
	RetryFor          time.Duration `msgpack:"retryFor,omitempty"`
	// Runtime holds the options that the program gave its runtimes, by name.
	Runtime map[string][]string `msgpack:"runtime,omitempty"`
}
