package journal

import "github.com/reckon/reckon/journal/resource"

// RunKind is the command that a run carries out.
type RunKind string

// The kinds of run.
const (
	ApplyRun    RunKind = "apply"
	DestroyRun  RunKind = "destroy"
	RollbackRun RunKind = "rollback"
	TestRun     RunKind = "test"
	RefreshRun  RunKind = "refresh"
	ImportRun   RunKind = "import"
	ForgetRun   RunKind = "forget"
	ResolveRun  RunKind = "resolve"
	KeysRun     RunKind = "keys"
	PolicyRun   RunKind = "policy"
	CompactRun  RunKind = "compact"
)

// Actor says who ran a command, and from what.
type Actor struct {
	// Operator is the name that the client claimed. Nothing has checked it.
	Operator string `msgpack:"operator,omitempty" json:"operator,omitempty"`
	// Authenticated is who a target took the client to be.
	Authenticated string `msgpack:"authenticated,omitempty" json:"authenticated,omitempty"`
	Host          string `msgpack:"host,omitempty" json:"host,omitempty"`
	// Agent says that no person started the run.
	Agent bool `msgpack:"agent,omitempty" json:"agent,omitempty"`
	// Revision is the commit of the input; JobURL, the CI job.
	Revision string `msgpack:"revision,omitempty" json:"revision,omitempty"`
	JobURL   string `msgpack:"jobURL,omitempty" json:"jobURL,omitempty"`
	Message  string `msgpack:"message,omitempty" json:"message,omitempty"`
}

// RunStarted opens a run. A run that was still open is thereby interrupted.
type RunStarted struct {
	Command RunKind `msgpack:"command"`
	Actor   Actor   `msgpack:"actor"`
	// Settings holds the options that differ from their defaults, by flag name.
	Settings map[string]string `msgpack:"settings,omitempty"`
	// Versions holds the version of reckon and of each provider.
	Versions map[string]string `msgpack:"versions,omitempty"`
	// Planned counts the plan's steps by action.
	Planned map[string]int `msgpack:"planned,omitempty"`
	// Keys is set by a stack's first run, whose input it already seals.
	Keys *Keys `msgpack:"keys,omitempty"`
	// Input is set by a run that converges on an input.
	Input *Input `msgpack:"input,omitempty"`
	// Approval is set by an apply, a destroy or a rollback that was planned afresh. One that
	// goes on with such a run has that run's number in Resumes instead.
	Approval *Approval `msgpack:"approval,omitempty"`
	Resumes  int       `msgpack:"resumes,omitempty"`
}

// IsDetached reports whether the run leaves its work to whoever resumes it.
func (s RunStarted) IsDetached() bool { return s.Approval != nil && s.Approval.Detached }

// Input is what a run converges on, as a change to the input before it.
type Input struct {
	Rollout Rollout                `msgpack:"rollout"`
	Set     []resource.Declaration `msgpack:"set,omitempty"`
	Remove  []resource.Key         `msgpack:"remove,omitempty"`
}

// Rollout is the series of runs that work on one input until it succeeds.
type Rollout struct {
	// Number is that of the rollout's first run.
	Number int `msgpack:"number"`
	// Fingerprint is a keyed digest of the input before it was rendered.
	Fingerprint string `msgpack:"fingerprint"`
	// Releases says where each source stands, by the source's name.
	Releases map[string]resource.Release `msgpack:"releases,omitempty"`
	// Sources says how far each has got with its revision.
	Sources map[string]Source `msgpack:"sources,omitempty"`
	// Only names the sources that the rollout works on, if it leaves others alone.
	Only []string `msgpack:"only,omitempty"`
	// Config holds the settings that were given for this rollout alone.
	Config map[string]string `msgpack:"config,omitempty"`
	// Bindings are choices that the stack remembers, such as its namespace.
	Bindings map[string]string `msgpack:"bindings,omitempty"`
	// StampTags lets providers' objects be tagged, so that a lost create can be found. Each
	// rollout takes it over from the one before.
	StampTags bool `msgpack:"stampTags,omitempty"`
	// Restores is the run whose input a rollback goes back to.
	Restores int `msgpack:"restores,omitempty"`
	// Undoes is the fingerprint of the input whose failure set off an unattended rollback.
	Undoes string `msgpack:"undoes,omitempty"`
	// Rerun says that it was started only to run the hooks again.
	Rerun bool `msgpack:"rerun,omitempty"`
	// Saved identifies the saved plan that the latest run carried out.
	Saved string `msgpack:"saved,omitempty"`
	// Replace holds the patterns of a forced replacement until a run succeeds.
	// Objects made after entry ReplaceSince are its result, and are not replaced again.
	Replace      []string `msgpack:"replace,omitempty"`
	ReplaceSince uint64   `msgpack:"replaceSince,omitempty"`
}

// Result is how a run ended.
type Result string

// The results of a run. Running, Interrupted and Detached are never written: they are what
// a run with no RunFinished is taken to be.
const (
	Succeeded   Result = "succeeded"
	Failed      Result = "failed"
	InDoubt     Result = "in-doubt"
	Cancelled   Result = "cancelled"
	Running     Result = "running"
	Interrupted Result = "interrupted"
	Detached    Result = "detached"
)

// RunFinished closes a run.
type RunFinished struct {
	Command RunKind `msgpack:"command"`
	Result  Result  `msgpack:"result"`
	Error   string  `msgpack:"error,omitempty"`
	// Milliseconds is how long the run took.
	Milliseconds int64  `msgpack:"milliseconds"`
	Counts       Counts `msgpack:"counts"`
	// Actor repeats that of the run's start, so that the end can be read on its own.
	Actor Actor `msgpack:"actor,omitempty"`
	// Failures holds the first [MostFailures] steps that failed, or that a policy forbade.
	Failures []Hold `msgpack:"failures,omitempty"`
	Skipped  []Hold `msgpack:"skipped,omitempty"`
	Doubts   []Hold `msgpack:"doubts,omitempty"`
	// Converged says that the whole input is in place, which ends the rollout.
	Converged bool `msgpack:"converged,omitempty"`
}

// MostFailures is how many failures the end of a run repeats. Each has its own entry too.
const MostFailures = 100

// Counts says how a run's steps ended.
type Counts struct {
	Succeeded int `msgpack:"succeeded,omitempty" json:"succeeded"`
	Failed    int `msgpack:"failed,omitempty" json:"failed"`
	Skipped   int `msgpack:"skipped,omitempty" json:"skipped"`
	InDoubt   int `msgpack:"inDoubt,omitempty" json:"inDoubt"`
	Unchanged int `msgpack:"unchanged,omitempty" json:"unchanged"`
	// Actions counts the steps that succeeded, by action.
	Actions map[string]int `msgpack:"actions,omitempty" json:"actions,omitempty"`
}

// Hold is a step that was not carried out, and why.
type Hold struct {
	Key   resource.Key `msgpack:"key" json:"key"`
	Cause string       `msgpack:"cause" json:"cause"`
}

// Kind implements [Payload].
func (RunStarted) Kind() string { return "run-started" }

// Kind implements [Payload].
func (RunFinished) Kind() string { return "run-finished" }
