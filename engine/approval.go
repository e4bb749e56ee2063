package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/policy"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// This file takes a run's options to the journal, and back from it for a resume.

// approval returns what is agreed to by applying the plan.
func (p *Plan) approval() (*journal.Approval, error) {
	options := p.session.options
	approval := &journal.Approval{Stack: p.Stack, Options: options.stored()}
	planner.Approve(approval, p.items)
	if !p.Changes() {
		return approval, nil
	}
	// A step whose values are not known yet is checked against the packs when they are.
	approval.Policies = map[string][]byte{}
	for _, pack := range options.Policies {
		data, err := resource.Encode(pack.Body(), nil)
		if err != nil {
			return nil, err
		}
		approval.Policies[pack.Name] = data
	}
	return approval, nil
}

func (o Options) stored() journal.RunOptions {
	return journal.RunOptions{
		Targets:           o.Targets,
		Exclude:           o.Exclude,
		TargetDependents:  o.TargetDependents,
		Sources:           o.Sources,
		Replace:           o.Replace,
		Adopt:             o.Adopt,
		Move:              o.Move,
		ApplyUnchanged:    o.ApplyUnchanged,
		WaitUnchanged:     o.WaitUnchanged,
		NoRefresh:         o.NoRefresh,
		Parallel:          o.Parallel,
		NoWait:            o.NoWait,
		ContinueOnError:   o.ContinueOnError,
		RollbackOnFailure: o.RollbackOnFailure,
		AllowDelete:       o.AllowDelete,
		Guard:             string(o.Guard),
		Timeout:           o.Timeout,
		ResourceTimeout:   o.ResourceTimeout,
		RetryFor:          o.RetryFor,
		Runtime:           o.Runtime,
	}
}

// resuming returns the options of the run that started, with what only this process can give.
func (o Options) resuming(started journal.RunStarted) (Options, error) {
	stored := optionsOfSettings(started.Settings)
	packs := o.Policies
	if started.Approval != nil {
		stored = started.Approval.Options
		o.AllowDelete = false // A resume is given no more leave than its run had.
		for _, name := range slices.Sorted(maps.Keys(started.Approval.Policies)) {
			pack, err := policy.Decode(name, started.Approval.Policies[name])
			if err != nil {
				return o, err
			}
			packs = append(slices.DeleteFunc(slices.Clone(packs), func(other *policy.Pack) bool { return other.Name == name }), pack)
		}
	}
	return Options{
		Actor:             actorResuming(o.Actor, started.Actor),
		Targets:           stored.Targets,
		Exclude:           stored.Exclude,
		TargetDependents:  stored.TargetDependents,
		Sources:           stored.Sources,
		Replace:           stored.Replace,
		Adopt:             stored.Adopt,
		Move:              stored.Move,
		ApplyUnchanged:    stored.ApplyUnchanged,
		WaitUnchanged:     stored.WaitUnchanged,
		NoRefresh:         stored.NoRefresh,
		Parallel:          stored.Parallel,
		NoWait:            stored.NoWait,
		ContinueOnError:   stored.ContinueOnError,
		RollbackOnFailure: stored.RollbackOnFailure,
		AllowDelete:       stored.AllowDelete || o.AllowDelete,
		Guard:             Guard(stored.Guard),
		Timeout:           stored.Timeout,
		ResourceTimeout:   stored.ResourceTimeout,
		RetryFor:          stored.RetryFor,
		Runtime:           stored.Runtime,
		Policies:          packs,
		Checker:           o.Checker,
		Thorough:          o.Thorough,
		Setting:           o.Setting,
		Stop:              o.Stop,
		HandOver:          o.HandOver,
		Signers:           o.Signers,
	}, nil
}

// actorResuming keeps what a run says of its input, whoever finishes it.
func actorResuming(now, then journal.Actor) journal.Actor {
	now.Revision = then.Revision
	now.JobURL = cmp.Or(now.JobURL, then.JobURL)
	now.Message = cmp.Or(now.Message, then.Message)
	return now
}

// optionsOfSettings reads what [Options.settings] wrote, which is all that a run of the first
// release says of its options. A value that cannot be read stands for the default.
func optionsOfSettings(settings map[string]string) journal.RunOptions {
	list := func(flag string) []string {
		return strings.FieldsFunc(settings[flag], func(r rune) bool { return r == ',' })
	}
	parallel, _ := strconv.Atoi(settings["parallel"])
	timeout, _ := time.ParseDuration(settings["timeout"])
	resourceTimeout, _ := time.ParseDuration(settings["resource-timeout"])
	return journal.RunOptions{
		Targets:           list("target"),
		Exclude:           list("exclude"),
		TargetDependents:  settings["target-dependents"] == "true",
		Sources:           list("source"),
		Replace:           list("replace"),
		Adopt:             settings["adopt"] == "true",
		Move:              settings["move"] == "true",
		ApplyUnchanged:    settings["apply-ignored"] == "true",
		WaitUnchanged:     settings["wait-ignored"] == "true",
		NoRefresh:         settings["refresh"] == "false",
		Parallel:          parallel,
		NoWait:            settings["wait"] == "false",
		ContinueOnError:   settings["continue-on-error"] == "true",
		RollbackOnFailure: settings["rollback-on-failure"] == "true",
		Guard:             settings["guard"],
		Timeout:           timeout,
		ResourceTimeout:   resourceTimeout,
	}
}
