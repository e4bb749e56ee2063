// Package rulecheck is how a runtime deals with rules that mean nothing for a resource.
//
// A rule is refused if whoever wrote it would rely on something that does not happen.
// One that merely does nothing gets a warning, so that an input which works goes on
// working. Only name a rule here if neither another tool's annotation nor an option
// for the whole input can have set it.
package rulecheck

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Rule is one of reckon's annotations, or some of its values.
type Rule struct {
	name  string
	isSet func(r *resource.Rules) bool
}

// The rules that mean something for only some resources.
var (
	Retain           = Rule{"retain", func(r *resource.Rules) bool { return r.Retain }}
	Adopt            = Rule{"adopt", func(r *resource.Rules) bool { return r.Adopt }}
	ReadOnly         = Rule{"read-only", func(r *resource.Rules) bool { return r.ReadOnly }}
	Repeatable       = Rule{"repeatable", func(r *resource.Rules) bool { return r.Repeatable }}
	DeclaredID       = Rule{"declared-id", func(r *resource.Rules) bool { return r.DeclaredID != "" }}
	CreateFirst      = Rule{"create-first", func(r *resource.Rules) bool { return r.CreateFirst }}
	SkipCreate       = Rule{"skip-create", func(r *resource.Rules) bool { return r.SkipCreate }}
	SkipUpdate       = Rule{"skip-update", func(r *resource.Rules) bool { return r.SkipUpdate }}
	SkipReplace      = Rule{"skip-replace", func(r *resource.Rules) bool { return r.SkipReplace }}
	NoWait           = Rule{"no-wait", func(r *resource.Rules) bool { return r.NoWait }}
	IgnoreUnready    = Rule{"ignore-unready", func(r *resource.Rules) bool { return r.IgnoreUnready }}
	Timeout          = Rule{"timeout", func(r *resource.Rules) bool { return r.Timeout != 0 }}
	ReadyWhen        = Rule{"ready-when", func(r *resource.Rules) bool { return r.Readiness != nil && r.Readiness.Ready != "" }}
	FailedWhen       = Rule{"failed-when", func(r *resource.Rules) bool { return r.Readiness != nil && r.Readiness.Failed != "" }}
	IgnoreFields     = Rule{"ignore-fields", func(r *resource.Rules) bool { return len(r.IgnoreFields) > 0 }}
	CreateOnlyFields = Rule{"create-only-fields", func(r *resource.Rules) bool { return len(r.CreateOnlyFields) > 0 }}
	ForceFields      = Rule{"force-fields", func(r *resource.Rules) bool { return len(r.ForceFields) > 0 }}

	// Orphan is the propagation that keeps what an object owns, and Cascade any other.
	Orphan  = Rule{"propagation", func(r *resource.Rules) bool { return r.Propagation == "Orphan" }}
	Cascade = Rule{"propagation", func(r *resource.Rules) bool { return r.Propagation != "" && r.Propagation != "Orphan" }}

	ReplaceOnChange = Rule{"replace", func(r *resource.Rules) bool { return r.Replace == resource.ReplaceOnChange }}
	// ReplaceIfRefused is each policy that depends on a target's refusing an update.
	ReplaceIfRefused = Rule{"replace", func(r *resource.Rules) bool {
		return r.Replace == resource.ReplaceIfImmutable || r.Replace == resource.ReplaceIfInvalid
	}}
)

// AboutWrites lists the rules that do nothing for what is only read.
var AboutWrites = []Rule{Retain, Adopt, CreateFirst, SkipCreate, SkipUpdate, SkipReplace, ReplaceOnChange}

// Check is the checking of one draft's rules.
type Check struct {
	env      runtimes.Env
	draft    *runtimes.Draft
	refusals []error
}

// New starts to check a draft.
func New(env runtimes.Env, d *runtimes.Draft) *Check { return &Check{env: env, draft: d} }

// Refuse refuses each of the rules that is set. why goes on from the rule's name, and
// ends with the way out.
func (c *Check) Refuse(why string, rules ...Rule) {
	for _, rule := range rules {
		if rule.isSet(&c.draft.Rules) {
			c.refusals = append(c.refusals, fmt.Errorf("reckon/%s %s", rule.name, why))
		}
	}
}

// Warn warns of each of the rules that is set. why is a clause that says why it does nothing.
func (c *Check) Warn(why string, rules ...Rule) {
	for _, rule := range rules {
		if rule.isSet(&c.draft.Rules) {
			c.env.Warn(c.draft.Key, fmt.Sprintf("reckon/%s has no effect, since %s", rule.name, why))
		}
	}
}

// Err returns the refusals so far.
func (c *Check) Err() error { return errors.Join(c.refusals...) }
