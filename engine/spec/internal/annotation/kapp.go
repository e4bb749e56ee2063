package annotation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// KappPrefix starts each of kapp's annotations.
const KappPrefix = "kapp.k14s.io/"

var kappRows = []row{
	{KappPrefix + "create-strategy", func(s *subject, value, _ string) error {
		adopt, err := choose(value, map[string]bool{"": false, "fallback-on-update": true, "fallback-on-update-or-noop": true})
		s.Rules.Adopt = s.Rules.Adopt || adopt
		return err
	}},
	{KappPrefix + "update-strategy", updateStrategy},
	{KappPrefix + "delete-strategy", func(s *subject, value, _ string) error {
		orphan, err := choose(value, map[string]bool{"": false, "orphan": true})
		s.Rules.Retain = s.Rules.Retain || orphan
		return err
	}},
	{KappPrefix + "change-group", changeGroup},
	{KappPrefix + "change-group.*", changeGroup},
	{KappPrefix + "change-rule", changeRule},
	{KappPrefix + "change-rule.*", changeRule},
	{KappPrefix + "disable-wait", func(s *subject, _, _ string) error {
		s.Rules.NoWait = !s.options.WaitIgnored
		return nil
	}},
	{KappPrefix + "disable-associated-resources-wait", func(s *subject, _, _ string) error {
		s.readiness().IgnoreChildren = true
		return nil
	}},
	{KappPrefix + "apps-v1-deployment-wait-minimum-replicas-available", func(s *subject, value, _ string) error {
		if _, err := parseCount(strings.TrimSuffix(value, "%")); err != nil {
			return fmt.Errorf("%q is not a count or a percentage", value)
		}
		s.readiness().MinAvailable = strings.TrimSpace(value)
		return nil
	}},
	{KappPrefix + "exists", func(s *subject, _, _ string) error {
		s.Rules.ReadOnly = true
		return nil
	}},
	{KappPrefix + "noop", func(s *subject, _, _ string) error {
		r := &s.Rules
		r.NoWait = !s.options.WaitIgnored
		if !s.options.ApplyIgnored {
			r.SkipCreate = true
			r.SkipUpdate = true
			r.SkipReplace = true
			r.Adopt = true
			r.Retain = true
		}
		return nil
	}},
	{KappPrefix + "deploy-logs", func(s *subject, value, _ string) (err error) {
		s.logs().Follow, err = choose(value, map[string]bool{"": true, "for-new": true, "for-existing": true, "for-new-or-existing": true})
		return err
	}},
	{KappPrefix + "deploy-logs-container-names", into(parseList, func(s *subject) *[]string { return &s.logs().Containers })},
	{KappPrefix + "owned-for-deletion", ignored(NotOwnedForDeletion)},

	// Package kapp acts on these, since they need the whole input or the one before.
	{key: KappPrefix + "disable-default-change-group-and-rules"},
	{key: KappPrefix + "versioned"},
	{key: KappPrefix + "versioned-keep-original"},
	{key: KappPrefix + "versioned-explicit-ref"},
	{key: KappPrefix + "versioned-explicit-ref.*"},
	{KappPrefix + "num-versions", func(_ *subject, value, _ string) error {
		if n, err := parseInt(value); err != nil || n < 1 {
			return fmt.Errorf("%q is not a whole number of at least 1", value)
		}
		return nil
	}},
	{KappPrefix + "nonce", func(_ *subject, value, _ string) error {
		if value != "" {
			return errors.New(`its value must be ""`)
		}
		return nil
	}},
	{KappPrefix + "renew-duration", func(_ *subject, value, _ string) error {
		_, err := parseDuration(value)
		return err
	}},

	// These turn off what reckon never does, or are kapp's own records.
	{key: KappPrefix + "disable-original"},
	{key: KappPrefix + "disable-default-ownership-label-rules"},
	{key: KappPrefix + "disable-default-label-scoping-rules"},
	{key: KappPrefix + "disable-label-scoping"},
	{key: KappPrefix + "disable-default-secretgen-rebase-rules"},
	{key: KappPrefix + "identity"},
	{key: KappPrefix + "original*"},
	{key: KappPrefix + "last-renewed-time"},
}

// NotOwnedForDeletion says why kapp's owned-for-deletion is not honoured.
const NotOwnedForDeletion = "reckon deletes only what it made; for a StatefulSet's claims, set persistentVolumeClaimRetentionPolicy.whenDeleted to Delete"

// CheckUpdateStrategy refuses a word that is not one of kapp's update strategies.
func CheckUpdateStrategy(word string) error {
	return updateStrategy(&subject{Object: &manifest.Object{}, options: &Options{}}, word, "")
}

func updateStrategy(s *subject, value, _ string) (err error) {
	s.Rules.SkipUpdate = strings.TrimSpace(value) == "skip" && !s.options.ApplyIgnored
	s.Rules.Replace, err = choose(value, map[string]resource.ReplacePolicy{
		"": "", "skip": "", "fallback-on-replace": resource.ReplaceIfInvalid, "always-replace": resource.ReplaceOnChange,
	})
	return err
}

func changeGroup(s *subject, value, _ string) error {
	return JoinGroup(s.Object, value, s.options.Namespace)
}

func changeRule(s *subject, value, _ string) error {
	return AddRule(s.Object, value, s.options.Namespace, false)
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

// groupName fills in the placeholders of a change group's name.
func groupName(o *manifest.Object, name, namespace string) (_ string, err error) {
	name = strings.TrimSpace(name)
	if name == "" {
		return "", errors.New("the group has no name")
	}
	name = placeholder.ReplaceAllStringFunc(name, func(word string) string {
		h := o.Head().In(namespace)
		value, unknown := choose(word, map[string]string{
			"{api-group}": h.Group(), "{kind}": h.Kind, "{name}": h.Name, "{namespace}": h.Namespace,
			"{crd-kind}": manifest.Text(o.Inputs, "spec", "names", "kind"), "{crd-group}": manifest.Text(o.Inputs, "spec", "group"),
		})
		if unknown != nil {
			err = unknown
		}
		return value
	})
	return name, err
}

// JoinGroup puts o in one of kapp's change groups.
func JoinGroup(o *manifest.Object, name, namespace string) error {
	name, err := groupName(o, name, namespace)
	if err == nil && !slices.Contains(o.Rules.Groups, name) {
		o.Rules.Groups = append(slices.Clip(o.Rules.Groups), name)
	}
	return err
}

var ruleForm = regexp.MustCompile(`^\s*(upsert|delete)\s+(before|after)\s+(upserting|deleting)\s+(\S+)\s*$`)

// AddRule gives o one of kapp's change rules.
func AddRule(o *manifest.Object, rule, namespace string, soft bool) error {
	m := ruleForm.FindStringSubmatch(rule)
	if m == nil {
		return fmt.Errorf(`%q is not of the form "upsert|delete before|after upserting|deleting GROUP"`, rule)
	}
	group, err := groupName(o, m[4], namespace)
	o.Rules.Order = append(slices.Clip(o.Rules.Order), resource.OrderRule{
		Group: group, OnDelete: m[1] == "delete", Before: m[2] == "before", GroupDeletes: m[3] == "deleting", Soft: soft,
	})
	return err
}
