package engine

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/engine/internal/executor"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/engine/policy"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/sign"
)

// What a zero option stands for.
const (
	DefaultResourceTimeout = 15 * time.Minute
	DefaultRetryFor        = 4 * time.Minute
)

// Options shape a plan and the run that carries it out. The zero Options are the
// defaults.
type Options struct {
	Actor journal.Actor

	// Targets limits the run to the keys that match these patterns, and Exclude
	// leaves keys out. A group's members go with it; with TargetDependents, so
	// does all that depends on it.
	Targets, Exclude []string
	TargetDependents bool
	// Sources limits the run to the sources of these names. The others stay as the
	// stack has them. A [spec.Outliner] that has chosen some sets this itself.
	Sources []string
	// Replace replaces the matching resources even if nothing has changed.
	Replace []string

	// Adopt takes over objects that exist and belong to someone else.
	Adopt bool
	// Move accepts another cluster, namespace or release name than the stack's own, and
	// provider settings under which its objects are not found.
	Move bool
	// StampTags says whether a provider's new objects get the tag reckon-stamp, by which a
	// lost create is found. The stack remembers it. By default it is as it was, and on for
	// a new stack.
	StampTags *bool
	// RunHooks starts a new rollout although the input is the same.
	RunHooks bool
	// ApplyUnchanged writes objects that need no change; WaitUnchanged waits for them.
	ApplyUnchanged, WaitUnchanged bool

	// NoRefresh trusts the state instead of looking at what is recorded in it.
	NoRefresh bool
	// Offline plans against the state alone. Such a plan cannot be applied.
	Offline bool
	// Thorough has the targets check creates too, as a preview should.
	Thorough bool
	// Policies are checked, beside the packs that the stack requires.
	Policies []*policy.Pack
	// Checker is a further check, written in Go.
	Checker Checker

	// Parallel bounds the calls in flight. A wait is not a call. By default that is
	// 96 for objects whose names are known beforehand, as in Kubernetes, and 32 for
	// others, each of which a crash could leave in doubt.
	Parallel int
	// NoWait waits for a resource to be ready only if a change depends on it.
	NoWait bool
	// ContinueOnError skips only what depends on a failure, instead of stopping.
	ContinueOnError bool
	// RollbackOnFailure follows a failed apply with an undo of what it changed.
	RollbackOnFailure bool
	// AllowDelete lets that undo, which nobody reviews, delete or replace what the
	// failed apply made even if its data is guarded. Otherwise that is left.
	AllowDelete bool
	// Guard says which data is guarded.
	Guard Guard
	// Setting gives the present value of a setting of the project. If a provider refuses
	// a recorded credential that was made from settings, it is tried with these.
	Setting func(key string) (any, error)
	// Timeout bounds the whole run, and by default nothing does. ResourceTimeout
	// bounds each wait, unless the resource has its own.
	Timeout, ResourceTimeout time.Duration
	// RetryFor is how long a call is repeated while its errors are transient.
	RetryFor time.Duration
	// Stop, once closed, starts nothing new and lets the calls in flight finish.
	Stop <-chan struct{}
	// HandOver has a run that is stopped leave its work to whoever resumes it, instead of
	// being cancelled.
	HandOver bool

	// Elsewhere says that this may be another machine than the one that applied the stack. A
	// refresh then passes over the files and commands whose folder is not here.
	Elsewhere bool
	// Signers, if it is not nil, has a resume or a refresh act only on what one of them has
	// signed. Otherwise it fails with an [UntrustedError].
	Signers *sign.Signers
	// Runtime holds the options that the program has given its runtimes, by name. A run
	// journals them, so that whoever resumes it can give the same.
	Runtime map[string][]string
}

// A run has defaultSlots for its calls. A call that a crash could leave in doubt takes
// unnamedSlots of them, so that a crash raises few questions.
const (
	defaultSlots = 96
	unnamedSlots = 3
)

// planningRetry bounds retries before a run has started, when giving up costs nothing
// and someone is waiting for an answer.
const planningRetry = 10 * time.Second

// parallel returns how many slots there are for calls.
func (o Options) parallel() int { return cmp.Or(max(o.Parallel, 0), defaultSlots) }

func (o Options) retryFor() time.Duration { return cmp.Or(o.RetryFor, DefaultRetryFor) }

func (o Options) resourceTimeout() time.Duration {
	return cmp.Or(o.ResourceTimeout, DefaultResourceTimeout)
}

func (o Options) forSurvey() survey.Options {
	return survey.Options{
		Choices:   planner.Choices{Adopt: o.Adopt, Move: o.Move, ApplyUnchanged: o.ApplyUnchanged, WaitUnchanged: o.WaitUnchanged},
		Offline:   o.Offline,
		NoRefresh: o.NoRefresh,
		Thorough:  o.Thorough,
		Parallel:  o.parallel(),
		Setting:   o.Setting,
	}
}

func (o Options) forExecutor(command journal.RunKind) executor.Options {
	options := executor.Options{
		Slots:           o.parallel(),
		UnnamedSlots:    unnamedSlots,
		NoWait:          o.NoWait,
		ContinueOnError: o.ContinueOnError,
		Destroying:      command == journal.DestroyRun,
		Timeout:         o.Timeout,
		ResourceTimeout: o.resourceTimeout(),
		Stop:            o.Stop,
		HandOver:        o.HandOver,
	}
	if o.Parallel > 0 {
		options.UnnamedSlots = 1
	}
	return options
}

// settings returns what a run records of its options.
func (o Options) settings() map[string]string {
	settings := map[string]string{}
	set := func(flag, value string, given bool) {
		if given {
			settings[flag] = value
		}
	}
	set("target", strings.Join(o.Targets, ","), len(o.Targets) > 0)
	set("source", strings.Join(o.Sources, ","), len(o.Sources) > 0)
	set("exclude", strings.Join(o.Exclude, ","), len(o.Exclude) > 0)
	set("replace", strings.Join(o.Replace, ","), len(o.Replace) > 0)
	set("target-dependents", "true", o.TargetDependents)
	set("adopt", "true", o.Adopt)
	set("move", "true", o.Move)
	set("stamp-tags", strconv.FormatBool(o.StampTags != nil && *o.StampTags), o.StampTags != nil)
	set("run-hooks", "true", o.RunHooks)
	set("apply-ignored", "true", o.ApplyUnchanged)
	set("wait-ignored", "true", o.WaitUnchanged)
	set("continue-on-error", "true", o.ContinueOnError)
	set("rollback-on-failure", "true", o.RollbackOnFailure)
	set("guard", string(o.Guard), o.Guard == StrictGuard)
	set("refresh", "false", o.NoRefresh)
	set("wait", "false", o.NoWait)
	set("parallel", strconv.Itoa(o.Parallel), o.Parallel > 0)
	set("timeout", o.Timeout.String(), o.Timeout != 0)
	set("resource-timeout", o.ResourceTimeout.String(), o.resourceTimeout() != DefaultResourceTimeout)
	return settings
}
