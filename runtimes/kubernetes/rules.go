package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/internal/rulecheck"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/ready"
)

// operators is the group of what may be running the controller or the webhook of a
// custom resource. It is deleted after custom resources, whose finalizers need it.
const operators = "reckon/operators"

var (
	systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}
	operatorKinds    = []object.Kind{object.Deployment, object.StatefulSet, object.DaemonSet, object.Service}
	beforeOperators  = resource.OrderRule{Group: operators, OnDelete: true, Before: true, GroupDeletes: true, Soft: true}
)

// defaultRules adds what follows from an object's kind.
func defaultRules(ref object.Ref, rules resource.Rules) resource.Rules {
	if rules.ReadOnly {
		return rules
	}
	kind := ref.Kind
	rules.Precious = rules.Precious || kind == object.Namespace || kind == object.CRD || kind == object.Claim
	switch {
	case rules.Hook != nil:
	case kind == object.Namespace || kind == object.CRD:
		rules.Early = true
		rules.Retain = rules.Retain || kind == object.Namespace && slices.Contains(systemNamespaces, ref.Name)
	case kind == object.Job:
		rules.Replace = cmp.Or(rules.Replace, resource.ReplaceIfImmutable)
	case slices.Contains(operatorKinds, kind) && !slices.Contains(rules.Groups, operators):
		rules.Groups = append(slices.Clip(rules.Groups), operators)
	case isCustom(kind) && !slices.Contains(rules.Order, beforeOperators):
		rules.Order = append(slices.Clip(rules.Order), beforeOperators)
	}
	return rules
}

// isCustom reports whether a kind is outside the groups of the Kubernetes project.
func isCustom(kind object.Kind) bool {
	return strings.Contains(kind.Group(), ".") && !strings.HasSuffix(kind.Group(), ".k8s.io")
}

// checkRules finds the faults that would otherwise show in the middle of a run.
func checkRules(rules resource.Rules) error {
	if _, err := fields.ParsePatterns(slices.Concat(rules.IgnoreFields, rules.CreateOnlyFields, rules.ForceFields)); err != nil {
		return err
	}
	if !slices.Contains([]string{"", "Foreground", "Background", "Orphan"}, rules.Propagation) {
		return fmt.Errorf("the propagation %q is unknown; use Foreground, Background or Orphan", rules.Propagation)
	}
	if _, err := newLogPolicy(rules.Logs); err != nil {
		return err
	}
	_, err := ready.NewJudge(rules)
	return err
}

// warnOfIdleRules warns of the rules that do nothing for a Kubernetes object.
func warnOfIdleRules(env runtimes.Env, d *runtimes.Draft) {
	check := rulecheck.New(env, d)
	check.Warn("a Kubernetes object is found by its name", rulecheck.DeclaredID, rulecheck.Repeatable)
	check.Warn("an object is deleted first if its replacement has the same name, and last if not", rulecheck.CreateFirst)
	if d.Rules.ReadOnly {
		check.Warn("a read-only object is never written", rulecheck.ForceFields)
	}
}
