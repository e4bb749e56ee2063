package engine

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/policy"
	"github.com/reckon/reckon/journal"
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
	// Replace replaces the matching resources even if nothing has changed.
	Replace []string

	// Adopt takes over objects that exist and belong to someone else.
	Adopt bool
	// Move accepts another cluster, namespace or release name than the stack's own.
	Move bool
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
	// RollbackOnFailure follows a failed apply with a rollback to the last good run.
	RollbackOnFailure bool
	// AllowDelete lets that rollback, which nobody reviews, delete or replace what
	// is precious, or what the failed apply adopted. Otherwise it is not started.
	AllowDelete bool
	// Timeout bounds the whole run, and by default nothing does. ResourceTimeout
	// bounds each wait, unless the resource has its own.
	Timeout, ResourceTimeout time.Duration
	// RetryFor is how long a call is repeated while its errors are transient.
	RetryFor time.Duration
	// Stop, once closed, starts nothing new and lets the calls in flight finish.
	Stop <-chan struct{}
}

const defaultSlots, unnamedSlots = 96, 3

// parallel returns how many slots there are for calls.
func (o Options) parallel() int { return cmp.Or(max(o.Parallel, 0), defaultSlots) }

// slotsFor returns how many a call takes.
func (o Options) slotsFor(named bool) int {
	if named || o.Parallel > 0 {
		return 1
	}
	return unnamedSlots
}

func (o Options) choices() planner.Choices {
	return planner.Choices{Adopt: o.Adopt, ApplyUnchanged: o.ApplyUnchanged, WaitUnchanged: o.WaitUnchanged}
}

// settings returns what a run records of its options.
func (o Options) settings() map[string]string {
	settings := map[string]string{}
	set := func(flag, value string, given bool) {
		if given {
			settings[flag] = value
		}
	}
	for flag, patterns := range map[string][]string{"target": o.Targets, "exclude": o.Exclude, "replace": o.Replace} {
		set(flag, strings.Join(patterns, ","), len(patterns) > 0)
	}
	for flag, on := range map[string]bool{
		"target-dependents": o.TargetDependents, "adopt": o.Adopt, "move": o.Move, "run-hooks": o.RunHooks,
		"apply-ignored": o.ApplyUnchanged, "wait-ignored": o.WaitUnchanged,
		"continue-on-error": o.ContinueOnError, "rollback-on-failure": o.RollbackOnFailure,
	} {
		set(flag, "true", on)
	}
	set("refresh", "false", o.NoRefresh)
	set("wait", "false", o.NoWait)
	set("parallel", strconv.Itoa(o.Parallel), o.Parallel > 0)
	set("timeout", o.Timeout.String(), o.Timeout != 0)
	set("resource-timeout", o.ResourceTimeout.String(), cmp.Or(o.ResourceTimeout, DefaultResourceTimeout) != DefaultResourceTimeout)
	return settings
}
