package terraform

import (
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/internal/rulecheck"
)

// checkRulesApply refuses the rules that a provider's resource would seem to obey and
// does not, and warns of those that do nothing.
func checkRulesApply(env runtimes.Env, d *runtimes.Draft) error {
	check := rulecheck.New(env, d)
	check.Refuse("is only for Kubernetes objects, and nothing would wait for it here; remove it, or add a Command that checks",
		rulecheck.ReadyWhen, rulecheck.FailedWhen)
	check.Refuse("is only for Kubernetes objects, and would keep nothing here; put reckon/retain on what should stay",
		rulecheck.Orphan)
	check.Warn("it is only for Kubernetes objects", rulecheck.ForceFields, rulecheck.Cascade, rulecheck.ReplaceIfRefused)
	check.Warn("a provider does its own waiting, which a timeouts block may limit",
		rulecheck.NoWait, rulecheck.IgnoreUnready, rulecheck.Timeout)
	if d.Rules.ReadOnly {
		const why = "a data source is only read"
		check.Warn(why, rulecheck.AboutWrites...)
		check.Warn(why, rulecheck.DeclaredID, rulecheck.Repeatable, rulecheck.IgnoreFields, rulecheck.CreateOnlyFields)
	}
	return check.Err()
}
