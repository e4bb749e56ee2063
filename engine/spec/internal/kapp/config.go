// Package kapp does what kapp does to a whole input: its Config documents, its
// default order, and the objects that change from one deploy to the next. Single
// annotations are in package annotation. It does no I/O.
package kapp

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/annotation"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

const prefix = annotation.KappPrefix

// Config is the sum of an input's Config documents.
type Config struct {
	Problems, Warnings spec.Problems

	found bool
	// changes are what the documents ask for, each for the objects that it matches.
	changes []change
}

type change struct {
	matches matcher
	apply   func(o *manifest.Object, namespace string) error
	pos     spec.Pos
}

// UnhonouredKeys says, for each key of a Config that has no effect, what to use instead.
var UnhonouredKeys = map[string]string{
	"rebaseRules":         "server-side apply keeps the fields that the input does not set; for those that it does, use reckon/ignore-fields or reckon/create-only-fields",
	"ownershipLabelRules": "reckon puts no label in a template",
	"labelScopingRules":   "reckon puts no label in a selector",
	"templateRules":       "references to versioned ConfigMaps and Secrets are rewritten in any object; for others, use versioned-explicit-ref",
	"diffMaskRules":       "use reckon/secret-fields",
	"preflightRules":      "use a policy pack",
	"diffAgainstLastAppliedFieldExclusionRules": "use reckon/ignore-fields",
	"diffAgainstExistingFieldExclusionRules":    "use reckon/ignore-fields",
}

// Take reads o if it holds a Config, and reports whether that is all that it is.
func (c *Config) Take(o *manifest.Object) (consumed bool) {
	h := o.Head()
	if h.APIVersion == "kapp.k14s.io/v1alpha1" && h.Kind == "Config" {
		c.read(o.Node)
		return true
	}
	if _, labelled := manifest.Map(o.Inputs, "metadata", "labels")[prefix+"config"]; labelled && h.GroupKind() == "ConfigMap" {
		file := document.Parse(o.Pos.String()+" (config.yml)", []byte(manifest.Text(o.Inputs, "data", "config.yml")))
		c.Problems = append(c.Problems, file.Problems...)
		for _, n := range file.Documents {
			c.read(n)
		}
	}
	return false
}

func (c *Config) read(doc document.Node) {
	c.found = true
	for _, key := range slices.Sorted(maps.Keys(manifest.Map(doc.Value))) {
		n := doc.Get(key)
		switch key {
		case "apiVersion", "kind", "metadata", "minimumRequiredVersion":
		case "additionalLabels":
			c.labels(n)
		case "waitRules":
			c.each(n, c.waitRule)
		case "changeGroupBindings":
			c.each(n, groupBinding)
		case "changeRuleBindings":
			c.each(n, ruleBinding)
		default:
			why, known := UnhonouredKeys[key]
			if !known {
				why = "reckon does not know it"
			}
			c.Warnings.Addf(n.Pos(), "", "%s in kapp's Config is not honoured: %s", key, why)
		}
	}
}

type action = func(o *manifest.Object, namespace string) error

// each reads a list of rules that have resourceMatchers.
func (c *Config) each(n document.Node, read func(rule document.Node) action) {
	c.Problems = append(c.Problems, n.Decode(new([]map[string]any))...)
	for _, rule := range n.Items() {
		matches := c.anyOf(rule.Get("resourceMatchers"))
		apply := read(rule)
		if apply != nil {
			c.changes = append(c.changes, change{matches, apply, rule.Pos()})
		}
	}
}

func (c *Config) labels(n document.Node) {
	var labels map[string]string
	c.Problems = append(c.Problems, n.Decode(&labels)...)
	c.changes = append(c.changes, change{matches: always, apply: func(o *manifest.Object, _ string) error {
		for key, value := range labels {
			o.Inputs = manifest.Set(o.Inputs, value, "metadata", "labels", key)
		}
		return nil
	}})
}

func groupBinding(rule document.Node) action {
	return func(o *manifest.Object, namespace string) error {
		return annotation.JoinGroup(o, manifest.Text(rule.Value, "name"), namespace)
	}
}

func ruleBinding(rule document.Node) action {
	return func(o *manifest.Object, namespace string) error {
		for _, text := range rule.Get("rules").Items() {
			if err := annotation.AddRule(o, manifest.Text(text.Value), namespace, rule.Get("ignoreIfCyclical").Value == true); err != nil {
				return err
			}
		}
		return nil
	}
}

// waitRule turns condition matchers into CEL.
func (c *Config) waitRule(rule document.Node) action {
	script := rule.Get("ytt")
	if script.Value != nil {
		c.Warnings.Addf(script.Pos(), "", "ytt in a wait rule is not honoured: reckon runs no Starlark; state the condition in CEL as reckon/ready-when")
		return nil
	}
	var ready, failed []string
	for _, m := range rule.Get("conditionMatchers").Items() {
		var condition struct {
			Type       string `json:"type"`
			Status     string `json:"status"`
			Success    bool   `json:"success"`
			Failure    bool   `json:"failure"`
			Unblock    bool   `json:"unblockChanges"`
			Generation bool   `json:"supportsObservedGeneration"`
			Timeout    string `json:"timeout"`
		}
		c.Problems = append(c.Problems, m.Decode(&condition)...)
		test := fmt.Sprintf("c.type == %s && c.status == %s", strconv.Quote(condition.Type), strconv.Quote(condition.Status))
		if condition.Generation {
			test += " && has(c.observedGeneration) && c.observedGeneration == self.metadata.generation"
		}
		switch {
		case condition.Timeout != "":
			c.Warnings.Addf(m.Pos(), "", "a condition matcher with a timeout is not honoured: use reckon/timeout")
		case condition.Failure:
			failed = append(failed, test)
		case condition.Success:
			ready = append(ready, test)
		case condition.Unblock:
			c.Warnings.Addf(m.Pos(), "", "unblockChanges is not honoured: dependents wait until a condition with success holds")
		}
	}
	generation := rule.Get("supportsObservedGeneration").Value == true
	readiness := resource.Readiness{Ready: anyCondition(ready, generation), Failed: anyCondition(failed, generation)}
	return func(o *manifest.Object, _ string) error {
		var r resource.Readiness
		if o.Rules.Readiness != nil {
			r = *o.Rules.Readiness
		}
		if r.Ready == "" && r.Failed == "" { // the object's own rule, or the first that matches, counts
			r.Ready = readiness.Ready
			r.Failed = readiness.Failed
			o.Rules.Readiness = &r
		}
		return nil
	}
}

func anyCondition(tests []string, generation bool) string {
	if len(tests) == 0 {
		return ""
	}
	guard := "has(self.status) && has(self.status.conditions)"
	if generation {
		guard += " && has(self.status.observedGeneration) && self.status.observedGeneration == self.metadata.generation"
	}
	return guard + " && self.status.conditions.exists(c, " + strings.Join(tests, " || ") + ")"
}

// Apply gives the objects what the Config documents ask for and, if the input was
// written for kapp, kapp's default order.
func (c *Config) Apply(objects []*manifest.Object, namespace string) {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return o.Runtime != spec.Kubernetes })
	for _, ch := range c.changes {
		for _, o := range objects {
			if !ch.matches(o, o.Head().In(namespace)) {
				continue
			}
			if err := ch.apply(o, namespace); err != nil {
				c.Problems.Addf(ch.pos, "", "%v", err)
				break
			}
		}
	}
	written := map[string]bool{}
	for _, o := range objects {
		for key := range manifest.Annotations(o.Inputs) {
			written[o.Rules.Source] = written[o.Rules.Source] || strings.HasPrefix(key, prefix)
		}
		c.checkTemplates(o)
	}
	for _, o := range objects {
		meantForKapp := c.found || written[o.Rules.Source]
		if meantForKapp && o.Rules.Hook == nil && !o.Rules.ReadOnly {
			defaultOrder(o, namespace)
		}
	}
}

// checkTemplates finds the annotations that kapp reads from the objects that a
// workload's controller makes.
func (c *Config) checkTemplates(o *manifest.Object) {
	for _, claim := range o.Node.Get("spec", "volumeClaimTemplates").Items() {
		if has(manifest.Map(claim.Value), "owned-for-deletion") {
			c.Warnings.Addf(claim.Pos(), o.ID, "%sowned-for-deletion is not honoured: %s", prefix, annotation.NotOwnedForDeletion)
		}
	}
	pod := manifest.Map(o.Inputs, "spec", "template")
	if has(pod, "deploy-logs") && o.Rules.Logs == nil {
		o.Rules.Logs = &resource.Logs{Follow: true, Containers: strings.FieldsFunc(value(pod, "deploy-logs-container-names"), func(r rune) bool { return r == ',' || r == ' ' })}
	}
}

func has(b resource.Body, name string) bool {
	_, ok := manifest.Annotations(b)[prefix+name]
	return ok
}

func value(b resource.Body, name string) string {
	return strings.TrimSpace(manifest.Text(manifest.Annotations(b), prefix+name))
}
