package local

import (
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/internal/rulecheck"
)

const commandIsNoLookup = "cannot stand on a Command, which would then run at every apply with no record; " +
	"remove it, and use triggers to run the command again"

// checkRules refuses the rules that a local resource would seem to obey and does
// not, and warns of those that do nothing.
func checkRules(env runtimes.Env, d *runtimes.Draft) error {
	check := rulecheck.New(env, d)
	check.Refuse("is only for Kubernetes objects, and nothing would wait for it here; remove it, or add a Command that checks",
		rulecheck.ReadyWhen, rulecheck.FailedWhen)
	check.Refuse("is not for a "+d.Type+", whose every attribute counts; remove it, or use reckon/skip-update and reckon/skip-replace",
		rulecheck.IgnoreFields, rulecheck.CreateOnlyFields)
	check.Refuse("is only for Kubernetes objects, and would keep nothing here; put reckon/retain on what should stay",
		rulecheck.Orphan)
	check.Warn("it is only for Kubernetes objects", rulecheck.ForceFields, rulecheck.Cascade, rulecheck.ReplaceIfRefused)
	check.Warn("it is only for a provider's resources", rulecheck.DeclaredID)
	check.Warn("a "+d.Type+" is ready once its step ends", rulecheck.NoWait, rulecheck.IgnoreUnready)

	switch d.Type {
	case commandType:
		checkCommandRules(check, d)
	case fileType:
		checkFileRules(check, d)
	default:
		check.Warn("a "+d.Type+" exists only in the journal",
			rulecheck.ReadOnly, rulecheck.Adopt, rulecheck.Retain, rulecheck.Repeatable, rulecheck.Timeout)
	}
	return check.Err()
}

func checkCommandRules(check *rulecheck.Check, d *runtimes.Draft) {
	check.Refuse(commandIsNoLookup, rulecheck.ReadOnly)
	check.Warn("a Command leaves nothing to take over or to keep", rulecheck.Adopt, rulecheck.Retain)
	if !d.Rules.SkipReplace {
		check.Warn("a changed Command runs again as a replacement, which reckon/skip-replace prevents", rulecheck.SkipUpdate)
	}
}

func checkFileRules(check *rulecheck.Check, d *runtimes.Draft) {
	check.Warn("a File is never waited for, and never in doubt", rulecheck.Timeout, rulecheck.Repeatable)
	if d.Inputs["content"] != nil || d.Inputs["mode"] != nil {
		check.Refuse("means that the File is never written, so its content and mode would not be set; remove those, or the rule",
			rulecheck.ReadOnly)
	}
	if d.Rules.ReadOnly {
		check.Warn("a read-only File is never written or deleted", rulecheck.AboutWrites...)
	} else {
		check.Warn("a File at a new path is always written first, and two cannot share a path", rulecheck.CreateFirst)
	}
}
